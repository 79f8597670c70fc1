"""A row of floats as one numba value, which stays in vector registers.

`as_rows(matrix)` puts the width into the array's type, so a kernel is compiled, and cached, for each width, with
every loop over a row unrolled. `lanes` takes a row of fixed width from a plain matrix instead, so that one
compiled kernel serves every width. Rows take `+`, `-`, `*` and `/`, with each other or a scalar. The code generated
is plain LLVM, which picks the instructions of the CPU at hand. No index is checked.
"""

import logging
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import caching, cgutils, event
from numba.extending import models, overload, register_model


class _Announcement(event.Listener):
    """Says, once, why a first run pauses. numba keeps the result beside the package, or else in the user's cache."""

    made = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.made and compiling.data["dispatcher"].py_func.__module__.startswith("wordemb."):
            self.made = True
            logging.getLogger("wordemb").warning("compiling for this CPU, which takes a few seconds and happens once")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcement())
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "fastmath": True, "error_model": "numpy"}
kernel = njit(**_OPTIONS)


class _LeanCache(caching.FunctionCache):
    """Before it loads a kernel, numba imports its whole compiler and scipy.linalg. A lean one calls neither."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return super().load_overload(sig, _Unrefreshed(target_context))


class _Unrefreshed:
    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        pass


def lean_kernel(function: Callable[..., Any]) -> Any:
    """For kernels that allocate nothing. Counting references to a dozen arrays would cost more than their sums."""
    options: dict[str, Any] = {**_OPTIONS, "_nrt": False}
    dispatcher: Any = njit(**options)(function)
    dispatcher._cache = _LeanCache(function)
    return dispatcher


# An intrinsic is defined on types and called on values, which a type checker cannot follow.
intrinsic: Callable[[Any], Any] = extending.intrinsic

LANES = 16

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FAST = ("fast",)
_CACHE_LINE = 64


def aligned_zeros(rows: int, width: int) -> np.ndarray:
    """A float32 matrix that starts on a cache line."""
    memory = np.zeros(rows * width + _CACHE_LINE // 4, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // 4
    return memory[start : start + rows * width].reshape(rows, width)


def whole_lanes(width: int) -> int:
    return -(-width // LANES) * LANES


def widen(matrix: np.ndarray, filler: float) -> np.ndarray:
    """The matrix with as many more columns as the kernels need."""
    wide = np.full((len(matrix), whole_lanes(matrix.shape[1])), filler, np.float32)
    wide[:, : matrix.shape[1]] = matrix
    return wide


def as_rows(matrix: np.ndarray) -> np.ndarray:
    """A view of a contiguous float32 matrix with one record per row."""
    return matrix.view(np.dtype([("floats", np.float32, matrix.shape[-1:])])).reshape(-1)


def zero_rows(rows: int, width: int) -> np.ndarray:
    return as_rows(aligned_zeros(rows, width))


class Row(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Row({width})")
        self.width = width
        # LLVM scalarises vectors whose length is no power of two, so 100 floats are held as 6 x 16 + 4.
        self.lengths = [16] * (width // 16) + [length for length in (8, 4, 2, 1) if width & length]
        self.starts = [sum(self.lengths[:part]) for part in range(len(self.lengths))]
        self.llvm = ir.LiteralStructType([ir.VectorType(_FLOAT, length) for length in self.lengths])


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, row.llvm)


def _row_of(rows: Any) -> Row:
    return Row(rows.dtype.size // 4)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A float pointer to row `arguments[1]` of `arguments[0]`."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), _FLOAT.as_pointer())


def _part_addresses(builder: Any, address: Any, row: Row) -> list[Any]:
    places = zip(row.starts, row.llvm.elements)
    return [builder.bitcast(builder.gep(address, [_INT(start)]), part.as_pointer()) for start, part in places]


def _parts(context: Any, builder: Any, value: Any, kind: Any, row: Row) -> list[Any]:
    """A row's vectors, or a scalar repeated to the same shapes."""
    if isinstance(kind, Row):
        return [builder.extract_value(value, part) for part in range(len(row.lengths))]
    single = ir.VectorType(_FLOAT, 1)(None)
    single = builder.insert_element(single, context.cast(builder, value, kind, types.float32), _INT(0))
    return [builder.shuffle_vector(single, single, ir.VectorType(_INT, length)(None)) for length in row.lengths]


def _join(builder: Any, parts: list[Any]) -> Any:
    return cgutils.make_anonymous_struct(builder, parts)


def _call(builder: Any, name: str, result: Any, arguments: list[Any], **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


@intrinsic
def width(typing: Any, rows: Any) -> Any:
    """The number of floats in each of `rows`, as a constant."""
    return types.intp(rows), lambda context, *_: context.get_constant(types.intp, _row_of(rows).width)


@intrinsic
def zeros(typing: Any, rows: Any) -> Any:
    return _row_of(rows)(rows), lambda *_: _row_of(rows).llvm(None)


@intrinsic
def load(typing: Any, rows: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _part_addresses(builder, _address(context, builder, signature, arguments), _row_of(rows))
        return _join(builder, [builder.load(address, align=4) for address in addresses])

    return _row_of(rows)(rows, index), generate


@intrinsic
def store(typing: Any, rows: Any, index: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        addresses = _part_addresses(builder, _address(context, builder, signature, arguments), row)
        for part, address in zip(_parts(context, builder, arguments[2], row, row), addresses):
            builder.store(part, address, align=4)

    return (types.void(rows, index, row), generate) if row == _row_of(rows) else None


def _lanes_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, matrix, arguments[1:3])
    return builder.bitcast(pointer, ir.VectorType(context.get_value_type(kind.dtype), LANES).as_pointer())


@intrinsic
def lanes(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`LANES` floats from a contiguous float32 or int16 matrix, from [row, column] on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        part = builder.load(_lanes_address(context, builder, signature, arguments), align=matrix.dtype.bitwidth // 8)
        return _join(builder, [builder.sitofp(part, Row(LANES).llvm.elements[0]) if whole else part])

    whole = _is_matrix(matrix, types.int16)
    return (Row(LANES)(matrix, types.intp, types.intp), generate) if whole or _is_matrix(matrix) else None


@intrinsic
def set_lanes(typing: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    """For an int16 matrix the values are rounded, and must fit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        part = builder.extract_value(arguments[3], 0)
        if whole:
            rounded = _call(builder, f"llvm.rint.v{LANES}f32", part.type, [part])
            part = builder.fptosi(rounded, ir.VectorType(ir.IntType(16), LANES))
        builder.store(part, _lanes_address(context, builder, signature, arguments), align=matrix.dtype.bitwidth // 8)

    whole = _is_matrix(matrix, types.int16)
    return (types.void(matrix, types.intp, types.intp, Row(LANES)), generate) if whole or _is_matrix(matrix) else None


@intrinsic
def zero_lanes(typing: Any) -> Any:
    return Row(LANES)(), lambda *_: Row(LANES).llvm(None)


def _is_matrix(kind: Any, dtype: Any = types.float32) -> bool:
    return kind.dtype == dtype and kind.ndim == 2 and kind.layout == "C"


@intrinsic
def get(typing: Any, rows: Any, index: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.gep(_address(context, builder, signature, arguments), [arguments[2]]))

    return types.float32(rows, index, types.intp), generate


@intrinsic
def put(typing: Any, rows: Any, index: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], builder.gep(_address(context, builder, signature, arguments), [arguments[2]]))

    return types.void(rows, index, types.intp, types.float32), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start bringing an element of any one-dimensional array into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        floats = max(1, context.get_abi_sizeof(context.get_data_type(array.dtype)) // 4)
        step = _CACHE_LINE // 4
        for start in {*range(0, floats, step), floats - 1 if floats % step else 0}:
            line = builder.bitcast(builder.gep(address, [_INT(start)]), cgutils.voidptr_t)
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), [line, _INT(0), _INT(2), _INT(1)])

    return types.void(array, index), generate


@intrinsic
def total(typing: Any, row: Any) -> Any:
    """The sum of a row's floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        by_length: dict[int, Any] = {}
        for length, part in zip(row.lengths, _parts(context, builder, arguments[0], row, row)):
            by_length[length] = builder.fadd(by_length[length], part, flags=_FAST) if length in by_length else part
        result = _FLOAT(0)
        for length, part in by_length.items():
            result = _call(builder, f"llvm.vector.reduce.fadd.v{length}f32", _FLOAT, [result, part], fastmath=_FAST)
        return result

    return types.float32(row), generate


@intrinsic
def bits_above(typing: Any, row: Any, threshold: Any) -> Any:
    """An integer whose bit i says whether `row[i] > threshold`. The row has at most 64 floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = ir.IntType(64)(0)
        sides = [_parts(context, builder, value, kind, row) for value, kind in zip(arguments, signature.args)]
        for start, length, left, right in zip(row.starts, row.lengths, *sides):
            part = builder.bitcast(builder.fcmp_ordered(">", left, right), ir.IntType(length))
            bits = builder.or_(bits, builder.shl(builder.zext(part, bits.type), bits.type(start)))
        return bits

    return (types.int64(row, threshold), generate) if row.width <= 64 else None


@intrinsic
def dot_bytes(typing: Any, rows: Any, index: Any, shorts: Any) -> Any:
    """The dot product of an int16 array and a row whose bytes, a multiple of 16, are read as int8."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        size, ints = rows.dtype.size, ir.VectorType(_INT, 16)
        starts = (
            _address(context, builder, signature, arguments),
            context.make_array(shorts)(context, builder, arguments[2]).data,
        )
        sides = [
            builder.bitcast(start, ir.VectorType(ir.IntType(bits), 16).as_pointer())
            for start, bits in zip(starts, (8, 16))
        ]
        sums = ints(None)
        for part in range(size // 16):
            left, right = (builder.sext(builder.load(builder.gep(side, [_INT(part)]), align=1), ints) for side in sides)
            sums = builder.add(sums, builder.mul(left, right))
        return _call(builder, "llvm.vector.reduce.add.v16i32", _INT, [sums])

    return types.int32(rows, index, shorts), generate


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.cttz(arguments[0], cgutils.true_bit)


def _elementwise(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """A function of two rows, or of a row and a scalar."""

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        row = left if isinstance(left, Row) else right

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            sides = [_parts(context, builder, value, kind, row) for value, kind in zip(arguments, signature.args)]
            return _join(builder, [combine(builder, *pair) for pair in zip(*sides)])

        fits = all(kind == row or isinstance(kind, types.Number) for kind in (left, right))
        return (row(left, right), generate) if isinstance(row, Row) and fits else None

    return apply


maximum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
is_below = _elementwise(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), a.type))


def _define_operator(symbol: Any, instruction: str) -> None:
    apply = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FAST))

    @overload(symbol)
    def select(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, Row) or isinstance(right, Row):
            return lambda left, right: apply(left, right)
        return None


for _symbols, _instruction in [
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub, operator.isub), "fsub"),
    ((operator.mul,), "fmul"),
    ((operator.truediv,), "fdiv"),
]:
    for _symbol in _symbols:
        _define_operator(_symbol, _instruction)
