"""The embedding loss, attached to the layers of any network."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from wordemb.errors import InputError, check_choice, check_range
from wordemb.semisupervised.loss import DISTANCES, embedding_loss, widened

_SPACES: dict[str, Callable[[Tensor], Tensor]] = {
    "raw": lambda rows: rows,
    "sphere": nn.functional.normalize,
    "softmax": lambda rows: rows.softmax(1),
}


class EmbeddingRegularizer(nn.Module):
    """`regularizer(first, second)` is the embedding loss of two batches of inputs that are neighbours row by row.

    `layers` is "output", "all" (every module with a weight matrix), or names from `network.named_modules()`; the loss
    is the mean over them. With `head_size`, it is taken on a linear head on each. `space` first puts the embeddings
    on the unit "sphere" or through a "softmax", so that the margin means the same at any scale.

    The network is not altered. `parameters()` holds its parameters and the heads'.
    """

    def __init__(
        self,
        network: nn.Module,
        layers: str | Sequence[str] = "output",
        *,
        head_size: int | None = None,
        space: str = "raw",
        margin: float = 1.0,
        distance: str = "l2",
        repulsion: float = 1.0,
    ) -> None:
        super().__init__()
        check_range("head_size", head_size, 1)
        check_choice("space", space, _SPACES)
        check_range("margin", margin, 0)
        check_choice("distance", distance, DISTANCES)
        check_range("repulsion", repulsion, 0)
        self.network, self.layers = network, _layer_names(network, layers)
        self.space, self.margin, self.distance, self.repulsion = space, margin, distance, repulsion
        self._every_layer = layers == "all"
        like = next(network.parameters(), torch.empty(0))
        self.heads = nn.ModuleList(
            nn.LazyLinear(head_size, device=like.device, dtype=like.dtype) if head_size else nn.Identity()
            for _ in self.layers
        )

    def forward(self, first: Tensor, second: Tensor, apart: Tensor | None = None) -> Tensor:
        if first.shape != second.shape:
            raise InputError(f"both sides of the pairs need one shape, not {(*first.shape,)} and {(*second.shape,)}")
        _, embeddings = self.embed(torch.cat([first, second]))
        return self.loss(embeddings, len(first), apart)

    def embed(self, inputs: Tensor) -> tuple[Any, list[Tensor]]:
        """The network's output, and from the same pass an embedding of shape (inputs, size) for each layer."""
        embeddings: list[Tensor] = []
        silent = set(self.layers)

        def record(name: str, head: nn.Module, _module: nn.Module, _inputs: object, output: Any) -> None:
            states = output[0] if isinstance(output, tuple) else output
            if isinstance(states, Tensor) and states.shape[:1] == inputs.shape[:1]:
                # An activation that works in place may yet overwrite the states.
                embeddings.append(_SPACES[self.space](widened(head(states.reshape(len(inputs), -1).clone()))))
                silent.discard(name)

        with ExitStack() as hooks:
            for name, head in zip(self.layers, self.heads):
                hooks.enter_context(self.network.get_submodule(name).register_forward_hook(partial(record, name, head)))
            output = self.network(inputs)
        if not embeddings or (silent and not self._every_layer):
            raise InputError(f"layer {min(silent) or 'output'!r} gave no tensor with a row for each input")
        return output, embeddings

    def loss(self, embeddings: Sequence[Tensor], pairs: int, apart: Tensor | None = None) -> Tensor:
        """The loss of `embed`'s embeddings, whose first `pairs` rows are neighbours of the next `pairs`."""
        loss = partial(embedding_loss, margin=self.margin, distance=self.distance, repulsion=self.repulsion)
        return torch.stack([loss(rows[:pairs], rows[pairs : 2 * pairs], apart) for rows in embeddings]).mean()


def _layer_names(network: nn.Module, layers: str | Sequence[str]) -> list[str]:
    """Names as torch gives them, in which the whole network is the empty string."""
    modules = dict(network.named_modules())
    if layers == "all":
        names = [name for name, module in modules.items() if _has_weight_matrix(module)]
    else:
        chosen = [layers] if isinstance(layers, str) else layers
        for name in chosen:
            check_choice("a layer", name, ["output", *filter(None, modules)])
        names = [name if name in modules else "" for name in chosen]
    if not names:
        raise InputError(f"layers={layers!r} selects no layer of this network")
    return names


def _has_weight_matrix(module: nn.Module) -> bool:
    return any(nn.parameter.is_lazy(weight) or weight.ndim > 1 for weight in module.parameters(recurse=False))
