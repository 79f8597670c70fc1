"""Which words get a row."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from wordemb.corpora.normalize import normalize
from wordemb.corpora.token_store import TokenStore, add_counts
from wordemb.errors import InputError
from wordemb.language_model.settings import Settings
from wordemb.ranks import Ranks
from wordemb.vectors.table import Vectors

# The count assumed for a word of an imported table, which comes without counts.
_IMPORTED_COUNT = 100


class Vocabulary(NamedTuple):
    """Words, commonest first, with their counts in this corpus and in all that the model has read."""

    words: list[str]
    counts: np.ndarray
    lifetime_counts: np.ndarray


def choose_vocabulary(store: TokenStore, settings: Settings, earlier: Vectors | None, ranks: Ranks) -> Vocabulary:
    """The commonest words of the corpus, and every word of an `earlier` model."""
    counts = _count_words(store, max(2_000_000, 4 * settings.max_vocab), ranks)
    lifetime: Counter[str] = Counter()
    if earlier is not None:
        before = earlier.counts.tolist() if earlier.counts is not None else [_IMPORTED_COUNT] * len(earlier)
        for word, count in zip(map(normalize, earlier.index_to_key), before):
            lifetime.setdefault(word, count + counts[word])
    frequent = [word for word, count in counts.items() if count >= (settings.min_count or 1) and word not in lifetime]
    # Sorting alphabetically first makes the order independent of how the corpus was cut into files.
    frequent = sorted(sorted(frequent), key=counts.__getitem__, reverse=True)[: settings.max_vocab]
    lifetime.update({word: counts[word] for word in frequent})
    words = sorted(lifetime, key=lifetime.__getitem__, reverse=True)
    in_corpus = np.array([counts[word] for word in words], np.int64)
    if np.count_nonzero(in_corpus) < 2:
        raise InputError(f"fewer than two words reach --min-count {settings.min_count}; lower it or give more text")
    return Vocabulary(words, in_corpus, np.array([lifetime[word] for word in words], np.int64))


def _count_words(store: TokenStore, capacity: int, ranks: Ranks) -> Counter[str]:
    counts = store.count_words(capacity)
    if ranks.size == 1:
        return counts
    own = list(counts), list(counts.values())
    return add_counts(lambda: (ranks.broadcast(own, source) for source in range(ranks.size)), capacity)
