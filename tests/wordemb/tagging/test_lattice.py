"""The CRF, Viterbi, the rules of roles and confidences against enumeration of every path."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch

from wordemb.corpora.batch import edges_of
from wordemb.corpora.spans import spans_to_tags, tags_to_spans
from wordemb.simd import widen
from wordemb.tagging import device_lattice
from wordemb.tagging.crf import crf_loss
from wordemb.tagging.decode import TEMPERATURE, Decoder
from wordemb.tagging.lattice import FORBIDDEN, Steps, viterbi
from wordemb.tagging.packing import copy_per_predicate
from wordemb.tagging.sequences import Sequences
from wordemb.tagging.tagset import TagSet

TAGSETS = [TagSet("pos", ["A", "B", "C"]), TagSet("ner", ["X"]), TagSet("srl", ["A0", "V"])]
TAGSETS += [TagSet("chunk", list("WXYZ"))]  # more tags than one group of lanes
EDGES = edges_of([3, 1, 4, 2])


def random_problem(tagset, seed):
    random = np.random.default_rng(seed)
    transitions = np.where(tagset.allowed, random.normal(size=tagset.allowed.shape), FORBIDDEN)
    return random.normal(0, 2, (EDGES[-1], len(tagset.tags))).astype("f4"), transitions.astype("f4")


def best_path(emissions, transitions):
    return viterbi(widen(emissions, 0), Steps.of(transitions), EDGES)


def enumerate_paths(emissions, transitions):
    length, tags = emissions.shape
    paths = np.array(list(product(range(tags), repeat=length)))
    closed = np.pad(paths, ((0, 0), (1, 1)), constant_values=tags)
    return paths, emissions[np.arange(length), paths].sum(1) + transitions[closed[:, :-1], closed[:, 1:]].sum(1)


@pytest.mark.parametrize("tagset", TAGSETS)
def test_viterbi_finds_the_best_path(tagset, gpu, monkeypatch):
    monkeypatch.setattr(device_lattice, "_SCORES_AT_ONCE", 40)
    for seed in range(10):
        emissions, transitions = random_problem(tagset, seed)
        found = best_path(emissions, transitions)
        tensors = [torch.tensor(array, device=gpu) for array in (emissions, transitions)]
        assert device_lattice.viterbi(*tensors, Sequences(EDGES, tensors[0].device)).tolist() == found.tolist()
        for start, end in pairwise(EDGES):
            paths, scores = enumerate_paths(emissions[start:end], transitions)
            assert found[start:end].tolist() == paths[scores.argmax()].tolist()


@pytest.mark.parametrize("tagset", TAGSETS)
def test_loss_and_gradients(tagset, any_path):
    device = any_path
    emissions, transitions = random_problem(tagset, 0)
    truth = best_path(random_problem(tagset, 1)[0], transitions)
    ours = [torch.tensor(array, device=device, requires_grad=True) for array in (emissions, transitions)]
    loss = crf_loss(*ours, torch.tensor(truth, device=device), EDGES, margin=0.5)
    exact = [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in (emissions, transitions)]
    expected = 0
    for start, end in pairwise(EDGES):
        paths, scores = enumerate_paths(exact[0][start:end], exact[1])
        scores = scores + 0.5 * torch.tensor((paths != truth[start:end]).sum(1))
        expected += scores.logsumexp(0) - scores[paths.tolist().index(truth[start:end].tolist())]
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    for found, wanted in zip(torch.autograd.grad(loss, ours), torch.autograd.grad(expected, exact)):
        np.testing.assert_allclose(found.cpu(), wanted, atol=1e-5)


@pytest.mark.parametrize("tagset", TAGSETS[1:3])
def test_allowed_paths_are_exactly_the_well_formed_ones(tagset):
    paths, penalties = enumerate_paths(np.zeros((4, len(tagset.tags))), ~tagset.allowed)
    for path, penalty in zip(paths, penalties):
        tags = [tagset.tags[number] for number in path]
        assert (penalty == 0) == (spans_to_tags(tags_to_spans(tags), 4, tagset.scheme) == tags)
        if penalty == 0:
            assert tagset.decode(np.tile(path, 2), edges_of([4, 4])).by_sentence() == [tags_to_spans(tags)] * 2


def spans_of(tagset, path):
    return tags_to_spans([tagset.tags[number] for number in path])


@pytest.mark.parametrize("tagset", TAGSETS[:3])
def test_confidence_is_the_probability_of_the_label(tagset):
    for seed in range(5):
        emissions, transitions = random_problem(tagset, seed)
        labels = Decoder(tagset, transitions).label(widen(emissions, 0), EDGES, confidence=True)
        for (start, end), found, sure in zip(pairwise(EDGES), labels.by_sentence(), labels.confidences_by_sentence()):
            paths, scores = enumerate_paths(emissions[start:end], transitions)
            chances = torch.tensor(scores / TEMPERATURE).softmax(0).numpy()
            if tagset.scheme:
                expected = [chances @ [span in spans_of(tagset, path) for path in paths] for span in found]
            else:
                expected = [chances @ (paths[:, at] == tagset.numbers[tag]) for at, tag in enumerate(found)]
            np.testing.assert_allclose(sure, expected, atol=1e-4)


def test_roles_are_the_best_frame_with_no_core_role_twice():
    tagset, random, changed = TagSet("srl", ["A0", "AM", "V"]), np.random.default_rng(0), 0
    copies = copy_per_predicate(edges_of([5]), np.array([2, 0]))
    for _ in range(30):
        transitions = np.where(tagset.allowed, random.normal(size=tagset.allowed.shape), FORBIDDEN).astype("f4")
        emissions = random.normal(size=(10, 7)).astype("f4") + np.float32([0, 2, 0, 1, 0, 0, 0])
        found = Decoder(tagset, transitions).label_roles(widen(emissions, 0), copies, False).by_sentence()
        for spans, own, predicate in zip(found, (emissions[:5], emissions[5:]), (2, 0)):
            paths, scores = enumerate_paths(own, transitions)
            verbs = paths == tagset.numbers["B-V"]
            scores[~verbs[:, predicate] | (verbs.sum(1) > 1)] = -np.inf
            free = scores.argmax()
            scores[(paths == tagset.numbers["B-A0"]).sum(1) > 1] = -np.inf
            assert spans == spans_of(tagset, paths[scores.argmax()])
            changed += free != scores.argmax()
    assert changed > 10
