"""AdamW, and Muon (Jordan et al., 2024) for the hidden matrices of a deep network."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn

from wordemb.devices import has_bfloat16
from wordemb.tagging.settings import Recipe

_MOMENTUM = 0.9
_OUTPUTS = ("output", "detector")


class Optimizer:
    """Each module is trained as its recipe says. A weight that several share follows the first."""

    def __init__(self, modules: Iterable[tuple[nn.Module, Recipe]]) -> None:
        groups, seen = [], set()
        self._matrices: list[tuple[Tensor, Tensor, Recipe]] = []  # each with its momentum
        for module, recipe in modules:
            tables, others = [], []
            for name, weight in module.named_parameters():
                if weight in seen:
                    continue
                seen.add(weight)
                if name.endswith("_table"):
                    tables.append(weight)
                elif recipe.muon_rate and weight.ndim == 2 and not name.startswith(_OUTPUTS):
                    self._matrices.append((weight, torch.zeros_like(weight), recipe))
                else:
                    others.append(weight)
            for weights, rate in ((tables, recipe.table_rate), (others, recipe.rate)):
                groups.append({"params": weights, "full_rate": rate, "weight_decay": recipe.weight_decay})
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    @torch.no_grad()
    def step(self, share: float) -> None:
        """Apply and clear the gradients, at this share of the full rates."""
        for group in self._adam.param_groups:
            group["lr"] = group["full_rate"] * share
        self._adam.step()
        self._adam.zero_grad()
        for matrix, momentum, recipe in self._matrices:
            if matrix.grad is not None:
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                direction = _orthogonalize(matrix.grad.lerp(momentum, _MOMENTUM))
                matrix.sub_(direction.add_(matrix, alpha=recipe.weight_decay), alpha=recipe.muon_rate * share)
                matrix.grad = None

    def state(self) -> dict[str, Tensor]:
        moments = self._adam.state_dict()["state"]
        state = {f"adam.{number}.{name}": value for number, some in moments.items() for name, value in some.items()}
        return state | {f"muon.{number}": momentum for number, (_, momentum, _) in enumerate(self._matrices)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            kind, number, *name = key.split(".")
            if kind == "muon":
                self._matrices[int(number)][1].copy_(value)
            else:
                moments.setdefault(int(number), {})[name[0]] = value.reshape(()) if name == ["step"] else value
        self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps towards singular values of 1. torch's own Muon uses bfloat16 even where it is emulated."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    precision = torch.bfloat16 if has_bfloat16(matrix.device.type) else matrix.dtype
    matrix = (matrix / (matrix.norm() + 1e-12)).to(precision)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix.float()
