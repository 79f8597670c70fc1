"""The CRF and Viterbi against enumeration of every path."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch

from wordemb.corpora.spans import spans_to_tags, tags_to_spans
from wordemb.tagging.crf import crf_loss
from wordemb.tagging.lattice import viterbi
from wordemb.tagging.packing import edges_of
from wordemb.tagging.tagset import FORBIDDEN, TagSet

TAGSETS = [TagSet("pos", ["A", "B", "C"]), TagSet("ner", ["X"]), TagSet("srl", ["A0", "V"])]
EDGES = edges_of([3, 1, 4, 2])


def random_problem(tagset, seed):
    random = np.random.default_rng(seed)
    transitions = np.where(tagset.allowed, random.normal(size=tagset.allowed.shape), FORBIDDEN)
    return random.normal(0, 2, (EDGES[-1], len(tagset.tags))).astype("f4"), transitions.astype("f4")


def enumerate_paths(emissions, transitions):
    length, tags = emissions.shape
    paths = np.array(list(product(range(tags), repeat=length)))
    closed = np.pad(paths, ((0, 0), (1, 1)), constant_values=tags)
    return paths, emissions[np.arange(length), paths].sum(1) + transitions[closed[:, :-1], closed[:, 1:]].sum(1)


@pytest.mark.parametrize("tagset", TAGSETS)
def test_viterbi_finds_the_best_path(tagset):
    for seed in range(20):
        emissions, transitions = random_problem(tagset, seed)
        found = viterbi(emissions.copy(), transitions, EDGES)
        for start, end in pairwise(EDGES):
            paths, scores = enumerate_paths(emissions[start:end], transitions)
            assert found[start:end].tolist() == paths[scores.argmax()].tolist()


@pytest.mark.parametrize("tagset", TAGSETS)
def test_loss_and_gradients(tagset, device):
    emissions, transitions = random_problem(tagset, 0)
    truth = viterbi(random_problem(tagset, 1)[0], transitions, EDGES)
    ours = [torch.tensor(array, device=device, requires_grad=True) for array in (emissions, transitions)]
    loss = crf_loss(*ours, torch.tensor(truth, device=device), EDGES)
    exact = [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in (emissions, transitions)]
    expected = 0
    for start, end in pairwise(EDGES):
        paths, scores = enumerate_paths(exact[0][start:end], exact[1])
        expected += scores.logsumexp(0) - scores[paths.tolist().index(truth[start:end].tolist())]
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    for found, wanted in zip(torch.autograd.grad(loss, ours), torch.autograd.grad(expected, exact)):
        np.testing.assert_allclose(found.cpu(), wanted, atol=1e-5)


@pytest.mark.parametrize("tagset", TAGSETS[1:])
def test_allowed_paths_are_exactly_the_well_formed_ones(tagset):
    paths, penalties = enumerate_paths(np.zeros((4, len(tagset.tags))), ~tagset.allowed)
    for path, penalty in zip(paths, penalties):
        tags = [tagset.tags[number] for number in path]
        assert (penalty == 0) == (spans_to_tags(tags_to_spans(tags), 4, tagset.scheme) == tags)
        if penalty == 0:
            assert tagset.decode(np.tile(path, 2), edges_of([4, 4])) == [tags_to_spans(tags)] * 2
