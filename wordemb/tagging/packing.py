"""Sentences laid end to end without padding, as the torch network and the CPU runtime both take them."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from wordemb.corpora.batch import Predicates, edges_of
from wordemb.tagging.settings import MAX_DISTANCE


def ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of several ranges end to end, and where the ranges meet."""
    edges = edges_of(lengths)
    return np.arange(edges[-1]) + np.repeat(starts - edges[:-1], lengths), edges


def predicate_places(edges: np.ndarray, predicates: Predicates) -> np.ndarray:
    """From positions in their sentences to positions in the batch."""
    return np.repeat(edges[:-1], list(map(len, predicates))) + np.fromiter(chain.from_iterable(predicates), np.int64)


class Copies(NamedTuple):
    """A copy of its sentence for each predicate."""

    edges: np.ndarray
    predicates: np.ndarray  # for each copy, its predicate's token
    anchors: np.ndarray  # and position;
    tokens: np.ndarray  # for each position, its token,
    owners: np.ndarray  # its copy,
    distances: np.ndarray  # and how far it is after the predicate

    def distance_rows(self) -> np.ndarray:
        return self.distances.clip(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE


def copy_per_predicate(edges: np.ndarray, places: np.ndarray) -> Copies:
    sentences = edges.searchsorted(places, "right") - 1
    starts, lengths = edges[sentences], np.diff(edges)[sentences]
    tokens, copy_edges = ranges(starts, lengths)
    owners = np.repeat(np.arange(len(places)), lengths)
    return Copies(copy_edges, places, copy_edges[:-1] + places - starts, tokens, owners, tokens - places[owners])


class Mentions(NamedTuple):
    """The tokens whose word occurs more than once in their document."""

    tokens: np.ndarray  # sorted by group
    groups: np.ndarray  # a number for each of those tokens
    sizes: np.ndarray  # of each group


def find_mentions(words: np.ndarray, edges: np.ndarray, documents: np.ndarray | None) -> Mentions:
    """`words` has a number per token. Without `documents`, each sentence is one."""
    numbers = np.arange(len(edges) - 1) if documents is None else documents
    keys = np.repeat(numbers, np.diff(edges)) << 32 | words
    order = np.argsort(keys, kind="stable")
    sizes = np.unique(keys[order], return_counts=True)[1]
    tokens, sizes = order[np.repeat(sizes > 1, sizes)], sizes[sizes > 1]
    return Mentions(tokens, np.repeat(np.arange(len(sizes)), sizes), sizes)


def document_edges(sentences: int, documents: np.ndarray | None) -> np.ndarray:
    """The sentences at which documents start, and the end."""
    if documents is None:
        return np.arange(sentences + 1)
    return np.append(np.flatnonzero(np.diff(documents, prepend=-1)), sentences)


def cut_batches(sizes: Sequence[int] | np.ndarray, limit: int) -> list[slice]:
    """Runs of consecutive items whose sizes add up to about `limit`."""
    numbers = (np.cumsum(sizes) - sizes) // limit
    cuts = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(sizes)]
    return list(map(slice, cuts, cuts[1:]))
