"""Divide a corpus among processes that do not talk to each other, so that each document goes to exactly one.

The sources are laid end to end by size, and cut into equal stretches. A source that a cut passes through is read by
both sides, and its documents are dealt between them.
"""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice, pairwise

from wordemb.corpora.documents import Document
from wordemb.corpora.sources import Source
from wordemb.errors import InputError

# A cut moves by up to this share of a part to fall between two sources, which saves fetching one of them twice.
_SLACK = 0.02
# Its multiples, modulo 1, are spread evenly over any stretch of them.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def take_part(sources: Sequence[Source], part: int, parts: int) -> list[Source]:
    if parts == 1:
        return list(sources)
    for source in sources:
        if source.fingerprint is None and not source.opening:
            raise InputError("a pipe cannot be divided among ranks; save it, and name the file", source.name)
    known = [source.text_bytes for source in sources if source.text_bytes is not None]
    typical = sum(known) // max(1, len(known))
    sizes = (max(1, typical if source.text_bytes is None else source.text_bytes) for source in sources)
    edges = list(accumulate(sizes, initial=0))
    first, last = (_cut(edges, number, parts) for number in (part, part + 1))
    return [
        _share(source, max(0, (first - start) / (end - start)), min(1, (last - start) / (end - start)))
        for source, (start, end) in zip(sources, pairwise(edges))
        if start < last and first < end
    ]


def _cut(edges: Sequence[int], number: int, parts: int) -> float:
    ideal = edges[-1] * number / parts
    nearest = min(edges, key=lambda edge: abs(edge - ideal))
    return nearest if abs(nearest - ideal) <= _SLACK * edges[-1] / parts else ideal


def _share(source: Source, low: float, high: float) -> Source:
    if (low, high) == (0, 1):
        return source
    size = source.text_bytes and round(source.text_bytes * (high - low))
    return replace(source, read=partial(_read_share, source, low, high), text_bytes=size)


def _read_share(source: Source, low: float, high: float, skip: int) -> Generator[Document, None, None]:
    with closing(source.read(0)) as documents:
        dealt = (document for number, document in enumerate(documents) if low <= number * _GOLDEN_RATIO % 1 < high)
        yield from islice(dealt, skip, None)
