"""The sentence-level loss: log Z - score(true path), a linear-chain CRF's negative log-likelihood."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wordemb.tagging import device_lattice, lattice
from wordemb.tagging.sequences import Sequences


def crf_loss(emissions: Tensor, transitions: Tensor, tags: Tensor, edges: np.ndarray, margin: float = 0) -> Tensor:
    """Summed over the sequences. The shapes and `edges` are those of `lattice`.

    A `margin` handicaps each true tag, as in the softmax-margin loss of Gimpel and Smith (2010).
    """
    emissions = emissions.scatter_add(1, tags[:, None], emissions.new_full((len(tags), 1), -margin))
    boundary = len(transitions) - 1
    sequences = Sequences(edges, tags.device)
    firsts, lasts = sequences.send(np.stack([edges[:-1], edges[1:] - 1]))
    previous = tags.roll(1).index_fill(0, firsts, boundary)
    steps = torch.cat([previous * len(transitions) + tags, tags[lasts] * len(transitions) + boundary])
    true_score = emissions.gather(1, tags[:, None]).sum() + transitions.flatten().gather(0, steps).sum()
    return _LogPartition.apply(emissions, transitions, sequences, firsts, lasts) - true_score


class _LogPartition(torch.autograd.Function):
    """log Z. Its gradient is the expected number of times that each emission and transition is used."""

    @staticmethod
    def forward(context: Any, emissions: Tensor, transitions: Tensor, sequences: Sequences, *ends: Tensor) -> Tensor:
        peaks = emissions.amax(1, keepdim=True)
        potentials, steps = (emissions - peaks).clamp_(min=lattice.FLOOR).exp_(), transitions.exp()
        log_partition, marginals, alpha, onward = (
            map(torch.as_tensor, lattice.forward_backward(potentials.numpy(), steps.numpy(), sequences.edges))
            if sequences.on_host
            else device_lattice.forward_backward(potentials, steps, sequences)
        )
        expected = torch.zeros_like(steps)
        expected[:-1, :-1] = alpha[:-1].T @ onward[1:] * steps[:-1, :-1]
        expected[-1, :-1], expected[:-1, -1] = (marginals[places].sum(0) for places in ends)
        context.save_for_backward(marginals, expected)
        return peaks.sum() + log_partition

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        marginals, expected = context.saved_tensors
        return gradient * marginals, gradient * expected, None, None, None
