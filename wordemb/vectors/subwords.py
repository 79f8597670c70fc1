"""A vector for any string: the sum of the vectors of its character 3- to 6-grams, over the root of their number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SHORTEST, LONGEST = 3, 6
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def hash_ngrams(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """A 64-bit key for each n-gram of each `<word>`, in word order, and the index of the word it came from."""
    marked = "".join(f"<{word}>" for word in words)
    characters = np.frombuffer(marked.encode("utf-32-le", "surrogatepass"), np.uint32)
    lengths = np.fromiter(map(len, words), np.int32, len(words)) + 2
    owners = np.repeat(np.arange(len(words), dtype=np.int32), lengths)
    room = np.cumsum(lengths, dtype=np.int32)[owners] - np.arange(len(characters), dtype=np.int32)
    padded = np.concatenate([characters, np.zeros(LONGEST, np.uint32)])
    keys = np.empty((len(characters), LONGEST - SHORTEST + 1), np.uint64)
    key = np.zeros(len(characters), np.uint64)
    for length in range(1, LONGEST + 1):
        key = (key + padded[length - 1 : length - 1 + len(characters)]) * _MULTIPLIER
        if length >= SHORTEST:
            keys[:, length - SHORTEST] = key
    fits = room[:, None] >= np.arange(SHORTEST, LONGEST + 1)
    return keys[fits], np.repeat(owners, np.clip(room - SHORTEST + 1, 0, keys.shape[1]))


def sum_by_owner(rows: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` owners, the sum of its rows. `owners` never falls."""
    sums, starts = np.zeros((count, rows.shape[1]), np.float32), np.flatnonzero(np.diff(owners, prepend=-1))
    sums[owners[starts]] = np.add.reduceat(rows, starts) if len(starts) else 0
    return sums


class Subwords(NamedTuple):
    keys: np.ndarray  # sorted
    vectors: np.ndarray

    def embed(self, words: Sequence[str]) -> np.ndarray:
        """A row per word. An unknown n-gram counts as zeros, so a word with no known one is all zeros."""
        known_keys, vectors = self
        keys, owners = hash_ngrams(words)
        distinct, places = np.unique(keys, return_inverse=True)  # in order, the search stays in the cache
        rows = np.searchsorted(known_keys, distinct).clip(max=len(known_keys) - 1)
        found = known_keys[rows] == distinct
        known = found[places]
        parts = vectors.take(rows[found], axis=0).astype(np.float32).take((found.cumsum() - 1)[places[known]], axis=0)
        sums = sum_by_owner(parts, owners[known], len(words))
        return sums / np.sqrt(np.bincount(owners, minlength=len(words)).clip(min=1), dtype=np.float32)[:, None]
