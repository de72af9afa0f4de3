"""Train the pair model of `termkin compare`, for the shipped static encoder.

Usage: python recipes/pairs.py DATA_FOLDER WORK_FOLDER, after prepare.py and the encoders.
"""

import random
import sys
import zlib
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl
from prepare import RANKER_SOURCES, SHARED_SOURCES, curated, read_gold
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import svds

import termkin
from termkin import Ontology
from termkin.arrays import Bools, Floats, Ints, Ragged
from termkin.comparison import Traits
from termkin.comparison.features import Features
from termkin.comparison.landmarks import Landmarks
from termkin.comparison.pair_model import FOLDER, PairModel, as_choices, converse
from termkin.comparison.reading import Reading
from termkin.encoders.models import SHIPPED, Model
from termkin.encoders.static import StaticEncoder, sum_rows
from termkin.learning.chooser import Chooser
from termkin.learning.held_out import Exclusions
from termkin.learning.rewrites import rewrite
from termkin.ranking.relations import RELATIONS
from termkin.retrieval.search import search
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import word_bag

HELD_OUT_SOURCE = "gwas_catalog_2020"  # One side of the benchmark.
ILLNESSES, MEASUREMENT = ("EFO:0000408", "EFO:0000651"), "EFO:0001444"  # Diseases and phenotypes.
DICTIONARIES = ("nhanes_2013*", "ukb_data_dictionary*", "redcap_*")
AXES, TOPICS = 160, 48
ROWS_A_SOURCE = 2000
CATCH_ALL = 10  # A term with more rows in one source, such as "medical procedure", says nothing of sameness.
MATCHES_A_TASK = 250
WORDINGS = 5
TWINS = 0.6
WELL_KNOWN = 6  # Names of one term.
MATCH_SHARES = {"curated": 0.6, "names": 0.3, "dictionaries": 0.1}
RELATION_SHARES = {"curated": 0.0, "names": 0.8, "dictionaries": 0.2}
RNG = np.random.default_rng(0)


def read(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t", infer_schema=False)


def trait_names(efo: Ontology, exclusions: Exclusions) -> pl.DataFrame:
    """The `text`, `scope` and `ids` of the names of EFO's traits and of common variables, with a `count`."""
    counts = pl.read_parquet(SHIPPED / "static/popularity.parquet").group_by("id").agg(pl.sum("count"))
    terms = efo.terms.join(counts, on="id", how="left", maintain_order="left").fill_null(0)
    is_trait = pl.lit(pl.Series(efo.under([*ILLNESSES, MEASUREMENT]))) | (pl.col("count") > 0)
    is_series = pl.col("label").str.contains(
        "^level of|protein.* measurement$"
    )  # Their words tell these apart.
    kept = terms.select(is_trait & ~is_series & pl.Series(efo.live)).to_series()
    names = efo.names.filter(kept.gather(efo.names["term"]), pl.col("scope").is_in(["label", "exact"]))
    names = names.select("text", is_label=pl.col("scope") == "label").hstack(
        terms.select(ids="id", count=pl.col("count").cast(pl.Int64))[names["term"]]
    )
    lines = Path(__file__).with_name("model-labelled-variables.txt").read_text(encoding="utf-8").splitlines()
    labels = set(names.filter("is_label")["text"].str.to_lowercase())
    variables = [
        (text, text.lower() in labels, f"variable:{at}", 5)
        for at, line in enumerate(lines[1:])
        for text in line.split("|")
    ]
    names = pl.concat([names, pl.DataFrame(variables, names.schema, orient="row")])
    return names.filter(exclusions.allow(names["text"], names["is_label"]))


def topics_of(terms: Ints, priors: Floats, efo: Ontology) -> Ints:
    """Each term's ancestors, along the few axes that best tell the common traits apart."""
    above = efo.hierarchy.ancestors.take(terms)
    weights = np.sqrt(efo.hierarchy.information_content[above.values].clip(max=3))
    ancestors = sparse.csr_array((weights, above.values, above.offsets), (len(terms), len(efo)))
    ancestors = ancestors / np.sqrt(ancestors.power(2).sum(axis=1)).clip(1e-6)[:, None]
    is_general = efo.hierarchy.descendant_counts[terms] > 1
    axes = svds(ancestors * (0.3 + priors + is_general)[:, None], TOPICS, random_state=0)[2]
    topics = ancestors @ axes.T
    return np.rint(127 * topics / np.linalg.norm(topics, axis=1, keepdims=True).clip(1e-6)).astype(np.int8)


def concepts_of(names: pl.DataFrame, owners: Ints, points: Vectors) -> Ints:
    """EFO has several terms for some traits. Two near ones are one if either has the other's label."""
    named = names.select("is_label", owner=owners, bag=word_bag(names["text"]))
    links = named.filter("is_label", pl.col("bag").str.len_chars() > 4).join(named, on="bag")
    a, b = links.select("owner", "owner_right").to_numpy().T
    near = points[a].paired_cosines(points[b]) > TWINS
    graph = sparse.csr_array((np.ones(near.sum()), (a[near], b[near])), (len(points),) * 2)
    return connected_components(graph, directed=False)[1]


def landmarks_of(names: pl.DataFrame, encoder: StaticEncoder, efo: Ontology) -> Landmarks:
    """Each is halfway between a trait's first name and the mean of its names."""
    traits = names.with_row_index().group_by("ids", maintain_order=True).agg("index", pl.first("count"))
    lists = Ragged.from_lengths(traits["index"].list.len().to_numpy(), traits["index"].explode().to_numpy())
    vectors = Reading.of(names["text"], encoder).gist.units()
    points = Vectors.of(vectors[lists.padded(1)[:, 0]] + Vectors.of(sum_rows(vectors, lists)).units()).units()
    axes = np.linalg.eigh(points.T @ points)[1][:, -AXES:].astype(np.float32)
    reduced = Vectors.of(points @ axes)
    priors = np.log1p(traits["count"].to_numpy()).astype(np.float32) / 2
    # A variable has no place in the hierarchy, and takes that of the nearest term.
    is_term = efo.positions(traits["ids"]) >= 0
    like = np.arange(len(traits))
    like[~is_term] = search(reduced[like[~is_term]], reduced, 1, is_term)[0][:, 0]
    terms = efo.positions(traits["ids"].gather(like))
    concepts = concepts_of(names[lists.values], lists.rows, reduced)
    is_illness = efo.under(ILLNESSES)[terms]
    return Landmarks(
        axes, reduced.codes, reduced.scales, priors, concepts, is_illness, topics_of(terms, priors, efo)
    )


def curated_lists(data: Path, work: Path) -> pl.DataFrame:
    """Rows that the encoders did not see, as a `text`, its `ids` and its `list`."""
    sources = [
        curated(data, name).with_columns(list=pl.lit(name)) for name in (*RANKER_SOURCES, *SHARED_SOURCES)
    ]
    rows, seen = pl.concat(sources), pl.concat(read(path)["query"] for path in work.glob("encoder/*.tsv"))
    held_out = rows.filter(list=HELD_OUT_SOURCE)["core"].implode()
    rows = rows.filter(~pl.col("query").is_in(seen.implode()), ~pl.col("core").is_in(held_out))
    rows = rows.filter(pl.int_range(pl.len()).over("list") < ROWS_A_SOURCE)
    return rows.filter(pl.len().over("list", "ids") <= CATCH_ALL).select("ids", "list", text="query")


def name_lists(names: pl.DataFrame, used: pl.Series, efo: Ontology) -> pl.DataFrame:
    """Lists with one wording each of some of the `used` terms and their parents, and lists of variables."""
    parents = efo.terms["id"].gather(efo.hierarchy.parents.take(efo.positions(used)).values)
    odds = pl.concat([used, parents.unique()]).rename("ids").value_counts(name="uses")
    terms = names.join(odds, on="ids", maintain_order="left").filter(pl.col("text").str.len_chars() > 4)
    variables = names.filter(pl.col("ids").str.starts_with("variable:")).with_columns(uses=9)
    well_known = terms.filter(pl.len().over("ids") >= WELL_KNOWN).with_columns(uses=2)
    plans = {"labels": terms.filter("is_label"), "synonyms": terms, "questions": terms}
    plans |= {f"synonyms {number}": well_known for number in range(3)}
    plans |= {f"variables {number}": variables for number in range(WORDINGS)}
    lists, rng = [], random.Random(0)
    for seed, (name, rows) in enumerate(plans.items()):
        rows = rows.sample(fraction=1, shuffle=True, seed=seed).unique(
            "ids", keep="first", maintain_order=True
        )
        rows = rows.filter(RNG.random(len(rows)) < (0.2 * rows["uses"].to_numpy()).clip(max=0.7))
        texts = [rewrite(text, rng) if name == "questions" else text for text in rows["text"]]
        lists.append(rows.select("ids", list=pl.lit(name), text=pl.Series(texts)))
    return pl.concat(lists)


def candidate_pairs(rows: pl.DataFrame, reading: Reading) -> Ints:
    """Each list against each other, with about as many rows that have a match as that have none."""
    members = [own["index"].to_numpy() for own in rows.with_row_index().partition_by("list")]
    pairs = []
    for a, b in permutations(members, 2):
        has = rows["ids"].gather(a).is_in(rows["ids"].gather(b).implode()).to_numpy()
        if has.sum() >= 20:
            odds = np.where(has, 1, 1.5 * has.sum() / (~has).sum()) * min(1, MATCHES_A_TASK / has.sum())
            a = a[RNG.random(len(a)) < odds]
            found, cosines = search(reading.sought[a], reading.sought[b], 8)
            asked, places = np.nonzero(cosines > np.maximum(cosines[:, :1] - 0.3, 0.2))
            pairs.append(np.stack([a[asked], b[found[asked, places]]]))
    return np.hstack(pairs).astype(np.int64)


def term_examples(rows: pl.DataFrame, reading: Reading, landmarks: Landmarks, efo: Ontology) -> pl.DataFrame:
    """Pairs of rows, which are the same if their terms are. Only a name is exactly its term."""
    a, b = candidate_pairs(rows, reading)
    pairs = described(Features.of(reading, landmarks, a, b))
    ids = [rows["ids"].gather(side) for side in (a, b)]
    # Where the words are the same and the terms are not, it is the curators who differ.
    alike = (pairs["missed_share_1"] < 0.05) & ~pairs["missed_symbol_1"] & (pairs["cosine"] > 0.9)
    same = (ids[0] == ids[1]) | alike
    overlap = ids[0].str.split("|").list.set_intersection(ids[1].str.split("|")).list.len() > 0
    terms = efo.positions(rows["ids"])
    ancestors = efo.hierarchy.ancestors.take(terms.clip(0))
    above = [
        ancestors.take(one).holds(terms[other, None])[:, 0] & (terms[one] >= 0)
        for one, other in ((a, b), (b, a))
    ]
    is_name = ~rows["list"].is_in([*RANKER_SOURCES, *SHARED_SOURCES])
    pairs = pairs.with_columns(
        same=same,
        relation=np.select([same.to_numpy(), *above], [0, 1, 2], 3),
        kind=pl.when(is_name.gather(a) & is_name.gather(b))
        .then(pl.lit("names"))
        .otherwise(pl.lit("curated")),
    )
    return pairs.filter(same | ~overlap)


def dictionary_examples(data: Path, encoder: StaticEncoder, landmarks: Landmarks) -> pl.DataFrame:
    """Model-labelled pairs of variables from two dictionaries, which are known here by their checksums."""
    files = sorted(path for pattern in DICTIONARIES for path in (data / "traits/inputs").glob(pattern))
    texts = pl.concat(Traits.read(path).frame["text"] for path in files).unique(maintain_order=True)
    places = {f"{zlib.crc32(text.encode()):08x}": place for place, text in enumerate(texts)}
    labels = read(Path(__file__).with_name("model-labelled-pairs.tsv"))
    a, b = (labels[f"{side}_crc32"].replace_strict(places).to_numpy() for side in ("first", "second"))
    relations = labels["relation"].replace("different", "related").replace_strict(RELATIONS, range(4))
    return described(Features.of(Reading.of(texts, encoder), landmarks, a, b)).with_columns(
        same=relations < 3, relation=relations, kind=pl.lit("dictionaries")
    )


def described(features: Features) -> pl.DataFrame:
    return pl.DataFrame(features.columns).with_columns(swapped=features.swapped)


def fitted(inputs: Floats, right: Bools, weights: pl.Series) -> Chooser:
    valid = np.ones(right.shape, bool)
    untrained = Chooser.untrained(inputs, valid, width=32)
    return untrained.fitted(inputs, valid, right, weights.to_numpy(), steps=6000, rate=4e-3)


def choosers(examples: pl.DataFrame) -> tuple[list[str], Chooser, Chooser]:
    """The feature columns, and the networks for sameness and for relation."""

    def shared_out(weight: pl.Expr, shares: dict[str, float]) -> pl.Series:
        return examples.select(
            weight / weight.sum().over("kind") * pl.col("kind").replace_strict(shares)
        ).to_series()

    features = examples.drop("swapped", "same", "relation", "kind")
    inputs = features.cast(pl.Float32).to_numpy(order="c")
    match = fitted(
        inputs[:, None],
        examples.select("same").to_numpy(),
        shared_out(pl.repeat(1.0, pl.len()), MATCH_SHARES),
    )
    relations = converse(examples["relation"].to_numpy(), examples["swapped"].to_numpy())
    plausible = 0.05 + match(inputs[:, None], np.ones((len(inputs), 1), bool))[:, 0]
    weights = shared_out(pl.lit(pl.Series(plausible * np.array([1, 2, 2, 1])[relations])), RELATION_SHARES)
    return features.columns, match, fitted(as_choices(inputs), relations[:, None] == np.arange(3), weights)


def main(data: Path, work: Path) -> None:
    efo = termkin.load(data / "traits/ontology/efo-3.62.0.obo.gz")
    encoder = StaticEncoder(Model.open(SHIPPED / "static"))
    exclusions = Exclusions(*(read(work / f"held-out-{name}.tsv")["text"] for name in ("queries", "strings")))
    names = trait_names(efo, exclusions)
    gold = curated_lists(data, work)
    used = gold["ids"].str.split("|").explode()
    landmarks = landmarks_of(names, encoder, efo)
    benchmark = pl.concat([exclusions.queries, read_gold(data, HELD_OUT_SOURCE)["query"]])
    listed = name_lists(
        names.filter(~word_bag(names["text"]).is_in(word_bag(benchmark).implode())), used, efo
    )
    rows = pl.concat([gold, listed], how="diagonal")
    # Users' wordings are mostly new to the landmarks, so the networks learn from landmarks that lack these.
    unlisted = names.filter(
        pl.col("ids").is_first_distinct() | ~pl.col("text").is_in(listed["text"].implode())
    )
    examples = [
        term_examples(rows, Reading.of(rows["text"], encoder), landmarks_of(unlisted, encoder, efo), efo),
        dictionary_examples(data, encoder, landmarks),
    ]
    columns, match, relation = choosers(pl.concat(examples, how="vertical_relaxed"))
    PairModel(encoder.fingerprint, columns, landmarks, match, relation).save(FOLDER)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
