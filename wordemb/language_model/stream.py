"""What is trained on, and when: shuffled blocks of the corpus, thinned of frequent words.

A step is one block. Its content depends on the seed and the step's number alone, so a count of steps is all that a
checkpoint needs in order to continue the stream and the schedule.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wordemb.corpora.segments import BOUNDARY
from wordemb.corpora.token_store import UNKNOWN, TokenStore
from wordemb.language_model.settings import Settings
from wordemb.simd import kernel

_BLOCK = 1 << 16
_HELD_OUT_BLOCKS = 64
_HELD_OUT_SHARE = 0.01
_NOISE_POWER = 0.66
_CERTAIN = 1 << 24
# Merging shortens the moves of the ranks. This makes up for it; twice the rate did worse, even with eight.
_PACE_AMONG_RANKS = 1.3


class Windows(NamedTuple):
    """Words enough for a whole number of batches, and the number of each word's document."""

    words: np.ndarray
    documents: np.ndarray
    batches: int
    seed: int  # for drawing the corruptions


class Stream:
    def __init__(self, store: TokenStore, counts: np.ndarray, settings: Settings, share: float = 1) -> None:
        """`counts` are of the whole corpus, of which `store` holds this `share`."""
        self._store, self._settings = store, settings
        self._first_pace = _PACE_AMONG_RANKS if share < 1 else 1
        self._block = min(_BLOCK, max(1024, len(store) // _HELD_OUT_BLOCKS))
        self.blocks = max(1, round(len(store) / self._block))
        self.steps = self.blocks * (settings.epochs or 1)
        self._held_out_every = -(-self.blocks // _HELD_OUT_BLOCKS)

        # A word of frequency f is kept with probability sqrt(sample / f), as in word2vec.
        kept = np.minimum(1, np.sqrt((settings.sample or 1) * counts.sum() / counts.clip(min=1)))
        self._thresholds = np.concatenate([np.zeros(-UNKNOWN), kept * _CERTAIN]).astype(np.int32)
        self.windows_per_step = share * float(counts @ kept) / self.blocks

        # Corruptions are drawn evenly from this table, which a word fills in proportion to a power of its count.
        shares = np.cumsum(counts**_NOISE_POWER)
        ends = np.rint(shares / shares[-1] * max(1 << 16, 16 * len(counts))).astype(np.int64)
        self.noise = np.repeat(np.arange(len(counts), dtype=np.int32), np.diff(ends, prepend=0))

    def windows(self, steps: Sequence[int]) -> Windows:
        seed, blocks = self._settings.seed, self.blocks
        parts = [self._read(_block_order(seed, step // blocks, blocks)[step % blocks]) for step in steps]
        return self._thin(parts, np.random.default_rng([seed, 1, steps[0]]))

    def pace(self, step: float) -> float:
        """The factor on the learning rates, which falls evenly to zero."""
        return self._first_pace * (1 - step / self.steps)

    def held_out(self) -> Windows:
        """Text that is never trained on: the ends of blocks spread over the corpus."""
        parts = [self._read(block, held_out=True) for block in range(0, self.blocks, self._held_out_every)]
        return self._thin(parts, np.random.default_rng(0))

    def _read(self, block: int, *, held_out: bool = False) -> np.ndarray:
        start, end = (len(self._store) * edge // self.blocks for edge in (int(block), int(block) + 1))
        split = end - int((end - start) * _HELD_OUT_SHARE) if block % self._held_out_every == 0 else end
        return self._store.read(split, end - split) if held_out else self._store.read(start, split - start)

    def _thin(self, parts: list[np.ndarray], random: np.random.Generator) -> Windows:
        ids = np.concatenate([piece for part in parts for piece in (part, np.full(1, BOUNDARY, np.int32))])
        batch, overlap = self._settings.recipe.batch, self._settings.window - 1
        words, documents = _subsample(ids, self._thresholds, int(random.integers(1 << 62)), batch, overlap)
        return Windows(words, documents, len(words[overlap:]) // batch, int(random.integers(1 << 62)))


@lru_cache(maxsize=2)
def _block_order(seed: int, epoch: int, blocks: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(blocks)


@kernel
def _subsample(
    ids: np.ndarray, thresholds: np.ndarray, state: int, batch: int, overlap: int
) -> tuple[np.ndarray, np.ndarray]:
    """The words that are kept and their documents. The last batch is filled by starting over."""
    words = np.empty(len(ids) + batch + overlap, np.int32)
    documents = np.empty_like(words)
    kept = document = 0
    for word in ids:
        state = state * 6364136223846793005 + 1442695040888963407  # Knuth's linear congruential generator
        document += word == BOUNDARY
        words[np.uint64(kept)], documents[np.uint64(kept)] = word, document
        kept += (state >> 40) & (_CERTAIN - 1) < thresholds[np.uint64(word - UNKNOWN)]
    length = -(-kept // batch) * batch + overlap if kept else 0
    for index in range(kept, length):
        words[index], documents[index] = words[index - kept], documents[index - kept] + document
    return words[:length], documents[:length]
