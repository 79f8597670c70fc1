"""Semi-supervised embedding and temporal coherence, each beside the same network without unlabelled data."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable
from functools import cache, partial
from statistics import mean
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.metrics import euclidean_distances
from sklearn.semi_supervised import LabelSpreading
from threadpoolctl import threadpool_limits

from benchmarks.harness import data, table
from examples import coil100, mnist
from wordemb.semisupervised import EmbeddingClassifier

DRAWS = range(3)
_PUBLISHED = "Published: plain / embedded"


def _cell(run: Callable[[int], float], numbers: Iterable[int], spread: bool = True) -> str:
    """The mean score, half its range, and the CPU seconds of a run on one thread."""
    scores, start = [], time.process_time()
    with threadpool_limits(1):
        for number in numbers:
            torch.manual_seed(number)
            scores.append(run(number))
    seconds = (time.process_time() - start) / len(scores)
    print(time.strftime("%X"), np.round(scores, 2), f"{seconds:.1f} s", file=sys.stderr, flush=True)
    reach = f" ± {np.ptp(scores) / 2:.2f}" if spread and len(scores) > 1 else ""
    taken = f"{seconds:.{int(seconds < 10)}f}" if seconds >= 0.05 else "< 0.1"
    return f"{mean(scores):.2f}{reach} ({taken} s)"


@cache
def _small_set(name: str) -> tuple[Any, np.ndarray, np.ndarray]:
    path = data(f"ssl/{name.lower()}.npz")
    with np.load(path) as arrays:
        features = arrays["X"] if "X" in arrays else sparse.load_npz(path)
        return features, np.unique(arrays["y"], return_inverse=True)[1], arrays["idx_labelled"]


def _split_error(name: str, label_all: Callable[[Any, np.ndarray], np.ndarray], split: int) -> float:
    features, truth, known = _small_set(name)
    labels = np.full(len(truth), -1)
    labels[known[split]] = truth[known[split]]
    return 100 * np.mean((label_all(features, labels) != truth)[labels == -1])


def _ours(features: Any, labels: np.ndarray, **settings: float) -> np.ndarray:
    return EmbeddingClassifier(device="cpu", **settings).fit(features, labels).predict(features)


def _spread(features: Any, labels: np.ndarray, **settings: float) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return LabelSpreading(max_iter=100, **settings).fit(features, labels).transduction_


def _best_spreading(name: str) -> Callable:
    """The peer gets the settings that do best on the very splits it is scored on."""
    spacing = euclidean_distances(_small_set(name)[0], squared=True).mean()
    grid = [{"kernel": "knn", "n_neighbors": k, "alpha": alpha} for k in (5, 15, 50) for alpha in (0.5, 0.9, 0.99)]
    grid += [{"kernel": "rbf", "gamma": sharpness / spacing} for sharpness in (8, 32)]
    systems = [partial(_spread, **settings) for settings in grid]
    return min(systems, key=lambda system: mean(_split_error(name, system, split) for split in range(10)))


def classifier() -> str:
    rows = []
    for name, published in {"g50c": "8.54 / 5.66", "Text": "15.87 / 5.82", "Uspst": "24.57 / 15.49"}.items():
        systems = [partial(_ours, weight=0, guess_weight=0), _ours, _best_spreading(name)]
        cells = [_cell(partial(_split_error, name, system), range(10), spread=False) for system in systems]
        rows.append([name, *cells, published])
    return table(["Error, %", "Plain", "EmbeddingClassifier", "LabelSpreading", _PUBLISHED], rows)


@cache
def _digits(split: str) -> tuple[torch.Tensor, np.ndarray]:
    return mnist.read_digits(data("ssl/mnist.npz"), split)


def _digit_cell(train: Callable, count: int, pairs: np.ndarray | None, **changes: object) -> str:
    (images, truth), test = _digits("train"), _digits("test")

    def error(draw: int) -> float:
        labels = mnist.keep_labels(truth, count, draw)
        return mnist.error(train(images, labels, pairs, seed=draw, device="cpu", quiet=True, **changes), *test)

    return _cell(error, DRAWS)


def digits() -> str:
    images, _ = _digits("train")
    start = time.process_time()
    graph = mnist.pixel_neighbors(images)
    note = f"\nThe graph is built once, in {time.process_time() - start:.0f} s more.\n"
    rows = [
        [title, *(_digit_cell(train, count, pairs, **changes) for pairs in (None, graph)), published]
        for title, train, count, changes, published in [
            ("CNN, 100 labels", mnist.train_cnn, 100, {}, "22.98 / 7.75"),
            ("CNN, 600 labels", mnist.train_cnn, 600, {}, "7.68 / 3.42"),
            ("CNN, 1,000 labels", mnist.train_cnn, 1000, {}, "6.45 / 2.73"),
            ("15 layers of 50 units, 100 labels", mnist.train_deep, 100, {}, "47.7 / 9.3"),
            ("CNN, 100 labels, images not warped", mnist.train_cnn, 100, {"augment": None}, ""),
        ]
    ]
    return table(["Test error, %", "Plain", "With neighbours", _PUBLISHED], rows) + note


def digit_losses() -> str:
    graph = mnist.pixel_neighbors(_digits("train")[0])
    rows = [
        [title, _digit_cell(train, 100, graph, guess_weight=0), _digit_cell(train, 100, graph, weight=0)]
        for title, train in [("CNN", mnist.train_cnn), ("15 layers of 50 units", mnist.train_deep)]
    ]
    return table(["Test error, %, 100 labels", "Embedding loss alone", "Guessed labels alone"], rows)


def video() -> str:
    everything = coil100.read_objects(data("ssl/coil100_grey72.npz"))

    def accuracy(count: int, with_video: bool, group: int) -> float:
        objects, frames = coil100.divide(everything, range(group * count, (group + 1) * count))
        network = coil100.train(objects, frames if with_video else None, device="cpu", quiet=True)
        return coil100.accuracy(network, objects)

    rows = [
        [title, *(_cell(partial(accuracy, count, shown), range(groups)) for shown in (False, True)), published]
        for title, count, groups, published in [
            ("100 objects, video of the same", 100, 1, "71.49 / 92.25"),
            ("30 objects, video of the other 70", 30, 2, "84.88 / 95.03"),
        ]
    ]
    return table(["Accuracy, %", "Plain", "With video", _PUBLISHED], rows)
