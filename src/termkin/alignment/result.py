"""An alignment as users get it."""

from dataclasses import dataclass, field
from itertools import combinations

import polars as pl

from termkin.alignment.choosing import IS_EXACT
from termkin.arrays import Ints
from termkin.ontology import Ontology
from termkin.results import ANSWER_SCHEMA, MATCH_SCHEMA, SUBJECT_SCHEMA, Mappings, Status

SURE = 0.9
_LEAST_LISTED = 0.001


@dataclass(frozen=True, eq=False, repr=False)
class Alignment(Mappings):
    """An answer for each term of an ontology, and each later ontology.

    `removed` has the mappings that repair dropped, and why. Each of `cycles` lists ids that the alignment
    makes equivalent, though some are different classes of one ontology. `ranked` has the scored candidates,
    if some were given.
    """

    removed: pl.DataFrame = field(default_factory=pl.DataFrame)
    cycles: tuple[tuple[str, ...], ...] = ()
    ranked: pl.DataFrame | None = None

    def pairs(self) -> pl.DataFrame:
        """Only the mappings, one a line."""
        lines = self.to_polars().filter("chosen").rename({"text": "subject_label"})
        ends = "subject_id", "subject_label", "relation", "id", "label"
        return lines.select(*ends, "confidence", "status", "reason", "indirect")


def questions(owners: Ints, asked: Ints) -> pl.DataFrame:
    """Each of the `asked` terms as `a`, with each later ontology as `target`."""
    return pl.concat(
        pl.DataFrame({"a": asked[owners[asked] == first]}).with_columns(target=pl.lit(second, pl.Int64))
        for first, second in combinations(range(owners[-1] + 1), 2)
    )


def assemble(
    whole: Ontology,
    owners: Ints,
    rows: pl.DataFrame,
    decided: pl.DataFrame,
    cycles: list[list[int]],
    top: int | None,
    method: str,
) -> Alignment:
    """`rows` are the `questions`. Without `top`, every proposal is listed."""
    terms, names = whole.terms, pl.Series([source.name for source in whole.sources])
    rows = rows.with_row_index("answer")
    lines = decided.with_columns(target=owners[decided["b"].to_numpy()]).join(rows, on=["a", "target"])
    lines = lines.sort(
        "answer", ~pl.col("chosen"), pl.col("removed").is_not_null(), -pl.col("merit"), "b", "relation"
    )
    lines = lines.with_columns(dropped=terms["id"].gather(lines["b"]) + " was dropped: " + lines["removed"])
    in_cycle = [term for group in cycles for term in group]
    first = lines.group_by("answer").agg(
        pl.col("reason", "indirect").filter("chosen").first(),
        sure=(pl.col("confidence").filter("chosen") >= SURE).all(),
        # Beside an answer, only a dropped equivalent is worth a mention.
        dropped=pl.col("dropped").filter(IS_EXACT | ~pl.col("chosen").any()).first(ignore_nulls=True),
    )
    rows = rows.join(first, on="answer", how="left", maintain_order="left")
    subjects, is_cyclic = terms[rows["a"]], pl.col("a").is_in(in_cycle) & pl.col("reason").is_not_null()
    answers = rows.select(
        text=subjects["label"],
        status=pl.when(pl.col("reason").is_null())
        .then(pl.lit(Status.NONE.value))
        .when("sure")
        .then(pl.lit(Status.ACCEPT.value))
        .otherwise(pl.lit(Status.REVIEW.value)),
        reason=pl.concat_str(
            "reason",
            pl.when(is_cyclic).then(pl.lit("in a cycle")),
            "dropped",
            separator="; ",
            ignore_nulls=True,
        ).replace("", "no term is likely enough"),
    )
    about = rows.select(
        subject_id=subjects["id"],
        subject_iri=subjects["iri"],
        subject_kind=subjects["kind"],
        subject_ontology=names.gather(subjects["source"]),
        target_ontology=names.gather(rows["target"]),
        indirect=pl.col("indirect").fill_null(False),
    )
    removed = lines.drop_nulls("removed")
    lines = lines.unique(["answer", "b"], keep="first", maintain_order=True)
    if top is not None:
        lines = lines.filter(pl.col("chosen") | (pl.col("confidence") >= _LEAST_LISTED))
        lines = lines.filter(pl.col("chosen") | (pl.int_range(pl.len()).over("answer") < top) & (top > 1))
    objects = terms[lines["b"]]
    matches = lines.with_columns(
        *objects.select("id", "label", "iri"),
        pl.col("score", "confidence").round(3),
        ontology=names.gather(objects["source"]),
        span_start=None,
        span_end=None,
    )
    return Alignment(
        rows["answer"],
        answers.cast(ANSWER_SCHEMA),
        matches.select(*MATCH_SCHEMA).cast(MATCH_SCHEMA),
        whole.sources,
        method,
        about.cast(SUBJECT_SCHEMA),
        _clusters(rows, decided, terms["id"]) if owners[-1] > 1 else None,
        removed=removed.select(
            subject_id=terms["id"].gather(removed["a"]),
            relation="relation",
            id=terms["id"].gather(removed["b"]),
            confidence="confidence",
            reason="removed",
        ),
        cycles=tuple(tuple(terms["id"].gather(group)) for group in cycles),
    )


def _clusters(rows: pl.DataFrame, decided: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """A cluster is named after its term in the earliest ontology."""
    equal = decided.filter("chosen", IS_EXACT)
    first = pl.concat([equal.select("a", first="a"), equal.select(a="b", first="a")]).group_by("a").min()
    return ids.gather(rows.join(first, on="a", how="left", maintain_order="left")["first"]).to_frame(
        "cluster"
    )
