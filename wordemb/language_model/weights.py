"""The language model's weights as named arrays, which is how they pass between devices and files."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import Any

import numpy as np

from wordemb.language_model.settings import Settings
from wordemb.simd import aligned_zeros

# Each matrix NAME has a vector NAME_squares beside it, Adagrad's state.
Weights = dict[str, np.ndarray]

WORD_TABLES = {"bilinear": ("lookup", "middle"), "mlp": ("lookup",)}
_INITIAL_SQUARES = 1e-3
# A model keeps its network in half precision.
_LARGEST_WEIGHT = float(np.finfo(np.float16).max)


def initial_weights(settings: Settings, words: int) -> Weights:
    dim, positions, hidden = settings.dim, settings.window - 1, settings.hidden
    scale = settings.recipe.initial_scale
    # name: rows, width, mean, standard deviation
    plans: dict[str, dict[str, tuple[int, int, float, float]]] = {
        "bilinear": {
            "lookup": (words, dim, 0, scale),
            "middle": (words, dim, 0, scale),
            "positions": (positions, dim, 2 / positions, 0),
        },
        "mlp": {
            "lookup": (words, dim, 0, scale),
            "context": (positions * dim, hidden, 0, (positions * dim) ** -0.5),
            "middle": (dim, hidden, 0, dim**-0.5),
            "output": (2, hidden, 0, hidden**-0.5),
        },
    }
    random = np.random.default_rng(settings.seed)
    weights = {}
    for name, (rows, width, mean, deviation) in plans[settings.scorer].items():
        weights[name] = matrix = random.random(dtype=np.float32, out=aligned_zeros(rows, width))
        matrix *= deviation * 12**0.5
        matrix += mean - deviation * 3**0.5
        weights[f"{name}_squares"] = np.full(rows, _INITIAL_SQUARES, np.float32)
    if settings.scorer == "mlp":
        # Away from its corners hardtanh is linear, and the middle word's score cannot depend on the context.
        weights["output"][1] = 1
    return weights


def matrix_names(weights: Iterable[str]) -> list[str]:
    return [name for name in weights if not name.endswith("_squares")]


def has_diverged(weights: Mapping[str, Any], rows: int | None = None) -> bool:
    """Whether the first `rows` of some array or tensor hold NaN, or a number too large to store."""
    limits = dict.fromkeys(matrix_names(weights), _LARGEST_WEIGHT)
    return not all(
        abs(float(extreme)) < limits.get(name, inf)
        for name, array in weights.items()
        for extreme in (array[:rows].min(), array[:rows].max())
    )
