"""The embedding loss of Weston, Ratle and Collobert, and its form for video by Mobahi, Collobert and Weston.

        neighbours        other pairs
l2      |f - g|²          max(0, margin - |f - g|)²
l1      |f - g|₁          max(0, margin - |f - g|₁)
"""

import torch
from torch import Tensor

from wordemb.errors import InputError, check_choice

# The order of each norm is also the power that its terms are raised to.
DISTANCES = {"l2": 2, "l1": 1}


def embedding_loss(
    first: Tensor,
    second: Tensor,
    apart: Tensor | None = None,
    *,
    margin: float = 1.0,
    distance: str = "l2",
    repulsion: float = 1.0,
) -> Tensor:
    """The mean loss of the neighbours, plus `repulsion` times that of the other pairs.

    `first[i]` and `second[i]`, both of shape (pairs, size), are neighbours. The batch supplies the other pairs:
    `first[i]` and `second[j]` wherever `apart[i, j]`, which by default is wherever i is not j.
    """
    check_choice("distance", distance, DISTANCES)
    if first.ndim != 2 or first.shape != second.shape or not len(first):
        raise InputError(f"expected two batches of shape (pairs, size), not {(*first.shape,)} and {(*second.shape,)}")
    if apart is None:
        apart = ~torch.eye(len(first), dtype=torch.bool, device=first.device)
    first, second, power = widened(first), widened(second), DISTANCES[distance]
    pull = (first - second).abs().pow(power).sum(1).mean()
    push = (margin - torch.cdist(first, second, p=power)).relu().pow(power)
    return pull + repulsion * (push * apart).sum() / apart.sum().clamp(min=1)


def widened(values: Tensor) -> Tensor:
    """At least float32: half precision loses small distances, and numpy has no bfloat16."""
    return values.to(torch.promote_types(values.dtype, torch.float32))
