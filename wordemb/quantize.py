"""Matrices as small whole numbers, with a scale per row."""

from collections.abc import Mapping

import numpy as np

from wordemb.expect import shaped

_SCALES = ":scales"


def quantize(rows: np.ndarray, levels: int = 127) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers and scales whose products are nearly `rows`."""
    scales = np.maximum(np.abs(rows).max(axis=-1), 1e-20) / levels
    return np.rint(rows / scales[..., None]), scales


def pack(name: str, matrix: np.ndarray) -> dict[str, np.ndarray]:
    """What to store in the matrix's place, at a byte for each number."""
    codes, scales = quantize(matrix.astype(np.float32))
    return {name: codes.astype(np.int8), name + _SCALES: scales}


def unpack(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """If any is packed the others are copied, so that a mapped file's pages are not kept as well."""
    packed = {name for name, array in arrays.items() if array.dtype == np.int8 and array.ndim == 2}
    others = {name: array for name, array in arrays.items() if name not in packed and not name.endswith(_SCALES)}
    unpacked = {name: arrays[name] * shaped(arrays, name + _SCALES, len(arrays[name]))[:, None] for name in packed}
    return unpacked | {name: array.copy() if packed else array for name, array in others.items()}
