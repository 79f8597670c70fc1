"""A task's tags: how labels become tag numbers and back, and which tag may follow which."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from wordemb.corpora.batch import Spans, Tags
from wordemb.corpora.examples import Example, label_names
from wordemb.corpora.spans import SCHEMES, VERB, Span, spans_to_tags, split_tag
from wordemb.errors import InputError

MAX_TAGS = 2000
# Marking a span's end helps with few labels. With SRL's many it would quadruple the CRF's work.
_SCHEME_OF = {"chunk": "bioes", "ner": "bioes", "srl": "iob2"}
_CORE_ROLE = re.compile(r"B-A(RG)?[0-5]")


class TagSet:
    def __init__(self, task: str, labels: Sequence[str]) -> None:
        self.task, self.labels = task, list(labels)
        self.scheme = _SCHEME_OF.get(task)
        self.tags = self.labels
        if self.scheme:
            prefixes = dict.fromkeys(SCHEMES[self.scheme])
            self.tags = ["O", *(f"{prefix}-{label}" if label else prefix for label in labels for prefix in prefixes)]
            self._label_numbers = (np.arange(len(self.tags)) - 1) // len(prefixes)
        if len(self.tags) > MAX_TAGS:
            raise InputError(f"{len(labels):,} labels make more than the limit of {MAX_TAGS:,} tags; check --column")
        self.numbers = {tag: number for number, tag in enumerate(self.tags)}
        self._prefixes = np.array([split_tag(tag)[0] for tag in self.tags])
        self._continues = (self._prefixes == "I") | (self._prefixes == "E")

    @classmethod
    def of(cls, task: str, examples: Iterable[Example], earlier: Sequence[str] = ()) -> "TagSet":
        """The `earlier` labels come first, so that their tags keep their numbers."""
        labels = {label for example in examples for _, label in label_names(task, example.labels)}
        return cls(task, [*earlier, *sorted(labels.difference(earlier))])

    @cached_property
    def allowed(self) -> np.ndarray:
        """[a, b] says whether b may follow a. The last row and column stand for the sentence's two ends."""
        if not self.scheme:
            return np.ones((len(self.tags) + 1,) * 2, bool)
        labels, prefixes = np.append(self._label_numbers, -1), np.append(self._prefixes, "O")
        is_open = ((prefixes == "B") | (prefixes == "I"))[:, None]
        may_stop = ~is_open | (self.scheme == "iob2")
        return np.where(np.append(self._continues, False), is_open & (labels[:, None] == labels), may_stop)

    @cached_property
    def opens_core_role(self) -> np.ndarray:
        return np.array([bool(_CORE_ROLE.fullmatch(tag)) for tag in self.tags])

    def encode(self, example: Example) -> list[int]:
        """The tag numbers of a sentence; for SRL, of one copy of it per predicate."""
        if not self.scheme:
            return [self.numbers[tag] for tag in example.labels]
        sequences = [example.labels]
        if self.task == "srl":  # decoding starts the V span at the predicate
            sequences = [
                [Span(frame.predicate, span.end, VERB) if span.label == VERB else span for span in frame.spans]
                for frame in example.labels
            ]
        length = len(example.tokens)
        return [self.numbers[tag] for spans in sequences for tag in spans_to_tags(spans, length, self.scheme)]

    def decode(self, path: np.ndarray, edges: np.ndarray) -> Tags | Spans:
        """The tags, or the spans, of a valid path."""
        if not self.scheme:
            return Tags(self.labels, path, edges)
        inside = path.nonzero()[0]
        opens = (~self._continues[path[inside]]).nonzero()[0]
        starts, ends = inside[opens], np.concatenate([inside[opens[1:] - 1], inside[-1:]]) + 1
        return Spans(self.labels, self._label_numbers[path[starts]], starts, ends, edges)
