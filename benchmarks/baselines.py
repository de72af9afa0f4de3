"""Bio-ML's baselines, for any folder from `termkin dataset matching`.

Usage: python benchmarks/baselines.py SOURCE TARGET CANDIDATES OUTPUT_FOLDER
Score the files that it writes with `termkin evaluate`.
"""

import sys
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from gensim.models import Word2Vec
from rapidfuzz import distance, process
from sklearn.ensemble import RandomForestClassifier

from termkin import Ontology, load
from termkin.arrays import Ragged, largest
from termkin.evaluation.datasets.negatives import Negatives
from termkin.formats.candidates import read_candidates, write_candidates
from termkin.formats.tables.writing import open_output
from termkin.kinship.judge import Aligner
from termkin.parallel import slices
from termkin.text.normalise import normalise

Embed = Callable[[list[Ontology]], list[np.ndarray]]
Score = Callable[[list[Ontology], np.ndarray, np.ndarray], np.ndarray]


def edit_similarity(sides: list[Ontology], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The best normalised edit similarity between any two of the classes' names."""
    names = [
        Ragged.from_pairs(side.names["term"].to_numpy(), np.arange(len(side.names)), len(side))
        for side in sides
    ]
    pair, *rows = names[0].take(a).crossed(names[1].take(b))
    texts = [
        side.names["text"].str.to_lowercase().str.replace_all("_", " ").gather(own).to_list()
        for side, own in zip(sides, rows, strict=True)
    ]
    return largest(pair, process.cpdist(*texts, scorer=distance.Levenshtein.normalized_similarity), len(a))


def by_labels(model: Path | None) -> Embed:
    """Word vectors summed over each label. termkin's own stand in for a pretrained Word2Vec."""

    def embed(sides: list[Ontology]) -> list[np.ndarray]:
        vectors = [Aligner.open(model).encoder.encode(side.terms["label"].fill_null("")) for side in sides]
        return [each / np.linalg.norm(each, axis=1, keepdims=True).clip(1e-6) for each in vectors]

    return embed


def by_walks(sides: list[Ontology]) -> list[np.ndarray]:
    """As in OWL2Vec*: word vectors from the names and from walks up the hierarchy, spelled out in words."""
    rng, sentences, labels = np.random.default_rng(0), [], []
    for side in sides:
        labels.append(words := normalise(side.terms["label"]).str.split(" ").to_list())
        sentences += normalise(side.names["text"]).str.split(" ").to_list()
        for start in np.flatnonzero(side.hierarchy.parents.lengths).repeat(3):
            walk, term = list(words[start]), start
            for _ in range(3):
                if len(parents := side.hierarchy.parents[term]):
                    term = rng.choice(parents)
                    walk += ["subclassof", *words[term]]
            sentences.append(walk)
    model = Word2Vec(
        sentences,
        vector_size=100,
        sg=1,
        min_count=1,
        epochs=5,
        seed=0,
        workers=1,
        hashfxn=lambda word: zlib.crc32(word.encode()),
    )
    return [
        np.array([model.wv.get_mean_vector(words, pre_normalize=False) for words in side]) for side in labels
    ]


def forest(embed: Embed) -> Score:
    """As in Bio-ML: from two classes' vectors, it tells the ontologies' own is-a links from random ones."""

    def score(sides: list[Ontology], a: np.ndarray, b: np.ndarray) -> np.ndarray:
        vectors, rng, examples, truths = embed(sides), np.random.default_rng(0), [], []
        for side, own in zip(sides, vectors, strict=True):
            links = side.hierarchy.parents
            for parents, truth in ((links.values, 1), (rng.integers(len(side), size=len(links.values)), 0)):
                examples.append(beside(own[links.rows], own[parents]))
                truths += [truth] * len(parents)
        trees = RandomForestClassifier(50, random_state=0).fit(np.concatenate(examples), truths)
        return predicted(trees, beside, vectors, a, b)

    return score


def hard_forest(embed: Embed) -> Score:
    """It also sees how the vectors agree, and learns from negatives that are drawn as the candidates were."""

    def score(sides: list[Ontology], a: np.ndarray, b: np.ndarray) -> np.ndarray:
        vectors, hierarchy, negatives = embed(sides), sides[1].hierarchy, Negatives(sides[1], 0)
        links = [
            (child, other, other == parent)
            for child, parent in zip(hierarchy.parents.rows, hierarchy.parents.values, strict=True)
            for other in (parent, *negatives.around(parent, hierarchy.ancestors[child], 40)[child % 10 :: 10])
        ]
        children, others, truths = np.array(links).T
        trees = RandomForestClassifier(50, min_samples_leaf=3, max_samples=0.5, random_state=0)
        trees.fit(compared(vectors[1][children], vectors[1][others]), truths)
        return predicted(trees, compared, vectors, a, b)

    return score


def beside(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    return np.hstack([lower, upper])


def compared(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The cosine comes many times, so that most of a forest's splits can choose it."""
    products = lower * upper
    lengths = np.linalg.norm(lower, axis=1) * np.linalg.norm(upper, axis=1)
    cosines = (products.sum(axis=1) / lengths.clip(1e-6))[:, None]
    return np.hstack([upper, products, cosines.repeat(lower.shape[1] // 8, axis=1)])


def predicted(
    trees: RandomForestClassifier, describe: Callable, vectors: list[np.ndarray], a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    tables = (describe(vectors[0][a[rows]], vectors[1][b[rows]]) for rows in slices(len(a), 20_000))
    return np.concatenate([trees.predict_proba(table)[:, 1] for table in tables])


def run(
    source: Path,
    target: Path,
    candidates: Path,
    output: Path,
    *,
    forests: bool = True,
    model: Path | None = None,
) -> dict[str, Path]:
    sides, lines = [load(source), load(target)], read_candidates(candidates)
    a, b = sides[0].positions(lines["subject_id"]), sides[1].positions(lines["id"])
    methods = {"edit-similarity": edit_similarity}
    for name, embed in {"labels": by_labels(model), "walks": by_walks}.items() if forests else ():
        methods |= {f"{name}-forest": forest(embed), f"{name}-hard-forest": hard_forest(embed)}
    files = {name: output / f"{name}.tsv" for name in methods}
    for name, method in methods.items():
        if not files[name].exists():
            with open_output(files[name]) as file:
                write_candidates(lines.with_columns(score=pl.Series(method(sides, a, b))), file)
    return files


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:]))
