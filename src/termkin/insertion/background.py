"""Synonyms that only another vocabulary knows. By HGNC, "Cidec protein, rat" is "Fsp27 protein, rat"."""

import polars as pl
from polars import col

from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import text_marks
from termkin.ontology import Ontology
from termkin.ontology.schema import IS_FIRM
from termkin.text.normalise import normalise

_MOST_WORDS = 16


def bridged(plain: pl.Series, vocabulary: Vocabulary, background: Ontology) -> pl.DataFrame:
    """Each `text` that becomes a name of just one `term`, if a phrase of it gives way to a synonym."""
    names = background.names.filter(IS_FIRM, background.live[background.names["term"].to_numpy()])
    names = names.select("term", phrase=normalise(names["text"])).unique()
    # A phrase that names several things there says nothing.
    names = names.filter(col("phrase").is_unique())
    rewrites = _phrases(plain).join(names, on="phrase").join(names, on="term", suffix="_other")
    rewrites = rewrites.filter(col("phrase") != col("phrase_other"))
    marks = text_marks(rewrites["phrase_other"] + " " + rewrites["rest"])
    places, rows = vocabulary.retriever.with_marks(marks)
    found = pl.DataFrame({"text": rewrites["text"][places], "term": vocabulary.names.term_of[rows]})
    return found.unique().filter(col("text").is_unique()).sort("text")


def _phrases(plain: pl.Series) -> pl.DataFrame:
    """Every run of words of each `text` as a `phrase`, with the `rest` of its words."""
    words, start, end = col("words").list, col("start"), col("end")
    texts = plain.str.split(" ").to_frame("words").with_row_index("text").filter(words.len() <= _MOST_WORDS)
    starts = texts.with_columns(start=pl.int_ranges(words.len())).explode("start")
    runs = starts.with_columns(end=pl.int_ranges(start + 1, words.len() + 1)).explode("end")
    return runs.select(
        "text",
        phrase=words.slice(start, end - start).list.join(" "),
        rest=pl.concat_list(words.head(start), words.slice(end)).list.join(" "),
    )
