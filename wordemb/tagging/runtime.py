"""One task's trained network on the CPU, without torch. `network` is the definition.

The first layer is linear in the words, so it is worked out once per distinct token and window position. A token
seen before then costs five row additions.
"""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wordemb.simd import aligned_zeros, as_rows, lean_kernel, load, maximum, store, total, width
from wordemb.tagging.decode import Predicates, decode
from wordemb.tagging.features import Features
from wordemb.tagging.packing import Copies, copy_per_predicate, cut_batches
from wordemb.tagging.settings import Architecture
from wordemb.tagging.tagset import FORBIDDEN, TagSet

_CACHE_BYTES = 200_000_000
_POSITIONS_AT_ONCE = 8192


class Head:
    """`record` says how it was trained, and which CoNLL-U column its tags belong in."""

    def __init__(
        self,
        tagset: TagSet,
        features: Features,
        architecture: Architecture,
        weights: Mapping[str, np.ndarray],
        record: Mapping[str, Any],
    ) -> None:
        self.tagset, self.features, self.architecture = tagset, features, architecture
        self.weights, self.record = dict(weights), dict(record)
        hidden, window = architecture.hidden, architecture.window
        # The kernels check no index, so the shapes they rely on are forced here.
        self._transitions = np.where(
            tagset.allowed, weights["transition_table"].reshape(tagset.allowed.shape), FORBIDDEN
        )
        self._output = weights["output.weight"].reshape(len(tagset.tags), hidden).T.copy()
        first_layer = ["feature_window.weight", *(["pretrained_window.weight"] if features.dim else [])]
        self._first_layer = np.concatenate([_by_position(weights[name], hidden, window) for name in first_layer])
        layers = range(len(architecture.dilations))
        self._layers = [_by_position(weights[f"layers.{number}.weight"], hidden, 3) for number in layers]
        self._slots: dict[str, int] = {}
        self._cache = aligned_zeros(max(4 * _POSITIONS_AT_ONCE, _CACHE_BYTES // (4 * window * hidden)), window * hidden)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Head, (self.tagset, self.features, self.architecture, self.weights, self.record)

    def label(self, tokens: Sequence[str], edges: np.ndarray, predicates: Predicates = ()) -> list[list[Any]]:
        """The tags, spans or frames of sentences laid end to end, none of them empty."""
        is_srl, labels = self.tagset.task == "srl", []
        sizes = np.diff(edges) * ([max(1, len(some)) for some in predicates] if is_srl else 1)
        for batch in cut_batches(sizes, _POSITIONS_AT_ONCE) if len(tokens) else []:
            part = edges[batch.start : batch.stop + 1] - edges[batch.start]
            copies = copy_per_predicate(part, predicates[batch]) if is_srl else None
            emissions = self.emissions(tokens[edges[batch.start] : edges[batch.stop]], part, copies)
            labels += decode(emissions, self._transitions, self.tagset, part, copies, predicates[batch])
        return labels

    def emissions(self, tokens: Sequence[str], edges: np.ndarray, copies: Copies | None) -> np.ndarray:
        weights, shape = self.weights, self.architecture
        hidden = np.empty((len(tokens), shape.hidden), np.float32)
        hidden[:] = weights["feature_window.bias"]
        with self._lock:
            parts = as_rows(self._cache.reshape(-1, shape.hidden))
            _convolve(parts, self._find_slots(tokens), edges, shape.window, 1, as_rows(hidden))
        if copies is not None:
            edges, limit = copies.edges, shape.max_distance
            predicates = np.split(hidden[copies.predicates] @ weights["predicate.weight"].T, len(self._layers), axis=1)
            hidden = hidden[copies.tokens] + weights["distance_table"][copies.distances.clip(-limit, limit) + limit]
        for number, (layer, dilation) in enumerate(zip(self._layers, shape.dilations)):
            update, bias = np.empty_like(hidden), weights[f"layers.{number}.bias"]
            _layer_norm(as_rows(hidden), as_rows(update))
            parts = as_rows((update @ layer).reshape(-1, shape.hidden))
            update[:] = bias if copies is None else (predicates[number] + bias)[copies.owners]
            _convolve(parts, np.arange(len(hidden)), edges, 3, dilation, as_rows(update))
            hidden += update
        return hidden @ self._output + weights["output.bias"]

    def _find_slots(self, tokens: Sequence[str]) -> np.ndarray:
        """Each token's row of the cache, filling in those that are new."""
        slots = self._slots
        new = [token for token in dict.fromkeys(tokens) if token not in slots]
        if len(slots) + len(new) > len(self._cache):
            # The tokens met first are mostly the common ones, so the later half makes room.
            while len(slots) > len(self._cache) // 2:
                slots.popitem()
            new = [token for token in dict.fromkeys(tokens) if token not in slots]
        if new:
            pretrained, rows = self.features.encode(new)
            if self.architecture.tuned:
                pretrained += self.weights["adjustment_table"][rows[:, 0]]
            inputs = np.concatenate([self.weights["feature_table"][rows].sum(axis=1), pretrained], axis=1)
            np.matmul(inputs, self._first_layer, out=self._cache[len(slots) : len(slots) + len(new)])
            slots.update(zip(new, range(len(slots), len(slots) + len(new))))
        return np.fromiter(map(slots.__getitem__, tokens), np.int64, len(tokens))


def _by_position(weight: np.ndarray, hidden: int, window: int) -> np.ndarray:
    """From (hidden, window x inputs) to (inputs, window x hidden): what one input gives from each position."""
    return weight.reshape(hidden, window, -1).transpose(2, 1, 0).reshape(-1, window * hidden).copy()


@lean_kernel
def _convolve(
    parts: np.ndarray, slots: np.ndarray, edges: np.ndarray, window: int, dilation: int, out: np.ndarray
) -> None:
    """out[t] = relu(out[t] + sum over positions p of what the neighbour at p gives from there)."""
    for sequence in range(len(edges) - 1):
        start, end = edges[sequence], edges[sequence + 1]
        for at in range(start, end):
            row = load(out, at)
            for position in range(window):
                neighbour = at + (position - window // 2) * dilation
                if start <= neighbour < end:
                    row += load(parts, slots[neighbour] * window + position)
            store(out, at, maximum(row, 0))


@lean_kernel
def _layer_norm(rows: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(rows)):
        centred = load(rows, at) - total(load(rows, at)) / width(rows)
        store(out, at, centred * (1 / np.sqrt(total(centred * centred) / width(rows) + 1e-5)))
