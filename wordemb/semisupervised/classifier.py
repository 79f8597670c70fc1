"""A scikit-learn classifier for a few labelled rows among many unlabelled ones."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import nn

from wordemb import model_folder
from wordemb.atomic import real_path
from wordemb.devices import seeded_torch
from wordemb.errors import InputError, check_choice, check_range
from wordemb.semisupervised.pairs import check_pairs, knn_pairs
from wordemb.semisupervised.projection import SCALINGS, Projection, choose_scaling
from wordemb.semisupervised.propagation import UNLABELLED, LabelGraph
from wordemb.semisupervised.regularizer import EmbeddingRegularizer
from wordemb.semisupervised.training import network_outputs, train_network

_WEIGHTS, _PART = "network.safetensors", "classifier"
_FEWEST_STEPS, _ROWS_PER_STEP = 400, 10
_ENOUGH_FOR_A_MEAN = 15_000
# The class of a document is spread thinly over many directions, and it takes more noise to find them all.
_DOCUMENT_DEFAULTS, _OTHER_DEFAULTS = (600, 2.5), (100, 1.5)


class EmbeddingClassifier(ClassifierMixin, BaseEstimator):
    """A network with one hidden layer, and the embedding loss on its class probabilities. `y` is -1 where unlabelled.

    weight, guess_weight: of the embedding loss, and of labels guessed along the graph. With both at 0 the network is
        trained on the labelled rows alone.
    neighbors: of each row in the graph.
    noise: added to the inputs in training, as a multiple of the distance between neighbours. By default 2.5 for
        documents and 1.5 for other data.
    scaling: "documents", "range" or "none". "auto" takes data that is over 90% zeros for documents.
    components: the most principal components to keep. By default 600 for documents and 100 for other data.
    steps: by default a tenth of the rows, and at least 400.
    max_unlabelled: a random sample of this many is used, since the search for neighbours takes quadratic time.
    """

    def __init__(
        self,
        *,
        weight: float = 12.0,
        guess_weight: float = 3.0,
        neighbors: int = 7,
        noise: float | None = None,
        scaling: str = "auto",
        components: int | None = None,
        hidden_size: int = 128,
        steps: int | None = None,
        learning_rate: float = 0.01,
        max_unlabelled: int = 30_000,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.weight = weight
        self.guess_weight = guess_weight
        self.neighbors = neighbors
        self.noise = noise
        self.scaling = scaling
        self.components = components
        self.hidden_size = hidden_size
        self.steps = steps
        self.learning_rate = learning_rate
        self.max_unlabelled = max_unlabelled
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike, pairs: ArrayLike | None = None) -> Self:
        """`pairs`, row numbers of shape (pairs, 2), take the place of the k-NN graph."""
        self._check_settings()
        features = self._check_features(X, reset=True)
        classes, labels = _encode_labels(y, features.shape[0])
        random = check_random_state(self.random_state)
        if pairs is None:
            surplus = random.permutation(np.flatnonzero(labels == UNLABELLED))[self.max_unlabelled :]
            kept = np.setdiff1d(np.arange(len(labels)), surplus)
            features, labels = features[kept], labels[kept]
        else:
            pairs = check_pairs(pairs, len(labels))
        scaling = choose_scaling(features, self.scaling)
        components, noise = _DOCUMENT_DEFAULTS if scaling == "documents" else _OTHER_DEFAULTS
        projection = Projection.fit(features, scaling, self.components or components)
        noise = noise if self.noise is None else self.noise
        network = self._train(projection(features), labels, pairs, noise, seed=random.randint(2**31 - 1))
        self.classes_, self.projection_, self.network_ = classes, projection, network
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "network_")
        inputs = self.projection_(self._check_features(X, reset=False))
        return network_outputs(self.network_, inputs).double().softmax(1).numpy()

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy on the labelled rows, so that cross-validation works on partly labelled data."""
        predicted = self.predict(X)
        known, names = _known_labels(y, len(predicted))
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(accuracy_score(names, predicted[known], sample_weight=weights))

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        check_is_fitted(self, "network_")
        with model_folder.open_workshop(folder, overwrite) as workshop:
            workshop.publish(self._write)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        folder = real_path(folder)
        record = model_folder.read_manifest(folder).get(_PART)
        if record is None:
            raise InputError("this model is not an EmbeddingClassifier", folder)
        arrays = model_folder.map_arrays(folder / _WEIGHTS)
        with model_folder.explain_damage(folder):
            loaded = cls(**record["settings"])
            loaded.classes_ = np.array(record["classes"])
            loaded.projection_ = Projection(record["scaling"], _part(arrays, "projection."))
            loaded.n_features_in_, components = record["features"], loaded.projection_.arrays["axes"].shape[1]
            if record["feature_names"]:
                loaded.feature_names_in_ = np.array(record["feature_names"], dtype=object)
            weights = {name: torch.tensor(array) for name, array in _part(arrays, "network.").items()}
            loaded.network_ = _network(components, len(weights["0.bias"]), len(loaded.classes_), seed=0)
            try:
                loaded.network_.load_state_dict(weights)
            except RuntimeError:
                raise ValueError("the weights do not fit the network") from None
        return loaded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _train(
        self, inputs: np.ndarray, labels: np.ndarray, pairs: np.ndarray | None, noise: float, seed: int
    ) -> nn.Module:
        searched = inputs if pairs is None else _thinned(inputs)  # given pairs, the search only sizes the noise
        nearest = knn_pairs(searched, self.neighbors)
        first, second = searched[_thinned(nearest).T]
        deviation = noise * float(np.sqrt(np.mean((first - second) ** 2)))
        if not (self.weight or self.guess_weight):
            pairs = None
        elif pairs is None and UNLABELLED in labels:
            if LabelGraph(nearest, labels).follows_classes():
                pairs = nearest
            else:
                warnings.warn(
                    "neighbours in X seldom share a class, so only labelled rows are trained on", stacklevel=3
                )
        network = _network(inputs.shape[1], self.hidden_size, labels.max() + 1, seed)
        train_network(
            EmbeddingRegularizer(network, space="softmax", margin=2**0.5),
            inputs,
            labels,
            pairs,
            steps=self.steps or max(_FEWEST_STEPS, len(inputs) // _ROWS_PER_STEP),
            learning_rate=self.learning_rate,
            weight=self.weight,
            guess_weight=self.guess_weight,
            augment=lambda batch: batch + deviation * torch.randn_like(batch),
            device=self.device,
            seed=seed,
            quiet=not self.verbose,
        )
        return network.cpu()

    def _check_settings(self) -> None:
        check_choice("scaling", self.scaling, SCALINGS)
        check_range("noise", self.noise, 0)
        for name in ("neighbors", "components", "hidden_size", "steps", "max_unlabelled"):
            value = getattr(self, name)
            left_open = value is None and name in ("components", "steps")
            if not (left_open or (isinstance(value, int | np.integer) and value >= 1)):
                raise InputError(f"{name} must be a whole number, at least 1, not {value!r}")

    def _check_features(self, X: Any, reset: bool) -> Any:
        if isinstance(X, list | tuple) and X and isinstance(X[0], str):
            raise InputError("X holds text; use make_pipeline(TfidfVectorizer(), EmbeddingClassifier())")
        with _as_input_error():
            return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=(np.float64, np.float32))

    def _write(self, folder: Path) -> None:
        arrays = {f"projection.{name}": array for name, array in self.projection_.arrays.items()}
        arrays |= {f"network.{name}": weights.numpy() for name, weights in self.network_.state_dict().items()}
        model_folder.write_arrays(folder / _WEIGHTS, arrays)
        settings = self.get_params()
        if isinstance(self.random_state, np.random.RandomState):
            settings["random_state"] = None
        record = {
            "settings": {name: np.asarray(value).item() for name, value in settings.items()},
            "classes": self.classes_.tolist(),
            "scaling": self.projection_.scaling,
            "features": self.n_features_in_,
            "feature_names": list(getattr(self, "feature_names_in_", [])),
        }
        model_folder.write_manifest(folder, {_PART: record})


def _network(inputs: int, hidden_size: int, classes: int, seed: int) -> nn.Module:
    with seeded_torch(seed, "cpu"):
        return nn.Sequential(nn.Linear(inputs, hidden_size), nn.ReLU(), nn.Linear(hidden_size, classes))


def _thinned(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // _ENOUGH_FOR_A_MEAN]


def _known_labels(y: ArrayLike, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a label, and those labels. Among strings, numpy turns -1 into "-1"."""
    with _as_input_error():
        given = column_or_1d(y, warn=True).tolist()
    if len(given) != rows:
        raise InputError(f"X has {rows:,} rows but y has {len(given):,}; give y a -1 for each unlabelled row")
    if any(label is None or label != label or label == "" for label in given):
        raise InputError("y holds NaN, None or an empty string; mark unlabelled rows with -1")
    known = np.array([label not in (UNLABELLED, "-1", "-1.0") for label in given])
    if not known.any():
        raise InputError("y has no labelled row: every label is -1")
    return known, np.array([label for label, is_known in zip(given, known) if is_known])


def _encode_labels(y: ArrayLike, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's place among them or -1."""
    known, names = _known_labels(y, rows)
    with _as_input_error():
        check_classification_targets(names)
    labels = np.full(rows, UNLABELLED)
    classes, labels[known] = np.unique(names, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes[0]}, and needs two or more; -1 means unlabelled")
    return classes, labels


def _part(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): np.array(array) for name, array in arrays.items() if name.startswith(prefix)}


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
