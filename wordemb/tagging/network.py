"""The tagger's network, defined once. `runtime` computes the same without torch, and a test holds it to this.

input[t]  = pretrained[word t], sum of the rows of its features
hidden[t] = relu(window convolution of the inputs)
for SRL, a copy per predicate p:  hidden[t] += distance[t - p]
for each dilation:  hidden += relu(convolution of layer_norm(hidden), for SRL + W hidden[p])
emissions[t] = output(hidden[t])
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, layer_norm, pad

from wordemb.tagging.features import Features
from wordemb.tagging.packing import Copies, neighbours
from wordemb.tagging.settings import Recipe
from wordemb.tagging.tagset import FORBIDDEN, TagSet


class Network(nn.Module):
    allowed: Tensor

    def __init__(self, features: Features, tagset: TagSet, recipe: Recipe) -> None:
        super().__init__()
        self.recipe, self.shape = recipe, recipe.architecture
        hidden, window, layers = self.shape.hidden, self.shape.window, len(self.shape.dilations)
        self.feature_table = nn.Parameter(0.1 * torch.randn(features.rows, self.shape.feature_dim))
        self.feature_window = nn.Linear(window * self.shape.feature_dim, hidden)
        self.pretrained_window = nn.Linear(window * features.dim, hidden, bias=False) if features.dim else None
        if self.shape.tuned:
            self.adjustment_table = nn.Parameter(torch.zeros(features.unknown_rows[1], features.dim))
        if self.shape.max_distance:
            self.distance_table = nn.Parameter(0.3 * torch.randn(2 * self.shape.max_distance + 1, hidden))
            self.predicate = nn.Linear(hidden, layers * hidden, bias=False)
        self.layers = nn.ModuleList(nn.Linear(3 * hidden, hidden) for _ in range(layers))
        self.output = nn.Linear(hidden, len(tagset.tags))
        self.transition_table = nn.Parameter(torch.zeros(tagset.allowed.shape))
        self.register_buffer("allowed", torch.from_numpy(tagset.allowed), persistent=False)

    def transitions(self) -> Tensor:
        return self.transition_table.masked_fill(~self.allowed, FORBIDDEN)

    def forward(self, pretrained: Tensor, rows: Tensor, edges: np.ndarray, copies: Copies | None) -> Tensor:
        """Emissions (positions, tags) from what `Features.encode` gives for the tokens."""
        recipe, half = self.recipe, self.shape.window // 2
        if self.shape.tuned:
            pretrained = pretrained + self.adjustment_table.index_select(0, rows[:, 0])
        if self.training:  # row 0 is the unknown word, which has to be learned too
            rows = rows.clone()
            rows[:, 0] *= torch.rand(len(rows), device=rows.device) >= recipe.word_dropout
        window = self._tensor(neighbours(edges, range(-half, half + 1)))
        learned = embedding_bag(rows, self.feature_table, mode="sum")
        hidden = self.feature_window(_Unfold.apply(self._drop(learned, recipe.input_dropout), window))
        if self.pretrained_window is not None:
            hidden = hidden + self.pretrained_window(
                _Unfold.apply(self._drop(pretrained, recipe.input_dropout), window)
            )
        hidden = self._drop(hidden.relu(), recipe.hidden_dropout)
        if copies is not None:
            edges, owners, limit = copies.edges, self._tensor(copies.owners), self.shape.max_distance
            predicates = self.predicate(hidden[self._tensor(copies.predicates)]).chunk(len(self.layers), dim=1)
            distances = self.distance_table.index_select(0, self._tensor(copies.distances.clip(-limit, limit) + limit))
            hidden = hidden.index_select(0, self._tensor(copies.tokens)) + distances
        for number, (layer, dilation) in enumerate(zip(self.layers, self.shape.dilations)):
            window = self._tensor(neighbours(edges, (-dilation, 0, dilation)))
            update = layer(_Unfold.apply(layer_norm(hidden, hidden.shape[1:]), window))
            if copies is not None:
                update = update + predicates[number].index_select(0, owners)
            hidden = hidden + update.relu()
        return self.output(hidden)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.allowed.device, non_blocking=True)

    def _drop(self, values: Tensor, rate: float) -> Tensor:
        """Dropout from eight random bits a value, which on a CPU is cheaper than torch's own."""
        if not self.training or not rate:
            return values
        bits = torch.empty(-(-values.numel() // 8), dtype=torch.int64, device=values.device).random_(-(2**63), None)
        kept = bits.view(torch.uint8)[: values.numel()].view(values.shape) >= round(256 * rate)
        return values * (kept * (256 / (256 - round(256 * rate))))


class _Unfold(torch.autograd.Function):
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
