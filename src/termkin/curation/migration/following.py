"""What became of each term of a mapping file in a new release."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints
from termkin.curation.migration.outcomes import OUTCOMES, Outcome
from termkin.formats.naming import located, terms_at
from termkin.ontology import Ontology
from termkin.ontology.identifiers import curies
from termkin.text.normalise import normalise


class _Fate(NamedTuple):
    outcome: Outcome
    note: str | None
    term: int | None = None
    heirs: list[int] | None = None


_FATE_SCHEMA = pl.Schema(
    {"outcome": OUTCOMES, "note": pl.String(), "term": pl.Int64(), "heirs": pl.List(pl.Int64)}
)


def follow(lines: pl.DataFrame, new: Ontology, old: Ontology | None) -> pl.DataFrame:
    """The lines, each with its `outcome`, a `note`, and its `term` in `new` if it has one.

    `followed` says that this is another term than the line names, which was called `old_label`.
    `heirs` lists the live terms that the release offers for one that cannot be followed.
    """
    asked = lines.select("id", "iri", "label").drop_nulls("id").unique(maintain_order=True)
    lines = lines.join(
        _fates(asked, new, old), on=asked.columns, how="left", nulls_equal=True, maintain_order="left"
    )
    outcome, chosen, rejected = (
        pl.col("outcome").fill_null(Outcome.NO_TERM),
        pl.col("chosen"),
        pl.col("rejected"),
    )
    followed = outcome.is_in([Outcome.REPLACED, Outcome.MERGED])
    # To follow would make one term both chosen and rejected for a text.
    conflict = followed & (chosen | rejected) & (chosen.any() & rejected.any()).over("subject", "term")
    verdict = pl.when(rejected).then(pl.lit("chosen")).otherwise(pl.lit("rejected"))
    return lines.with_columns(
        outcome=pl.when(conflict).then(pl.lit(Outcome.CONFLICT, OUTCOMES)).otherwise(outcome),
        note=pl.when(conflict).then(pl.format("{}, which is {} here", "note", verdict)).otherwise("note"),
        term=pl.when(~conflict).then("term"),
        followed=followed & ~conflict,
    )


def _fates(asked: pl.DataFrame, new: Ontology, old: Ontology | None) -> pl.DataFrame:
    ids, places = curies(asked["id"]), located(new, asked["id"], asked["iri"])
    was = np.full(len(asked), -1) if old is None else located(old, asked["id"], asked["iri"])
    found, before = terms_at(new, places), terms_at(old or new, was)
    alternatives = _key(new.annotations.filter(key="alt_id")["value"])
    absorbed = _key(ids).is_in(alternatives.implode()).to_numpy()
    is_own = ~absorbed | _key(found["id"]).eq_missing(_key(ids)).to_numpy()
    # Properties are never live, but alignments map to them.
    is_property = ((found["kind"] != "class") & ~found["obsolete"]).fill_null(False).to_numpy()
    intact = is_own & (np.append(new.live, False)[places] | is_property)
    label = asked["label"].fill_null(before["label"])
    changes = _changes(label, was, places, new, old)
    stayed = pl.DataFrame({"note": changes, "term": places}).with_columns(
        outcome=pl.when(changes.is_null())
        .then(pl.lit(Outcome.UNCHANGED))
        .otherwise(pl.lit(Outcome.REVISED))
        .cast(OUTCOMES)
    )
    last_label = pl.when(found["obsolete"]).then(found["label"].str.replace(r"(?i)^obsolete[_ ]", ""))

    if old is not None:
        # A release may drop an id that was already retired, and with it the word of its replacement.
        has_one = np.append(old.successors.lengths, 0)[was] == 1
        places = np.where(
            (places < 0) & has_one, new.positions(terms_at(old, old.current(was))["id"]), places
        )
    prefixes = _prefixes(new.terms["id"]).unique().implode()
    foreign = (was < 0) & (_prefixes(ids).is_in(prefixes).not_() & ids.str.contains(":")).to_numpy()
    retired = _retired(new, places[~intact], absorbed[~intact], foreign[~intact])
    fates = pl.concat(
        [stayed.filter(intact), pl.DataFrame(list(retired), _FATE_SCHEMA, orient="row")], how="diagonal"
    )
    asked = asked.with_columns(old_label=pl.coalesce(label, last_label))
    name = pl.concat_str(ids, "(" + pl.col("old_label") + ")", separator=" ", ignore_nulls=True)
    in_order = np.argsort(np.argsort(~intact, kind="stable"))
    return asked.hstack(fates[in_order]).with_columns(note=name + " " + pl.col("note"))


def _retired(ontology: Ontology, places: Ints, absorbed: Bools, foreign: Bools) -> Iterator[_Fate]:
    links = ontology.annotations.filter(
        pl.col("key").is_in(["replaced_by", "consider"]), pl.col("term").is_in(places[places >= 0])
    )
    pointers = defaultdict[tuple[int, str], dict[str, int]](dict)
    ends = ontology.current(ontology.positions(links["value"])).tolist()
    for (term, key, value), end in zip(links.iter_rows(), ends, strict=True):
        pointers[term, key][value] = end
    ids, labels, obsolete = ontology.terms.select("id", "label", "obsolete")
    for place, is_absorbed, is_foreign in zip(places.tolist(), absorbed, foreign, strict=True):
        successors: list[int] = ontology.successors[place].tolist() if place >= 0 else []
        lost = [value for value, end in pointers[place, "replaced_by"].items() if end < 0]
        heirs = successors + [end for end in pointers[place, "consider"].values() if end >= 0]
        if lost:
            note = f"was replaced by {' and '.join(lost)}, for which this release has no live term"
            yield _Fate(Outcome.DANGLING, note, heirs=heirs)
        elif len(successors) == 1:
            outcome, verb = (
                (Outcome.MERGED, "merged into") if is_absorbed else (Outcome.REPLACED, "replaced by")
            )
            yield _Fate(outcome, f"was {verb} {ids[heirs[0]]} ({labels[heirs[0]]})", heirs[0])
        elif successors:
            yield _Fate(Outcome.SPLIT, f"was split into {len(successors)} terms", heirs=heirs)
        elif place >= 0 and obsolete[place]:
            yield _Fate(Outcome.OBSOLETE, "is obsolete and has no replacement", heirs=heirs)
        elif place < 0 and is_foreign:
            yield _Fate(Outcome.FOREIGN, None)
        else:
            yield _Fate(Outcome.DANGLING, "is not in this release")


def _changes(label: pl.Series, was: Ints, places: Ints, new: Ontology, old: Ontology | None) -> pl.Series:
    """In words, how each term differs from what it was. Null where nothing is known to."""
    now = terms_at(new, places)
    is_renamed = label.is_not_null() & (normalise(label) != normalise(now["label"]))
    changes = [pl.when(is_renamed).then("is now called " + now["label"])]
    if old is not None:
        before = normalise(terms_at(old, was)["definition"])
        is_redefined = (before != "") & (before != normalise(now["definition"]))
        changes += [
            pl.when(is_redefined).then(pl.lit("has another definition")),
            pl.when(_parents(old, was) != _parents(new, places)).then(pl.lit("has other parents")),
        ]
    return pl.select(
        pl.concat_str(changes, separator="; it ", ignore_nulls=True).replace("", None)
    ).to_series()


def _parents(ontology: Ontology, places: Ints) -> pl.Series:
    """The ids of each term's parents, joined. Null where it has none."""
    lists = ontology.hierarchy.parents.take(places.clip(0))
    parents = pl.DataFrame({"row": lists.rows, "id": ontology.terms["id"].gather(lists.values)})
    joined = parents.filter(places[lists.rows] >= 0).group_by("row").agg(pl.col("id").sort().str.join(" "))
    return pl.repeat(None, len(places), dtype=pl.String, eager=True).scatter(joined["row"], joined["id"])


def _key(ids: pl.Series) -> pl.Series:
    return curies(ids).str.to_lowercase()


def _prefixes(ids: pl.Series) -> pl.Series:
    """The prefix of each CURIE, and the namespace of each IRI."""
    return ids.str.to_lowercase().str.replace(r"[^:/#]*$", "")
