"""The network's steps along a sequence, in torch. On the CPU, the kernels of `layers` stand in for two of them."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout, embedding_bag, pad

from wordemb.devices import has_bfloat16
from wordemb.simd import LANES
from wordemb.tagging import layers
from wordemb.tagging.sequences import Sequences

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


def mixed_precision(like: Tensor) -> AbstractContextManager[Any]:
    """Products in bfloat16, where a GPU has it. Sums along a sequence, the outputs and the CRF stay in float32."""
    return torch.autocast("cuda", torch.bfloat16) if like.is_cuda and has_bfloat16("cuda") else nullcontext()


def add_product(base: Tensor, values: Tensor, weight: Tensor, training: bool) -> Tensor:
    """base + values @ weight.T. A CPU that has bfloat16 trains in it."""
    if training and values.is_cpu and has_bfloat16("cpu"):
        return _CpuProduct.apply(values, weight).add_(base)
    return torch.addmm(base, values, weight.T)


def shift(values: Tensor, sequences: Sequences, dilation: int) -> Tensor:
    """Each group of channels comes from its own neighbour. With a linear layer, that is a sparse convolution."""
    if sequences.on_host:
        return _CpuShift.apply(values, sequences.edges, dilation)
    groups = values.shape[1] // LANES
    sources = sequences.neighbours((np.resize(layers.SHIFTS, groups) * dilation).tolist())
    places = sources[:, :, None].expand(-1, -1, LANES)
    return pad(values, (0, 0, 0, 1)).view(-1, groups, LANES).gather(0, places).view_as(values)


def activate(values: Tensor, sequences: Sequences, width: int) -> Tensor:
    """relu of the first `width` columns. The rest are gates that pool as many channels, half from each side.

    This is the f-pooling of Bradbury et al. (2017): out[t] = gate[t] * out[t-1] + (1 - gate[t]) * relu[t].
    """
    if sequences.on_host:
        return _CpuActivate.apply(values, sequences.edges, width)
    pooled = values.shape[1] - width
    fresh, rest, gates = values.float().split([pooled, width - pooled, pooled], dim=1)
    gates, continues = gates.sigmoid(), sequences.neighbours((-1, 1)) < sequences.positions
    kept = (gates.unflatten(1, (2, pooled // 2)) * continues[:, :, None]).flatten(1)
    rounds = int(sequences.lengths.max(initial=1) - 1).bit_length()
    sums = _Scan.apply(_flip_half((1 - gates) * fresh.relu()), _flip_half(kept), rounds)
    return torch.cat([_flip_half(sums), rest.relu()], dim=1)


def _flip_half(values: Tensor) -> Tensor:
    """The second half of the channels in reverse time, so that one scan serves both directions."""
    first, second = values.tensor_split(2, dim=1)
    return torch.cat([first, second.flip(0)], dim=1)


class _Scan(torch.autograd.Function):
    """out[t] = kept[t] * out[t-1] + added[t], where kept[0] is 0. Its gradient is the same scan, backwards."""

    @staticmethod
    def forward(context: Any, added: Tensor, kept: Tensor, rounds: int) -> Tensor:
        context.rounds, out = rounds, _scan(added, kept, rounds, 1)
        context.save_for_backward(kept, out)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        kept, out = context.saved_tensors
        reaching = _scan(gradient, kept.roll(-1, 0), context.rounds, -1)
        return reaching, reaching * out.roll(1, 0), None


def _scan(sums: Tensor, kept: Tensor, rounds: int, direction: int) -> Tensor:
    """Each round doubles how far back a position has looked."""
    for distance in (direction << doubling for doubling in range(rounds)):
        sums, kept = torch.addcmul(sums, kept, sums.roll(distance, 0)), kept * kept.roll(distance, 0)
    return sums


def _floats(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _CpuProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(left := _padded_bfloat16(values), right := weight.bfloat16())
        return (left @ right.T)[: len(values)].float()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        (values, weight), padded = context.saved_tensors, _padded_bfloat16(gradient)
        return (padded @ weight)[: len(gradient)] if context.needs_input_grad[0] else None, padded.T @ values


def _padded_bfloat16(values: Tensor) -> Tensor:
    """With a round number of rows, because torch compiles a product anew for each shape."""
    padded = torch.empty(len(values) + -len(values) % 128, values.shape[1], dtype=torch.bfloat16)
    padded[: len(values)], padded[len(values) :] = values, 0
    return padded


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
        return pad(values, (0, 0, 0, 1)).index_select(0, window.flatten()).unflatten(0, window.shape).flatten(1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (window,) = context.saved_tensors
        positions, width = window.shape
        inside = window < positions
        mirrored = (window * width + torch.arange(width - 1, -1, -1, device=window.device)) * inside
        parts = gradient.reshape(positions * width, -1)
        return embedding_bag(mirrored, parts, mode="sum", per_sample_weights=inside.to(parts.dtype)), None
