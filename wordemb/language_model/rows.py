"""What both CPU kernels do to rows of weights: fetch, rearrange and update them."""

from typing import NamedTuple

import numpy as np

from wordemb.simd import get, lean_kernel, load, prefetch, put, store, total, width, zeros


class Table(NamedTuple):
    """Rows of weights, and for each row the sum of its past mean squared gradients."""

    rows: np.ndarray
    squares: np.ndarray


@lean_kernel
def prefetch_row(table: Table, ids: np.ndarray, index: int) -> None:
    if index < len(ids):
        prefetch(table.rows, ids[index])
        prefetch(table.squares, ids[index])


@lean_kernel
def concatenate(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] = first[index] if index < len(first) else second[index - len(first)]


@lean_kernel
def gather(table: Table, ids: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(ids)):
        store(out, index, load(table.rows, ids[index]))


@lean_kernel
def clear(rows: np.ndarray) -> None:
    for index in range(len(rows)):
        store(rows, index, zeros(rows))


@lean_kernel
def transpose(rows: np.ndarray, out: np.ndarray) -> None:
    for column in range(width(rows)):
        for index in range(width(out)):
            put(out, column, index, get(rows, index, column))


@lean_kernel
def adagrad(table: Table, ids: np.ndarray, gradients: np.ndarray, rate: np.float32) -> None:
    """squares[id] += mean(g^2), for every g; then rows[id] -= rate * g / sqrt(squares[id])."""
    for index in range(len(ids)):
        gradient = load(gradients, index)
        table.squares[ids[index]] += total(gradient * gradient) * np.float32(1 / width(gradients))
    for index in range(len(ids)):
        row = ids[index]
        store(table.rows, row, load(table.rows, row) - rate / np.sqrt(table.squares[row]) * load(gradients, index))
