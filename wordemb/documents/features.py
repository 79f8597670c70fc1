"""From tokens to bags of words. A feature is a word or two neighbouring words, and a bag holds each at most once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordemb.corpora.documents import Document
from wordemb.corpora.segments import BOUNDARY, Segment, tokenize_batch
from wordemb.corpora.token_store import UNKNOWN

# A feature's key holds the ids of two words, the second `_ALONE` for a single word. A document's number fits above it.
_WORD_BITS = 21
_ALONE = (1 << _WORD_BITS) - 1
_KEY_BITS = 2 * _WORD_BITS


class Bags(NamedTuple):
    """Entry e says that document `documents[e]`, one of `size`, holds feature `features[e]`. Sorted by document."""

    documents: np.ndarray
    features: np.ndarray
    size: int

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(np.searchsorted(self.documents, np.arange(self.size + 1)))

    @classmethod
    def join(cls, parts: Sequence["Bags"]) -> "Bags":
        firsts = np.cumsum([0, *(part.size for part in parts)])
        documents = np.concatenate([part.documents + first for part, first in zip(parts, firsts)])
        return cls(documents, np.concatenate([part.features for part in parts]), int(firsts[-1]))

    def inputs(self, idf: np.ndarray) -> np.ndarray:
        """Each entry's value: its feature's inverse document frequency, with every bag at length 1."""
        values = idf[self.features]
        lengths = self.lengths
        lengths = lengths[lengths > 0]
        return values / np.repeat(np.sqrt(np.add.reduceat(values * values, np.cumsum(lengths) - lengths)), lengths)

    def take(self, numbers: np.ndarray) -> "Bags":
        starts, ends = (np.searchsorted(self.documents, numbers, side) for side in ("left", "right"))
        lengths = ends - starts
        entries = np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
        return Bags(np.repeat(np.arange(len(numbers)), lengths), self.features[entries], len(numbers))


class Features:
    """`terms` are the features in row order. A pair is spelt with a space, which no word holds."""

    def __init__(self, terms: Sequence[str]) -> None:
        self.terms = list(terms)
        self._words: dict[str, int] = {}
        ids = [[self._words.setdefault(word, len(self._words)) for word in term.split(" ")] for term in self.terms]
        self._keys = pa.array([first << _WORD_BITS | (rest[0] if rest else _ALONE) for first, *rest in ids], pa.int64())

    def __len__(self) -> int:
        return len(self.terms)

    def bags(self, words: Sequence[str], ids: np.ndarray) -> Bags:
        """`ids` index `words`, with a `BOUNDARY` after each document."""
        own_ids = np.array([*(self._words.get(word, UNKNOWN) for word in words), UNKNOWN, BOUNDARY])[ids]
        documents, keys = _occurrences(own_ids, ngrams=2)
        rows = pc.index_in(keys, self._keys).fill_null(-1).to_numpy()
        documents, features = _distinct(documents[rows >= 0], rows[rows >= 0])
        return Bags(documents, features, int(np.count_nonzero(ids == BOUNDARY)))


def tokenize_each(documents: Sequence[Document]) -> Segment:
    """As `tokenize_batch`, but a document without words keeps its place."""
    # Each gets a last word, which is then struck out.
    words, ids = tokenize_batch([text + " a" if isinstance(text, str) else [*text, "a"] for text in documents])
    return Segment(words, np.delete(ids, np.flatnonzero(ids == BOUNDARY) - 1))


def choose_terms(
    words: Sequence[str], blocks: Iterable[np.ndarray], *, ngrams: int, min_count: int, most: int
) -> list[str]:
    """The features that the most documents hold, commonest first. `blocks` are whole documents, as ids of `words`."""
    capacity = max(1_000_000, 4 * most)
    tallies: list[tuple[np.ndarray, np.ndarray]] = []
    for ids in blocks:
        tallies.append(np.unique(_distinct(*_occurrences(ids, ngrams))[1], return_counts=True))
        if sum(len(keys) for keys, _ in tallies) > 3 * capacity:
            tallies = [_commonest(tallies, capacity)]
    keys, counts = _commonest(tallies, most)
    pairs = (divmod(key, 1 << _WORD_BITS) for key in keys[counts >= min_count].tolist())
    return [words[first] if second == _ALONE else f"{words[first]} {words[second]}" for first, second in pairs]


def _commonest(tallies: list[tuple[np.ndarray, np.ndarray]], most: int) -> tuple[np.ndarray, np.ndarray]:
    keys, places = np.unique(np.concatenate([keys for keys, _ in tallies]), return_inverse=True)
    counts = np.bincount(places, np.concatenate([counts for _, counts in tallies]))
    # Among equally common features a word is worth more than a pair.
    best = np.argsort(-counts - 0.5 * (keys & _ALONE == _ALONE), kind="stable")[:most]
    return keys[best], counts[best]


def _occurrences(ids: np.ndarray, ngrams: int) -> tuple[np.ndarray, np.ndarray]:
    """The document and the key of every known word, and of every two in a row."""
    known = ids >= 0
    singles = np.flatnonzero(known)
    pairs = np.flatnonzero(known[:-1] & known[1:]) if ngrams == 2 else singles[:0]
    places = np.concatenate([singles, pairs])
    seconds = np.concatenate([np.full(len(singles), _ALONE), ids[pairs + 1]])
    return np.cumsum(ids == BOUNDARY)[places], ids[places].astype(np.int64) << _WORD_BITS | seconds


def _distinct(documents: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    entries = np.sort(documents << _KEY_BITS | keys)
    entries = entries[np.diff(entries, prepend=-1) > 0]
    return entries >> _KEY_BITS, entries & ((1 << _KEY_BITS) - 1)
