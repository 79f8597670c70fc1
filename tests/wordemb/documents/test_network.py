"""The sampled loss against the dense one, the dense one against its formula, and the kernels against autograd."""

import tracemalloc

import numpy as np
import pytest
import torch

from wordemb.documents.batches import Corrupter, sampling_chances, split
from wordemb.documents.cpu import update_first_layer
from wordemb.documents.features import Bags
from wordemb.documents.network import Network
from wordemb.documents.settings import BATCH_DOCUMENTS, Settings
from wordemb.documents.weights import initial_weights

RATES = {"encoder": 0.05, "decoder": 0.02, "decoder_bias": 0.03}


def problem(*, samples, dim=5, features=40, documents=12, seed=0):
    """Bags of zeros and ones, their corrupter, one batch of them, and weights that are far from zero."""
    random = np.random.default_rng(seed)
    present = random.random((documents, features)) < 0.9 / np.arange(1, features + 1) ** 0.7
    counts = present.sum(0) + 1
    corrupter = Corrupter(counts, 2 * documents, samples)
    weights = initial_weights(Settings(dim=dim), counts, 2 * documents, 0)
    for name in ("encoder", "decoder"):
        weights[name][:] = random.normal(0, dim**-0.5, (features, dim))
    return present, corrupter, corrupter.batch(Bags(*np.nonzero(present), documents), 0.4, random), weights


def loss_and_gradients(network, loss):
    gradients = torch.autograd.grad(loss, [network.tensors[name] for name in RATES])
    return np.concatenate([[loss.item()], *(gradient.to_dense().cpu().numpy().ravel() for gradient in gradients)])


def trainable(weights, device="cpu"):
    network = Network({name: array.copy() for name, array in weights.items()}, device)
    network.start_training(RATES, afresh=True)
    return network


def test_the_dense_loss_is_the_cross_entropy_of_the_clean_bag():
    present, _, batch, weights = problem(samples=8)
    corrupted = np.zeros(present.shape)
    corrupted[batch.documents, batch.features] = batch.inputs
    sums = corrupted @ weights["encoder"]
    codes = (sums - sums.mean(0)) / sums.std(0)
    chances = 1 / (1 + np.exp(-(codes @ weights["decoder"].T + weights["decoder_bias"].T + batch.exposures[:, None])))
    expected = -np.log(np.where(present, chances, 1 - chances)).sum()
    assert trainable(weights).dense_loss(batch).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("samples", [1, 8, 25])
def test_the_sampled_loss_and_gradient_average_to_the_dense_ones(samples, device):
    """A draw is a step function of one uniform number, so its mean is a finite sum, and no tolerance hides a bias."""
    present, corrupter, batch, weights = problem(samples=samples)
    network = trainable(weights, device)
    jumps = np.unique([0, 1, *np.cumsum(sampling_chances(present.sum(0) + 1, samples)) % 1])
    estimates = []
    for start in (jumps[:-1] + jumps[1:]) / 2:
        sample, importance = corrupter.draw(start)
        loss = network.sampled_loss(batch._replace(sample=sample, importance=importance))
        estimates.append(loss_and_gradients(network, loss))
    dense = loss_and_gradients(network, network.dense_loss(batch))
    np.testing.assert_allclose(np.diff(jumps) @ estimates, dense, rtol=1e-4, atol=1e-4)
    assert np.abs(estimates - dense).max(1).min() > 0.1  # no single draw is the dense one


def test_batches_draw_each_feature_with_its_stated_chance():
    present, corrupter, _, _ = problem(samples=8)
    bags, random, totals = Bags(*np.nonzero(present), len(present)), np.random.default_rng(0), np.zeros(40)
    inputs = 0
    for _ in range(2000):
        batch = corrupter.batch(bags, 0.4, random)
        assert len(batch.sample) == 8
        totals[batch.sample] += batch.importance
        inputs += batch.inputs
    np.testing.assert_allclose(totals / 2000, 1, atol=0.25)
    np.testing.assert_allclose(inputs / 2000, bags.inputs(corrupter.idf), rtol=0.1)


@pytest.mark.parametrize("samples", [1, 3, 5, 6, 100])
def test_chances_sum_to_the_sample_and_none_is_zero(samples):
    chances = sampling_chances(np.array([1, 1000, 3, 500, 1, 20]), samples)
    assert chances.sum() == pytest.approx(min(samples, 6))
    assert 0 < chances.min() <= chances.max() <= 1


@pytest.mark.parametrize(("dim", "samples"), [(2, 1), (5, 8), (16, 40), (83, 8)])
def test_the_kernels_take_the_steps_that_autograd_takes(dim, samples, device):
    _, _, batch, weights = problem(samples=samples, dim=dim, seed=dim)
    network, before = trainable(weights, device), {name: weights[name].copy() for name in RATES}
    for _ in range(3):
        expected = network.descend(network.sampled_loss(batch), RATES)
        assert update_first_layer(weights, batch, RATES) == pytest.approx(expected, rel=1e-4)
    for name, array in network.weights().items():
        np.testing.assert_allclose(weights[name], array, rtol=1e-3, atol=1e-5, err_msg=name)
    assert all(np.abs(weights[name] - before[name]).max() > 0.01 for name in RATES)


def test_nothing_of_the_size_of_the_vocabulary_is_made_or_changed():
    features, (_, _, small_batch, small_weights) = 500_000, problem(samples=8)
    update_first_layer(small_weights, small_batch, RATES)  # compiling takes memory too
    _, _, batch, weights = problem(samples=8, dim=2, features=features, documents=4)
    network, before = trainable(weights), {name: weights[name].copy() for name in RATES}
    tracemalloc.start()
    update_first_layer(weights, batch, RATES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < features
    for name in RATES:
        assert set(np.flatnonzero((weights[name] != before[name]).any(1))) <= {*batch.features, *batch.sample}
    gradients = torch.autograd.grad(network.sampled_loss(batch), [network.tensors[name] for name in RATES])
    assert all(gradient.is_sparse for gradient in gradients)


@pytest.mark.parametrize("documents", [2, BATCH_DOCUMENTS + 1, 1000])
def test_batches_hold_each_document_once_and_never_one_alone(documents):
    bags = Bags(np.arange(documents), np.zeros(documents, np.int64), documents)
    batches = [numbers for _, numbers in split(bags, np.random.default_rng(0))]
    assert sorted(np.concatenate(batches)) == list(range(documents))
    assert all(2 <= len(numbers) <= BATCH_DOCUMENTS for numbers in batches)
