"""The sparse parts of a CPU update.

Entries come sorted by feature, so each row of a table is fetched once, and updated while it is in the cache. The
batch's own matrices are small enough to stay there. Widths are not compiled in, so one compilation serves every model.
"""

from typing import NamedTuple

import numpy as np

from wordemb.simd import lean_kernel, prefetch

_ENTRIES_AHEAD = 8
_FLOATS_PER_LINE = 16
LARGEST_LOGIT = np.float32(80)  # exp must not overflow


class Table(NamedTuple):
    """Weights under Adagrad. `gradient` is a row of zeros to work in."""

    rows: np.ndarray
    squares: np.ndarray
    rate: np.float32
    gradient: np.ndarray


@lean_kernel
def _prefetch_row(table: np.ndarray, features: np.ndarray, entry: int) -> None:
    ahead = entry + _ENTRIES_AHEAD
    if ahead < len(features) and features[ahead] != features[ahead - 1]:
        row = table[features[ahead]]
        for column in range(0, len(row), _FLOATS_PER_LINE):
            prefetch(row, column)


@lean_kernel
def _is_last(features: np.ndarray, entry: int) -> bool:
    return entry + 1 == len(features) or features[entry + 1] != features[entry]


@lean_kernel
def _add(target: np.ndarray, scale: np.float32, source: np.ndarray) -> None:
    for column in range(len(target)):
        target[column] += scale * source[column]


@lean_kernel
def _dot(left: np.ndarray, right: np.ndarray) -> np.float32:
    total = np.float32(0)
    for column in range(len(left)):
        total += left[column] * right[column]
    return total


@lean_kernel
def _adagrad(table: Table, feature: int) -> None:
    """squares += mean(g^2); row -= rate * g / sqrt(squares). Leaves the gradient at zero for the next row."""
    rows, squares, rate, gradient = table
    squares[feature] += _dot(gradient, gradient) / np.float32(len(gradient))
    row, step = rows[feature], rate / np.sqrt(squares[feature])
    for column in range(len(row)):
        row[column] -= step * gradient[column]
        gradient[column] = 0


@lean_kernel
def add_rows(
    table: np.ndarray, features: np.ndarray, documents: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """out[document] += value * table[feature], for each entry."""
    for entry in range(len(features)):
        _prefetch_row(table, features, entry)
        _add(out[documents[entry]], values[entry], table[features[entry]])


@lean_kernel
def update_rows(
    table: Table, features: np.ndarray, documents: np.ndarray, values: np.ndarray, gradients: np.ndarray
) -> None:
    """A step for each feature's row, whose gradient is the sum of value * gradients[document] over its entries."""
    for entry in range(len(features)):
        _prefetch_row(table.rows, features, entry)
        _add(table.gradient, values[entry], gradients[documents[entry]])
        if _is_last(features, entry):
            _adagrad(table, features[entry])


@lean_kernel
def reconstruct_ones(
    decoder: Table,
    bias: Table,
    features: np.ndarray,
    documents: np.ndarray,
    logits: np.ndarray,
    codes: np.ndarray,
    code_gradients: np.ndarray,
) -> None:
    """Decode entries whose target is 1, add to the codes' gradients, and update the features' rows and biases.

    Adds decoder[feature] . code + bias[feature] to each entry's logit, whose error is then sigmoid(logit) - 1.
    """
    for entry in range(len(features)):
        _prefetch_row(decoder.rows, features, entry)
        feature, document = features[entry], documents[entry]
        row, code = decoder.rows[feature], codes[document]
        logits[entry] += _dot(row, code) + bias.rows[feature, 0]
        error = np.float32(-1) / (np.float32(1) + np.exp(min(logits[entry], LARGEST_LOGIT)))
        _add(code_gradients[document], error, row)
        _add(decoder.gradient, error, code)
        bias.gradient[0] += error
        if _is_last(features, entry):
            _adagrad(decoder, feature)
            _adagrad(bias, feature)
