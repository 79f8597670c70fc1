"""The scripts in examples/ and the manual's snippets run."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

ROOT = Path(__file__).parents[3]


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_video_of_other_objects_shows_none_of_the_chosen():
    divide, objects = example("coil100")["divide"], torch.arange(5)
    assert [part.tolist() for part in divide(objects, range(1, 3))] == [[1, 2], [0, 3, 4]]
    assert [part.tolist() for part in divide(objects, range(5))] == [objects.tolist()] * 2


def test_coil100(tmp_path):
    """Each object is a bar at its own height."""
    coil100, images = example("coil100"), np.zeros((4, 72, 72, 72), np.uint8)
    for number, poses in enumerate(images):
        poses[:, 18 * number : 18 * number + 12, 20:50] = 255
    np.savez(tmp_path / "coil.npz", images=images)
    objects, video = coil100["divide"](coil100["read_objects"](tmp_path / "coil.npz"), range(2))
    network = coil100["train"](objects, video, steps=60, batch_size=8, pair_batch_size=4, quiet=True)
    assert coil100["accuracy"](network, objects) == 100


@pytest.mark.parametrize("train", ["train_cnn", "train_deep"])
def test_mnist(train):
    """Each digit is one pattern."""
    mnist, digits = example("mnist"), np.arange(100) % 10
    torch.manual_seed(0)
    images = torch.rand(10, 1, 28, 28)[digits] + 0.01 * torch.rand(100, 1, 28, 28)
    labels = mnist["keep_labels"](digits, 20, seed=0)
    assert np.bincount(labels + 1).tolist() == [80] + [2] * 10
    settings = {"steps": 40, "batch_size": 16, "pair_batch_size": 8, "augment": None, "quiet": True}
    network = mnist[train](images, labels, mnist["pixel_neighbors"](images), **settings)
    assert mnist["error"](network, images, digits) <= 50


def test_manual(tmp_path, monkeypatch, topic_lines):
    monkeypatch.chdir(tmp_path)
    texts = topic_lines[:60]
    names = {"texts": texts, "labels": [text[0] for text in texts[:20]] + [-1] * 40}
    for snippet in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "semisupervised.md").read_text("utf-8"), re.S):
        exec(snippet, names)
    assert names["predicted"].tolist() == [text[0] for text in texts]
    assert names["accuracy"] > 0.95
