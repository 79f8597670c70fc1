"""Temporal coherence: objects are learned from four views each, and from unlabelled video of objects turning.

python examples/coil100.py coil100_grey72.npz                # the video shows the same 100 objects
python examples/coil100.py coil100_grey72.npz --objects 30   # it shows only the other 70
"""

import argparse
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from wordemb.semisupervised import EmbeddingRegularizer, network_outputs, sequence_pairs, train_network, warp_images

POSES = 72
LABELLED = np.arange(POSES) % 18 == 0  # 0, 90, 180 and 270 degrees


def read_objects(path: str) -> Tensor:
    """Shape (objects, poses, 1, 36, 36)."""
    with np.load(path) as arrays:
        return nn.functional.interpolate(torch.tensor(arrays["images"]) / 255, 36, mode="area").unsqueeze(2)


def divide(objects: Tensor, chosen: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The objects to recognise, and those in the video: the others, if there are any."""
    others = [number for number in range(len(objects)) if number not in chosen]
    return objects[list(chosen)], objects[others] if others else objects


def train(objects: Tensor, video: Tensor | None, **changes: object) -> nn.Module:
    """Only the labelled views of `objects` are read. Without `video`, this is the plain network."""
    convolutions = [
        nn.Sequential(nn.Conv2d(below, above, width, 2, width // 2, bias=False), nn.BatchNorm2d(above), nn.ReLU())
        for below, above, width in [(1, 32, 5), (32, 64, 3), (64, 128, 3)]
    ]
    network = nn.Sequential(
        OrderedDict(
            # A turning object's parts move sideways and keep their height, so each row is pooled.
            features=nn.Sequential(*convolutions, nn.AdaptiveAvgPool2d((5, 1)), nn.Flatten()),
            embedding=nn.Sequential(nn.Linear(128 * 5, 128), nn.BatchNorm1d(128)),
            scores=nn.Linear(128, len(objects)),
        )
    ).to(memory_format=torch.channels_last)
    images, labels = _views(objects, LABELLED)
    pairs = None
    if video is not None:
        frames = video.flatten(0, 1)
        images, labels = torch.cat([frames, images]), np.concatenate([np.full(len(frames), -1), labels])
        pairs = sequence_pairs([POSES] * len(video), window=6)
    regularizer = EmbeddingRegularizer(network, "embedding", space="sphere", margin=1.3, repulsion=10)
    settings = {"steps": 1000, "batch_size": 32, "pair_batch_size": 48, "learning_rate": 5e-3, "weight": 3}
    augment = partial(warp_images, distortion=0.1, shift=0.04, mirror=True)
    train_network(regularizer, images, labels, pairs, augment=augment, mixed_precision=True, **settings | changes)
    return network


def accuracy(network: nn.Module, objects: Tensor) -> float:
    images, truth = _views(objects, ~LABELLED)
    return 100 * np.mean(network_outputs(network, images).argmax(1).numpy() == truth)


def _views(objects: Tensor, poses: np.ndarray) -> tuple[Tensor, np.ndarray]:
    return objects[:, poses].flatten(0, 1), np.arange(len(objects)).repeat(poses.sum())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", help="`images`: grey bytes of shape (100 objects, 72 poses, height, width)")
    parser.add_argument("--objects", type=int, default=100, help="how many to recognise")
    options = parser.parse_args()
    objects, video = divide(read_objects(options.images), range(options.objects))
    for title, shown in [("plain", None), ("with video", video)]:
        torch.manual_seed(0)
        print(f"{title}: {accuracy(train(objects, shown), objects):.2f}% of the other views recognised")
