"""The documents nearest to a query by cosine, found exactly and in one pass."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wordemb.corpora.documents import Document
from wordemb.errors import InputError
from wordemb.vectors.search import Searcher

_ROWS_AT_ONCE = 1 << 15


class Encoded(NamedTuple):
    """Some codes, and their documents where those are at hand."""

    codes: np.ndarray
    documents: Sequence[Document] | None


class Match(NamedTuple):
    row: int  # counting from 0, as in the array of codes
    cosine: float
    document: Document | None


def parts_of_codes(codes: np.ndarray, dim: int, name: object = None) -> Iterator[Encoded]:
    if codes.ndim != 2 or codes.shape[1] != dim or codes.dtype.kind != "f":
        cause = f"expected this model's codes, {dim} floats to a row, not {codes.dtype} of shape {codes.shape}"
        raise InputError(cause, name)
    for start in range(0, len(codes), _ROWS_AT_ONCE):
        part = np.asarray(codes[start : start + _ROWS_AT_ONCE], np.float32)
        if not np.isfinite(part).all():
            raise InputError("the codes hold NaN or infinity", name)
        yield Encoded(part, None)


def nearest(queries: np.ndarray, parts: Iterable[Encoded], count: int) -> list[list[Match]]:
    """The best matches of each query's code, best first. A document with no known word matches nothing."""
    best: list[list[Match]] = [[] for _ in queries]
    first = 0
    for codes, documents in parts:
        known = np.flatnonzero(codes.any(axis=1))
        if len(known):
            rows, cosines = Searcher(codes[known]).nearest_many(queries, count, len(known))
            for matches, found, scores in zip(best, known[rows].tolist(), cosines.tolist()):
                texts = (documents[row] if documents else None for row in found)
                matches += map(Match, (first + row for row in found), scores, texts)
                matches.sort(key=lambda match: -match.cosine)
                del matches[count:]
        first += len(codes)
    return best
