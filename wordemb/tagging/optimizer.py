"""AdamW, and Muon (Jordan et al., 2024) for the convolutions of a deep network."""

import torch
from torch import Tensor

from wordemb.tagging.network import Network
from wordemb.tagging.settings import Recipe

_MOMENTUM = 0.9


class Optimizer:
    def __init__(self, network: Network, recipe: Recipe) -> None:
        self._network, self._recipe = network, recipe
        tables, others, self._matrices = [], [], []
        for name, weight in network.named_parameters():
            if name.endswith("_table"):
                tables.append(weight)
            elif recipe.muon_rate and weight.ndim == 2 and weight is not network.output.weight:
                self._matrices.append(weight)
            else:
                others.append(weight)
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        groups = [{"params": tables}, {"params": others}]
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True)

    @torch.no_grad()
    def step(self, share: float) -> None:
        """Apply and clear the gradients, at this share of the full rates."""
        recipe = self._recipe
        for group, rate in zip(self._adam.param_groups, (recipe.table_rate, recipe.rate)):
            group["lr"] = rate * share
        self._adam.step()
        for matrix, momentum in zip(self._matrices, self._momenta):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalize(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.sub_(direction.add_(matrix, alpha=recipe.weight_decay), alpha=recipe.muon_rate * share)
        self._network.zero_grad()


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps towards singular values of 1. torch's own Muon uses bfloat16, which many CPUs lack."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
