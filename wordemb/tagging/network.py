"""The tagger's network, defined once. `runtime` computes the same without torch, and a test holds it to this.

input[t]  = the sum of the rows of word t's features, and its pretrained vector
hidden[t] = activate(window convolution of the inputs + the rows of the lists that token t is in)
with mentions:  hidden[t] += W mean(norm(hidden[u]) for the other occurrences u of its word in the document)
for each layer: hidden += activate(W shift(norm(hidden)))

Roles take a copy of the sentence per predicate p, and each of their layers also sees the state at p:
state[t] = A hidden[t] + B hidden[p] + distance[t - p]
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, layer_norm

from wordemb.tagging.features import Features
from wordemb.tagging.lattice import FORBIDDEN
from wordemb.tagging.layers import find_winners
from wordemb.tagging.operations import Unfold, activate, add_product, drop, mixed_precision, shift, to_tensor
from wordemb.tagging.packing import Copies, Mentions
from wordemb.tagging.sequences import Sequences
from wordemb.tagging.settings import FEATURE_DIM, MAX_DISTANCE, Architecture, Recipe, Stack
from wordemb.tagging.tagset import TagSet

# Of repeated words, this share is trained without its mentions, so that sentences can still be tagged alone.
_MENTION_DROPOUT = 0.2


class Inputs(NamedTuple):
    """For each token, what `Features.encode` and `Gazetteer.mark` give."""

    pretrained: Tensor
    rows: Tensor
    marks: Tensor
    sequences: Sequences
    mentions: Mentions | None


class Lookup(nn.Module):
    """The table that all tasks share."""

    def __init__(self, features: Features, tuned: bool) -> None:
        super().__init__()
        self.unknown_shape = features.unknown_rows[1]
        self.feature_table = nn.Parameter(0.1 * torch.randn(features.rows, FEATURE_DIM))
        self.adjustment_table = nn.Parameter(torch.zeros(features.unknown_rows[1], features.dim)) if tuned else None

    def forward(self, pretrained: Tensor, rows: Tensor, recipe: Recipe) -> tuple[Tensor, Tensor]:
        if self.adjustment_table is not None:
            pretrained = pretrained + self.adjustment_table.index_select(0, rows[:, 0])
        if self.training:  # row 0 is the unknown word, which has to be learned too
            chances = torch.rand(len(rows), 3, device=rows.device)
            rows = rows.clone()
            rows[:, 0] *= chances[:, 0] >= recipe.word_dropout
            rows[:, 1].masked_fill_(chances[:, 1] < recipe.shape_dropout, self.unknown_shape)
            pretrained = pretrained * (chances[:, 2:] >= recipe.vector_dropout)
        return embedding_bag(rows, self.feature_table, mode="sum"), pretrained


class Encoder(nn.Module):
    def __init__(self, lookup: Lookup, features: Features, recipe: Recipe) -> None:
        super().__init__()
        self.lookup, self.recipe, self.shape = lookup, recipe, recipe.architecture
        stack, window = self.shape.sentence, self.shape.window
        outputs = stack.width + stack.pooled
        self.feature_window = _gated_linear(window * FEATURE_DIM, stack)
        self.pretrained_window = nn.Linear(window * features.dim, outputs, bias=False) if features.dim else None
        self.list_table = (
            nn.Parameter(torch.zeros(features.gazetteer.width, outputs)) if features.gazetteer.width else None
        )
        self.mention = nn.Linear(stack.width, stack.width) if self.shape.mentions else None
        self.layers = nn.ModuleList(Layer(stack, dilation, recipe.layer_dropout) for dilation in stack.dilations)

    def forward(self, inputs: Inputs) -> Tensor:
        """Hidden states (tokens, width)."""
        with mixed_precision(inputs.pretrained):
            return self._encode(inputs)

    def _encode(self, inputs: Inputs) -> Tensor:
        recipe, half, dropping = self.recipe, self.shape.window // 2, self.training
        learned, pretrained = self.lookup(inputs.pretrained, inputs.rows, recipe)
        window = inputs.sequences.neighbours(range(-half, half + 1))
        values: Tensor = self.feature_window.bias
        for part, linear in ((learned, self.feature_window), (pretrained, self.pretrained_window)):
            if linear is not None:
                unfolded = Unfold.apply(drop(part, recipe.input_dropout * dropping), window)
                values = add_product(values, unfolded, linear.weight, self.training)
        if self.list_table is not None:
            values = torch.addmm(values, inputs.marks, self.list_table)
        hidden = drop(activate(values, inputs.sequences, self.shape.sentence.width), recipe.hidden_dropout * dropping)
        if self.mention is not None and inputs.mentions is not None:
            hidden = self._add_mentions(hidden, self.mention, *(to_tensor(part, hidden) for part in inputs.mentions))
        for layer in self.layers:
            hidden = layer(hidden, inputs.sequences)
        return hidden

    def _add_mentions(self, hidden: Tensor, linear: nn.Linear, tokens: Tensor, groups: Tensor, sizes: Tensor) -> Tensor:
        own = _norm(hidden.index_select(0, tokens))
        sums = own.new_zeros(len(sizes), own.shape[1]).index_add(0, groups, own)
        update = linear((sums.index_select(0, groups) - own) / (sizes[groups, None] - 1))
        if self.training:
            kept = torch.rand(len(sizes), 1, device=sizes.device) >= _MENTION_DROPOUT
            update = drop(update, self.recipe.layer_dropout) * kept[groups]
        return hidden.index_add(0, tokens, update.float())


class Layer(nn.Module):
    def __init__(self, stack: Stack, dilation: int, dropout: float, *, sees_predicate: bool = False) -> None:
        super().__init__()
        self.dilation, self.dropout = dilation, dropout
        self.linear = _gated_linear(stack.width, stack)
        self.predicate = nn.Linear(stack.width, stack.width + stack.pooled, bias=False) if sees_predicate else None

    def forward(self, hidden: Tensor, sequences: Sequences, copies: Copies | None = None) -> Tensor:
        biases: Tensor = self.linear.bias
        if self.predicate is not None and copies is not None:
            anchors = _norm(hidden.index_select(0, to_tensor(copies.anchors, hidden)))
            biases = (self.predicate(anchors) + biases).index_select(0, to_tensor(copies.owners, hidden))
        values = add_product(biases, shift(_norm(hidden), sequences, self.dilation), self.linear.weight, self.training)
        return hidden + drop(activate(values, sequences, hidden.shape[1]), self.dropout * self.training)


class TagHead(nn.Module):
    """A CRF's emissions and transitions."""

    allowed: Tensor

    def __init__(self, tagset: TagSet, width: int) -> None:
        super().__init__()
        self.output = nn.Linear(width, len(tagset.tags))
        self.transition_table = nn.Parameter(torch.zeros(tagset.allowed.shape))
        self.register_buffer("allowed", torch.from_numpy(tagset.allowed), persistent=False)

    def transitions(self) -> Tensor:
        return self.transition_table.masked_fill(~self.allowed, FORBIDDEN)


class RoleHead(TagHead):
    """`detector` scores each token as a predicate, and `roleset_table` a predicate's state as each roleset."""

    def __init__(self, tagset: TagSet, rolesets: int, shape: Architecture, dropout: float) -> None:
        assert shape.roles is not None
        width, hidden = shape.roles.width, shape.sentence.width
        super().__init__(tagset, width)
        self.detector = nn.Linear(hidden, 1)
        self.token, self.predicate = nn.Linear(hidden, width), nn.Linear(hidden, width, bias=False)
        self.distance_table = nn.Parameter(0.3 * torch.randn(2 * MAX_DISTANCE + 1, width))
        self.roleset_table = nn.Parameter(torch.zeros(rolesets, width))
        self.max_over_time = MaxOverTime(width) if shape.max_over_time else None
        self.layers = nn.ModuleList(
            Layer(shape.roles, dilation, dropout, sees_predicate=True) for dilation in shape.roles.dilations
        )

    def forward(self, hidden: Tensor, copies: Copies) -> tuple[Tensor, Tensor]:
        """Emissions (positions, tags), and each predicate's state."""

        def pick(rows: Tensor, indices: np.ndarray) -> Tensor:
            return rows.index_select(0, to_tensor(indices, rows))

        sequences = Sequences(copies.edges, hidden.device)
        state = pick(self.token(hidden), copies.tokens) + pick(self.distance_table, copies.distance_rows())
        state = state + pick(self.predicate(pick(hidden, copies.predicates)), copies.owners)
        if self.max_over_time is not None:
            state = self.max_over_time(state, copies.edges)
        with mixed_precision(state):
            for layer in self.layers:
                state = layer(state, sequences, copies)
        return self.output(state), _norm(pick(state, copies.anchors))


class MaxOverTime(nn.Module):
    """For token t, the maximum over the sentence of state[u] + distance[u - t], and then a hidden layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # Each unit starts out with a preference for its own distance, most often a short one.
        gaps = torch.arange(-MAX_DISTANCE, MAX_DISTANCE + 1)[:, None] - (2 * torch.randn(width)).round()
        self.distance_table = nn.Parameter(-gaps.abs().sqrt() * 2 * torch.rand(width))
        self.linear = nn.Linear(width, width)

    def forward(self, state: Tensor, edges: np.ndarray) -> Tensor:
        # Only the winner of each maximum has a gradient, so the winners are found first.
        values, table = (part.detach().cpu().numpy() for part in (state, self.distance_table))
        sources, distances = (to_tensor(part, state) for part in find_winners(values, table, edges))
        return self.linear(state.gather(0, sources) + self.distance_table.gather(0, distances)).relu()


def _gated_linear(inputs: int, stack: Stack) -> nn.Linear:
    """The gates start out with memories from one token to twenty."""
    linear = nn.Linear(inputs, stack.width + stack.pooled)
    linear.bias.data[stack.width :] = torch.linspace(-1, 3, stack.pooled // 2).repeat(2)
    return linear


def _norm(values: Tensor) -> Tensor:
    return layer_norm(values, values.shape[1:])
