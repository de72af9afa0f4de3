"""Exact search with PyTorch. Scores in half precision find the contenders, which are then scored exactly."""

from threading import Lock
from typing import Any

import numpy as np

from termkin.arrays import Floats, Ints
from termkin.errors import InputError, needs_extra
from termkin.parallel import slices
from termkin.retrieval.nearest import best_of
from termkin.retrieval.vectors import Vectors

with needs_extra("gpu"):
    import torch

_BLOCK = 128
_HALF_PRECISION_ERROR = 0.002  # Two inputs and the result are each off by at most 2 ** -11.
_UPLOADED_AT_ONCE = 1 << 18
_MEMORY_ELSEWHERE = 2 << 30


def torch_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: not a device that PyTorch can use here ({cause})") from error


class Gpu:
    """An index that fits in half of `memory` stays on the device. A larger one goes there in tiles."""

    def __init__(self, vectors: Vectors, device: str, memory: int | None = None) -> None:
        self._vectors, self._device, self._lock = vectors, torch_device(device), Lock()
        is_cuda = self._device.type == "cuda"
        memory = memory or (torch.cuda.mem_get_info(self._device)[0] if is_cuda else _MEMORY_ELSEWHERE)
        self._room = memory // 4
        self._tiles = slices(len(vectors), max(1, memory // 2 // (3 * vectors.codes.shape[1] + 4)))
        self._resident = _Tile(vectors, self._device) if len(self._tiles) == 1 else None

    def nearest(self, queries: Vectors, k: int) -> tuple[Ints, Floats]:
        found = []
        with self._lock:
            for rows in self._tiles:
                tile = self._resident or _Tile(self._vectors[rows], self._device)
                positions, cosines = tile.nearest(queries, k, k + k // 4 + 8, self._room)
                found.append((positions + rows.start, cosines))
                del tile
        positions, cosines = map(np.hstack, zip(*found, strict=True))
        return best_of(positions, cosines, k) if found[1:] else found[0]


class _Tile:
    def __init__(self, vectors: Vectors, device: torch.device) -> None:
        self._count, width = vectors.codes.shape
        self._codes = torch.empty((self._count, width), dtype=torch.int8, device=device)
        self._scales = torch.tensor(vectors.scales, device=device)
        # Whole blocks, and rows that the matrix units can take eight at a time.
        padded = self._count + -self._count % (8 * _BLOCK)
        self._halves = torch.zeros((padded, width), dtype=torch.float16, device=device)
        for rows in slices(self._count, _UPLOADED_AT_ONCE):
            self._codes[rows] = torch.tensor(vectors.codes[rows], device=device)
            self._halves[rows] = self._codes[rows] * self._scales[rows, None]

    def nearest(self, queries: Vectors, k: int, count: int, room: int) -> tuple[Ints, Floats]:
        """Where `count` contenders cannot be shown to hold the best `k`, more are tried."""
        count, (padded, width) = min(count, self._count), self._halves.shape
        at_once = max(1, room // (2 * padded + count * (10 * width + 4 * _BLOCK)))
        codes, scales = (torch.tensor(part, device=self._codes.device) for part in vars(queries).values())
        parts = [self._contenders(codes[rows], scales[rows], count) for rows in slices(len(queries), at_once)]
        positions, cosines, floors = (torch.cat(part).cpu().numpy() for part in zip(*parts, strict=True))
        positions, cosines = best_of(positions, cosines, k)
        unsure = np.flatnonzero(floors + _HALF_PRECISION_ERROR >= cosines[:, -1])
        if len(unsure) and count < self._count:
            positions[unsure], cosines[unsure] = self.nearest(queries[unsure], k, 4 * count, room)
        return positions, cosines

    def _contenders(self, codes: Any, scales: Any, count: int) -> tuple[Any, Any, Any]:
        """The best `count` by rough score, their exact cosines, and the lowest of their rough scores.

        `topk` is far slower than the product. But the best few scores lie in the blocks that have the best
        maxima, so it need only see those.
        """
        scores = (codes * scales[:, None]).half() @ self._halves.T
        scores[:, self._count :] = -2
        scores = scores.view(len(codes), _BLOCK, -1)
        blocks = scores.shape[2]
        best = scores.amax(dim=1).topk(min(count, blocks), sorted=False).indices
        kept = scores.gather(2, best[:, None].expand(-1, _BLOCK, -1))
        rough, cells = kept.flatten(1).topk(count, sorted=False)
        positions = cells // best.shape[1] * blocks + best.gather(1, cells % best.shape[1])
        products = (self._codes[positions] * codes[:, None].float()).sum(dim=2)
        return positions, products * self._scales[positions] * scales[:, None], rough.amin(dim=1).float()
