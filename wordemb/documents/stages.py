"""The stages of training: each layer in turn, then all of them on labels.

What a step does depends on the seed and its number alone, so a checkpoint is the weights and a count.
"""

from dataclasses import dataclass

import numpy as np
import torch

from wordemb.documents.bag_store import BagStore
from wordemb.documents.batches import Corrupter, split
from wordemb.documents.cpu import update_first_layer
from wordemb.documents.features import Bags
from wordemb.documents.network import VARIANCE_FLOOR, Network
from wordemb.documents.settings import FIRST_LAYER_RATES, TUNING_RATES, UPPER_LAYER_RATE, Settings, tuning_epochs
from wordemb.documents.weights import upper_layers

_CALIBRATION_STEPS = 4
# An upper layer has few weights, and has converged by then.
_UPPER_LAYER_STEPS = 64
# More would mostly compute gradients from weights that the others have already changed.
_MAX_WORKERS = 8


@dataclass(frozen=True)
class Training:
    """What all stages work with."""

    network: Network
    store: BagStore
    corrupter: Corrupter
    settings: Settings


class Stage:
    title: str
    steps: int
    words: int  # how many it reads in all
    rates: dict[str, float]
    workers = 1  # how many steps may run at once

    def __init__(self, training: Training, number: int) -> None:
        self._network, self._store, self._corrupter = training.network, training.store, training.corrupter
        self._settings, self._number = training.settings, number

    def run(self, step: int) -> float:
        """Train on a step's documents, and give their mean loss."""
        random, bags = np.random.default_rng([self._settings.seed, self._number, step]), self._read(step)
        loss = 0.0
        for share, documents in split(bags, random):
            rates = {name: rate * (1 - (step + share) / self.steps) for name, rate in self.rates.items()}
            loss += self._update(bags.take(documents), documents, rates, random)
        return loss / bags.size

    def finish(self) -> None:
        pass

    def words_before(self, step: int) -> int:
        return self.words * step // self.steps

    def _read(self, step: int) -> Bags:
        return self._store.read(self._settings.seed, step)

    def _update(self, bags: Bags, numbers: np.ndarray, rates: dict[str, float], random: np.random.Generator) -> float:
        """`numbers` are the places of the batch's `bags` among the step's."""
        raise NotImplementedError


class FirstLayer(Stage):
    title, rates = "training", FIRST_LAYER_RATES

    def __init__(self, training: Training, tokens: int, threads: int, *, use_kernels: bool) -> None:
        super().__init__(training, 1)
        epochs = training.settings.epochs or 1
        self.steps, self.words = epochs * self._store.steps_per_epoch, epochs * tokens
        self._shared_weights = self._network.weights() if use_kernels and self._settings.samples else None
        if self._shared_weights:
            self.workers = min(threads, _MAX_WORKERS, self._store.steps_per_epoch)

    def _update(self, bags: Bags, numbers: np.ndarray, rates: dict[str, float], random: np.random.Generator) -> float:
        batch = self._corrupter.batch(bags, self._settings.noise, random)
        if self._shared_weights:
            return update_first_layer(self._shared_weights, batch, rates)
        loss = self._network.sampled_loss if self._settings.samples else self._network.dense_loss
        return self._network.descend(loss(batch), rates)

    @torch.no_grad()
    def finish(self) -> None:
        """Measure what standardises the codes of clean documents."""
        parts = map(self._read, range(min(_CALIBRATION_STEPS, self._store.steps_per_epoch)))
        random = np.random.default_rng(0)
        sums = torch.cat([self._network.sums(self._corrupter.batch(bags, 0, random)) for bags in parts])
        self._network.tensors["mean"].copy_(sums.mean(0))
        self._network.tensors["deviation"].copy_((sums.var(0, correction=0) + VARIANCE_FLOOR).sqrt())


class UpperLayer(Stage):
    def __init__(self, training: Training, number: int, first: Stage) -> None:
        super().__init__(training, number)
        self.title, self.steps = f"layer {number}", min(first.steps, _UPPER_LAYER_STEPS)
        self.words = first.words * self.steps // first.steps
        self._layers = upper_layers(number)
        self.rates = {self._layers[-1] + part: UPPER_LAYER_RATE for part in ("", "_bias", "_decoder_bias")}

    def _update(self, bags: Bags, numbers: np.ndarray, rates: dict[str, float], random: np.random.Generator) -> float:
        noise = self._settings.noise
        mask = (random.random((bags.size, self._settings.dim)) >= noise) * np.float32(1 / (1 - noise))
        loss = self._network.upper_layer_loss(self._corrupter.batch(bags, 0, random), self._layers, mask)
        return self._network.descend(loss, rates)


class FineTuning(Stage):
    """A step is one pass over the labelled documents, which are masked too."""

    title = "fine-tuning"

    def __init__(self, training: Training, bags: Bags, labels: np.ndarray, tokens: int) -> None:
        super().__init__(training, training.settings.layers + 1)
        self._bags, self._labels, self._layers = bags, labels, upper_layers(training.settings.layers)
        self.steps = tuning_epochs(bags.size)
        self.words = self.steps * tokens
        owners = {"classifier": "classifier"} | dict.fromkeys(self._layers, "upper")
        self.rates = {name + part: TUNING_RATES[kind] for name, kind in owners.items() for part in ("", "_bias")}
        self.rates["encoder"] = TUNING_RATES["encoder"]

    def _read(self, step: int) -> Bags:
        return self._bags

    def _update(self, bags: Bags, numbers: np.ndarray, rates: dict[str, float], random: np.random.Generator) -> float:
        batch = self._corrupter.batch(bags, self._settings.noise, random)
        return self._network.descend(self._network.label_loss(batch, self._layers, self._labels[numbers]), rates)
