"""All the torch modules of one run: built from a plan, started from an earlier tagger, and exported for the runtime."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from wordemb.tagging import heads, network, runtime
from wordemb.tagging.features import Features
from wordemb.tagging.plan import Plan
from wordemb.tagging.settings import RANKING


class Model(nn.Module):
    """Every task has an entry in `encoders` and in `heads`. Tasks that share an encoder have the same one."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.plan, self.recipes = plan, plan.recipes()
        first = next(iter(self.recipes.values()))
        self.features = plan.features(first.min_count)
        lookup = network.Lookup(self.features, first.architecture.tuned)
        shared = network.Encoder(lookup, self.features, first) if plan.shares_encoder else None
        self.encoders, self.heads = nn.ModuleDict(), nn.ModuleDict()
        for task, recipe in self.recipes.items():
            self.encoders[task] = shared or network.Encoder(lookup, self.features, recipe)
            shape = recipe.architecture
            if task == RANKING:
                self.heads[task] = nn.Linear(shape.sentence.width, 1, bias=False)
            elif task == "srl":
                rolesets = len(plan.tasks[task].rolesets.names)
                self.heads[task] = network.RoleHead(plan.tasks[task].tagset, rolesets, shape, recipe.layer_dropout)
            else:
                self.heads[task] = network.TagHead(plan.tasks[task].tagset, shape.sentence.width)
        self._known_words = {name: self._checksums(name) for name in plan.tasks}
        if shared is not None and plan.earlier is not None:
            self._inherit(shared, plan.earlier)

    def export(self) -> dict[str, heads.Head]:
        """The weights as they are now, ready to tag."""
        encoders: dict[nn.Module, runtime.Encoder] = {}
        exported: dict[str, heads.Head] = {}
        for name, task in self.plan.tasks.items():
            encoder = self.encoders[name]
            if encoder not in encoders:
                encoders[encoder] = runtime.Encoder(self.features, self.recipes[name].architecture, as_arrays(encoder))
            weights = as_arrays(self.heads[name]) | {"known_words": self._known_words[name]}
            parts = encoders[encoder], task.tagset, weights, task.record
            exported[name] = heads.RoleHead(*parts, task.rolesets) if name == "srl" else heads.Head(*parts)
        return exported

    def _checksums(self, name: str) -> np.ndarray:
        task = self.plan.tasks[name]
        words = heads.checksums({token for example in task.train for token in example.tokens})
        return np.union1d(words, task.earlier.known_words if task.earlier else words)

    def _inherit(self, encoder: network.Encoder, earlier: runtime.Encoder) -> None:
        """New words, labels and lists come after the earlier ones, so most arrays only grow at the end."""
        table = earlier.weights["lookup.feature_table"][_earlier_feature_rows(self.features, earlier.features)]
        _copy_leading(encoder, {**earlier.weights, "lookup.feature_table": table})
        for name, task in self.plan.tasks.items():
            if task.earlier is None:
                continue
            weights, added = dict(task.earlier.weights), len(task.tagset.tags) - len(task.earlier.tagset.tags)
            last = [len(task.earlier.tagset.tags)] * added  # the row and column of the sentence's ends stay last
            weights["transition_table"] = np.insert(np.insert(weights["transition_table"], last, 0, 0), last, 0, 1)
            if isinstance(task.earlier, heads.RoleHead):
                table = np.zeros((len(task.rolesets.names), weights["roleset_table"].shape[1]), np.float32)
                table[[task.rolesets.numbers[known] for known in task.earlier.rolesets.names]] = weights[
                    "roleset_table"
                ]
                weights["roleset_table"] = table
            _copy_leading(self.heads[name], weights)


def as_arrays(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def _earlier_feature_rows(features: Features, earlier: Features) -> np.ndarray:
    """For each row, its earlier one. A new value starts as its slot's unknown one, which is what it was."""
    rows = []
    for values, known, unknown in zip(features.values, earlier.values, earlier.unknown_rows):
        rows += [*range(unknown, unknown + 1 + len(known)), *[unknown] * (len(values) - len(known))]
    return np.array(rows)


def _copy_leading(module: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    for name, tensor in module.state_dict().items():
        if name in weights:
            tensor[: len(weights[name])] = torch.from_numpy(weights[name])
