"""Fit n-gram vectors to a trained table by ridge regression, which costs seconds and not a slower training loop.

Minimise  sum over words w of trust[w] * |x[w] G - vector[w]|^2 + ridge * |G|^2,  where x[w] marks the n-grams of w.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from wordemb.threads import map_ahead
from wordemb.vectors.subwords import Subwords, hash_ngrams

MIN_WORDS_PER_NGRAM = 2
MAX_NGRAMS = 300_000
RIDGE = 0.25
STEPS = 6
# A word seen this often is trusted by half.
HALF_TRUSTED = 20
# Dimensions are independent problems. This many share a cache line.
_COLUMNS = 16


def blend_with_subwords(
    vectors: np.ndarray, words: Sequence[str], counts: np.ndarray, threads: int, max_ngrams: int = MAX_NGRAMS
) -> Subwords | None:
    """Fit the n-grams, then make each vector, in place, trust * vector + what its n-grams predict."""
    keys, features = _ngram_features(words, max_ngrams)
    if not len(keys):
        return None
    trust = (counts / (counts + HALF_TRUSTED)).astype(np.float32)[:, None]
    weighted = sparse.csr_array(features.multiply(trust).T)
    table = np.empty((len(keys), vectors.shape[1]), np.float16)

    def fit(start: int) -> None:
        columns = slice(start, start + _COLUMNS)
        table[:, columns] = fitted = _conjugate_gradient(features, weighted, vectors[:, columns])
        vectors[:, columns] = trust * vectors[:, columns] + features @ fitted

    list(map_ahead(fit, range(0, vectors.shape[1], _COLUMNS), threads))
    return Subwords(keys, table)


def _ngram_features(words: Sequence[str], limit: int) -> tuple[np.ndarray, sparse.csr_array]:
    """The keys of the n-grams that several words share, and x, scaled as `Subwords.embed` scales it."""
    keys, owners = hash_ngrams(words)
    order = np.argsort(keys)
    keys = keys[order]
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    sizes = np.diff(starts, append=len(keys))
    floor = np.sort(sizes)[-limit - 1] + 1 if len(sizes) > limit else 0
    shared = sizes >= max(MIN_WORDS_PER_NGRAM, floor)
    scales = np.bincount(owners, minlength=len(words)).clip(min=1).astype(np.float32) ** -0.5
    rows = owners[order[np.repeat(shared, sizes)]]
    ends = np.concatenate([[0], np.cumsum(sizes[shared])]).astype(np.int32)
    return keys[starts[shared]], sparse.csc_array((scales[rows], rows, ends), (len(words), len(ends) - 1)).tocsr()


def _conjugate_gradient(features: sparse.csr_array, weighted: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Solve (X' T X + ridge) G = X' T targets, preconditioned by the diagonal, given X and X' T."""
    scale = 1 / (weighted.multiply(features.T).sum(axis=1)[:, None] + np.float32(RIDGE))
    residual = weighted @ targets
    solution, direction = np.zeros_like(residual), residual * scale
    progress = np.vdot(residual, direction)
    for _ in range(STEPS):
        product = weighted @ (features @ direction) + RIDGE * direction
        length = progress / max(np.vdot(direction, product), 1e-30)
        solution += length * direction
        residual -= length * product
        scaled = residual * scale
        progress, previous = np.vdot(residual, scaled), progress
        direction = scaled + progress / max(previous, 1e-30) * direction
    return solution
