"""The first layer is linear in the words, so it is worked out once per distinct token and window position."""

import threading
from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np

from wordemb.products import Factor
from wordemb.vectors.search import lengths

_ON_PROBATION = 200_000
_WORDS_AT_ONCE = 512


class WordCache:
    """`inputs` gives the rows that `weights` multiplies. A row never changes once it is here, so reads need no lock.

    Rows are 16-bit multiples of `step`, which no input up to the length `longest` can overflow.
    Until a quarter of the rows are taken every word gets one; after that, those that a second batch asks for.
    """

    def __init__(
        self, inputs: Callable[[Sequence[str]], np.ndarray], longest: float, weights: np.ndarray, size_in_bytes: int
    ) -> None:
        self.step = np.float32(max(longest * lengths(weights.T).max(), 1e-6) / 32_000)
        self._inputs, self._weights = inputs, Factor(weights / self.step)
        self.rows = np.zeros((size_in_bytes // (2 * weights.shape[1]), weights.shape[1]), np.int16)
        self._slots: dict[str, int] = {}
        self._seen_once: set[str] = set()
        self._taken = 0
        self._lock = threading.Lock()

    def find(self, words: list[str]) -> tuple[np.ndarray, np.ndarray | None]:
        """For each word, its row. A negative slot -1 - i stands for row i of the inputs that are returned too."""
        slots = np.array(list(map(self._slots.get, words, repeat(-1))), np.int64)
        if not len(missing := (slots < 0).nonzero()[0]):
            return slots, None
        new = [words[number] for number in missing.tolist()]
        inputs = self._inputs(new)
        with self._lock:
            first, admitted = self._taken, self._admit(new)
            last = self._taken = first + len(admitted)
        for start in range(0, len(admitted), _WORDS_AT_ONCE):
            some = admitted[start : start + _WORDS_AT_ONCE]
            self.rows[first + start : first + start + len(some)] = self._tabulate(inputs[some])
        self._slots.update(zip([new[number] for number in admitted], range(first, last)))
        slots[missing] = -1 - np.arange(len(missing))
        slots[missing[admitted]] = np.arange(first, last)
        return slots, inputs

    def tabulate_rest(self, slots: np.ndarray, inputs: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Rows for the tokens with a negative slot, and `slots` with those now standing for the new rows."""
        if inputs is None:
            return slots, self.rows
        outside = (slots < 0).nonzero()[0]
        wanted, places = np.unique(-1 - slots[outside], return_inverse=True)
        slots = slots.copy()
        slots[outside] = -1 - places
        return slots, self._tabulate(inputs[wanted])

    def _tabulate(self, inputs: np.ndarray) -> np.ndarray:
        return self._weights.multiply(inputs, dtype=np.int16)

    def _admit(self, words: list[str]) -> list[int]:
        if not (room := len(self.rows) - self._taken):
            self._seen_once.clear()
            return []
        free = max(0, len(self.rows) // 4 - self._taken)
        admitted = [number for number, word in enumerate(words) if number < free or word in self._seen_once]
        if len(self._seen_once) > _ON_PROBATION:
            self._seen_once.clear()
        self._seen_once.update(words[free:])
        return admitted[:room]
