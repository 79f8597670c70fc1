"""The bilinear scorer's gradients and Adagrad, fused for NVIDIA GPUs. Tests hold them to `scorers`.

One program takes one group of windows. It reads rows straight from the tables, a slice of the columns at a time.
"""

# mypy: disable-error-code="no-untyped-def"
# In Triton an annotation changes how an argument is compiled, so only the constants have one.

import torch
import triton
import triton.language as tl
from torch import Tensor

from wordemb.language_model.scorers import Tensors

_COLUMNS = 32
_ROWS = 32


@triton.jit
def _rows(table, ids, columns, dim: tl.constexpr, wanted):
    places = ids.to(tl.int64)[:, None] * dim + columns[None, :]
    return tl.load(table + places, wanted[:, None] & (columns < dim)[None, :], 0.0)


@triton.jit
def _store_rows(table, ids, columns, dim: tl.constexpr, wanted, values):
    tl.store(table + ids[:, None] * dim + columns[None, :], values, wanted[:, None] & (columns < dim)[None, :])


@triton.jit
def _inputs(lookup, words, documents, position, columns, dim: tl.constexpr, half: tl.constexpr, batch: tl.constexpr):
    """Each window's row at one position, or zeros where that lies in another document."""
    windows = tl.arange(0, batch)
    at = windows + position + (position >= half)
    return _rows(
        lookup, tl.load(words + at), columns, dim, tl.load(documents + at) == tl.load(documents + windows + half)
    )


@triton.jit
def _contexts(lookup, positions, words, documents, columns, dim: tl.constexpr, half: tl.constexpr, batch: tl.constexpr):
    context = tl.zeros((batch, columns.shape[0]), tl.float32)
    for position in range(2 * half):
        weight = tl.load(positions + position * dim + columns, columns < dim, 0.0)
        context += weight[None, :] * _inputs(lookup, words, documents, position, columns, dim, half, batch)
    return context


@triton.jit
def _rank(
    lookup, middle, positions, words, documents, corruptions, context_gradients, middle_gradients, position_gradients,
    margin, dim: tl.constexpr, half: tl.constexpr, batch: tl.constexpr, count: tl.constexpr, step: tl.constexpr,
):  # fmt: skip
    group, windows, corrupt = tl.program_id(0), tl.arange(0, batch), tl.arange(0, count)
    words += group * (batch + 2 * half)
    documents += group * (batch + 2 * half)
    true_ids, corrupt_ids = tl.load(words + half + windows), tl.load(corruptions + group * count + corrupt)
    scores, true_scores = tl.zeros((batch, count), tl.float32), tl.zeros((batch,), tl.float32)
    for start in range(0, dim, step):
        columns = start + tl.arange(0, step)
        context = _contexts(lookup, positions, words, documents, columns, dim, half, batch)
        true_scores += tl.sum(context * _rows(middle, true_ids, columns, dim, windows >= 0), 1)
        others = _rows(middle, corrupt_ids, columns, dim, corrupt >= 0)
        scores += tl.dot(context, tl.trans(others), input_precision="tf32x3")

    violators = (scores > true_scores[:, None] - margin).to(tl.float32)
    active = tl.sum(violators, 1) > 0
    shares = violators / tl.maximum(tl.sum(violators, 1), 1.0)[:, None]
    middle_gradients += group * (count + batch) * dim
    for start in range(0, dim, step):
        columns = start + tl.arange(0, step)
        context = _contexts(lookup, positions, words, documents, columns, dim, half, batch)
        pushed = tl.dot(tl.trans(shares), context, input_precision="tf32x3")
        _store_rows(middle_gradients, corrupt, columns, dim, corrupt >= 0, pushed)
        _store_rows(
            middle_gradients, count + windows, columns, dim, windows >= 0, tl.where(active[:, None], -context, 0)
        )
        gradient = tl.dot(shares, _rows(middle, corrupt_ids, columns, dim, corrupt >= 0), input_precision="tf32x3")
        gradient -= _rows(middle, true_ids, columns, dim, active)
        _store_rows(context_gradients, group * batch + windows, columns, dim, windows >= 0, gradient)
        for position in range(2 * half):
            inputs = _inputs(lookup, words, documents, position, columns, dim, half, batch)
            place = (group * 2 * half + position) * dim + columns
            tl.store(position_gradients + place, tl.sum(inputs * gradient, 0), columns < dim)


@triton.jit
def _input_gradients(
    positions, documents, context_gradients, out, total,
    dim: tl.constexpr, half: tl.constexpr, batch: tl.constexpr, rows: tl.constexpr, step: tl.constexpr,
):  # fmt: skip
    """d input[j] = sum over p of D[p] * d context[j - p]."""
    at, columns = tl.program_id(0) * rows + tl.arange(0, rows), tl.program_id(1) * step + tl.arange(0, step)
    group, word = at // (batch + 2 * half), at % (batch + 2 * half)
    document = tl.load(documents + at, at < total)
    gradient = tl.zeros((rows, step), tl.float32)
    for position in range(2 * half):
        window = word - position - (position >= half)
        inside = (at < total) & (window >= 0) & (window < batch)
        inside &= tl.load(documents + at - word + window + half, inside) == document
        weight = tl.load(positions + position * dim + columns, columns < dim, 0.0)
        gradient += weight[None, :] * _rows(context_gradients, group * batch + window, columns, dim, inside)
    _store_rows(out, at, columns, dim, at < total, gradient)


@triton.jit
def _adagrad(
    table, squares, ids, gradients, rate, total,
    dim: tl.constexpr, rows: tl.constexpr, step: tl.constexpr, apply: tl.constexpr,
):  # fmt: skip
    """Launched twice: to add up the squares, and then to apply the steps."""
    at = tl.program_id(0) * rows + tl.arange(0, rows)
    row = tl.load(ids + at, at < total, 0).to(tl.int64)
    scale, sums = -tl.load(rate) / tl.sqrt(tl.load(squares + row)), tl.zeros((rows,), tl.float32)
    for start in range(0, dim, step):
        columns = start + tl.arange(0, step)
        gradient = _rows(gradients, at, columns, dim, at < total)
        if apply:
            wanted = (at < total)[:, None] & (columns < dim)[None, :]
            tl.atomic_add(table + row[:, None] * dim + columns[None, :], scale[:, None] * gradient, wanted, "relaxed")
        else:
            sums += tl.sum(gradient * gradient, 1)
    if not apply:
        tl.atomic_add(squares + row, sums / dim, at < total, "relaxed")


def bilinear_gradients(
    tables: Tensors, words: Tensor, documents: Tensor, corruptions: Tensor, margin: float
) -> Tensors:
    """The gradients of the rows that `scorers.word_ids` names, and of the positions."""
    (groups, span), count, (positions, dim) = words.shape, corruptions.shape[1], tables["positions"].shape
    batch, half = span - positions, positions // 2
    contexts, middles, by_position, inputs = (
        torch.empty((groups, rows, dim), device=words.device) for rows in (batch, count + batch, positions, span)
    )
    weights = tables["lookup"], tables["middle"], tables["positions"]
    sizes = dim, half, batch
    _rank[groups,](
        *weights, words, documents, corruptions, contexts, middles, by_position, margin, *sizes, count, _COLUMNS
    )
    grid = triton.cdiv(words.numel(), _ROWS), triton.cdiv(dim, _COLUMNS)
    _input_gradients[grid](tables["positions"], documents, contexts, inputs, words.numel(), *sizes, _ROWS, _COLUMNS)
    return {"lookup": inputs, "middle": middles, "positions": by_position.sum(0)}


def adagrad(table: Tensor, squares: Tensor, ids: Tensor, gradients: Tensor, rate: Tensor) -> None:
    arguments = table, squares, ids, gradients.contiguous(), rate, len(ids), table.shape[1], _ROWS, _COLUMNS
    for apply in (False, True):
        _adagrad[triton.cdiv(len(ids), _ROWS),](*arguments, apply)
