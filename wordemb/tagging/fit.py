"""The tagger's training loop, on any torch device."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wordemb.corpora.labelled import Example
from wordemb.errors import InputError
from wordemb.progress import Reporter
from wordemb.tagging.crf import crf_loss
from wordemb.tagging.decode import decode
from wordemb.tagging.features import Features
from wordemb.tagging.network import Network
from wordemb.tagging.optimizer import Optimizer
from wordemb.tagging.packing import Copies, copy_per_predicate, cut_batches, edges_of
from wordemb.tagging.scoring import score
from wordemb.tagging.settings import Recipe
from wordemb.tagging.tagset import TagSet

_WARM_UP = 0.05
_DEV_CHECKS = 4
# A small set takes smaller batches, so that an epoch still has this many.
_MIN_BATCHES = 20


class Fitted(NamedTuple):
    weights: dict[str, np.ndarray]
    epochs: int
    best_epoch: int
    dev_f1: float


class Dataset:
    """Sentences as numbers of distinct tokens, whose features are computed once and kept on the device."""

    def __init__(self, examples: Sequence[Example], task: str, features: Features, device: str) -> None:
        self.examples = examples
        distinct = Counter(token for example in self.examples for token in example.tokens)
        numbers = {token: number for number, token in enumerate(distinct)}
        self._sentences = [np.array([numbers[token] for token in example.tokens]) for example in self.examples]
        self._pretrained, self._rows = (torch.from_numpy(part).to(device) for part in features.encode(list(distinct)))
        self.predicates = (
            [[frame.predicate for frame in labels] for _, labels, _ in self.examples] if task == "srl" else []
        )
        self.sizes = np.array(list(map(len, self._sentences))) * (list(map(len, self.predicates)) or 1)

    def inputs(self, indices: Sequence[int]) -> tuple[Tensor, Tensor, np.ndarray, Copies | None]:
        sentences = [self._sentences[index] for index in indices]
        tokens = torch.from_numpy(np.concatenate(sentences)).to(self._rows.device, non_blocking=True)
        edges = edges_of(list(map(len, sentences)))
        copies = copy_per_predicate(edges, [self.predicates[index] for index in indices]) if self.predicates else None
        return self._pretrained.index_select(0, tokens), self._rows.index_select(0, tokens), edges, copies


def fit(
    train: Sequence[Example],
    dev: Sequence[Example],
    features: Features,
    tagset: TagSet,
    recipe: Recipe,
    *,
    epochs: int | None,
    seed: int,
    threads: int,
    device: str,
    reporter: Reporter,
) -> Fitted:
    """Train with a rate that rises briefly and falls to zero, and keep the weights that do best on `dev`, if any."""
    with _torch_state(seed, threads, device):
        train_set = Dataset(train, tagset.task, features, device)
        dev_set = Dataset(dev, tagset.task, features, device) if dev else None
        tags = [np.array(tagset.encode(example)) for example in train_set.examples]
        positions = int(train_set.sizes.sum())
        epochs = epochs or recipe.epochs(positions)
        batch_size = max(1, min(recipe.batch, positions // _MIN_BATCHES))
        network = Network(features, tagset, recipe).to(device)
        optimizer, random = Optimizer(network, recipe), np.random.default_rng(seed)
        checks = {round(epochs * (1 - (check / _DEV_CHECKS) ** 2)) for check in range(_DEV_CHECKS)}
        best, done = Fitted({}, epochs, 0, -1), 0
        with reporter.progress("training", epochs * positions) as progress:
            for epoch in range(1, epochs + 1):
                network.train()
                order = random.permutation(len(tags))
                for batch in cut_batches(train_set.sizes[order], batch_size):
                    indices = order[batch].tolist()
                    pretrained, rows, edges, copies = train_set.inputs(indices)
                    truth = torch.from_numpy(np.concatenate([tags[index] for index in indices])).to(device)
                    emissions = network(pretrained, rows, edges, copies)
                    loss = crf_loss(emissions, network.transitions(), truth, edges if copies is None else copies.edges)
                    (loss / batch_size).backward()
                    elapsed = (done + len(truth) / 2) / (epochs * positions)
                    optimizer.step(min(elapsed / _WARM_UP, (1 - elapsed) / (1 - _WARM_UP)))
                    done += len(truth)
                    progress.advance(len(truth))
                if not torch.isfinite(loss):
                    raise InputError("training diverged: the loss is no longer finite; try another --seed")
                if dev_set and epoch in checks:
                    f1 = evaluate(network, dev_set, tagset)
                    progress.note(
                        f"epoch {epoch}/{epochs}, dev {'accuracy' if tagset.task == 'pos' else 'F1'} {f1:.2f}"
                    )
                    if f1 >= best.dev_f1:
                        best = Fitted(export_weights(network), epochs, epoch, f1)
    return best if dev_set else Fitted(export_weights(network), epochs, epochs, 0)


@torch.no_grad()
def evaluate(network: Network, dataset: Dataset, tagset: TagSet) -> float:
    network.eval()
    predictions, transitions = [], network.transitions().cpu().numpy()
    for batch in cut_batches(dataset.sizes, 2000):
        pretrained, rows, edges, copies = dataset.inputs(range(batch.start, batch.stop))
        emissions = network(pretrained, rows, edges, copies).cpu().numpy()
        predictions += decode(emissions, transitions, tagset, edges, copies, dataset.predicates[batch])
    return score(tagset.task, dataset.examples, predictions).scores()["f1"]


def export_weights(network: Network) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


@contextmanager
def _torch_state(seed: int, threads: int, device: str) -> Iterator[None]:
    """Leave the caller's random state and thread count as they were."""
    before = torch.get_num_threads()
    with torch.random.fork_rng(devices=[] if device == "cpu" else None):
        torch.manual_seed(seed)
        # The products are small: more threads than this only wait for each other.
        torch.set_num_threads(min(threads, 8) if device == "cpu" else 1)
        try:
            yield
        finally:
            torch.set_num_threads(before)
