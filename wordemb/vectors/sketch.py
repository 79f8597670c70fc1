"""Cosines estimated in integers, which is quicker and rules out all but a few rows for certain."""

import numpy as np

from wordemb import products
from wordemb.quantize import quantize
from wordemb.simd import as_rows, dot_bytes, kernel, whole_lanes, widen
from wordemb.vectors.search import lengths, unit

_ROWS_AT_ONCE = 1 << 14


class Estimator:
    """For many queries at once."""

    def __init__(self, queries: np.ndarray) -> None:
        self._queries, self._error = products.Factor(queries.T), products.error(queries.shape[1])

    def may_exceed(self, units: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and queries whose cosine could be above that query's floor."""
        margins = self._queries.multiply(widen(units, 0), widen(self._error - floors[None], -1))
        return np.divmod(np.flatnonzero(margins > 0), margins.shape[1])


class Sketch:
    """For one query: an int8 copy of the table, so that a scan moves a quarter of the bytes."""

    def __init__(self, vectors: np.ndarray) -> None:
        self._codes = np.zeros((len(vectors), whole_lanes(vectors.shape[1])), np.int8)
        self._scales = np.empty(len(vectors), np.float32)
        self._error = 0.0
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            self._codes[rows, : vectors.shape[1]], self._scales[rows], errors = _quantize(unit(vectors[rows]), 127)
            self._error = max(self._error, float(errors.max()))

    def candidates(self, query: np.ndarray, count: int, limit: int) -> np.ndarray:
        """Rows among which are the `count` nearest to a unit query."""
        codes = np.zeros(self._codes.shape[1], np.int16)
        codes[: len(query)], scale, error = _quantize(query, 2047)
        # By Cauchy-Schwarz no estimate is off by more than the two rounding errors together.
        slack = 2 * (self._error + error * (1 + self._error) + 1e-5) / scale
        return _near_the_top(
            as_rows(self._codes[:limit].view(np.float32)), self._scales, codes, count, np.float32(slack)
        )


def _quantize(vectors: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With the lengths of what is left over."""
    codes, scales = quantize(vectors, levels)
    return codes, scales, lengths(vectors - codes * scales[..., None])


@kernel
def _near_the_top(
    codes: np.ndarray, scales: np.ndarray, query: np.ndarray, count: int, slack: np.float32
) -> np.ndarray:
    """Rows whose estimate is within `slack` of the `count`-th best."""
    best = np.full(count, np.float32(-1e30))  # ascending
    rows, estimates = np.empty(len(codes), np.int32), np.empty(len(codes), np.float32)
    kept = 0
    for row in range(len(codes)):
        estimate = np.float32(dot_bytes(codes, row, query)) * scales[row]
        if estimate >= best[0] - slack:
            rows[kept], estimates[kept] = row, estimate
            kept += 1
            if estimate > best[0]:
                place = 0
                while place + 1 < count and best[place + 1] < estimate:
                    best[place] = best[place + 1]
                    place += 1
                best[place] = estimate
    return rows[:kept][estimates[:kept] >= best[0] - slack]
