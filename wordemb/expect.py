"""Checks on what a model's files hold. Each raises ValueError, which `explain_damage` turns into one line."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def shaped(arrays: Mapping[str, np.ndarray], name: str, *shape: int) -> np.ndarray:
    array = arrays[name]
    if array.shape != shape:
        raise ValueError(f"{name} has the shape {array.shape}, not {shape}")
    return array


def strings(value: Any, name: str) -> list[str]:
    try:
        "".join(value)  # several times faster than asking for each type
    except TypeError:
        value = None
    expect(isinstance(value, list), f"{name} are not a list of strings")
    return value


def whole_number(value: Any, name: str, lowest: int, highest: int) -> int:
    expect(type(value) is int and lowest <= value <= highest, f"{name} is not a whole number in {lowest}..{highest}")
    return value


def is_within(array: Any, limit: float) -> bool:
    """Whether no number is larger in size than `limit`, or NaN. For numpy and torch alike."""
    return 0 in array.shape or bool(-limit <= array.min() and array.max() <= limit)
