"""The sparse parts of a CPU update.

Entries come sorted by feature, so each row of a table is fetched once, and updated while it is in the cache. The
batch's own matrices are small enough to stay there. Widths are not compiled in, so one compilation serves every model.
"""

import numpy as np

from wordemb.simd import kernel, lean_kernel, prefetch

_ENTRIES_AHEAD = 4
_FLOATS_PER_LINE = 16
_CERTAIN_LOGIT = np.float32(30)  # fast maths does not allow exp to overflow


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
def _adagrad(table: np.ndarray, squares: np.ndarray, feature: int, gradient: np.ndarray, rate: np.float32) -> None:
    """squares += mean(g^2); row -= rate * g / sqrt(squares). Leaves the gradient at zero for the next row."""
    squares[feature] += _dot(gradient, gradient) / np.float32(len(gradient))
    row, step = table[feature], rate / np.sqrt(squares[feature])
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


@kernel
def update_rows(
    table: np.ndarray,
    squares: np.ndarray,
    rate: np.float32,
    features: np.ndarray,
    documents: np.ndarray,
    values: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """A step for each feature's row, whose gradient is the sum of value * gradients[document] over its entries."""
    gradient = np.zeros(table.shape[1], np.float32)
    for entry in range(len(features)):
        _prefetch_row(table, features, entry)
        _add(gradient, values[entry], gradients[documents[entry]])
        if _is_last(features, entry):
            _adagrad(table, squares, features[entry], gradient, rate)


@kernel
def reconstruct_ones(
    decoder: np.ndarray,
    squares: np.ndarray,
    rate: np.float32,
    features: np.ndarray,
    documents: np.ndarray,
    logits: np.ndarray,
    codes: np.ndarray,
    code_gradients: np.ndarray,
) -> np.ndarray:
    """Decode entries whose target is 1, add to the codes' gradients, and update the decoder's rows.

    Adds decoder[feature] . code to each entry's logit, and returns the errors, sigmoid(logit) - 1.
    """
    gradient, errors = np.zeros(decoder.shape[1], np.float32), np.empty(len(features), np.float32)
    for entry in range(len(features)):
        _prefetch_row(decoder, features, entry)
        row, code = decoder[features[entry]], codes[documents[entry]]
        logits[entry] += _dot(row, code)
        errors[entry] = error = np.float32(-1) / (np.float32(1) + np.exp(min(logits[entry], _CERTAIN_LOGIT)))
        _add(code_gradients[documents[entry]], error, row)
        _add(gradient, error, code)
        if _is_last(features, entry):
            _adagrad(decoder, squares, features[entry], gradient, rate)
    return errors
