"""Exact nearest neighbours by cosine."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from wordemb.vectors.sketch import Sketch

_TILE_SCORES = 1 << 18
_QUERIES_PER_PASS = 1024
_DEVICE_SCORES = 1 << 27
# Loading the integer kernels costs about as much as this many floats scanned, so it waits until they have been.
_FLOATS_BEFORE_SKETCH = 2_000_000_000
_BATCHED_SPEEDUP = 12


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each vector at length 1. Zeros stay zeros."""
    return vectors / np.maximum(lengths(vectors), 1e-20)[..., None]


class Searcher:
    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors = vectors
        self._floats_scanned = 0
        self._on_device: dict[str, Any] = {}

    @cached_property
    def _scales(self) -> np.ndarray:
        return 1 / np.maximum(lengths(self._vectors), 1e-20)

    @cached_property
    def _sketch(self) -> "Sketch":
        from wordemb.vectors.sketch import Sketch

        return Sketch(self._vectors)

    def is_finite(self) -> bool:
        """From the lengths, which a search needs anyway."""
        return bool((self._scales > 0).all())

    def cosines(self, query: np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
        """Between a unit query and some rows."""
        return self._vectors[rows] @ query * self._scales[rows]

    def nearest(self, query: np.ndarray, count: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
        """The `count` rows before `limit` nearest to a unit query, nearest first, and their cosines."""
        count = min(count, limit)
        self._floats_scanned += limit * len(query)
        if self._floats_scanned > _FLOATS_BEFORE_SKETCH and 100 * count < limit:
            rows = self._sketch.candidates(query, count, limit)
            cosines = self.cosines(query, rows)
        else:
            cosines = self.cosines(query, slice(limit))
            rows = np.flatnonzero(cosines >= np.partition(cosines, -count)[-count])
            cosines = cosines[rows]
        best = np.argsort(-cosines, kind="stable")[:count]
        return rows[best], cosines[best]

    def nearest_many(self, queries: np.ndarray, count: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
        """`nearest` for each row of `queries`."""
        from threadpoolctl import threadpool_limits

        from wordemb.threads import map_ahead

        self._floats_scanned += limit * queries.size // _BATCHED_SPEEDUP
        # BLAS lends its threads to whole passes, so that the filtering is spread over them too.
        with threadpool_limits(1, "blas") as limits:
            threads = max(1, min(limits.get_original_num_threads()["blas"] or 1, len(queries) // 64))
            parts = np.array_split(queries, max(threads, -(-len(queries) // _QUERIES_PER_PASS)))
            passes = list(map_ahead(lambda part: self._scan(part, min(count, limit), limit), parts, threads))
        return np.concatenate([rows for rows, _ in passes]), np.concatenate([cosines for _, cosines in passes])

    def nearest_on_device(
        self, queries: np.ndarray, count: int, limit: int, device: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """`nearest_many` in torch. The table stays on the device."""
        import torch

        if device not in self._on_device:
            self._on_device[device] = torch.nn.functional.normalize(torch.tensor(self._vectors, device=device))
        table, parts = self._on_device[device][:limit], torch.from_numpy(queries).to(device)
        found = [(part @ table.T).topk(min(count, limit)) for part in parts.split(_DEVICE_SCORES // max(limit, 1) + 1)]
        cosines, rows = (torch.cat(some).cpu().numpy() for some in zip(*found))
        return rows, cosines

    def _scan(self, queries: np.ndarray, count: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
        """Score a tile of the table at a time, and keep only what beats a query's `count`-th best so far."""
        tile, estimator = max(count, _TILE_SCORES // len(queries)), None
        if self._floats_scanned > _FLOATS_BEFORE_SKETCH and 100 * count < limit:
            from wordemb.vectors.sketch import Estimator

            estimator = Estimator(queries)
        found: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        next_merge = 0
        for start in range(0, limit, tile):
            rows = slice(start, min(start + tile, limit))
            units = self._vectors[rows] * self._scales[rows, None]
            if start == 0 or not estimator:
                scores = units @ queries.T
                if start == 0:
                    floor = np.partition(scores, -count, axis=0)[-count]
                hits = np.flatnonzero(scores > floor if start else scores >= floor)
                near, asked, cosines = *np.divmod(hits, len(queries)), scores.ravel()[hits]
            else:
                near, asked = estimator.may_exceed(units, floor)
                cosines = np.einsum("ij,ij->i", units[near], queries[asked])
            found.append((asked, near + start, cosines))
            if rows.stop >= min(next_merge, limit):
                asked, near, cosines = map(np.concatenate, zip(*found))
                order = np.argsort(asked * 4.0 - cosines, kind="stable")
                best = order[np.searchsorted(asked[order], np.arange(len(queries)))[:, None] + np.arange(count)]
                found = [(asked[best].ravel(), near[best].ravel(), cosines[best].ravel())]
                floor, next_merge = cosines[best[:, -1]], 4 * rows.stop
        return near[best], cosines[best]
