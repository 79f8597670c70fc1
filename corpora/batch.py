"""Many sentences, and the labels found for them, as arrays: what passes between readers, taggers and writers."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from wordemb.corpora.spans import Frame, Span

Predicates = Sequence[Sequence[int]]  # for each sentence, positions in it


def edges_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    edges = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=edges[1:])
    return edges


def cut(items: list[Any], edges: np.ndarray) -> list[list[Any]]:
    return [items[start:end] for start, end in pairwise(edges.tolist())]


class Tokens(NamedTuple):
    """Sentences laid end to end, none of them empty. Token i is `words[ids[i]]`."""

    words: list[str]
    ids: np.ndarray
    edges: np.ndarray  # where the sentences start and end
    documents: np.ndarray | None = None  # a number per sentence, the same within a document and never falling

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]], documents: Sequence[int] | None = None) -> "Tokens":
        numbers: dict[str, int] = {}
        ids = np.array([numbers.setdefault(token, len(numbers)) for token in chain.from_iterable(sentences)], np.int64)
        edges = edges_of(list(map(len, sentences)))
        return cls(list(numbers), ids, edges, None if documents is None else np.array(documents, np.int64))

    def strings(self) -> list[str]:
        return list(map(self.words.__getitem__, self.ids.tolist()))

    def by_sentence(self) -> list[list[str]]:
        return cut(self.strings(), self.edges)


class Tags(NamedTuple):
    """Token i has the tag `names[numbers[i]]`."""

    names: list[str]
    numbers: np.ndarray
    edges: np.ndarray
    confidences: np.ndarray | None = None

    def by_sentence(self) -> list[list[str]]:
        return cut(list(map(self.names.__getitem__, self.numbers.tolist())), self.edges)

    def confidences_by_sentence(self) -> list[list[float]] | None:
        return None if self.confidences is None else cut(self.confidences.tolist(), self.edges)


class Spans(NamedTuple):
    """Span i covers tokens `starts[i]` to `ends[i]` of the batch, and is labelled `names[numbers[i]]`."""

    names: list[str]
    numbers: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    edges: np.ndarray
    confidences: np.ndarray | None = None

    def by_sentence(self) -> list[list[Span]]:
        offsets = self.edges[self.edges.searchsorted(self.starts, "right") - 1]
        labels = map(self.names.__getitem__, self.numbers.tolist())
        spans = list(map(Span, (self.starts - offsets).tolist(), (self.ends - offsets).tolist(), labels))
        return cut(spans, self.starts.searchsorted(self.edges))

    def confidences_by_sentence(self) -> list[list[float]] | None:
        cuts = self.starts.searchsorted(self.edges)
        return None if self.confidences is None else cut(self.confidences.tolist(), cuts)


class Frames(NamedTuple):
    """Each sentence's frames, and for each frame a confidence per span."""

    frames: list[list[Frame]]
    confidences: list[list[list[float]]] | None = None

    def by_sentence(self) -> list[list[Frame]]:
        return self.frames

    def confidences_by_sentence(self) -> list[list[list[float]]] | None:
        return self.confidences


Labels = dict[str, Tags | Spans | Frames]  # by task, in the order of `TASKS`
