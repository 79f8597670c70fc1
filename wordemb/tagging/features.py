"""What the network sees of a token: its row of the pretrained table, and its word, shape, prefixes and suffixes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from wordemb.corpora.normalize import normalize
from wordemb.vectors.search import unit
from wordemb.vectors.table import Vectors

SLOTS = ("word", "shape", "prefix1", "prefix2", "prefix3", "suffix1", "suffix2", "suffix3", "suffix4")
_DIGIT = re.compile(r"\d")
_LONG_RUN = re.compile(r"(.)(?=\1\1)")


class _CharacterClasses(dict[int, str]):
    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        by_category = {"Lu": "X", "Lt": "X", "Ll": "x", "Nd": "0", "So": "©"}
        self[code] = by_category.get(category, "o" if category[0] in "LM" else normalize(chr(code)))
        return self[code]


_CLASSES = _CharacterClasses()


def describe(token: str) -> tuple[str, ...]:
    """A value for each of `SLOTS`. The shape of `McDonald's` is `XxXxx'x`."""
    word = _DIGIT.sub("0", normalize(token))
    cased = unicodedata.normalize("NFKC", token) if word.islower() else word
    shape = _LONG_RUN.sub("", cased[:100].translate(_CLASSES))[:10]
    return word, shape, word[:1], word[:2], word[:3], word[-1:], word[-2:], word[-3:], word[-4:]


class Features:
    """`values` lists, for each slot, the values that have a row. A slot's first row stands for all the others."""

    def __init__(self, values: Sequence[Sequence[str]], vectors: Vectors | None) -> None:
        self.values, self.vectors = values, vectors
        *self.unknown_rows, self.rows = np.cumsum([0, *(len(some) + 1 for some in values)]).tolist()
        self._rows = [dict(zip(some, range(first + 1, self.rows))) for some, first in zip(values, self.unknown_rows)]
        self.dim = vectors.vector_size if vectors is not None else 0

    @classmethod
    def learn(cls, tokens: Mapping[str, int], vectors: Vectors | None, min_count: int) -> "Features":
        counts: list[Counter[str]] = [Counter() for _ in SLOTS]
        for token, count in tokens.items():
            for slot, value in zip(counts, describe(token)):
                slot[value] += count
        return cls([[value for value, count in slot.items() if count >= min_count] for slot in counts], vectors)

    def encode(self, tokens: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Pretrained vectors (tokens, dim), scaled to unit variance, and feature rows (tokens, slots)."""
        rows = np.empty((len(tokens), len(SLOTS)), np.int64)
        for slot, values in enumerate(zip(*map(describe, tokens))):
            known, unknown = self._rows[slot].get, self.unknown_rows[slot]
            rows[:, slot] = [known(value, unknown) for value in values]
        if self.vectors is None:
            return np.zeros((len(tokens), 0), np.float32), rows
        return unit(self.vectors.embed(tokens)) * np.float32(self.dim**0.5), rows
