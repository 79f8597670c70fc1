import math
from itertools import product

import pytest
import torch
from torch import nn

from wordemb.errors import InputError
from wordemb.semisupervised import EmbeddingRegularizer, embedding_loss


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def network():
    return nn.Sequential(nn.Linear(4, 6), nn.ReLU(inplace=True), nn.Linear(6, 3))


@pytest.mark.parametrize("distance", ["l2", "l1"])
@pytest.mark.parametrize("masked", [False, True])
def test_loss_is_the_papers_formula(distance, masked):
    first, second = torch.rand(2, 30, 3, dtype=torch.float64)
    apart = torch.rand(30, 30) < 0.3 if masked else None
    pulls, pushes = [], []
    for (i, f), (j, g) in product(enumerate(first.tolist()), enumerate(second.tolist())):
        gap = math.dist(f, g) if distance == "l2" else sum(abs(a - b) for a, b in zip(f, g))
        if i == j:
            pulls.append(gap**2 if distance == "l2" else gap)
        if apart[i, j] if masked else i != j:
            pushes.append(max(0, 0.8 - gap) ** 2 if distance == "l2" else max(0, 0.8 - gap))
    assert 0 < pushes.count(0) < len(pushes)
    loss = embedding_loss(first, second, apart, margin=0.8, distance=distance, repulsion=3)
    assert loss.item() == pytest.approx(sum(pulls) / len(pulls) + 3 * sum(pushes) / len(pushes))


@pytest.mark.parametrize("distance", ["l2", "l1"])
@pytest.mark.parametrize("pairs", [1, 4, 40])
def test_identical_embeddings_have_a_finite_gradient(distance, pairs):
    rows = torch.ones(pairs, 3, dtype=torch.bfloat16, requires_grad=True)
    loss = embedding_loss(rows, rows, distance=distance)
    loss.backward()
    assert loss.item() == (pairs > 1)
    assert rows.grad.isfinite().all()


def test_loss_is_taken_where_asked(network):
    first, second = torch.randn(2, 8, 4)
    inner = embedding_loss(network[0](first), network[0](second))
    output = embedding_loss(network(first), network(second))
    both = (inner + output) / 2
    for layers, expected in [("output", output), ("0", inner), ("all", both), (["0", "output"], both)]:
        torch.testing.assert_close(EmbeddingRegularizer(network, layers)(first, second), expected)


@pytest.mark.parametrize(
    ("space", "mapped"),
    [("sphere", lambda x: x / x.norm(dim=1, keepdim=True)), ("softmax", lambda x: x.exp() / x.exp().sum(1, True))],
)
def test_spaces(network, space, mapped):
    first, second = torch.randn(2, 8, 4)
    expected = embedding_loss(mapped(network(first)), mapped(network(second)))
    torch.testing.assert_close(EmbeddingRegularizer(network, space=space)(first, second), expected)


def test_a_head_trains_itself_and_the_layers_below(network):
    regularizer = EmbeddingRegularizer(network, "1", head_size=2)
    optimizer = torch.optim.Adam(regularizer.parameters())
    loss = regularizer(*torch.randn(2, 8, 4))
    before = {name: weight.clone() for name, weight in regularizer.named_parameters()}
    loss.backward()
    optimizer.step()
    moved = {
        name for name, weight in regularizer.named_parameters() if "weight" in name and (weight != before[name]).any()
    }
    assert moved == {"network.0.weight", "heads.0.weight"}


def test_the_network_is_left_as_it_was_even_after_an_error(network):
    names = list(network.state_dict())
    with pytest.raises(RuntimeError):
        EmbeddingRegularizer(network, "all", head_size=2)(*torch.randn(2, 8, 5))
    assert list(network.state_dict()) == names
    assert not any(module._forward_hooks for module in network.modules())


def test_every_layer_of_a_recurrent_network():
    class Reader(nn.Module):
        def __init__(self):
            super().__init__()
            self.words, self.states, self.scores = nn.Embedding(9, 4), nn.LSTM(4, 5, batch_first=True), nn.Linear(5, 2)

        def forward(self, words):
            return self.scores(self.states(self.words(words))[0][:, -1])

    _, embeddings = EmbeddingRegularizer(Reader(), "all").embed(torch.randint(9, (6, 3)))
    assert [rows.shape for rows in embeddings] == [(6, 12), (6, 15), (6, 2)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": "hidden"}, "one of output, 0, 1, 2, not 'hidden'"),
        ({"layers": []}, "selects no layer"),
        ({"distance": "cosine"}, "distance"),
        ({"margin": -1}, "margin"),
        ({"head_size": 0}, "head_size"),
    ],
)
def test_bad_settings(network, settings, message):
    with pytest.raises(InputError, match=message):
        EmbeddingRegularizer(network, **settings)


def test_bad_batches(network):
    with pytest.raises(InputError, match="one shape"):
        EmbeddingRegularizer(network)(torch.zeros(3, 4), torch.zeros(2, 4))
    with pytest.raises(InputError, match="a row for each input"):
        EmbeddingRegularizer(nn.Sequential(nn.Flatten(0)), "0")(*torch.zeros(2, 3, 4))
