import numpy as np
import pytest
import torch
from scipy import sparse
from torch import nn

from wordemb.errors import InputError
from wordemb.semisupervised import EmbeddingRegularizer, knn_pairs, network_outputs, train_network, warp_images


def small_network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 2))


def trained(points, labels, pairs=None, **settings):
    network = small_network()
    settings = {"steps": 150, "learning_rate": 0.02, "pair_batch_size": 32, "quiet": True} | settings
    train_network(EmbeddingRegularizer(network, space="softmax", margin=1.4), points, labels, pairs, **settings)
    return network_outputs(network, points)


@pytest.mark.parametrize("mixed_precision", [False, True])
def test_guesses_carry_labels_along_the_moons(moons, device, mixed_precision):
    points, labels, truth = moons
    scores = trained(points, labels, knn_pairs(points), guess_weight=1, device=device, mixed_precision=mixed_precision)
    assert np.mean(scores.argmax(1).numpy() == truth) > 0.97


def test_the_embedding_loss_alone_moves_the_boundary_into_the_gap():
    random = np.random.default_rng(0)
    truth = np.repeat([0, 1], 100)
    points = np.column_stack([random.uniform(-1, 1, 200), truth - 0.5 + random.normal(0, 0.03, 200)])
    labels = np.full(200, -1)
    labels[np.abs(points[:100, 0] + 0.6).argmin()], labels[100 + np.abs(points[100:, 0] - 0.6).argmin()] = 0, 1
    along_stripes = np.column_stack([np.arange(200), random.integers(100, size=200) + 100 * truth])
    plain, embedded = (trained(points, labels, along_stripes, weight=weight).argmax(1).numpy() for weight in (0, 3))
    assert np.mean(plain == truth) < 0.95
    assert np.mean(embedded == truth) == 1


def test_rebuilt_pairs_are_used(moons):
    points, labels, truth = moons
    calls = []

    def rebuild():
        calls.append(None)
        return knn_pairs(points)

    scores = trained(points, labels, [[0, 0]], guess_weight=1, steps=300, rounds=10, rebuild_pairs=rebuild)
    assert len(calls) == 8
    assert np.mean(scores.argmax(1).numpy() == truth) > 0.97


def test_the_seed_alone_decides_and_the_global_generator_is_untouched(moons):
    points, labels, _ = moons
    settings = {"steps": 5, "augment": lambda batch: batch + torch.randn_like(batch), "device": "cpu"}
    first, again, other = (trained(points, labels, knn_pairs(points), seed=seed, **settings) for seed in (1, 1, 2))
    assert first.equal(again)
    assert not first.equal(other)
    state = torch.get_rng_state()
    small_network()
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [0, 1]}, "each of the 300 inputs"),
        ({"labels": np.zeros(300, int)}, "two classes"),
        ({"labels": np.arange(300) % 3}, "each of the 3 classes"),
        ({"pairs": [[0, 1]]}, "EmbeddingRegularizer"),
        ({"inputs": np.full((300, 2), np.nan)}, "finite"),
        ({"inputs": sparse.eye(300, 2)}, "dense"),
        ({"steps": 0}, "steps"),
    ],
)
def test_bad_input(moons, change, message):
    with pytest.raises(InputError, match=message):
        train_network(small_network(), **{"inputs": moons[0], "labels": moons[1], "steps": 2, "quiet": True} | change)


def test_warps():
    torch.manual_seed(0)
    images = torch.rand(1, 2, 8, 12).expand(20, -1, -1, -1)
    warped = warp_images(images, distortion=0, shift=0, mirror=True)
    same, flipped = ((warped - copy).abs().amax((1, 2, 3)) < 1e-5 for copy in (images, images.flip(3)))
    assert (same ^ flipped).all()
    assert 0 < same.sum() < 20
    dots = torch.zeros(200, 1, 21, 21)
    dots[:, :, 10, 10] = 1
    moves = warp_images(dots, distortion=0, shift=0.2).sum((1, 2)) @ (torch.arange(21.0) - 10)
    assert 0.19 < moves.abs().max() / 21 < 0.201
    with pytest.raises(InputError, match="channels"):
        warp_images(torch.zeros(3, 8, 8))
