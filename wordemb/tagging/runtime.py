"""The trained network on the CPU, without torch. `network` is the definition."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from wordemb.corpora.batch import Tokens
from wordemb.expect import shaped
from wordemb.products import Factor
from wordemb.simd import LANES, whole_lanes, widen
from wordemb.tagging import layers
from wordemb.tagging.features import Features, fold_case
from wordemb.tagging.packing import Copies, Mentions, cut_batches, document_edges, find_mentions
from wordemb.tagging.settings import FEATURE_DIM, Architecture, Stack
from wordemb.tagging.word_cache import WordCache
from wordemb.vectors.search import lengths

Weights = Mapping[str, np.ndarray]

CACHE_BYTES = 120_000_000
POSITIONS_AT_ONCE = 2048


class Linear:
    """The kernels check no index, so every matrix must have the shape that they rely on. Outputs are widened."""

    def __init__(self, weights: Weights, name: str, inputs: int, outputs: int, *, bias: bool = True) -> None:
        self.factor = Factor(shaped(weights, f"{name}.weight", outputs, inputs).T)
        self.bias = widen(shaped(weights, f"{name}.bias", outputs)[None], 0) if bias else None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.factor.multiply(values, self.bias)


class Layer:
    def __init__(self, weights: Weights, name: str, stack: Stack, dilation: int, *, sees_predicate: bool) -> None:
        shape, self._dilation = (stack.width, stack.width + stack.pooled), dilation
        self._linear = Linear(weights, f"{name}.linear", *shape)
        self._predicate = Linear(weights, f"{name}.predicate", *shape, bias=False) if sees_predicate else None

    @classmethod
    def stack(cls, weights: Weights, stack: Stack, *, sees_predicate: bool = False) -> list["Layer"]:
        if stack.width % LANES or stack.pooled % (2 * LANES) or not 0 <= stack.pooled <= stack.width:
            raise ValueError(f"no network has the shape {stack}")
        return [
            cls(weights, f"layers.{number}", stack, int(dilation), sees_predicate=sees_predicate)
            for number, dilation in enumerate(stack.dilations)
        ]

    def update(self, hidden: np.ndarray, edges: np.ndarray, copies: Copies | None = None) -> None:
        normalized, spare = normalize(hidden), np.empty_like(hidden)
        layers.shift(normalized, edges, self._dilation, spare)
        if self._predicate is None or copies is None:
            values = self._linear(spare)
        else:
            biases = self._predicate.factor.multiply(normalized[copies.anchors], self._linear.bias)
            values = self._linear.factor.multiply(spare, biases, copies.owners)
        layers.activate(values, edges, spare)
        hidden += spare


def normalize(values: np.ndarray) -> np.ndarray:
    out = np.empty_like(values)
    layers.normalize(values, out)
    return out


class Encoder:
    """From tokens to hidden states, for one head or several."""

    def __init__(self, features: Features, architecture: Architecture, weights: Weights) -> None:
        self.features, self.architecture, self.weights = features, architecture, weights
        stack, self.cache_bytes, self.positions_at_once = architecture.sentence, CACHE_BYTES, POSITIONS_AT_ONCE
        outputs = stack.width + stack.pooled
        self._feature_table = shaped(weights, "lookup.feature_table", features.rows, FEATURE_DIM)
        self._bias = shaped(weights, "feature_window.bias", outputs)[None]
        # From (outputs, window x inputs) to (inputs, window x outputs): what one input gives from each position.
        parts = {"feature_window": FEATURE_DIM} | ({"pretrained_window": features.dim} if features.dim else {})
        windows = [
            shaped(weights, f"{name}.weight", outputs, architecture.window * dim).reshape(outputs, -1, dim)
            for name, dim in parts.items()
        ]
        self._first_layer = np.concatenate(windows, axis=2).T.reshape(FEATURE_DIM + features.dim, -1).copy()
        if architecture.window % 2 == 0:
            raise ValueError("the window's width is even")
        self._mention = Linear(weights, "mention", stack.width, stack.width) if architecture.mentions else None
        self._layers = Layer.stack(weights, stack)
        if features.gazetteer.width:
            self._lists = shaped(weights, "list_table", features.gazetteer.width, outputs)
        if architecture.tuned:
            self._adjustments = shaped(weights, "lookup.adjustment_table", features.unknown_rows[1], features.dim)
        self._cache: WordCache | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.features, self.architecture, self.weights)

    def _open_cache(self) -> WordCache:
        """Not made before it is needed, by when the tagger has shared out the memory."""
        with self._lock:
            self._cache = self._cache or WordCache(self._inputs, self._longest(), self._first_layer, self.cache_bytes)
            return self._cache

    def _longest(self) -> float:
        """No token's input is longer."""
        learned = np.maximum.reduceat(lengths(self._feature_table), self.features.unknown_rows).sum()
        adjusted = lengths(self._adjustments).max() if self.architecture.tuned else 0
        return float(np.hypot(learned, self.features.longest + adjusted))

    def encode(self, tokens: Tokens) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """A few sentences at a time: where their tokens start, their own edges, and their hidden states."""
        stack, gazetteer, cache = self.architecture.sentence, self.features.gazetteer, self._open_cache()
        word_slots, new_inputs = cache.find(tokens.words)
        folded = fold_case(tokens.words) if self._mention else None
        for start, edges, ids, documents in self._cut(tokens):
            slots, other_rows = cache.tabulate_rest(word_slots[ids], new_inputs)
            values = np.empty((len(ids), stack.width + stack.pooled), np.float32)
            layers.add_window(cache.rows, other_rows, slots, edges, cache.step, self._bias, values)
            if gazetteer.width:
                values += gazetteer.mark(tokens.words, ids, edges) @ self._lists
            hidden = np.empty((len(ids), stack.width), np.float32)
            layers.activate(values, edges, hidden)
            if self._mention is not None and folded is not None:
                _add_mentions(hidden, self._mention, find_mentions(folded[ids], edges, documents))
            for layer in self._layers:
                layer.update(hidden, edges)
            yield start, edges, hidden

    def _cut(self, tokens: Tokens) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray | None]]:
        """Each part's first token, edges, ids and documents. A document stays whole if that matters."""
        if len(tokens.ids) <= self.positions_at_once:
            yield 0, tokens.edges, tokens.ids, tokens.documents
            return
        units = document_edges(len(tokens.edges) - 1, tokens.documents if self._mention else None)
        for batch in cut_batches(np.diff(tokens.edges[units]), self.positions_at_once):
            first, last = units[batch.start], units[batch.stop]
            edges, documents = tokens.edges[first : last + 1], tokens.documents
            ids = tokens.ids[edges[0] : edges[-1]]
            yield edges[0], edges - edges[0], ids, None if documents is None else documents[first:last]

    def _inputs(self, words: Sequence[str]) -> np.ndarray:
        pretrained, rows = self.features.encode(words)
        if self.architecture.tuned:
            pretrained += self._adjustments[rows[:, 0]]
        inputs = np.zeros((len(words), whole_lanes(len(self._first_layer))), np.float32)
        layers.add_rows(self._feature_table, rows, inputs)
        inputs[:, FEATURE_DIM : len(self._first_layer)] = pretrained
        return inputs


def _add_mentions(hidden: np.ndarray, linear: Linear, mentions: Mentions) -> None:
    own = hidden[mentions.tokens]
    layers.average_others(normalize(own), mentions.sizes, own)
    hidden[mentions.tokens] += linear(own)
