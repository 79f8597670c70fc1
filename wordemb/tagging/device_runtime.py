"""Tagging on a GPU. The torch network gives the emissions and Viterbi runs there; the rules of decoding are shared."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from wordemb.corpora.batch import Tokens
from wordemb.simd import widen
from wordemb.tagging import device_lattice, heads, network, runtime
from wordemb.tagging.decode import Decoder
from wordemb.tagging.features import fold_case
from wordemb.tagging.operations import to_tensor
from wordemb.tagging.packing import Copies, find_mentions
from wordemb.tagging.sequences import Sequences
from wordemb.tagging.settings import Recipe

Module = TypeVar("Module", bound=nn.Module)

POSITIONS_AT_ONCE = 1 << 18
_MOST_WORDS = 500_000


@torch.random.fork_rng(devices=[])  # new modules draw random weights
def move(by_task: Mapping[str, heads.Head], device: str) -> dict[str, heads.Head]:
    encoders = {encoder: Encoder(encoder, device) for encoder in {head.encoder for head in by_task.values()}}
    kinds: dict[type, Any] = {heads.Head: Head, heads.RoleHead: RoleHead}
    return {task: kinds[type(head)](head, encoders[head.encoder]) for task, head in by_task.items()}


def _trained(module: Module, weights: runtime.Weights, device: str) -> Module:
    module.load_state_dict({name: torch.tensor(weights[name]) for name in module.state_dict()}, assign=True)
    return module.requires_grad_(False).eval().to(device)


class Encoder(runtime.Encoder):
    """The features of the words met so far are kept on the device."""

    def __init__(self, host: runtime.Encoder, device: str) -> None:
        super().__init__(host.features, host.architecture, host.weights)
        self.device, self.positions_at_once = device, POSITIONS_AT_ONCE
        lookup = network.Lookup(self.features, self.architecture.tuned)
        module = network.Encoder(lookup, self.features, Recipe(self.architecture))
        self._network = _trained(module, self.weights, device)
        self._slots: dict[str, int] = {}
        self._known: list[Tensor] = []

    def encode(self, tokens: Tokens) -> Iterator[tuple[int, np.ndarray, Any]]:
        pretrained, rows = self._look_up(tokens.words)
        folded = fold_case(tokens.words) if self.architecture.mentions else None
        for start, edges, ids, documents in self._cut(tokens):
            mentions = None if folded is None else find_mentions(folded[ids], edges, documents)
            marks, sent = to_tensor(self.features.gazetteer.mark(tokens.words, ids, edges), rows), to_tensor(ids, rows)
            inputs = network.Inputs(pretrained[sent], rows[sent], marks, Sequences(edges, rows.device), mentions)
            yield start, edges, self._network(inputs)

    def _look_up(self, words: list[str]) -> list[Tensor]:
        with self._lock:
            if len(self._slots) > _MOST_WORDS:
                self._slots, self._known = {}, []
            new = [word for word in dict.fromkeys(words) if word not in self._slots]
            if new or not self._known:
                added = [torch.from_numpy(part).to(self.device) for part in self.features.encode(new)]
                self._known = list(map(torch.cat, zip(self._known, added))) or added
                self._slots.update(zip(new, range(len(self._slots), len(self._slots) + len(new))))
            slots = to_tensor(np.fromiter(map(self._slots.__getitem__, words), np.int64), self._known[0])
            return [part[slots] for part in self._known]


class _Decoder(Decoder):
    """Emissions come to the host only for confidences, and for the frames that repeat a role."""

    def _best_path(self, emissions: Any, edges: np.ndarray, *, keep: bool) -> np.ndarray:
        transitions, sequences = to_tensor(self._transitions, emissions), Sequences(edges, emissions.device)
        return device_lattice.viterbi(emissions, transitions, sequences).cpu().numpy()

    def _on_host(self, emissions: Any) -> np.ndarray:
        return widen(emissions.cpu().numpy(), 0)


class Head(heads.Head):
    def __init__(self, host: heads.Head, encoder: Encoder) -> None:
        super().__init__(encoder, host.tagset, host.weights, host.record)
        self._decoder = _Decoder(self.tagset, self.weights["transition_table"])
        module = network.TagHead(self.tagset, encoder.architecture.sentence.width)
        self._network = _trained(module, self.weights, encoder.device)

    def _emit(self, hidden: Any) -> Any:
        return self._network.output(hidden)


class RoleHead(heads.RoleHead):
    def __init__(self, host: heads.RoleHead, encoder: Encoder) -> None:
        super().__init__(encoder, host.tagset, host.weights, host.record, host.rolesets)
        self._decoder = _Decoder(self.tagset, self.weights["transition_table"])
        module = network.RoleHead(self.tagset, len(self.rolesets.names), encoder.architecture, 0)
        self._network = _trained(module, self.weights, encoder.device)

    def detect(self, hidden: Any) -> np.ndarray:
        return (self._network.detector(hidden)[:, 0] > 0).cpu().numpy().nonzero()[0]

    def emissions(self, hidden: Any, copies: Copies) -> tuple[Any, np.ndarray]:
        emissions, states = self._network(hidden, copies)
        return emissions, states.cpu().numpy()
