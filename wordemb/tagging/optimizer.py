"""AdamW for tables and biases, and Muon for the convolutions."""

import torch
from torch import Tensor

from wordemb.tagging.network import Network
from wordemb.tagging.settings import Recipe


class Optimizer:
    def __init__(self, network: Network, recipe: Recipe) -> None:
        self._network, self._recipe = network, recipe
        named = dict(network.named_parameters())
        tables = [named.pop(name) for name in list(named) if name.endswith("_table")]
        self._matrices = [
            named.pop(name) for name in list(named) if recipe.muon and named[name].ndim == 2 and name != "output.weight"
        ]
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        self._rates = [recipe.feature_rate, recipe.rate]
        self._adam = torch.optim.AdamW(
            [{"params": tables}, {"params": list(named.values())}],
            betas=(0.9, 0.98),
            weight_decay=recipe.weight_decay,
            fused=True,
        )

    @torch.no_grad()
    def step(self, share: float) -> None:
        for group, rate in zip(self._adam.param_groups, self._rates):
            group["lr"] = rate * share
        self._adam.step()
        rate = self._recipe.muon * share
        for matrix, momentum in zip(self._matrices, self._momenta):
            momentum.lerp_(matrix.grad, 0.1)
            direction = _orthogonalize(matrix.grad.lerp(momentum, 0.9))
            matrix.mul_(1 - rate * self._recipe.weight_decay).sub_(direction, alpha=rate)
        self._network.zero_grad()


def _orthogonalize(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
