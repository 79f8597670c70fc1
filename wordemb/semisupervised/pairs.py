"""Which examples are neighbours. Pairs are row numbers, in an integer array of shape (pairs, 2)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from wordemb.errors import InputError, check_range


def as_array(values: Any) -> np.ndarray:
    """Also of a tensor on a GPU."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def knn_pairs(features: Any, neighbors: int = 7, *, metric: str = "euclidean") -> np.ndarray:
    """Each row with its nearest other rows. `features` is dense, of any shape with rows first, or sparse."""
    check_range("neighbors", neighbors, 1)
    if not sparse.issparse(features):
        features = as_array(features).reshape(len(features), -1)
    rows = features.shape[0]
    check_range("the number of rows", rows, 2)
    search = NearestNeighbors(n_neighbors=min(neighbors, rows - 1), metric=metric).fit(features)
    nearest = search.kneighbors(return_distance=False)
    return np.column_stack([np.arange(rows).repeat(nearest.shape[1]), nearest.ravel()])


def sequence_pairs(lengths: int | Sequence[int], window: int = 1) -> np.ndarray:
    """Each row with the next `window` of its sequence. The sequences, of these `lengths`, lie end to end."""
    check_range("window", window, 1)
    sizes = np.atleast_1d(lengths)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or sizes.min() < 0 or sizes.max() < 2:
        raise InputError("lengths must be the sequences' numbers of rows, one of them 2 or more")
    sequence_of = np.arange(len(sizes)).repeat(sizes)
    starts = {gap: np.flatnonzero(sequence_of[:-gap] == sequence_of[gap:]) for gap in range(1, window + 1)}
    return np.concatenate([np.column_stack([rows, rows + gap]) for gap, rows in starts.items()])


def check_pairs(pairs: ArrayLike, rows: int) -> np.ndarray:
    try:
        array = as_array(pairs)
    except ValueError:
        raise InputError("pairs must be row numbers of shape (pairs, 2), but their lengths differ") from None
    if array.ndim != 2 or array.shape[1] != 2 or array.dtype.kind not in "iu" or not len(array):
        raise InputError(f"pairs must be row numbers of shape (pairs, 2), not {array.dtype} of shape {array.shape}")
    if array.min() < 0 or array.max() >= rows:
        raise InputError(f"pairs name rows {array.min()} to {array.max()}, but the rows are 0 to {rows - 1}")
    return array.astype(np.int64)
