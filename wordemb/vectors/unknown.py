"""What can be said of a word that has no row."""

import difflib
from collections.abc import Sequence
from itertools import chain, compress
from typing import TYPE_CHECKING

import numpy as np

from wordemb.corpora.normalize import normalize
from wordemb.corpora.tokenize import split_words
from wordemb.vectors.search import unit
from wordemb.vectors.subwords import sum_by_owner

if TYPE_CHECKING:
    from wordemb.vectors.table import Vectors

# Only this much of a token is looked at, so a huge one costs no more than a long one.
_CHARACTERS = 100


def guess_vectors(table: "Vectors", tokens: Sequence[str]) -> np.ndarray:
    """The mean direction of each token's words (`well-known` has two), each from its row or its subwords."""
    lines = normalize("\n".join([token[:_CHARACTERS].replace("\n", " ") for token in tokens]))
    pieces = [
        words if len(words) == 1 else [word for word in words if word[0].isalnum()] or words
        for words in split_words(lines.split("\n"))
    ]
    words = list(chain.from_iterable(pieces))
    rows = table.find_rows(words)
    vectors = np.zeros((len(words), table.vector_size), np.float32)
    vectors[rows >= 0] = table.vectors[rows[rows >= 0]]
    if table.subwords is not None and (rows < 0).any():
        vectors[rows < 0] = table.subwords.embed(list(compress(words, (rows < 0).tolist())))
    return unit(sum_by_owner(unit(vectors), np.repeat(np.arange(len(tokens)), list(map(len, pieces))), len(tokens)))


def similar_spellings(word: str, words: Sequence[str], count: int) -> list[str]:
    """The closest spellings among the words that share the most letter pairs with `word`."""
    plain = normalize(word[:_CHARACTERS])
    characters = _code_points("\n".join(["", *words, ""]).lower())
    wanted = _code_points(f"\n{plain}\n")
    hits = np.isin(characters[:-1] << 11 ^ characters[1:], wanted[:-1] << 11 ^ wanted[1:], kind="table")
    starts = np.flatnonzero(characters == ord("\n"))
    overlap = np.add.reduceat(hits, starts[:-1], dtype=np.int32) / (np.diff(starts) + len(wanted))
    shortlist = [words[row] for row in np.argsort(-overlap[: len(words)], kind="stable")[:300]]

    def closeness(candidate: str) -> float:
        matcher = difflib.SequenceMatcher(None, plain, candidate.lower())
        return (matcher.ratio() + matcher.quick_ratio()) / 2  # the second ignores order, which forgives swaps

    return [close for close in sorted(shortlist, key=closeness, reverse=True)[:count] if closeness(close) > 0.65]


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32) & 0x3FFF
