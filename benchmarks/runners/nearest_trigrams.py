"""The usual baseline for insertion: the nearest name by scikit-learn's TF-IDF of character 3-grams.

Usage: python nearest_trigrams.py NEW_TABLE OLD_TABLE OUTPUT
"""

import sys

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

AT_ONCE = 256

new, old = (pl.read_csv(path, separator="\t", infer_schema=False, quote_char=None) for path in sys.argv[1:3])
vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
names, texts = vectorizer.fit_transform(old["text"]).T.tocsr(), vectorizer.transform(new["text"])
nearest, scores = [], []
for start in range(0, len(new), AT_ONCE):
    cosines = (texts[start : start + AT_ONCE] @ names).toarray()
    nearest.append(cosines.argmax(axis=1))
    scores.append(cosines.max(axis=1))
found = new.select("text", id=old["id"].gather(np.concatenate(nearest)), score=np.concatenate(scores))
found.write_csv(sys.argv[3], separator="\t")
