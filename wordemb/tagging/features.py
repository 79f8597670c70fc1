"""What the network sees of a token: its row of the pretrained table, and its word, shape, prefixes and suffixes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import itemgetter

import numpy as np

from wordemb.corpora.normalize import normalize
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.vectors.search import lengths
from wordemb.vectors.table import Vectors
from wordemb.vectors.whiten import whitening

SLOTS = ("word", "shape", "prefix1", "prefix2", "prefix3", "suffix1", "suffix2", "suffix3", "suffix4")
_AFFIXES = [itemgetter(slice(length)) for length in (1, 2, 3)]
_AFFIXES += [itemgetter(slice(-length, None)) for length in (1, 2, 3, 4)]
_DIGIT = re.compile(r"\d")
# A table's weaker directions would otherwise drown in dropout's noise.
_WHITENING = 0.7
_LONG_RUN = re.compile(r"(.)\1\1+")


class _CharacterClasses(dict[int, str]):
    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        by_category = {"Lu": "X", "Lt": "X", "Ll": "x", "Nd": "0", "So": "©"}
        self[code] = by_category.get(category, "o" if category[0] in "LM" else normalize(chr(code)))
        return self[code]


_CLASSES = _CharacterClasses()


def describe(tokens: Sequence[str]) -> list[list[str]]:
    """For each of `SLOTS`, a value per token. The shape of `McDonald's` is `XxXxx'x`."""
    if not tokens:
        return [[] for _ in SLOTS]
    # All tokens are worked on as one string, a token to a line.
    lines = unicodedata.normalize("NFKC", "\n".join([token[:100].replace("\n", " ") for token in tokens]))
    words = _DIGIT.sub("0", normalize(lines)).split("\n")
    cased = "\n".join([token if word.islower() else word for token, word in zip(lines.split("\n"), words)])
    outlines = cased.translate(_CLASSES).split("\n")
    shapes = {outline: _LONG_RUN.sub(r"\1\1", outline)[:10] for outline in set(outlines)}
    return [words, list(map(shapes.__getitem__, outlines)), *(list(map(affix, words)) for affix in _AFFIXES)]


def fold_case(words: Sequence[str]) -> np.ndarray:
    """A number per word, the same for those that differ in case alone."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(word.lower(), len(numbers)) for word in words], np.int64)


class Features:
    """`values` lists, for each slot, the values that have a row. A slot's first row stands for all the others."""

    def __init__(
        self, values: Sequence[Sequence[str]], vectors: Vectors | None, whitening: np.ndarray, gazetteer: Gazetteer
    ) -> None:
        self.values, self.vectors, self.whitening, self.gazetteer = values, vectors, whitening, gazetteer
        *self.unknown_rows, self.rows = np.cumsum([0, *(len(some) + 1 for some in values)]).tolist()
        self._rows = [dict(zip(some, range(first + 1, self.rows))) for some, first in zip(values, self.unknown_rows)]
        self.dim = vectors.vector_size + 2 if vectors is not None else 0
        self.longest = (self.dim + 36) ** 0.5  # no pretrained input is longer, since the last two numbers are small

    @classmethod
    def learn(
        cls,
        tokens: Mapping[str, int],
        min_count: int,
        vectors: Vectors | None,
        gazetteer: Gazetteer,
        earlier: "Features | None" = None,
    ) -> "Features":
        """Within each slot, the `earlier` values come first."""
        values = []
        for slot, described in enumerate(describe(list(tokens))):
            counts = Counter(dict.fromkeys(earlier.values[slot] if earlier else (), min_count))
            for value, count in zip(described, tokens.values()):
                counts[value] += count
            values.append([value for value, count in counts.items() if count >= min_count])
        if earlier is not None:
            return cls(values, vectors, earlier.whitening, gazetteer)
        matrix = np.zeros((0, 0), np.float32) if vectors is None else whitening(vectors.vectors, _WHITENING)
        return cls(values, vectors, matrix, gazetteer)

    def encode(self, tokens: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Pretrained inputs (tokens, dim) and feature rows (tokens, slots).

        The inputs are the whitened vector at unit variance, whether it is only a guess, and its rank in the table.
        """
        rows = np.empty((len(tokens), len(SLOTS)), np.int64)
        for slot, values in enumerate(describe(tokens)):
            rows[:, slot] = np.fromiter(map(self._rows[slot].get, values, repeat(self.unknown_rows[slot])), np.int64)
        pretrained = np.empty((len(tokens), self.dim), np.float32)
        if self.vectors is not None:
            ranks = self.vectors.find_rows(tokens)
            vectors = self.vectors.embed(tokens, ranks) @ self.whitening
            scales = np.float32(vectors.shape[1] ** 0.5) / lengths(vectors).clip(min=1e-20)
            np.multiply(vectors, scales[:, None], out=pretrained[:, :-2])
            pretrained[:, -2] = 2 * (ranks < 0)
            pretrained[:, -1] = (ranks >= 0) * (np.log(ranks + 2) / 3 - 2)
        return pretrained, rows
