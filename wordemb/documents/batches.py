"""What one update sees: some bags, their corruption, and the sample of zeros that is decoded."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordemb.documents.features import Bags
from wordemb.documents.settings import BATCH_DOCUMENTS

# Very long documents come in smaller batches, since torch holds a row of weights for every entry.
_BATCH_ENTRIES = 1 << 18


class Batch(NamedTuple):
    """Entries as in `Bags`. Masking only removes features, so the clean non-zeros include the corrupted ones."""

    documents: np.ndarray
    features: np.ndarray
    inputs: np.ndarray  # per entry; 0 where it is masked
    exposures: np.ndarray  # per document: the logarithm of its length over the corpus's mean
    sample: np.ndarray  # the features that are decoded for every document, ascending
    importance: np.ndarray  # for each of those, 1 over its chance of being drawn


class Corrupter:
    """Makes batches for a corpus in which `counts[f]` of the `documents` hold feature f."""

    def __init__(self, counts: np.ndarray, documents: int, samples: int) -> None:
        self.idf = (1 + np.log((1 + documents) / (1 + counts))).astype(np.float32)
        self._mean_length = counts.sum() / documents
        self._chances = sampling_chances(counts, samples)
        self._edges = np.cumsum(self._chances)

    def batch(self, bags: Bags, noise: float, random: np.random.Generator) -> Batch:
        kept = random.random(len(bags.features), np.float32) >= noise
        inputs = bags.inputs(self.idf) * kept * np.float32(1 / (1 - noise))
        exposures = np.log(bags.lengths.clip(min=1) / self._mean_length).astype(np.float32)
        return Batch(bags.documents, bags.features, inputs, exposures, *self.draw(random.random()))

    def draw(self, start: float) -> tuple[np.ndarray, np.ndarray]:
        """Systematic sampling: with the chances laid end to end, the features under `start`, `start` + 1, ..."""
        sample = np.searchsorted(self._edges, np.arange(start, self._edges[-1]), "right")
        sample = sample[np.diff(sample, append=len(self._edges)) > 0]  # rounding may repeat one, or pass the end
        return sample, (1 / self._chances[sample]).astype(np.float32)


def sampling_chances(counts: np.ndarray, samples: int) -> np.ndarray:
    """Chances that sum to `samples`, in proportion to the counts but at most 1.

    A zero's loss grows with its feature's frequency, so the weighted terms are of like size and their sum varies least.
    """
    if samples >= len(counts):
        return np.ones(len(counts))
    descending = np.sort(counts)[::-1]
    # The factor to use if the k commonest features are certain, for each k.
    factors = (samples - np.arange(len(counts))) / np.cumsum(descending[::-1])[::-1]
    return np.minimum(1, counts * factors[np.argmax(factors * descending <= 1)])


def split(bags: Bags, random: np.random.Generator) -> Iterator[tuple[float, np.ndarray]]:
    """The documents' numbers in shuffled batches of equal size, each after the share that came before it."""
    count = max(-(-bags.size // BATCH_DOCUMENTS), min(-(-len(bags.features) // _BATCH_ENTRIES), bags.size // 8))
    for number, documents in enumerate(np.array_split(random.permutation(bags.size), count)):
        yield number / count, documents
