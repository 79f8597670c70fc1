"""Even out the variance of a table's directions."""

import numpy as np

from wordemb.vectors.search import unit

_COMMON_WORDS = 50_000
# A direction with less than this share of the mean variance is only noise, and is not raised any further.
_FLOOR = 0.03


def whitening(vectors: np.ndarray, power: float) -> np.ndarray:
    """The matrix to multiply by. A `power` of 0 changes nothing, and 1 gives every direction the same variance."""
    common = unit(vectors[:_COMMON_WORDS]).astype(np.float64)
    variances, directions = np.linalg.eigh(common.T @ common)
    scales = (variances / (variances.mean() or 1)).clip(min=_FLOOR) ** (-power / 2)
    return (directions * scales @ directions.T).astype(np.float32)
