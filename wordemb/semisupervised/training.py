"""One loop for any classifying network.

loss = cross-entropy of the labelled rows + weight * embedding loss of the pairs
       + guess_weight * cross-entropy of the pairs against their guessed labels
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from wordemb.devices import choose_device, explain_gpu_memory, has_bfloat16, seeded_torch
from wordemb.errors import InputError, check_range
from wordemb.progress import Reporter
from wordemb.semisupervised.loss import widened
from wordemb.semisupervised.pairs import as_array, check_pairs
from wordemb.semisupervised.propagation import UNLABELLED, LabelGraph, class_shares
from wordemb.semisupervised.regularizer import EmbeddingRegularizer

_WEIGHT_DECAY = 0.1
_ROWS_AT_ONCE = 256


def train_network(
    model: nn.Module,
    inputs: Any,
    labels: ArrayLike,
    pairs: ArrayLike | None = None,
    *,
    steps: int = 1000,
    batch_size: int = 64,
    pair_batch_size: int = 128,
    learning_rate: float = 3e-3,
    weight: float = 1.0,
    guess_weight: float = 0.0,
    rounds: int = 10,
    rebuild_pairs: Callable[[], ArrayLike] | None = None,
    augment: Callable[[Tensor], Tensor] | None = None,
    mixed_precision: bool = False,
    device: str = "auto",
    seed: int = 0,
    quiet: bool = False,
) -> None:
    """Train `model` in place, and leave it in evaluation mode on `device`.

    `model` is an `EmbeddingRegularizer` where there are `pairs`, and may be a bare network where there are none.
    `labels` holds a class number or -1 for each row of `inputs`. `augment` alters each batch of inputs.
    `mixed_precision` runs the network in bfloat16 if the device has instructions for it.

    The steps fall into `rounds`. From the third on, each begins by calling `rebuild_pairs` and guessing afresh.
    """
    if sparse.issparse(inputs):
        raise InputError("inputs must be dense; EmbeddingClassifier takes sparse rows")
    inputs = torch.as_tensor(inputs)
    labels = _check_labels(labels, len(inputs))
    for name, count in {"steps": steps, "batch_size": batch_size, "pair_batch_size": pair_batch_size}.items():
        check_range(name, count, 1)
    for name, value in {"learning_rate": learning_rate, "weight": weight, "guess_weight": guess_weight}.items():
        check_range(name, value, 0)
    check_range("rounds", rounds, 1)
    if pairs is not None and not isinstance(model, EmbeddingRegularizer):
        raise InputError("to train on pairs, pass EmbeddingRegularizer(network) in place of the network")
    device, random, reporter = choose_device(device), np.random.default_rng(seed), Reporter(quiet)
    neighbors = None if pairs is None else _Neighbors(check_pairs(pairs, len(inputs)), labels, guess_weight > 0)
    regularizer = model if isinstance(model, EmbeddingRegularizer) else EmbeddingRegularizer(model)
    known = np.flatnonzero(labels != UNLABELLED)
    chances = class_shares(labels)[labels[known]] / np.bincount(labels[known])[labels[known]]

    def batch_loss(ramp: float) -> Tensor:
        labelled = random.choice(known, batch_size, p=chances)
        paired = labelled[:0] if neighbors is None else neighbors.draw(pair_batch_size, random)
        batch = _like(regularizer, inputs[np.concatenate([paired, labelled])])
        batch = augment(batch) if augment else batch
        with _precision(device, mixed_precision):
            scores, embeddings = regularizer.embed(batch)
        scores = widened(scores)
        loss = cross_entropy(scores[len(paired) :], torch.as_tensor(labels[labelled], device=device))
        if neighbors is None:
            return loss
        apart = None
        if neighbors.guesses is not None:
            guesses = torch.as_tensor(neighbors.guesses[paired], device=device)
            misfit = cross_entropy(scores[: len(paired)], guesses, ignore_index=UNLABELLED, reduction="none")
            loss = loss + guess_weight * misfit.mean()
            apart = guesses[:pair_batch_size, None] != guesses[pair_batch_size:]
        return loss + ramp * weight * regularizer.loss(embeddings, pair_batch_size, apart)

    with seeded_torch(int(seed), device), explain_gpu_memory():
        regularizer.to(device)
        _check_outputs(regularizer, inputs, labels)
        optimizer = torch.optim.AdamW(regularizer.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
        for number, round_steps in enumerate(np.array_split(np.arange(steps), min(rounds, steps))):
            if neighbors is not None and number >= 2:
                with _precision(device, mixed_precision):
                    if rebuild_pairs:
                        neighbors.replace(check_pairs(rebuild_pairs(), len(inputs)))
                    neighbors.guess_again(regularizer.network, inputs)
            regularizer.train()
            for step in round_steps.tolist():
                optimizer.param_groups[0]["lr"] = learning_rate * min(1, 20 * (step + 1) / steps, 2 - 2 * step / steps)
                # The embedding loss is blind to which class is which, so the labels get a head start.
                loss = batch_loss(ramp=min(1, 2 * step / steps))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            if not loss.isfinite():
                raise InputError("training diverged; check that the inputs are finite, or lower learning_rate")
            reporter.say(f"step {step + 1:,} of {steps:,}: loss {loss.item():.3f}")
    regularizer.eval()


@torch.no_grad()
def network_outputs(network: nn.Module, inputs: Any) -> Tensor:
    """The outputs for any number of inputs, on the CPU. The network is left in evaluation mode."""
    network.eval()
    batches = torch.as_tensor(inputs).split(_ROWS_AT_ONCE)
    return torch.cat([widened(network(_like(network, batch))).cpu() for batch in batches])


class _Neighbors:
    """The current pairs and, if they are wanted, the labels guessed along them."""

    def __init__(self, pairs: np.ndarray, labels: np.ndarray, guessing: bool) -> None:
        self._pairs, self._labels = pairs, labels
        self._graph = LabelGraph(pairs, labels) if guessing else None
        self.guesses = self._graph.guess() if self._graph else None

    def replace(self, pairs: np.ndarray) -> None:
        self._pairs = pairs
        if self._graph:
            self._graph = LabelGraph(pairs, self._labels)

    def guess_again(self, network: nn.Module, inputs: Tensor) -> None:
        if self._graph:
            self.guesses = self._graph.guess(network_outputs(network, inputs).softmax(1).numpy())

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        """The rows on one side of `count` random pairs, and then those on the other."""
        return random.permuted(random.choice(self._pairs, count), axis=1).T.ravel()


def _precision(device: str, mixed: bool) -> AbstractContextManager:
    return torch.autocast(device, torch.bfloat16) if mixed and has_bfloat16(device) else nullcontext()


def _like(network: nn.Module, batch: Tensor) -> Tensor:
    """On the network's device and at its precision. Integers stay, since they may index a table."""
    weight = next(network.parameters(), batch)
    return batch.to(weight.device, weight.dtype if batch.is_floating_point() else None)


def _check_labels(labels: ArrayLike, rows: int) -> np.ndarray:
    array = as_array(labels)
    if array.shape != (rows,) or array.dtype.kind not in "iu" or (array < UNLABELLED).any():
        raise InputError(f"labels must hold a class number, or -1, for each of the {rows:,} inputs")
    if len(np.unique(array[array != UNLABELLED])) < 2:
        raise InputError("labels must hold examples of at least two classes")
    return array.astype(np.int64)


@torch.no_grad()
def _check_outputs(regularizer: EmbeddingRegularizer, inputs: Tensor, labels: np.ndarray) -> None:
    """This first pass also gives the heads their sizes."""
    scores, _ = regularizer.eval().embed(_like(regularizer, inputs[:2]))
    if not isinstance(scores, Tensor) or scores.ndim != 2 or scores.shape[1] <= labels.max():
        raise InputError(f"the network must give each input a score for each of the {labels.max() + 1} classes")
