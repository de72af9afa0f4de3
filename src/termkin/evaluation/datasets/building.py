"""A task's folder, in Bio-ML's layout."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints
from termkin.errors import InputError
from termkin.evaluation.datasets.negatives import Negatives
from termkin.formats.candidates import write_candidates
from termkin.formats.files import File
from termkin.formats.mappings import read_mappings
from termkin.formats.ontologies import load
from termkin.formats.ontologies.writing import term_iris, write_rdf_xml
from termkin.formats.tables.writing import open_output, write_delimited
from termkin.learning.references import splits, subsumptions, through_hub
from termkin.ontology import Ontology
from termkin.ontology.pruning import pruned
from termkin.results import Relation
from termkin.storage import atomic_folder


def build_task(
    source: Ontology | File,
    target: Ontology | File,
    output: File,
    *,
    known: Iterable[File] = (),
    via: Ontology | File | None = None,
    under: Iterable[str] = (),
    classes: Iterable[str] = (),
    negatives: int = 100,
    seed: int = 0,
) -> dict[str, int]:
    """Write equivalence and subsumption tasks to a new folder, and return how many pairs each has.

    :param known: Files of exact mappings, from source to target or from a hub's terms to both.
    :param via: A hub ontology, whose cross-references are taken for exact mappings.
    :param under: Keep only these branches, of whichever ontology has them.
    :param classes: Keep only these classes, likewise.
    :param negatives: How many wrong candidates go with each answer.
    """
    with atomic_folder(Path(output)) as folder:
        sides = [load(source), load(target)]
        pairs = through_hub(_links(known, via), *sides)
        kept = _kept(sides, list(under), list(classes))
        for side, ontology, mask in zip(pairs.columns, sides, kept, strict=True):
            terms = pairs[side].to_numpy()
            pairs = pairs.with_columns(pl.Series(side, (np.cumsum(mask) - 1)[terms]))
            pairs = pairs.filter((mask & ontology.alignable)[terms])
        if pairs.is_empty():
            raise InputError("no mapping joins a class of the first ontology to a class of the second")
        first, second = map(pruned, sides, kept)
        parents, deleted = subsumptions(pairs, second, seed)
        reduced, moved = pruned(second, ~deleted), np.cumsum(~deleted) - 1
        for name, ontology in (("source", first), ("target", second), ("target.subs", reduced)):
            write_rdf_xml(ontology, folder / f"{name}.owl")
        equivalents = dict(pairs.group_by("source").agg("target").iter_rows())

        def true_ancestors(term: int) -> Ints:
            above = second.hierarchy.ancestors.take(np.array(equivalents[term])).values
            return moved[above[~deleted[above]]]

        parents = parents.with_columns(target=moved[parents["target"].to_numpy()])
        _write(folder / "refs_equiv", pairs, first, second, equivalents.__getitem__, negatives, seed)
        _write(folder / "refs_subs", parents, first, reduced, true_ancestors, negatives, seed)
    return {"equivalences": len(pairs), "subsumptions": len(parents)}


def _links(known: Iterable[File], via: Ontology | File | None) -> pl.DataFrame:
    exact = pl.col("relation").fill_null(Relation.EXACT.value) == Relation.EXACT.value
    links = [read_mappings(Path(file)).filter("chosen", exact).select("subject_id", "id") for file in known]
    if via is not None:
        hub = load(via)
        xrefs = hub.annotations.filter(key="xref").filter(pl.lit(pl.Series(hub.live)).gather("term"))
        links.append(xrefs.select(subject_id=hub.terms["id"].gather(xrefs["term"]), id="value"))
    if not links:
        raise InputError("the right answers are needed: give --known MAPPINGS or --via ONTOLOGY")
    return pl.concat(links)


def _kept(sides: list[Ontology], roots: list[str], classes: list[str]) -> list[Bools]:
    """An ontology that has none of the roots and classes stays whole."""
    places = [side.positions(roots + classes) for side in sides]
    if len(missing := np.flatnonzero(np.max(places, axis=0) < 0)):
        raise InputError(f"{(roots + classes)[missing[0]]}: neither ontology has this class")
    masks = []
    for side, found in zip(sides, places, strict=True):
        mask = side.under(root for root, place in zip(roots, found, strict=False) if place >= 0)
        mask[found[found >= 0]] = True
        is_class = (side.terms["kind"] == "class") & ~side.terms["obsolete"]
        masks.append(is_class.to_numpy() & (mask if mask.any() else True))
    return masks


def _write(
    folder: Path,
    pairs: pl.DataFrame,
    source: Ontology,
    target: Ontology,
    true: Callable[[int], Ints],
    count: int,
    seed: int,
) -> None:
    if pairs.is_empty():
        return
    sources, targets = term_iris(source), term_iris(target)
    wrong, rng = Negatives(target, seed), np.random.default_rng(seed)
    lists = [
        pl.Series(rng.permutation([answer, *wrong.around(answer, true(term), count)]))
        for term, answer in pairs.select("source", "target").iter_rows()
    ]
    pairs = pairs.with_row_index("row").with_columns(
        subject_id=sources.gather(pairs["source"]),
        answer=targets.gather(pairs["target"]),
        id=pl.Series(lists),
    )
    for name, part in splits(pairs, seed).items():
        with open_output(folder / f"{name}.tsv") as file:
            write_delimited([part.select(SrcEntity="subject_id", TgtEntity="answer", Score=1.0)], file, "\t")
        if not name.endswith("train"):
            lines = part.explode("id").drop_nulls("id")
            with open_output(folder / f"{name}.cands.tsv") as file:
                write_candidates(lines.with_columns(id=targets.gather(lines["id"]), score=None), file)
