"""Sentences laid end to end without padding, as the torch network and the CPU runtime both take them."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np


def edges_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def neighbours(edges: np.ndarray, offsets: Sequence[int]) -> np.ndarray:
    """(positions, offsets): the position at each offset, or one past the last if that is outside the sequence."""
    lengths = np.diff(edges)
    wanted = np.arange(edges[-1])[:, None] + np.asarray(offsets)
    inside = (wanted >= np.repeat(edges[:-1], lengths)[:, None]) & (wanted < np.repeat(edges[1:], lengths)[:, None])
    return np.where(inside, wanted, edges[-1])


class Copies(NamedTuple):
    """A copy of its sentence for each predicate."""

    edges: np.ndarray
    predicates: np.ndarray  # for each copy, its predicate's token
    tokens: np.ndarray  # for each position, its token,
    owners: np.ndarray  # its copy,
    distances: np.ndarray  # and how far it is after the predicate


def copy_per_predicate(edges: np.ndarray, predicates: Sequence[Sequence[int]]) -> Copies:
    sentences = np.repeat(np.arange(len(predicates)), list(map(len, predicates)))
    starts, lengths = edges[sentences], np.diff(edges)[sentences]
    places = starts + np.fromiter(chain.from_iterable(predicates), np.int64)
    copy_edges, owners = edges_of(lengths), np.repeat(np.arange(len(sentences)), lengths)
    tokens = np.arange(len(owners)) + (starts - copy_edges[:-1])[owners]
    return Copies(copy_edges, places, tokens, owners, tokens - places[owners])


def cut_batches(sizes: Sequence[int] | np.ndarray, limit: int) -> list[slice]:
    """Runs of consecutive items whose sizes add up to about `limit`."""
    numbers = (np.cumsum(sizes) - sizes) // limit
    cuts = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(sizes)]
    return list(map(slice, cuts, cuts[1:]))
