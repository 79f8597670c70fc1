"""The CPU kernels and the runtime against the torch definition."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import combinations_with_replacement, pairwise

import numpy as np
import pytest
import torch

from wordemb import Tagger
from wordemb.corpora.batch import Tokens
from wordemb.corpora.examples import Example
from wordemb.corpora.spans import Frame, Span
from wordemb.tagging import layers, network, operations, runtime
from wordemb.tagging.dataset import Dataset
from wordemb.tagging.features import describe
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.tagging.model import Model
from wordemb.tagging.packing import copy_per_predicate
from wordemb.tagging.plan import Plan, Task
from wordemb.tagging.sequences import Sequences
from wordemb.tagging.tagset import TagSet

SENTENCES = [["amw", "Bnx", "amw", "3.5", "never-seen"], ["coy"], ["", "AMW", "a\nb"], ["coy", "bnx"]]
TOKENS = Tokens.of(SENTENCES, [0, 0, 0, 1])
EDGES = TOKENS.edges


def sequences(on_host):
    made = Sequences(EDGES, torch.device("cpu"))
    made.on_host = on_host
    return made


def random_model(task, vectors, preset, **options):
    labels = [Frame(0, [Span(0, 1, "V")])] if task == "srl" else []
    data = Task(TagSet(task, ["A0", "V"]), [Example(SENTENCES[0], labels, 0)] * 2, [], {})
    torch.manual_seed(0)
    model = Model(Plan({task: data}, vectors, Gazetteer({"x": ["amwbnx", "coy"]}), preset, **options)).eval()
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    return model


@pytest.mark.parametrize(
    ("task", "preset", "options"),
    [
        ("ner", "fast", {}),
        ("ner", "accurate", {"tuned": True}),
        ("chunk", "accurate", {}),
        ("srl", "fast", {}),
        ("srl", "fast", {"max_over_time": True}),
    ],
)
def test_runtime_computes_the_torch_network(monkeypatch, vectors, device, task, preset, options):
    monkeypatch.setattr("wordemb.tagging.dataset._MIN_BATCHES", 1)
    monkeypatch.setattr(network, "mixed_precision", nullcontext)
    model = random_model(task, vectors if preset == "accurate" else None, preset, **options)
    head, everything = model.export()[task], np.arange(len(SENTENCES))
    dataset = Dataset(TOKENS, {}, model.features, head.encoder.architecture.mentions, 100, device)
    expected = model.to(device).encoders[task](dataset.inputs(everything, *dataset.words(everything)))
    ((_, _, found),) = head.encoder.encode(TOKENS)
    np.testing.assert_allclose(found, expected.detach().cpu(), rtol=2e-3, atol=2e-3)
    if task == "srl":
        copies = copy_per_predicate(EDGES, np.array([0, 3, 7]))
        for ours, theirs in zip(head.emissions(found, copies), model.heads[task](expected, copies)):
            np.testing.assert_allclose(ours[:, : theirs.shape[1]], theirs.detach().cpu(), rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(("name", "argument"), [("shift", 2), ("activate", 80), ("activate", 144)])
def test_kernels_and_their_gradients(name, argument):
    torch.manual_seed(0)
    values = (3 * torch.randn(EDGES[-1], 144)).requires_grad_()
    found, expected = (getattr(operations, name)(values, sequences(on_host), argument) for on_host in (True, False))
    np.testing.assert_allclose(found.detach(), expected.detach(), atol=1e-3)
    weights = torch.randn_like(found)
    np.testing.assert_allclose(*(torch.autograd.grad(out, values, weights)[0] for out in (found, expected)), atol=2e-3)


def test_pooling_is_a_gated_running_mean():
    values = torch.randn(EDGES[-1], 4, generator=torch.Generator().manual_seed(0))
    pooled = operations.activate(values, sequences(False), 2)
    for channel, order in enumerate([range(5), range(4, -1, -1)]):
        state = 0
        for at in order:
            gate = values[at, 2 + channel].sigmoid()
            state = gate * state + (1 - gate) * values[at, channel].relu()
            assert pooled[at, channel].item() == pytest.approx(state.item(), abs=1e-6)


def test_the_maximum_over_time():
    random = np.random.default_rng(0)
    values, table = random.normal(size=(5, 16)).astype("f4"), random.normal(size=(5, 16)).astype("f4")
    sources, _ = layers.find_winners(values, table, EDGES[:2])
    for at in range(5):
        assert sources[at].tolist() == (values + table[(np.arange(5) - at).clip(-2, 2) + 2]).argmax(0).tolist()


@pytest.mark.parametrize(("task", "preset"), [("ner", "accurate"), ("srl", "fast")])
def test_labels_depend_on_neither_the_cache_nor_batches_nor_threads(monkeypatch, vectors, task, preset):
    words = [f"w{number}" for number in np.random.default_rng(0).zipf(1.2, 600)]
    tokens = Tokens.of([words[at : at + 3] for at in range(0, 600, 3)], [number // 7 for number in range(200)])
    model, predicates = random_model(task, vectors, preset), [[2, 0], []] * 100
    expected = Tagger(model.export()).annotate(tokens, predicates)[task].by_sentence()
    monkeypatch.setattr(runtime, "CACHE_BYTES", 200_000)
    monkeypatch.setattr(runtime, "POSITIONS_AT_ONCE", 8)
    tagger = Tagger(model.export())
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: tagger.annotate(tokens, predicates)[task].by_sentence(), range(8)))
    assert any(expected)
    assert results == [expected] * 8


def test_the_scans_gradient():
    values = torch.randn(2, 9, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0), requires_grad=True)
    continues = (torch.arange(9) % 5 > 0)[:, None]
    assert torch.autograd.gradcheck(lambda both: operations._Scan.apply(both[0], both[1] * continues, 3), values)


def test_unfolds_gradient():
    values = torch.randn(EDGES[-1], 2, dtype=torch.float64, requires_grad=True)
    window = sequences(True).neighbours((-2, 0, 2))
    assert torch.autograd.gradcheck(operations.Unfold.apply, (values, window))


def test_spellings_of_one_token_get_the_same_features():
    first, second = zip(("-LRB-", "("), ("n’t", "n't"), ("Cafe\u0301", "Café"), ("``", '"'), ("1984", "2001"))
    assert describe(first) == describe(second)
    assert describe(["Bush"]) != describe(["bush"])


def test_a_tokens_features_do_not_depend_on_the_others(vectors):
    tokens = ["ΟΔΟΣ", "\u0301a", "a\nb", "", "İ", "x" * 500, "-lrb", "-", "AMW", "amw bmw", "`", "`"]
    features = random_model("ner", vectors, "fast").features
    for together, alone in zip(features.encode(tokens), zip(*(features.encode([token]) for token in tokens))):
        np.testing.assert_allclose(together, np.concatenate(alone), atol=1e-5)
    assert list(zip(*describe(tokens))) == [next(zip(*describe([token]))) for token in tokens]


def test_products_in_bfloat16_have_the_gradients_of_autograd(monkeypatch):
    monkeypatch.setattr(operations, "has_bfloat16", lambda device: True)
    torch.manual_seed(0)
    parts = [torch.randn(shape, requires_grad=True) for shape in ((7,), (131, 20), (7, 20))]
    weights, found = torch.randn(131, 7), []
    for training in (True, False):
        result = operations.add_product(*parts, training)
        found.append([result, *torch.autograd.grad((result * weights).sum(), parts)])
    assert not torch.equal(found[0][0], found[1][0])
    for rounded, exact in zip(*found):
        assert (rounded - exact).norm() < 0.01 * exact.norm()


def test_a_gazetteers_marks_are_those_of_trying_every_run_of_tokens():
    random, words = np.random.default_rng(0), ["a", "B", "ab", "b a", "é", "e\u0301", "", "\n", "😀", "\ud83d"]
    keys = ["a", "b", "ab", "ba", "é", "é", "", "", "😀", "\ud83d"]
    lists = {name: ["".join(random.choice(keys, random.integers(1, 4))) for _ in range(25)] for name in "xy"}
    ids, edges = random.integers(len(words), size=300), np.array([0, 1, 40, 300])
    expected = np.zeros((300, 2, 4))
    for start, end in pairwise(edges):
        for first, last in combinations_with_replacement(range(start, end), 2):
            parts = [keys[number] for number in ids[first : last + 1]]
            for number in np.flatnonzero([all(parts) and "".join(parts) in entries for entries in lists.values()]):
                expected[range(first, last + 1), number, [0, *[1] * (len(parts) - 2), 2] if last > first else 3] = 1
    assert expected.any(axis=0).all()
    np.testing.assert_array_equal(Gazetteer(lists).mark(words, ids, edges), expected.reshape(300, 8))
