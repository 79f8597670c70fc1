from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from wordemb.tagging import runtime
from wordemb.tagging.features import Features, describe
from wordemb.tagging.fit import export_weights
from wordemb.tagging.network import Network, _Unfold
from wordemb.tagging.packing import copy_per_predicate, edges_of, neighbours
from wordemb.tagging.settings import choose_recipe
from wordemb.tagging.tagset import TagSet

TOKENS = ["amw", "Bnx", "amw", "3.5", "never-seen", "coy", "", "dpz", "amx"]
EDGES = edges_of([5, 1, 3])


def random_network(task, vectors, tuned=False):
    recipe = choose_recipe(task, "fast")
    recipe = replace(recipe, architecture=replace(recipe.architecture, tuned=tuned))
    features, tagset = Features.learn(Counter(TOKENS[:4]), vectors, 1), TagSet(task, ["A0", "V"])
    torch.manual_seed(0)
    network = Network(features, tagset, recipe).eval()
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    return network, runtime.Head(tagset, features, recipe.architecture, export_weights(network), {})


@pytest.mark.parametrize(("task", "pretrained", "tuned"), [("ner", 0, 0), ("ner", 1, 1), ("srl", 1, 0)])
def test_runtime_computes_the_torch_network(vectors, device, task, pretrained, tuned):
    network, head = random_network(task, vectors if pretrained else None, bool(tuned))
    copies = copy_per_predicate(EDGES, [[0, 3], [], [1]]) if task == "srl" else None
    inputs = [torch.tensor(part, device=device) for part in head.features.encode(TOKENS)]
    expected = network.to(device)(*inputs, EDGES, copies).detach().cpu()
    np.testing.assert_allclose(head.emissions(TOKENS, EDGES, copies), expected, rtol=1e-3, atol=1e-3)


def test_a_full_cache_changes_nothing(monkeypatch, vectors):
    tokens, edges = [f"w{number}" for number in np.random.default_rng(0).zipf(1.2, 600)], edges_of([3] * 200)
    expected = random_network("ner", vectors)[1].label(tokens, edges)
    monkeypatch.setattr(runtime, "_CACHE_BYTES", 0)
    monkeypatch.setattr(runtime, "_POSITIONS_AT_ONCE", 8)
    assert random_network("ner", vectors)[1].label(tokens, edges) == expected


def test_unfolds_gradient():
    values = torch.randn(9, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(_Unfold.apply, (values, torch.from_numpy(neighbours(EDGES, (-2, 0, 2)))))


def test_spellings_of_one_token_get_the_same_features():
    for first, second in [("-LRB-", "("), ("n’t", "n't"), ("Cafe\u0301", "Café"), ("``", '"'), ("1984", "2001")]:
        assert describe(first) == describe(second)
    assert describe("Bush") != describe("bush")
