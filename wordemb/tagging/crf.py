"""The sentence-level loss: log Z - score(true path), a linear-chain CRF's negative log-likelihood."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wordemb.tagging.lattice import FLOOR, forward_backward


def crf_loss(emissions: Tensor, transitions: Tensor, tags: Tensor, edges: np.ndarray, margin: float = 0) -> Tensor:
    """Summed over the sequences. The shapes and `edges` are those of `lattice`.

    A `margin` handicaps each true tag, as in the softmax-margin loss of Gimpel and Smith (2010).
    """
    emissions = emissions.scatter_add(1, tags[:, None], emissions.new_full((len(tags), 1), -margin))
    boundary = len(transitions) - 1
    firsts, lasts = (torch.from_numpy(places).to(tags.device) for places in (edges[:-1], edges[1:] - 1))
    previous = tags.roll(1).index_fill(0, firsts, boundary)
    steps = torch.cat([previous * len(transitions) + tags, tags[lasts] * len(transitions) + boundary])
    true_score = emissions.gather(1, tags[:, None]).sum() + transitions.flatten().gather(0, steps).sum()
    return _LogPartition.apply(emissions, transitions, edges) - true_score


class _LogPartition(torch.autograd.Function):
    """log Z. Its gradient is the expected number of times that each emission and transition is used."""

    @staticmethod
    def forward(context: Any, emissions: Tensor, transitions: Tensor, edges: np.ndarray) -> Tensor:
        peaks = emissions.amax(1, keepdim=True)
        potentials, steps = (emissions - peaks).clamp_(min=FLOOR).exp_().cpu(), transitions.exp().cpu()
        log_partition, *arrays = forward_backward(potentials.numpy(), steps.numpy(), edges)
        marginals, alpha, onward = map(torch.from_numpy, arrays)
        expected = torch.zeros_like(steps)
        expected[:-1, :-1] = alpha[:-1].T @ onward[1:] * steps[:-1, :-1]
        expected[-1, :-1], expected[:-1, -1] = marginals[edges[:-1]].sum(0), marginals[edges[1:] - 1].sum(0)
        context.save_for_backward(marginals.to(emissions.device), expected.to(emissions.device))
        return peaks.sum() + log_partition

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        marginals, expected = context.saved_tensors
        return gradient * marginals, gradient * expected, None
