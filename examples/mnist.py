"""Digits from a few labels, with neighbours from a k-NN graph of the pixels.

python examples/mnist.py mnist.npz --labels 100
"""

import argparse
from functools import partial

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn

from wordemb.semisupervised import EmbeddingRegularizer, knn_pairs, network_outputs, train_network, warp_images

_SETTINGS = {
    "batch_size": 32,
    "pair_batch_size": 64,
    "learning_rate": 5e-3,
    "weight": 3,
    "guess_weight": 1,
    "rounds": 5,
}


def read_digits(path: str, split: str) -> tuple[Tensor, np.ndarray]:
    with np.load(path) as arrays:
        return torch.tensor(arrays[f"x_{split}"][:, None]) / 255, arrays[f"y_{split}"].astype(int)


def keep_labels(digits: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A tenth of `count` for each digit, and -1 for all other images."""
    random, labels = np.random.default_rng(seed), np.full(len(digits), -1)
    for digit in range(10):
        labels[random.choice(np.flatnonzero(digits == digit), count // 10, replace=False)] = digit
    return labels


def pixel_neighbors(images: Tensor) -> np.ndarray:
    return knn_pairs(PCA(50, random_state=0).fit_transform(images.flatten(1).numpy()))


def train_cnn(images: Tensor, labels: np.ndarray, pairs: np.ndarray | None, **changes: object) -> nn.Module:
    """The embedding loss is on the class probabilities. Without `pairs`, this is the plain network."""
    network = nn.Sequential(
        *(
            nn.Sequential(nn.Conv2d(below, above, width, 2, width // 2, bias=False), nn.BatchNorm2d(above), nn.ReLU())
            for below, above, width in [(1, 32, 5), (32, 64, 3), (64, 64, 3)]
        ),
        nn.Flatten(),
        _layer(64 * 4 * 4, 64),
        nn.Linear(64, 10),
    ).to(memory_format=torch.channels_last)
    regularizer = EmbeddingRegularizer(network, space="softmax", margin=2**0.5)
    settings = _SETTINGS | {"augment": partial(warp_images, distortion=0.2), "mixed_precision": True}
    train_network(regularizer, images, labels, pairs, **settings | changes)
    return network


def train_deep(images: Tensor, labels: np.ndarray, pairs: np.ndarray | None, **changes: object) -> nn.Module:
    """Fifteen layers of 50 units, with the embedding loss on a head on each."""
    network = nn.Sequential(nn.Flatten(), _layer(28 * 28, 50), *(_layer(50, 50) for _ in range(14)), nn.Linear(50, 10))
    regularizer = EmbeddingRegularizer(network, "all", head_size=16, space="sphere", margin=1.2)
    settings = _SETTINGS | {"steps": 1500, "augment": partial(warp_images, distortion=0.1, shift=0.04)}
    train_network(regularizer, images, labels, pairs, **settings | changes)
    return network


def error(network: nn.Module, images: Tensor, digits: np.ndarray) -> float:
    return 100 * np.mean(network_outputs(network, images).argmax(1).numpy() != digits)


def _layer(inputs: int, units: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, units), nn.BatchNorm1d(units), nn.ReLU())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("digits", help="x_train, y_train, x_test and y_test, as in Keras's mnist.npz")
    parser.add_argument("--labels", type=int, default=100)
    parser.add_argument("--deep", action="store_true", help="15 narrow layers in place of the CNN")
    options = parser.parse_args()
    images, digits = read_digits(options.digits, "train")
    labels = keep_labels(digits, options.labels, seed=0)
    for title, pairs in [("plain", None), ("with neighbours", pixel_neighbors(images))]:
        torch.manual_seed(0)
        network = (train_deep if options.deep else train_cnn)(images, labels, pairs)
        print(f"{title}: {error(network, *read_digits(options.digits, 'test')):.2f}% error")
