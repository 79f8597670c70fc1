"""Where sequences meet, as the index tensors that the torch network needs. They are made once, on the device."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from wordemb.tagging.packing import ranges


class Sequences:
    """`on_host` says whether the CPU kernels stand in for the definitions in torch."""

    def __init__(self, edges: np.ndarray, device: torch.device) -> None:
        self.edges, self.device, self.on_host = edges, device, uses_kernels(device)
        self.lengths, self.positions = np.diff(edges), int(edges[-1])
        self._neighbours: dict[tuple[int, ...], Tensor] = {}

    def send(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    @cached_property
    def _bounds(self) -> Tensor:
        """(positions, 2): where each position's sequence starts and ends."""
        bounds = self.send(np.stack([self.edges[:-1], self.edges[1:]], axis=1))
        return bounds.repeat_interleave(self.send(self.lengths), 0, output_size=self.positions)

    def neighbours(self, offsets: Sequence[int]) -> Tensor:
        """(positions, offsets): the position at each offset, or one past the last if that is outside the sequence."""
        if (key := tuple(offsets)) not in self._neighbours:
            wanted = torch.arange(self.positions, device=self.device)[:, None] + self.send(np.array(key))
            outside = (wanted < self._bounds[:, :1]) | (wanted >= self._bounds[:, 1:])
            self._neighbours[key] = wanted.masked_fill_(outside, self.positions)
        return self._neighbours[key]

    @cached_property
    def by_time(self) -> tuple[Tensor, list[int]]:
        """The positions one time step after another, and how many sequences last until each step.

        Longer sequences come first, so a step's sequences lead those of the step before, and nothing is padded.
        Row 0 counts time from each sequence's start, and row 1 from its end.
        """
        order = np.argsort(-self.lengths)
        lasting = np.bincount(self.lengths)[:0:-1].cumsum()[::-1]
        owners, times = order[ranges(np.zeros_like(lasting), lasting)[0]], np.repeat(np.arange(len(lasting)), lasting)
        return self.send(np.stack([self.edges[owners] + times, self.edges[owners + 1] - 1 - times])), lasting.tolist()


def uses_kernels(device: torch.device) -> bool:
    return device.type == "cpu"
