"""From the trained network to the vectors that users get, and back again for further training."""

from collections.abc import Sequence

import numpy as np

from wordemb.errors import InputError
from wordemb.language_model.settings import Settings
from wordemb.language_model.weights import WORD_TABLES, Weights, matrix_names
from wordemb.ranks import ALONE, Ranks
from wordemb.vectors.fit_subwords import blend_with_subwords
from wordemb.vectors.search import unit
from wordemb.vectors.subwords import Subwords
from wordemb.vectors.table import Vectors
from wordemb.vectors.whiten import whitening

_WHITENING = 0.3  # more helps similarity a little, but costs analogies


def word_vectors(
    weights: Weights, words: Sequence[str], counts: np.ndarray, settings: Settings, threads: int, ranks: Ranks = ALONE
) -> tuple[np.ndarray, Subwords | None]:
    """The lookup table, centred, slightly whitened and blended with subwords, at unit length."""
    if settings.scorer == "bilinear":
        # A word's direction as context plus its direction as middle word: clearly better than either alone.
        vectors = unit(weights["lookup"] * weights["positions"].sum(axis=0))
        vectors += unit(weights["middle"])
    else:
        vectors = unit(weights["lookup"])
    vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    vectors = vectors @ whitening(vectors, _WHITENING)
    subwords = _blend_by_columns(vectors, words, counts, threads, ranks) if settings.subwords else None
    return unit(vectors), subwords


def _blend_by_columns(
    vectors: np.ndarray, words: Sequence[str], counts: np.ndarray, threads: int, ranks: Ranks
) -> Subwords | None:
    """The dimensions are independent problems, so each rank fits its share of them."""
    dim = vectors.shape[1]
    shares = [slice(dim * rank // ranks.size, dim * (rank + 1) // ranks.size) for rank in range(ranks.size)]
    own = blend_with_subwords(vectors[:, shares[ranks.rank]], words, counts, threads)
    if own is None or ranks.size == 1:
        return own
    ngrams = np.empty((len(own.keys), dim), own.vectors.dtype)
    ngrams[:, shares[ranks.rank]] = own.vectors
    for source, columns in enumerate(shares):
        ranks.broadcast_arrays([vectors[:, columns], ngrams[:, columns]], source)
    return Subwords(own.keys, ngrams)


def stored_network(weights: Weights) -> Weights:
    """What further training needs. Half precision is ample for a starting point."""
    matrices = matrix_names(weights)
    return {name: array.astype(np.float16) if name in matrices else array for name, array in weights.items()}


def inherit(weights: Weights, words: Sequence[str], earlier: Vectors, settings: Settings) -> None:
    """Start from an earlier model's network or, if it has none, from its vectors."""
    rows = np.array([earlier.find_row(word, -1) for word in words])
    known = rows >= 0
    for name, array in weights.items():
        per_word = name.removesuffix("_squares") in WORD_TABLES[settings.scorer]
        if earlier.network:
            _check_stored(
                earlier.network.get(name), name, (len(earlier), *array.shape[1:]) if per_word else array.shape
            )
        if earlier.network and per_word:
            array[known] = earlier.network[name][rows[known]]
        elif earlier.network:
            array[:] = earlier.network[name]
        elif per_word and array.ndim == 2:
            array[known] = unit(earlier.vectors[rows[known]]) * settings.dim**0.5 * 0.25


def _check_stored(array: np.ndarray | None, name: str, shape: tuple[int, ...]) -> None:
    if array is None or array.shape != shape or array.dtype.kind != "f" or not np.isfinite(array).all():
        raise InputError(f"the --init model is damaged (its network's {name} is not {shape} finite numbers)")
