"""Find where runs of tokens spell the entries of some lists."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from wordemb.corpora.batch import edges_of
from wordemb.simd import lean_kernel

PLACES = 4  # of a token in an entry
FIRST, INNER, LAST, WHOLE = range(PLACES)


def _spell(strings: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The code points of all the strings, and where they meet."""
    codes = np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), np.uint32)
    return codes, edges_of(np.fromiter(map(len, strings), np.int64, len(strings)))


class NameIndex:
    """All entries in order, so that those with the same start lie together."""

    def __init__(self, lists: Sequence[Sequence[str]]) -> None:
        entries = np.array([*chain(*lists)], object)
        order = entries.argsort(kind="stable")
        self._entries = _spell(entries[order].tolist())
        self._owners = np.repeat(np.arange(len(lists)), [len(some) for some in lists])[order]

    def mark(self, words: Sequence[str], ids: np.ndarray, edges: np.ndarray, marks: np.ndarray) -> None:
        """Set marks[token, list, place]."""
        _mark(*self._entries, self._owners, *_spell(words), ids, edges, marks)


@lean_kernel
def _first_from(codes: np.ndarray, starts: np.ndarray, low: int, high: int, depth: int, code: int) -> int:
    """Of entries that agree up to `depth`, the first that goes on with `code` or a higher one."""
    while low < high:
        middle = (low + high) // 2
        if starts[middle] + depth < starts[middle + 1] and codes[starts[middle] + depth] >= code:
            high = middle
        else:
            low = middle + 1
    return low


@lean_kernel
def _mark(
    codes: np.ndarray,
    starts: np.ndarray,
    owners: np.ndarray,
    word_codes: np.ndarray,
    word_starts: np.ndarray,
    ids: np.ndarray,
    edges: np.ndarray,
    marks: np.ndarray,
) -> None:
    """The entries from `low` to `high` are those that start with the `depth` characters of the tokens so far."""
    for sentence in range(len(edges) - 1):
        for first in range(edges[sentence], edges[sentence + 1]):
            low, high, depth = 0, len(owners), 0
            for last in range(first, edges[sentence + 1]):
                characters = range(word_starts[ids[last]], word_starts[ids[last] + 1])
                for at in characters:
                    low = _first_from(codes, starts, low, high, depth, np.int64(word_codes[at]))
                    high = _first_from(codes, starts, low, high, depth, np.int64(word_codes[at]) + 1)
                    depth += 1
                if low == high or not len(characters):
                    break
                for entry in range(low, high):
                    if starts[entry + 1] - starts[entry] > depth:
                        break
                    for token in range(first, last + 1):
                        at_end = LAST if token == last else INNER
                        marks[token, owners[entry], WHOLE if first == last else FIRST if token == first else at_end] = 1
