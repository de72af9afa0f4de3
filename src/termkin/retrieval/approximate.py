"""Search of a large index: FAISS scans two-bit codes in a few cells, and lists the best."""

from pathlib import Path
from typing import Any, Self

import numpy as np

from termkin.arrays import Floats, Ints, Ragged
from termkin.parallel import in_parallel, slices
from termkin.retrieval.cells import Cells
from termkin.retrieval.vectors import Vectors

_CODES = "codes.faiss"
_TRAINING_SAMPLE = 1024
_AT_ONCE = 4096


class Approximate:
    def __init__(self, centres: Vectors, codes: Any) -> None:
        self._centres, self._wide_centres, self._codes = centres, centres.widened(), codes

    @classmethod
    def build(cls, vectors: Vectors) -> Self:
        faiss = _faiss()
        cells = Cells.fit(vectors, max(2, int(2 * len(vectors) ** 0.5)))
        count, sample = len(cells.centres), _even(vectors.sample(_TRAINING_SAMPLE))
        width = sample.shape[1]
        # Cells are chosen here and not by FAISS, whose rounding depends on the batch.
        unused = faiss.IndexFlatIP(width)
        plain = faiss.IndexIVFPQ(unused, width, count, width // 2, 4, faiss.METRIC_INNER_PRODUCT)
        plain.by_residual, plain.is_trained, plain.ntotal = False, True, 2 * len(vectors)
        plain.pq.cp.niter, plain.pq.cp.min_points_per_centroid = 8, 1
        plain.pq.train(sample)

        def encode(rows: slice) -> Ints:
            _faiss()
            return np.asarray(plain.pq.compute_codes(_even(vectors[rows])))

        codes = np.concatenate(list(in_parallel(encode, slices(len(vectors), _AT_ONCE))))
        members = Ragged.from_pairs(cells.of(vectors).ravel(), np.arange(len(vectors)).repeat(2), count)
        for cell in np.flatnonzero(members.lengths).tolist():
            rows, own = members[cell], codes[members[cell]]
            plain.invlists.add_entries(cell, len(rows), faiss.swig_ptr(rows), faiss.swig_ptr(own))
        del codes, members
        packed = faiss.IndexIVFPQFastScan(plain)
        packed.orig_invlists, packed.referenced_objects = None, [unused]
        return cls(cells.centres, packed)

    def save(self, folder: Path) -> None:
        self._centres.write(folder, "centres")
        with (folder / _CODES).open("wb") as file:
            _faiss().write_index(self._codes, _faiss().PyCallbackIOWriter(file.write))

    @classmethod
    def open(cls, folder: Path) -> Self:
        with (folder / _CODES).open("rb") as file:
            codes = _faiss().read_index(_faiss().PyCallbackIOReader(file.read))
        return cls(Vectors.open(folder, "centres"), codes)

    def shortlist(self, queries: Vectors, k: int, surely: int) -> Ints:
        """For each query, more than `k` close positions, which very likely hold its `surely` nearest."""
        size = self._codes.ntotal // 2
        # In a larger index, more names lie within the codes' error of each other.
        wanted = min(size, 12 + k + int(surely * (size / 25_000) ** (1 / 3)))
        probes = min(len(self._centres), 20 + int(6 * surely**0.5))
        # A name lies in two cells, and so may be found twice.
        return _first_different(self._scan(queries, probes, wanted * 3 // 2), wanted)

    def _scan(self, queries: Vectors, probes: int, count: int) -> Ints:
        faiss = _faiss()
        cells = np.argpartition(-queries.cosines(self._wide_centres), probes - 1, axis=1)[:, :probes].copy()
        scores, found = np.empty((len(queries), count), np.float32), np.empty((len(queries), count), np.int64)
        units, unused = _even(queries), np.zeros(cells.shape, np.float32)
        first, *rest = map(faiss.swig_ptr, (units, cells, unused, scores, found))
        settings = faiss.SearchParametersIVF(nprobe=probes)
        self._codes.search_preassigned_c(len(queries), first, count, *rest, False, settings)
        return found


def _first_different(found: Ints, count: int) -> Ints:
    """The first `count` different positions of each row. The index's first make up for any that lack."""
    found = np.hstack([found.clip(0), np.broadcast_to(np.arange(count), (len(found), count))])
    keys = np.sort(found << 32 | np.arange(found.shape[1]), axis=1)
    positions, places = keys >> 32, keys & 0xFFFFFFFF
    places[:, 1:][positions[:, 1:] == positions[:, :-1]] = found.shape[1]
    firsts: Ints = np.partition(places << 32 | positions, count - 1, axis=1)[:, :count] & 0xFFFFFFFF
    return firsts


def _even(vectors: Vectors) -> Floats:
    """A byte of code stands for four coordinates."""
    units = vectors.units()
    return np.pad(units, ((0, 0), (0, spare))) if (spare := -units.shape[1] % 4) else units


def _faiss() -> Any:
    """The module, kept to the calling thread: batches already run side by side."""
    import faiss

    faiss.omp_set_num_threads(1)
    return faiss
