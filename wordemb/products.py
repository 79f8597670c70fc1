"""Matrix products in 16-bit integers: up to twice as fast as in float32, and the same whatever the other rows are.

Each row of the left side, and each column of the right, is rounded at the length `_LENGTH`. So no sum overflows 32
bits, and a result is off by at most `error(inputs)` times the two lengths.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features

from wordemb.simd import LANES, intrinsic, lanes, lean_kernel, set_lanes, total, whole_lanes, widen, zero_lanes

_LENGTH = 32_000
_CPU = getattr(config, "CPU_FEATURES", None) or get_host_cpu_features()
# Other processors lack the instruction that makes this pay, and multiply through BLAS.
_IN_INTEGERS = "+avx2" in _CPU
# The rows that are multiplied at once: as many as have their sums in registers.
_ROWS = 8 if "+avx512bw" in _CPU else 4
_NO_OWNERS = np.zeros(0, np.int64)


def error(inputs: int) -> float:
    return 1.01 * inputs**0.5 / _LENGTH + 1e-5


class Factor:
    """A right side (inputs, outputs). Both sizes are filled up with zeros to whole lanes."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.inputs, self.outputs = map(whole_lanes, matrix.shape)
        self._columns = columns = widen(widen(matrix, 0).T, 0)
        self._scales = np.linalg.norm(columns, axis=1).clip(min=1e-20)[None] / np.float32(_LENGTH)
        codes = np.rint(columns / self._scales.T).astype(np.int16)
        # A panel has `LANES` columns. Its row has two inputs' weights for each, which one instruction multiplies.
        self._panels = codes.reshape(-1, LANES, self.inputs // 2, 2).transpose(0, 2, 1, 3).copy()
        self._no_bias = np.zeros((1, self.outputs), np.float32)

    def multiply(
        self, values: np.ndarray, biases: np.ndarray | None = None, owners: np.ndarray = _NO_OWNERS, dtype: Any = "f4"
    ) -> np.ndarray:
        """values @ matrix + biases[owners], or + biases[0]. As int16, the result is rounded."""
        biases = self._no_bias if biases is None else biases
        if values.shape[1] != self.inputs or biases.shape[1] != self.outputs:
            raise ValueError("the shapes of a product do not fit")
        if not _IN_INTEGERS:
            out = values @ self._columns.T + (biases[owners] if len(owners) else biases[:1])
            return out if out.dtype == dtype else np.rint(out).astype(dtype)
        out = np.empty((len(values), self.outputs), dtype)
        codes, sums = np.zeros((_ROWS, self.inputs), np.int16), np.empty((_ROWS + 1, LANES), np.float32)
        _multiply(values, self._panels, self._scales, biases, owners, codes, sums, out)
        return out


@lean_kernel
def _multiply(
    values: np.ndarray,
    panels: np.ndarray,
    scales: np.ndarray,
    biases: np.ndarray,
    owners: np.ndarray,
    codes: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """The last row of `sums` holds the scales of the rows of `codes`."""
    inputs = range(0, values.shape[1], LANES)
    for first in range(0, len(values), _ROWS):
        rows = range(min(_ROWS, len(values) - first))
        for row in rows:
            squares = zero_lanes()
            for column in inputs:
                squares += lanes(values, first + row, column) * lanes(values, first + row, column)
            sums[_ROWS, row] = np.sqrt(total(squares) + np.float32(1e-30)) * np.float32(1 / _LENGTH)
        for row in rows:
            factor = np.float32(1) / sums[_ROWS, row]
            for column in inputs:
                set_lanes(codes, row, column, lanes(values, first + row, column) * factor)
        for panel in range(len(panels)):
            _multiply_tile(codes, panels[panel], sums)
            column = panel * LANES
            for row in rows:
                bias = lanes(biases, owners[first + row] if len(owners) else 0, column)
                scaled = lanes(sums, row, 0) * sums[_ROWS, row] * lanes(scales, 0, column)
                set_lanes(out, first + row, column, scaled + bias)


@intrinsic
def _multiply_tile(typing: Any, codes: Any, panel: Any, sums: Any) -> Any:
    """sums[r, c] = the sum over p and i of codes[r, 2p + i] * panel[p, c, i]. LLVM makes it pmaddwd or vpdpwssd."""
    pair = ir.IntType(32)
    shorts, products = ir.VectorType(ir.IntType(16), 2 * LANES), ir.VectorType(pair, 2 * LANES)
    integers, floats = ir.VectorType(pair, LANES), ir.VectorType(ir.FloatType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = [context.make_array(kind)(context, builder, value) for kind, value in zip(signature.args, arguments)]
        left, right, out = (
            builder.bitcast(array.data, kind.as_pointer()) for array, kind in zip(arrays, (pair, shorts, floats))
        )
        pairs = builder.extract_value(arrays[1].shape, 0)
        running = [cgutils.alloca_once_value(builder, integers(None)) for _ in range(_ROWS)]
        with cgutils.for_range(builder, pairs) as loop:
            weights = builder.sext(builder.load(builder.gep(right, [loop.index]), align=2), products)
            for row, summed in enumerate(running):
                place = builder.add(builder.mul(pairs, pairs.type(row)), loop.index)
                two = builder.insert_element(integers(None), builder.load(builder.gep(left, [place])), pair(0))
                repeated = builder.bitcast(builder.shuffle_vector(two, two, integers(None)), shorts)
                terms = builder.mul(builder.sext(repeated, products), weights)
                halves = [builder.shuffle_vector(terms, terms, integers(list(range(i, 2 * LANES, 2)))) for i in (0, 1)]
                builder.store(builder.add(builder.load(summed), builder.add(*halves)), summed)
        for row, summed in enumerate(running):
            builder.store(builder.sitofp(builder.load(summed), floats), builder.gep(out, [pair(row)]), align=4)

    return types.void(codes, panel, sums), generate
