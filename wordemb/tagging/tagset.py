"""A task's tags: how labels become tag numbers and back, and which tag may follow which."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from wordemb.corpora.labelled import Example
from wordemb.corpora.spans import SCHEMES, VERB, Span, spans_to_tags, split_tag
from wordemb.errors import InputError

MAX_TAGS = 2000
FORBIDDEN = -1e9
# Marking a span's end helps with few labels. With SRL's many it would quadruple the CRF's work.
_SCHEME_OF = {"chunk": "bioes", "ner": "bioes", "srl": "iob2"}


class TagSet:
    def __init__(self, task: str, labels: Sequence[str]) -> None:
        self.task, self.labels = task, list(labels)
        self.scheme = _SCHEME_OF.get(task)
        self.tags = self.labels
        if self.scheme:
            prefixes = dict.fromkeys(SCHEMES[self.scheme])
            self.tags = ["O", *(f"{prefix}-{label}" if label else prefix for label in labels for prefix in prefixes)]
        if len(self.tags) > MAX_TAGS:
            raise InputError(f"{len(labels):,} labels make more than the limit of {MAX_TAGS:,} tags; check --column")
        self._numbers = {tag: number for number, tag in enumerate(self.tags)}
        self._prefixes = np.array([split_tag(tag)[0] for tag in self.tags])
        self._tag_labels = np.array([split_tag(tag)[1] for tag in self.tags], object)

    @classmethod
    def of(cls, task: str, examples: Iterable[Example]) -> "TagSet":
        labels = [label for example in examples for label in example.labels]
        spans = [span for frame in labels for span in frame.spans] if task == "srl" else labels
        return cls(task, sorted(set(labels) if task == "pos" else {span.label for span in spans}))

    @cached_property
    def allowed(self) -> np.ndarray:
        """[a, b] says whether b may follow a. The last row and column stand for the sentence's two ends."""
        if not self.scheme:
            return np.ones((len(self.tags) + 1,) * 2, bool)
        prefixes, labels = np.append(self._prefixes, "O"), np.append(self._tag_labels, "")
        is_open, continues = np.isin(prefixes, ["B", "I"])[:, None], np.isin(prefixes, ["I", "E"])
        may_stop = ~is_open | (self.scheme == "iob2")
        return np.where(continues, is_open & (labels[:, None] == labels), may_stop)

    def encode(self, example: Example) -> list[int]:
        """The tag numbers of a sentence; for SRL, of one copy of it per predicate."""
        if not self.scheme:
            return [self._numbers[tag] for tag in example.labels]
        sequences = [frame.spans for frame in example.labels] if self.task == "srl" else [example.labels]
        return [
            self._numbers[tag] for spans in sequences for tag in spans_to_tags(spans, len(example.tokens), self.scheme)
        ]

    def pin_predicates(self, emissions: np.ndarray, predicates: np.ndarray) -> None:
        """Make the V span start at the predicate, and nowhere else."""
        verb = self._numbers[f"B-{VERB}"]
        emissions[:, verb] = emissions[predicates] = FORBIDDEN
        emissions[predicates, verb] = 0

    def decode(self, numbers: np.ndarray, edges: np.ndarray) -> list[list[Any]]:
        """The tags, or the spans, of each sequence of a valid path."""
        if not self.scheme:
            found, cuts = np.array(self.tags, object)[numbers].tolist(), edges
        else:
            continues = np.isin(self._prefixes, ["I", "E"])[numbers]
            starts = np.flatnonzero((numbers > 0) & ~continues)
            ends = np.flatnonzero((numbers > 0) & ~np.append(continues[1:], False)) + 1
            offsets = edges[np.searchsorted(edges, starts, "right") - 1]
            labels = self._tag_labels[numbers[starts]]
            found = list(map(Span, (starts - offsets).tolist(), (ends - offsets).tolist(), labels.tolist()))
            cuts = np.searchsorted(starts, edges)
        return [found[start:end] for start, end in pairwise(cuts.tolist())]
