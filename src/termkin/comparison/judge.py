"""What `--method`, `--model` and `--via` select for comparing, and the pairs that it finds."""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints
from termkin.comparison.pair_model import PairModel
from termkin.comparison.placed import Placed
from termkin.comparison.pool import VERDICT_SCHEMA, Pool
from termkin.comparison.reading import Reading, cleaned, spelled
from termkin.comparison.spaces import Cosines, Crossed, Letters, Space
from termkin.comparison.traits import Traits
from termkin.encoders.cross import CrossEncoder
from termkin.encoders.models import SHIPPED, Model
from termkin.encoders.protocol import Encoder
from termkin.encoders.static import StaticEncoder
from termkin.encoders.transformer import TransformerEncoder
from termkin.engine.methods import Method
from termkin.formats.files import File
from termkin.mapping.mapper import Mapper
from termkin.ontology import Ontology
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import distinct

Via = Ontology | File | Mapper


class Judge:
    """Where it `is_calibrated` the pair model gives confidences, and otherwise there is only similarity."""

    def __init__(
        self, via: Via | None, method: str, model: File | None, pooling: str | None, device: str
    ) -> None:
        self._method, self._one_at_a_time = Method.choose(method, model, pooling, device), Lock()
        self.name = str(self._method)
        self.is_calibrated = self._method.name in ("default", "fast") and (model is None or via is not None)
        self._mapper = (
            via
            if via is None or isinstance(via, Mapper)
            else Mapper(via, method=method, model=model, pooling=pooling, device=device)
        )

    def pairs(
        self,
        lists: Sequence[Traits],
        meetings: Sequence[tuple[int, int]],
        k: int,
        fewest: int,
        *,
        by_similarity: bool = False,
    ) -> pl.DataFrame:
        """For each meeting of two lists, the first's rows `a` with up to `k` rows `b` of the second.

        Rows are numbered through all the lists. A row's pairs come best first by `merit`, which is the
        confidence if there is one and else the `score`, or else `by_similarity`.
        """
        rows = pl.concat(each.frame.with_columns(list=place) for place, each in enumerate(lists))
        members = np.split(np.arange(len(rows)), np.cumsum([len(each) for each in lists])[:-1])
        pool = Pool(rows, *self._pair_model) if self.is_calibrated else None
        space = self._space(rows["text"]) if self._mapper or not pool else None
        found = []
        for one, other in meetings:
            a, b, itself = members[one], members[other], one == other
            found += [pool.candidates(a, b, k + itself, fewest + itself)] if pool else []
            found += [space.candidates(a, b, k + itself)] if space else []
        pairs = pl.concat(found).filter(pl.col("a") != pl.col("b")).unique(maintain_order=True)
        a, b = (pairs[side].to_numpy() for side in "ab")
        if pool and len(pairs):
            pairs = pool.judge(pairs)
            pairs = space.weigh_in(pairs) if isinstance(space, Placed) else pairs
        else:
            pairs = pl.concat([pairs, pl.DataFrame(schema=VERDICT_SCHEMA)], how="diagonal")
        if space:
            pairs = pairs.with_columns(_measured(space, a, b).rename({"similarity": "score"}))
        elif by_similarity:
            pairs = pairs.with_columns(
                score=self.similarities(rows["text"].gather(a), rows["text"].gather(b))["similarity"]
            )
        pairs = pairs.with_columns(
            pl.col("confidence") * pl.col("factor"), pl.col("apart", "same_words").fill_null(False)
        )
        pairs = pairs.with_columns(merit=pl.coalesce("confidence", "score").round(5))
        order = ["score", "merit"] if by_similarity else ["merit", "score"]
        return pairs.sort(
            "a", -pl.col(order[0]), ~pl.col("same_words"), -pl.col(order[1]), "b", nulls_last=True
        )

    def similarities(self, left: pl.Series, right: pl.Series) -> pl.DataFrame:
        return _measured(*self.space_of(left, right))

    def space_of(self, left: pl.Series, right: pl.Series) -> tuple[Space, Ints, Ints]:
        """A space that has each text once, and where in it each side's are."""
        texts, places = distinct(pl.concat([left, right]))
        return self._space(texts), places[: len(left)].to_numpy(), places[len(left) :].to_numpy()

    def topics(self, texts: pl.Series) -> Floats:
        """Vectors for the texts' broad branches, which only the shipped encoders need and have."""
        if self._mapper or not self.is_calibrated:
            return np.zeros((len(texts), 1), np.float32)
        model, encoder = self._pair_model
        return model.landmarks.topics_of(Reading.of(texts, encoder).gist)

    def _space(self, texts: pl.Series) -> Space:
        if self._mapper:
            return Placed(texts, self._mapper)
        plain = cleaned(texts)
        usable = plain.str.contains(r"[\p{L}\p{N}]").to_numpy()
        if not usable.any():
            return Cosines(Vectors.of(np.zeros((len(texts), 1), np.float32)), usable)
        with self._one_at_a_time:  # Outside models use every core already, and may not be thread-safe.
            if not self._encoders:
                return Letters(plain, self._method)
            read = (spelled(plain) if self.is_calibrated else plain).to_list()
            parts = [Vectors.of(encoder.encode(read)).units() for encoder in self._encoders]
        space = Cosines(Vectors.of(np.hstack(parts)), usable)
        return Crossed(plain, space, self._second_stage) if self._second_stage else space

    @cached_property
    def _encoders(self) -> list[Encoder]:
        """Similarity is the mean of their cosines. By default a ranker lends both of its encoders."""
        model, first = self._method.model, self._method.encoder()
        if first and model and model.kind == "ranker" and self._method.name == "default":
            return [first, TransformerEncoder(Model.open(model.folder / "transformer"))]
        return [first] if first else []

    @cached_property
    def _second_stage(self) -> CrossEncoder | None:
        return self._method.second_stage()

    @cached_property
    def _pair_model(self) -> tuple[PairModel, StaticEncoder]:
        return PairModel.open(), StaticEncoder(Model.open(SHIPPED / "static"))


def _measured(space: Space, a: Ints, b: Ints) -> pl.DataFrame:
    similarity = pl.Series("similarity", space.paired(a, b), nan_to_null=True).round(4)
    return pl.DataFrame([similarity, space.ancestors(a, b)] if isinstance(space, Placed) else [similarity])
