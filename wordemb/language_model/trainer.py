"""What the schedule asks of a trainer, be it the CPU's, torch's, or one that merges those of several ranks."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from wordemb.language_model.stream import Windows
from wordemb.language_model.weights import Weights


class Trainer(Protocol):
    steps: int

    def jobs(self, steps: range) -> Iterator[range]:
        """`steps`, cut into the stretches that `train` takes at once."""

    def train(self, jobs: Iterator[range]) -> Iterator[range]: ...
    def misranked(self, windows: Windows) -> int: ...
    def weights(self) -> Weights: ...
    def live_weights(self) -> Mapping[str, Any]:
        """The arrays or tensors that are being trained, to be changed in place between calls of `train`."""


def cut_evenly(steps: range, size: int) -> Iterator[range]:
    return (steps[start : start + size] for start in range(0, len(steps), size))
