"""From features of any kind and scale to a few dense ones, in which distance means something."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

SCALINGS = ("auto", "documents", "range", "none")
_DOCUMENT_DENSITY = 0.1
_MOST_WORDS = 30_000
_ROWS_AT_ONCE = 4096


def choose_scaling(features: Any, scaling: str) -> str:
    if scaling != "auto":
        return scaling
    density = (features != 0).sum() / features.shape[0] / features.shape[1]
    return "documents" if 0 < density < _DOCUMENT_DENSITY else "range"


@dataclass
class Projection:
    """Scaling, then principal components, with a mean square of 1.

    documents: square roots of the commonest columns, times idf if the values are counts. Rows get unit length before
        and after the components.
    range: each feature over its range, outliers aside. Dividing by the deviation would magnify a rarely lit pixel.
    """

    scaling: str
    arrays: dict[str, np.ndarray]

    @classmethod
    def fit(cls, features: Any, scaling: str, components: int) -> Self:
        fitted = cls(scaling, {} if scaling == "none" else (_ranges if scaling == "range" else _words)(features))
        scaled = fitted._scale(features)
        fitted.arrays["mean"] = np.asarray(scaled.mean(0)).ravel()
        fitted.arrays["axes"] = _principal_axes(scaled, components)
        fitted.arrays["spread"] = np.array([np.sqrt(np.mean(fitted._project(scaled) ** 2)) or 1.0])
        return fitted

    def __call__(self, features: Any) -> np.ndarray:
        blocks = (features[start : start + _ROWS_AT_ONCE] for start in range(0, features.shape[0], _ROWS_AT_ONCE))
        projected = np.concatenate([self._project(self._scale(block)) for block in blocks])
        return (projected / self.arrays["spread"]).astype(np.float32)

    def _scale(self, features: Any) -> Any:
        if self.scaling == "documents":
            rows = sparse.csr_array(features, dtype=np.float32)[:, self.arrays["columns"]]
            rows.sum_duplicates()
            rows.data = np.sign(rows.data) * np.sqrt(np.abs(rows.data)) * self.arrays["idf"][rows.indices]
            return normalize(rows)
        if self.scaling == "range":
            return np.clip((_dense(features) - self.arrays["low"]) / self.arrays["width"], -0.5, 1.5)
        return features

    def _project(self, scaled: Any) -> np.ndarray:
        # Centring after the product keeps sparse rows sparse.
        projected = scaled @ self.arrays["axes"] - self.arrays["mean"] @ self.arrays["axes"]
        return normalize(projected) if self.scaling == "documents" else projected


def _words(features: Any) -> dict[str, np.ndarray]:
    """The columns to keep, and their weights. Values that are not whole numbers have been weighted already."""
    rows = sparse.csr_array(features)
    present = rows != 0
    columns = np.sort(np.argsort(-present.sum(0), kind="stable")[:_MOST_WORDS])
    counts = (rows.data % 1 == 0).all()
    idf = TfidfTransformer().fit(present[:, columns]).idf_ if counts else np.ones(len(columns))
    return {"columns": columns, "idf": idf.astype(np.float32)}


def _ranges(features: Any) -> dict[str, np.ndarray]:
    least, low, high, most = np.quantile(_dense(features), [0, 0.01, 0.99, 1], axis=0)
    low, high = np.where(high > low, (low, high), (least, most))
    return {"low": low, "width": np.where(high > low, high - low, np.inf)}


def _principal_axes(scaled: Any, components: int) -> np.ndarray:
    if scaled.shape[1] <= components:
        return np.eye(scaled.shape[1])
    # Uncentred, sparse rows give their mean as the first axis, and then nearly the principal ones.
    method = TruncatedSVD if sparse.issparse(scaled) else PCA
    axes = method(min(components, scaled.shape[0] - 1), random_state=0).fit(scaled).components_
    return np.ascontiguousarray(axes.T)


def _dense(features: Any) -> np.ndarray:
    return features.toarray() if sparse.issparse(features) else features
