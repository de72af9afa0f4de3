"""Two ontologies in one index, so that a pair of classes is two positions."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints, Ragged, marked
from termkin.encoders.static import StaticEncoder, sum_rows
from termkin.kinship.lexicon import Lexicon
from termkin.kinship.matrices import followed
from termkin.kinship.names import TRIMMED, with_variants
from termkin.ontology import Hierarchy, Ontology
from termkin.ontology.building import side_by_side
from termkin.ontology.schema import IS_FIRM, Tables
from termkin.parallel import slices
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.vectors import Vectors
from termkin.storage import digest

MOST_NAMES = 24  # Two classes are compared name by name, so the work goes with the square.
_AT_ONCE = 8192


class Pool:
    """The source's terms come first, and the target's start at `split`.

    `names` lists each alignable class's rows of `ontology.names`, label first and one for each bag of stems.
    `string_of`, `bag_of` and `is_loose` describe those rows.
    """

    def __init__(self, source: Ontology, target: Ontology, encoder: StaticEncoder) -> None:
        self.split = len(source)
        parts = [with_variants(source, target), with_variants(target, source)]
        tables = side_by_side(
            [
                Tables(
                    part.terms.with_columns(obsolete=pl.Series(~_of_use(side))),
                    part.names,
                    part.links,
                    part.annotations.clear(),
                )
                for part, side in zip(parts, (source, target), strict=True)
            ]
        )
        self.ontology = Ontology(
            *tables, source.sources + target.sources, digest("pool", *(part.fingerprint for part in parts))
        )
        self.index = StaticIndex(self.ontology, encoder)
        self.lexicon = Lexicon(self.index)
        self.string_of = self.index.names.string_of
        self.bag_of = self.lexicon.bags[self.string_of]
        named = self.index.names.by_term
        named = named.where(np.concatenate([part.alignable for part in parts])[named.rows])
        is_new = pl.DataFrame({"term": named.rows, "bag": self.bag_of[named.values]}).select(
            pl.struct(pl.all()).is_first_distinct()
        )
        self.names = named.where(is_new.to_series().to_numpy()).first(MOST_NAMES)
        self.is_trimmed = tables.names["type"].eq_missing(TRIMMED).to_numpy()
        self.is_loose = tables.names.select(~IS_FIRM).to_series().to_numpy()
        self.is_named = self.names.lengths > 0
        classes = np.flatnonzero(self.is_named)
        self.sides = classes[classes < self.split], classes[classes >= self.split]

    def __len__(self) -> int:
        return len(self.ontology)

    def other_side(self, classes: Ints) -> Ints:
        return self.sides[int(classes[0] < self.split)]

    def stems(self, names: Ragged) -> Ragged:
        """For each list of names, all their stems."""
        return followed(Ragged(names.offsets, self.string_of[names.values]), self.lexicon.stems_of)

    @cached_property
    def label_stems(self) -> Ragged:
        """Also of the classes that are only context."""
        return self.stems(self.index.names.by_term.first(1))

    @cached_property
    def firm_names(self) -> Ragged:
        return self.names.where(~self.is_loose[self.names.values])

    @cached_property
    def centres(self) -> Vectors:
        """Each class's names in one vector. The label counts twice, and a loose synonym not at all."""
        labels, firm = self.index.names.by_term.first(1), self.firm_names
        rows = Ragged.from_pairs(
            np.concatenate([labels.rows, firm.rows]), np.concatenate([labels.values, firm.values]), len(self)
        )
        return self.summed(self.index.vectors, Ragged(rows.offsets, self.string_of[rows.values]))

    @cached_property
    def definitions(self) -> Vectors:
        texts = self.ontology.terms["definition"].fill_null("").str.head(300)
        defined = np.flatnonzero((texts != "").to_numpy() & self.is_named)
        return _in_batches(len(self), lambda rows: self.index.encoder.encode(texts.gather(rows)), defined)

    def summed(self, vectors: Vectors, lists: Ragged) -> Vectors:
        """For each list, the direction of the sum of its unit vectors."""

        def sums(rows: Ints) -> Floats:
            own = lists.take(rows)
            return sum_rows(vectors[own.values].units(), own.cells)

        return _in_batches(len(lists), sums, np.flatnonzero(lists.lengths))

    def related(self, *relations: str) -> Ragged:
        """For each term, the objects of its links of these kinds."""
        links = self.ontology.links.filter(pl.col("relation").is_in(relations)).unique(
            ["subject", "object"], maintain_order=True
        )
        return Ragged.from_pairs(
            links["subject"].to_numpy(), links["object"].to_numpy().astype(np.int64), len(self)
        )

    @cached_property
    def partonomy(self) -> Hierarchy:
        """Is-a and part-of as one hierarchy, since what one ontology calls a kind another calls a part."""
        if "part_of" not in self.ontology.links["relation"]:
            return self.ontology.hierarchy
        edges = self.related("is_a", "part_of")
        return Hierarchy.from_edges(edges.rows, edges.values, len(self))


def _of_use(ontology: Ontology) -> Bools:
    """Classes that are only context are left out, unless they lie above others and so say what those are."""
    above = ontology.hierarchy.ancestors.take(np.flatnonzero(ontology.alignable))
    return ontology.live & marked(len(ontology), above.values)


def _in_batches(count: int, encode: Callable[[Ints], Floats], rows: Ints) -> Vectors:
    """`count` vectors, which are 0 but for those `rows`."""
    width = encode(rows[:0]).shape[1]
    vectors = Vectors(np.zeros((count, width), np.int8), np.zeros(count, np.float32))
    for batch in map(rows.__getitem__, slices(len(rows), _AT_ONCE)):
        part = Vectors.of(encode(batch))
        vectors.codes[batch], vectors.scales[batch] = part.codes, part.scales
    return vectors
