"""The network's steps along a sequence, in torch. On the CPU, the kernels of `layers` stand in for two of them."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout, embedding_bag, pad

from wordemb.simd import LANES
from wordemb.tagging import layers
from wordemb.tagging.packing import neighbours

_MASK_VALUES = 1 << 21


def to_tensor(array: np.ndarray, like: Tensor) -> Tensor:
    return torch.from_numpy(array).to(like.device, non_blocking=True)


def drop(values: Tensor, rate: float) -> Tensor:
    """Dropout. On the CPU the mask is a random stretch of a long one, since drawing it costs as much as a layer."""
    if not rate or not values.is_cpu or 2 * values.numel() > _MASK_VALUES:
        return dropout(values, rate)
    start = int(torch.randint(_MASK_VALUES - values.numel(), ()))
    return values * long_mask(rate)[start : start + values.numel()].view(values.shape)


@cache
def long_mask(rate: float) -> Tensor:
    return (torch.rand(_MASK_VALUES, generator=torch.Generator().manual_seed(0)) >= rate) / (1 - rate)


def shift(values: Tensor, edges: np.ndarray, dilation: int) -> Tensor:
    return _CpuShift.apply(values, edges, dilation) if values.is_cpu else define_shift(values, edges, dilation)


def define_shift(values: Tensor, edges: np.ndarray, dilation: int) -> Tensor:
    """Each group of channels comes from its own neighbour. With a linear layer, that is a sparse convolution."""
    groups = values.shape[1] // LANES
    sources = neighbours(edges, np.resize(layers.SHIFTS, groups) * dilation) * groups + np.arange(groups)
    return pad(values, (0, 0, 0, 1)).view(-1, LANES).index_select(0, to_tensor(sources.ravel(), values)).view_as(values)


def activate(values: Tensor, edges: np.ndarray, width: int) -> Tensor:
    return _CpuActivate.apply(values, edges, width) if values.is_cpu else define_activate(values, edges, width)


def define_activate(values: Tensor, edges: np.ndarray, width: int) -> Tensor:
    """relu of the first `width` columns. The rest are gates that pool as many channels, half from each side.

    This is the f-pooling of Bradbury et al. (2017): out[t] = gate[t] * out[t-1] + (1 - gate[t]) * relu[t].
    """
    fresh, gates = values[:, :width].relu(), values[:, width:].sigmoid()
    half = gates.shape[1] // 2
    rightwards = _pool(fresh[:, :half], gates[:, :half], edges)
    leftwards = _pool(fresh[:, half : 2 * half].flip(0), gates[:, half:].flip(0), edges[-1] - edges[::-1])
    return torch.cat([rightwards, leftwards.flip(0), fresh[:, 2 * half :]], dim=1)


def _pool(fresh: Tensor, gates: Tensor, edges: np.ndarray) -> Tensor:
    """A parallel scan: each round doubles how far back a position has looked."""
    pooled, kept = (1 - gates) * fresh, gates.index_fill(0, to_tensor(edges[:-1], gates), 0)
    for doubling in range(int(np.diff(edges).max() - 1).bit_length()):
        back = (0, 0, 1 << doubling, -(1 << doubling))
        pooled, kept = pooled + kept * pad(pooled, back), kept * pad(kept, back)
    return pooled


def _floats(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _CpuShift(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, edges: np.ndarray, dilation: int) -> Tensor:
        context.way_back, out = (edges, -dilation), torch.empty(values.shape)
        layers.shift(_floats(values), edges, dilation, out.numpy())
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _CpuShift.apply(gradient, *context.way_back), None, None


class _CpuActivate(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, edges: np.ndarray, width: int) -> Tensor:
        context.edges, out = edges, torch.empty(len(values), width)
        layers.activate(_floats(values), edges, out.numpy())
        context.save_for_backward(values, out)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        values, activated = context.saved_tensors
        out = torch.empty(values.shape)
        layers.activation_gradient(_floats(values), _floats(activated), _floats(gradient), context.edges, out.numpy())
        return out, None, None


class Unfold(torch.autograd.Function):
    """Each position's neighbours side by side. Windows are symmetric, so the gradient is a gather, not a scatter."""

    @staticmethod
    def forward(context: Any, values: Tensor, window: Tensor) -> Tensor:
        context.save_for_backward(window)
        return pad(values, (0, 0, 0, 1)).index_select(0, window.flatten()).view(len(window), -1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (window,) = context.saved_tensors
        positions, width = window.shape
        inside = window < positions
        mirrored = (window * width + torch.arange(width - 1, -1, -1, device=window.device)) * inside
        parts = gradient.reshape(positions * width, -1)
        return embedding_bag(mirrored, parts, mode="sum", per_sample_weights=inside.to(parts.dtype)), None
