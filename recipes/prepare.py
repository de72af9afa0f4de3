"""Write the training files of the shipped models, with every test set kept out.

Usage: python recipes/prepare.py DATA_FOLDER WORK_FOLDER
"""

import re
import sys
import zlib
from pathlib import Path

import polars as pl

from termkin.text.normalise import normalise, word_bag
from termkin.text.segments import segments

# The encoders see no string of these sources, so that each can be left out of the ranker in turn.
RANKER_SOURCES = (
    "ot_phewas_catalog",
    "ot_genebass",
    "ot_clinvar",
    "ot_other",
    "ot_genetics_ukb",
    "gwas_catalog_2020",
)
# The percentage of each large source that goes to the ranker instead of the encoders.
SHARED_SOURCES = {"ot_astrazeneca_phewas": 35, "gwas_catalog_2023": 25, "eva_clinvar": 15}
# Long templated series (protein levels, procedure codes) would otherwise drown the rest.
ROWS_A_TERM = {"ot_astrazeneca_phewas": 60, "gwas_catalog_2023": 6, "ot_genetics_ukb": 40, "ot_genebass": 20}
MEASUREMENT_PERCENT = 35
RANKER_VOCABULARIES = ("HP", "DOID", "MESH", "NCIT", "ICD10CM", "UBERON", "MP")
# Mondo is the answer key of Bio-ML, UBERON links the Anatomy pair, and EFO holds terms of both.
# DOID's own hierarchy answers the subsumption task.
ANSWER_KEYS = ("MONDO", "UBERON", "EFO", "DOID")


def read_gold(data: Path, name: str) -> pl.DataFrame:
    return pl.read_csv(next((data / "traits/gold").glob(f"{name}.tsv*")), separator="\t", infer_schema=False)


def read_unquoted(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t", infer_schema=False, quote_char=None)


def trait_queries(data: Path) -> pl.Series:
    paper = pl.read_csv(data / "traits/paper/ukb_1191.tsv", separator="\t", infer_schema=False)
    sets = ("ukb_master", "t2t_ukb_exact_899", "t2t_ukb_exact_888", "t2t_biomappings", "t2t_ols")
    return pl.concat(
        [paper["query"], paper["original_query"], *(read_gold(data, name)["query"] for name in sets)]
    )


def held_out_queries(data: Path) -> pl.Series:
    mentions = [
        part
        for path in sorted(data.glob("vocab/normalisation/*/test.concept"))
        for line in path.read_text(encoding="utf-8").splitlines()
        for part in line.split("||")[3].split("|")
    ]
    rated = [read_unquoted(path) for path in sorted(data.glob("vocab/similarity/*.tsv"))]
    terms = [table[column] for table in rated for column in ("term1", "term2")]
    return pl.concat([trait_queries(data), pl.Series(mentions), *terms]).drop_nulls().unique().sort()


def new_side_strings(data: Path) -> pl.Series:
    releases = sorted(data.glob("vocab/releases/*/new.tsv.gz"))
    return pl.concat([read_unquoted(path)["text"] for path in releases]).unique().sort()


def unwrapped(text: str) -> list[str]:
    """The text and every run of its segments: a test string may hide behind a prefix or a code."""
    parts = segments(text)
    return [text] + [text[first[0] : last[1]] for at, first in enumerate(parts) for last in parts[at:]]


def holds_any(queries: pl.Series, bags: pl.Series) -> pl.Series:
    runs = pl.DataFrame({"run": [unwrapped(query) for query in queries]}).with_row_index().explode("run")
    found = runs.filter(word_bag(runs["run"]).is_in(bags.implode()))
    return pl.int_range(len(queries), eager=True).is_in(found["index"].cast(pl.Int64).implode())


def core(text: str) -> str:
    """What the rows for one trait share, whichever register or field they come from."""
    parts = [text[start:end] for start, end in segments(text)] or [text]
    if re.match(r"(Source of report of|Date) [A-Z]\d\d", text):
        return parts[1] if len(parts) > 1 else text
    return max(parts, key=len)


def curated(data: Path, name: str) -> pl.DataFrame:
    """One source's rows that have a live term, less those of any test set."""
    rows = (
        read_gold(data, name).select("query", ids="gold_ids_efo362", labels="gold_labels").drop_nulls("ids")
    )
    held_out = word_bag(pl.concat([held_out_queries(data), new_side_strings(data)]))
    # The same ICD-10 category is the same test row, however it is worded.
    codes = read_gold(data, "ukb_master")["ukb_code"].str.extract(r"^([A-Z]\d\d)$").drop_nulls()
    coded = rows["query"].str.contains(rf"(?i)\b({'|'.join(codes)})([^\w.\-]|$)")
    rows = rows.filter(~holds_any(rows["query"], held_out) & ~coded)
    cores = word_bag(core(query) for query in rows["query"])
    rows = rows.with_columns(core=cores, lot=pl.Series([zlib.crc32(text.encode()) for text in cores]))
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    rows = rows.filter(normalise(rows["query"]).is_first_distinct())
    rows = rows.filter(pl.int_range(pl.len()).over("core", "ids") < (1 if "astra" in name else 3))
    rows = rows.filter(pl.int_range(pl.len()).over("ids") < ROWS_A_TERM.get(name, 1000))
    if name == "gwas_catalog_2023":
        is_series = pl.col("labels").str.ends_with("measurement") & (pl.len().over("ids") < 6)
        rows = rows.filter(~is_series.fill_null(False) | (pl.col("lot") // 100 % 100 < MEASUREMENT_PERCENT))
    return rows


def keyed(rows: pl.DataFrame) -> pl.DataFrame:
    """The files of labels hold a checksum in place of each text, which is other people's."""
    return rows.with_columns(query_crc32=pl.Series([f"{zlib.crc32(q.encode()):08x}" for q in rows["query"]]))


def with_relations(rows: pl.DataFrame) -> pl.DataFrame:
    """The sources state no relation, so many of their rows are model-labelled."""
    labels = read_unquoted(Path(__file__).with_name("model-labelled-relations.tsv"))
    return keyed(rows).join(labels, on=["query_crc32", "ids"], how="left", maintain_order="left")


def model_labelled(data: Path) -> pl.DataFrame:
    """Titles of ICD-10-CM and rows of three data dictionaries, each with its EFO terms or with none."""
    inputs = data / "traits/inputs"
    texts = [
        read_unquoted(data / "vocab/corpus/atoms.tsv.gz").filter(source="ICD10CM", kind="label")["text"],
        pl.read_csv(inputs / "finngen_r4_endpoints.tsv", separator="\t", infer_schema=False)["LONGNAME"],
        pl.read_csv(inputs / "nhanes_2013_2014_codebook.csv", infer_schema=False)["label"],
        pl.read_csv(inputs / "redcap_bridge2ai_voice_dictionary.csv", infer_schema=False)["Field Label"],
    ]
    rows = keyed(pl.concat(texts).drop_nulls().unique().to_frame("query"))
    labels = read_unquoted(Path(__file__).with_name("model-labelled-mappings.tsv"))
    return labels.join(rows, on="query_crc32", validate="1:1", maintain_order="left")


def write_corpus(corpus: Path, folder: Path) -> None:
    """The corpus as a term table and an edge table, with definitions and cross-references on the labels."""
    xrefs = read_unquoted(corpus / "xrefs.tsv.gz").group_by("id").agg(xrefs=pl.col("xref").str.join("|"))
    definitions = read_unquoted(corpus / "definitions.tsv.gz").rename({"text": "definition"})
    extras = definitions.join(xrefs, on="id", how="full", coalesce=True).with_columns(kind=pl.lit("label"))
    atoms = read_unquoted(corpus / "atoms.tsv.gz").join(
        extras, on=["id", "kind"], how="left", maintain_order="left"
    )
    parents = read_unquoted(corpus / "parents.tsv.gz")
    atoms.write_parquet(folder / "corpus.parquet")
    parents.write_parquet(folder / "corpus_parents.parquet")
    blind = atoms.filter(~pl.col("source").is_in(ANSWER_KEYS)).drop("xrefs")
    write_part(blind, parents, folder / "blind")
    (folder / "vocabularies").mkdir(exist_ok=True)
    for source in RANKER_VOCABULARIES:
        own = atoms.filter(source=source).drop("xrefs")
        if source == "NCIT":  # Only its diseases have more than a label.
            own = own.filter(pl.col("id").is_in(parents["child"].implode()))
        write_part(own, parents, folder / "vocabularies" / source)


def write_part(atoms: pl.DataFrame, parents: pl.DataFrame, stem: Path) -> None:
    atoms.write_parquet(f"{stem}.parquet")
    edges = parents.filter(pl.all_horizontal(pl.all().is_in(atoms["id"].implode())))
    edges.write_parquet(f"{stem}_parents.parquet")


def main(data: Path, work: Path) -> None:
    for folder in ("encoder", "ranker"):
        (work / folder).mkdir(parents=True, exist_ok=True)
    write_corpus(data / "vocab/corpus", work)
    for name, texts in (("queries", held_out_queries(data)), ("strings", new_side_strings(data))):
        texts.to_frame("text").write_csv(work / f"held-out-{name}.tsv", separator="\t")
    ranker = {name: curated(data, name) for name in RANKER_SOURCES}
    taken = pl.concat([rows["core"] for rows in ranker.values()]).implode()
    encoder = {}
    for name, percent in SHARED_SOURCES.items():
        rows = curated(data, name).filter(~pl.col("core").is_in(taken))
        ranker[name] = rows.filter(pl.col("lot") % 100 < percent)
        encoder[name] = rows.filter(pl.col("lot") % 100 >= percent)
    ranker = {name: with_relations(rows) for name, rows in ranker.items()}
    ranker["model_labelled"] = model_labelled(data)
    for folder, tables in (("encoder", encoder), ("ranker", ranker)):
        for name, rows in tables.items():
            table = rows.select("query", pl.col("^relation$"), gold_ids="ids")
            table.write_csv(work / folder / f"{name}.tsv", separator="\t")
            print(folder, name, len(rows))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
