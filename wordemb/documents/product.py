"""A float32 matrix product. At a batch's sizes it beats BLAS, which does not use AVX-512 on every CPU that has it."""

import numpy as np

from wordemb.simd import LANES, aligned_zeros, lanes, lean_kernel, set_lanes, widen, zero_lanes

# Their sums fit the registers of AVX2.
_ROWS = 6


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right. Either may be a transposed view."""
    columns = right.shape[1]
    if columns % LANES or not right.flags.c_contiguous:
        right = widen(right, 0)
    out = aligned_zeros(len(left) + _ROWS, right.shape[1])
    _multiply(left, right, aligned_zeros(len(right), LANES), out)
    return np.ascontiguousarray(out[: len(left), :columns])


@lean_kernel
def _multiply(left: np.ndarray, right: np.ndarray, panel: np.ndarray, out: np.ndarray) -> None:
    """`out` has spare rows for the last tile, which repeats the last row of `left`."""
    last = len(left) - 1
    for column in range(0, right.shape[1], LANES):
        for inner in range(len(right)):  # in `right` these would all compete for a few lines of the cache
            set_lanes(panel, inner, 0, lanes(right, inner, column))
        for row in range(0, len(left), _ROWS):
            a = b = c = d = e = f = zero_lanes()
            for inner in range(len(right)):
                values = lanes(panel, inner, 0)
                a += values * left[row, inner]
                b += values * left[min(row + 1, last), inner]
                c += values * left[min(row + 2, last), inner]
                d += values * left[min(row + 3, last), inner]
                e += values * left[min(row + 4, last), inner]
                f += values * left[min(row + 5, last), inner]
            for offset, sums in enumerate((a, b, c, d, e, f)):
                set_lanes(out, row + offset, column, sums)
