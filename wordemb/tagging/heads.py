"""One task's part of the trained network, on the CPU: from an encoder's hidden states to labels."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, cast

import numpy as np

from wordemb.corpora.batch import Spans, Tags
from wordemb.corpora.normalize import normalize as normalize_text
from wordemb.corpora.spans import Frame
from wordemb.errors import InputError
from wordemb.expect import shaped
from wordemb.tagging import layers
from wordemb.tagging.decode import Decoder, log_odds
from wordemb.tagging.packing import Copies, copy_per_predicate, cut_batches
from wordemb.tagging.rolesets import Rolesets
from wordemb.tagging.runtime import Encoder, Layer, Linear, Weights, normalize
from wordemb.tagging.settings import MAX_DISTANCE
from wordemb.tagging.tagset import TagSet

UNCALIBRATED = (1.0, 0.0)
# Far above any trained network's. Within these no path's score comes near FORBIDDEN, which Viterbi relies on.
MAX_WEIGHT, _MAX_SQUARED_EMISSIONS = 1e4, 1e13


def checksums(words: Iterable[str]) -> np.ndarray:
    """Enough to recognise the training words, without a model carrying the rare ones as text."""
    return np.array([zlib.crc32(normalize_text(word).encode(errors="ignore")) for word in words], np.int64)


class Head:
    """`record` says how it was trained, its `calibration`, and which CoNLL-U column its tags belong in."""

    def __init__(self, encoder: Encoder, tagset: TagSet, weights: Weights, record: Mapping[str, Any]) -> None:
        self.encoder, self.tagset, self.weights, self.record = encoder, tagset, weights, dict(record)
        shape, tags = encoder.architecture, len(tagset.tags)
        stack = shape.roles if tagset.task == "srl" and shape.roles else shape.sentence
        self._output = Linear(weights, "output", stack.width, tags)
        self.known_words = weights["known_words"]
        self._decoder = Decoder(tagset, shaped(weights, "transition_table", tags + 1, tags + 1))

    def knows(self, words: Iterable[str]) -> np.ndarray:
        """Whether each word occurred in the labelled data."""
        return np.isin(checksums(words), self.known_words)

    def label(self, hidden: np.ndarray, edges: np.ndarray, confidence: bool) -> Tags | Spans:
        return self._calibrated(self._decoder.label(self._checked(self._emit(hidden)), edges, confidence))

    def _emit(self, hidden: np.ndarray) -> np.ndarray:
        widened = self._output(hidden)
        return widened

    def _checked(self, emissions: np.ndarray) -> np.ndarray:
        """Each weight may be in range and their products not. A device's tensors are checked by the same code."""
        scores = emissions.reshape(-1)
        if not scores.dot(scores) < _MAX_SQUARED_EMISSIONS:
            raise InputError(f"the model is damaged (its {self.tagset.task} scores are out of range)")
        return emissions

    def _calibrated(self, labels: Tags | Spans) -> Tags | Spans:
        """The calibration is a slope and an intercept, from a label's log-odds to those of its being right."""
        if labels.confidences is None:
            return labels
        slope, intercept = self.record.get("calibration") or UNCALIBRATED
        odds = np.maximum(slope * log_odds(labels.confidences) + intercept, -80)  # or exp would overflow
        return labels._replace(confidences=1 / (1 + np.exp(-odds)))


class RoleHead(Head):
    def __init__(
        self, encoder: Encoder, tagset: TagSet, weights: Weights, record: Mapping[str, Any], rolesets: Rolesets
    ) -> None:
        super().__init__(encoder, tagset, weights, record)
        hidden, stack, self.rolesets = encoder.architecture.sentence.width, encoder.architecture.roles, rolesets
        if stack is None:
            raise ValueError("a head for roles has no layers")
        self._detector = Linear(weights, "detector", hidden, 1)
        self._token = Linear(weights, "token", hidden, stack.width)
        self._predicate = Linear(weights, "predicate", hidden, stack.width, bias=False)
        self._rolesets = shaped(weights, "roleset_table", len(rolesets.names), stack.width)
        self._distances = shaped(weights, "distance_table", 2 * MAX_DISTANCE + 1, stack.width)
        self._layers = Layer.stack(weights, stack, sees_predicate=True)
        self._after_maximum = None
        if encoder.architecture.max_over_time:
            self._after_maximum = Linear(weights, "max_over_time.linear", stack.width, stack.width)
            self._offsets = shaped(weights, "max_over_time.distance_table", *self._distances.shape)

    def detect(self, hidden: np.ndarray) -> np.ndarray:
        """The positions of the predicates."""
        return (self._detector(hidden)[:, 0] > 0).nonzero()[0]

    def find_frames(
        self, hidden: np.ndarray, edges: np.ndarray, places: np.ndarray, words: Sequence[str], confidence: bool
    ) -> Iterator[tuple[Frame, list[float] | None]]:
        """The frame of the predicate at each of `places`, whose `words` these are, and its spans' confidences."""
        if not len(places):
            return
        lengths = np.diff(edges)[edges.searchsorted(places, "right") - 1]
        for batch in cut_batches(lengths, self.encoder.positions_at_once):
            copies = copy_per_predicate(edges, places[batch])
            emissions, states = self.emissions(hidden, copies)
            labels = self._decoder.label_roles(self._checked(emissions), copies, confidence)
            spans = cast(Spans, self._calibrated(labels))
            rolesets = self.rolesets.choose(words[batch], states, self._rolesets)
            frames = list(map(Frame, (copies.anchors - copies.edges[:-1]).tolist(), spans.by_sentence(), rolesets))
            yield from zip(frames, spans.confidences_by_sentence() or repeat(None))

    def emissions(self, hidden: np.ndarray, copies: Copies) -> tuple[np.ndarray, np.ndarray]:
        """For each position of the copies; and each predicate's state."""
        first = copies.tokens.min()
        state = self._token(hidden[first : copies.tokens.max() + 1])[copies.tokens - first]
        layers.add_rows(self._distances, copies.distance_rows().reshape(-1, 1), state)
        layers.add_rows(self._predicate(hidden[copies.predicates]), copies.owners.reshape(-1, 1), state)
        if self._after_maximum is not None:
            sources, distances = layers.find_winners(state, self._offsets, copies.edges)
            maxima = np.take_along_axis(state, sources, 0) + np.take_along_axis(self._offsets, distances, 0)
            state = self._after_maximum(maxima).clip(min=0)
        for layer in self._layers:
            layer.update(state, copies.edges, copies)
        return self._emit(state), normalize(state[copies.anchors])
