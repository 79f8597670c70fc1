"""The CPU kernels against autograd on the torch definitions, and those against the formulas written out."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from wordemb.language_model import scorers
from wordemb.language_model.gpu import TorchTrainer
from wordemb.language_model.rows import Table
from wordemb.language_model.settings import Settings
from wordemb.language_model.weights import initial_weights, matrix_names
from wordemb.simd import as_rows

WORDS = 40  # few enough that rows collide within a batch


def random_problem(settings, batches):
    random = np.random.default_rng(1)
    weights = initial_weights(settings, WORDS)
    for name in matrix_names(weights):
        weights[name][:] = random.normal(0, 0.4, weights[name].shape)
        weights[f"{name}_squares"][:] = random.uniform(0.1, 1, len(weights[name]))
    length = batches * settings.recipe.batch + settings.window - 1
    words = random.integers(WORDS, size=length, dtype=np.int32)
    documents = np.cumsum(random.random(length) < 0.1, dtype=np.int32)
    return (
        weights,
        words,
        documents,
        random.integers(WORDS, size=(batches, settings.recipe.corruptions), dtype=np.int32),
    )


@pytest.mark.parametrize(("scorer", "dim", "window"), [("bilinear", 16, 3), ("bilinear", 31, 7), ("mlp", 16, 5)])
def test_kernel_makes_autograds_updates(scorer, dim, window, device):
    settings = Settings(scorer=scorer, dim=dim, window=window, hidden=21)
    recipe, batches = settings.recipe, 3
    weights, words, documents, corruptions = random_problem(settings, batches)
    before = {name: array.copy() for name, array in weights.items()}

    stream = SimpleNamespace(noise=np.zeros(1, np.int32), windows_per_step=1, steps=1, blocks=1)
    reference = TorchTrainer({name: array.copy() for name, array in weights.items()}, stream, settings, 1, device)
    for batch in range(batches):
        span = slice(batch * recipe.batch, (batch + 1) * recipe.batch + window - 1)
        parts = [torch.tensor(part[None], device=device) for part in (words[span], documents[span], corruptions[batch])]
        reference.update(*parts, torch.ones((), device=device))

    kernel = import_module(f"wordemb.language_model.{scorer}")
    tables = kernel.Weights(**{n: Table(as_rows(weights[n]), weights[f"{n}_squares"]) for n in matrix_names(weights)})
    workspace = kernel.make_workspace(tables, recipe.batch, recipe.corruptions)
    scalars = np.float32([recipe.margin, recipe.rate, recipe.dense_rate])
    kernel.train_batches(tables, workspace, words, documents, corruptions, *scalars)

    for name, expected in reference.weights().items():
        assert np.abs(expected - before[name]).max() > 1e-3, name
        np.testing.assert_allclose(weights[name], expected, rtol=1e-3, atol=2e-5, err_msg=name)


@pytest.mark.parametrize("scorer", ["bilinear", "mlp"])
def test_torch_definition_is_the_papers_formula(scorer):
    settings = Settings(scorer=scorer, dim=6, window=5, hidden=7)
    weights, words, documents, corruptions = random_problem(settings, 1)

    def score(start, middle):
        around = [start, start + 1, start + 3, start + 4]
        context = [weights["lookup"][words[at]] * (documents[at] == documents[start + 2]) for at in around]
        if scorer == "bilinear":
            return (weights["positions"] * context).sum(axis=0) @ weights["middle"][middle]
        joined = np.concatenate([*context, weights["lookup"][middle]])
        hidden = joined @ np.vstack([weights["context"], weights["middle"]]) + weights["output"][1]
        return hidden.clip(-1, 1) @ weights["output"][0]

    ids = scorers.word_ids(scorer, torch.tensor(words[None]), torch.tensor(corruptions), 2)
    rows = {name: torch.tensor(weights[name])[ids.get(name, ...)] for name in matrix_names(weights)}
    true_scores, corrupt_scores = scorers.SCORERS[scorer](rows, torch.tensor(documents[None]))
    starts = range(settings.recipe.batch)
    np.testing.assert_allclose(true_scores[0], [score(start, words[start + 2]) for start in starts], atol=1e-5)
    expected = [[score(start, word) for word in corruptions[0]] for start in starts]
    np.testing.assert_allclose(corrupt_scores[0], expected, atol=1e-5)


def test_ranking_loss_averages_each_windows_violators():
    true_scores, corrupt_scores = torch.tensor([1.0, 5.0]), torch.tensor([[0.0, 0.75, 1.25], [0.0, 1.0, 2.0]])
    assert scorers.ranking_loss(true_scores, corrupt_scores, margin=0.5).item() == (0.25 + 0.75) / 2
