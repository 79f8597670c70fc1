"""Cut a corpus into batches, and tokenise each into ids over a word list of its own.

Most of a text is repeats, so only its distinct space-separated strings go through the normaliser and the
tokeniser. Arrow and tokenizers release the GIL, and batches share nothing, so they run on threads.
"""

import zlib
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordemb.corpora.documents import Document
from wordemb.corpora.normalize import normalize
from wordemb.corpora.sources import Source
from wordemb.corpora.tokenize import space_words

BOUNDARY = -1
BATCH_CHARACTERS = 1 << 24
# The tokeniser holds a dozen bytes for each one it reads, and in a script without spaces no string repeats.
_STRINGS_AT_ONCE = 10_000


class Cursor(NamedTuple):
    """A place in a corpus: a source, and how many of its documents lie before."""

    source: int = 0
    documents: int = 0


class Batch(NamedTuple):
    """Documents of one kind, all text or all token lists."""

    documents: list[Document]
    end: Cursor


class Segment(NamedTuple):
    """`ids` index `words`, with a `BOUNDARY` after each document."""

    words: list[str]
    ids: np.ndarray

    def checksum(self) -> int:
        return zlib.crc32(self.ids.data, zlib.crc32("\n".join(self.words).encode()))

    def count_words(self) -> np.ndarray:
        return np.bincount(self.ids - BOUNDARY, minlength=len(self.words) + 1)[1:]

    def truncate(self, tokens: int) -> "Segment":
        ends = np.flatnonzero(self.ids != BOUNDARY)
        return self if len(ends) <= tokens else Segment(self.words, self.ids[: ends[tokens]])


def read_batches(sources: Sequence[Source], start: Cursor, characters: int) -> Generator[Batch, None, None]:
    documents: list[Document] = []
    size, end = 0, start
    for index in range(start.source, len(sources)):
        position = start.documents if index == start.source else 0
        with closing(sources[index].read(position)) as stream:
            for document in stream:
                if documents and type(document) is not type(documents[0]):
                    yield Batch(documents, Cursor(index, position))
                    documents, size = [], 0
                documents.append(document)
                position += 1
                # An empty document weighs something, and a token as an object weighs more than its letters.
                size += 8 + len(document) * (1 if isinstance(document, str) else 24)
                if size >= characters:
                    yield Batch(documents, Cursor(index, position))
                    documents, size = [], 0
        end = Cursor(index + 1, 0)
    if documents:
        yield Batch(documents, end)


def tokenize_batch(documents: Sequence[Document]) -> Segment:
    is_text = isinstance(documents[0], str)
    strings = pc.ascii_split_whitespace(_to_arrow(documents)) if is_text else _to_arrow_lists(documents)
    encoded = strings.values.dictionary_encode()
    document_ends = strings.offsets.to_numpy()[1:]
    del strings
    distinct = encoded.dictionary
    if is_text:
        pieces = _split_distinct(distinct)
    else:
        tokens = (normalize(token).split() for token in distinct.to_pylist())
        pieces = pa.array([["_".join(parts)] if parts else [] for parts in tokens], pa.list_(pa.string()))
    words = pieces.flatten().dictionary_encode()
    ids = pa.ListArray.from_arrays(pieces.offsets, words.indices).take(encoded.indices)
    boundaries = np.unique(ids.offsets.to_numpy()[document_ends])
    return Segment(words.dictionary.to_pylist(), np.insert(ids.values.to_numpy(), boundaries[boundaries > 0], BOUNDARY))


def _to_arrow(texts: Sequence[Document]) -> pa.Array:
    # Encoded here, so that half an emoji (JSON can spell one) is dropped and does not stop the run.
    return pa.array([text.encode(errors="ignore") for text in texts], pa.binary()).view(pa.string())  # type: ignore[union-attr]


def _to_arrow_lists(documents: Sequence[Document]) -> pa.ListArray:
    offsets = np.cumsum([0, *map(len, documents)], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, _to_arrow([token for tokens in documents for token in tokens]))


def _split_distinct(distinct: pa.Array) -> pa.ListArray:
    """The words of each string. ASCII letters alone, which is half of English, are one word for certain."""
    plain = pc.ascii_is_alpha(distinct)
    words = pc.ascii_lower(distinct.filter(plain))
    singles = pa.ListArray.from_arrays(np.arange(len(words) + 1, dtype=np.int32), words)
    rest = distinct.filter(pc.invert(plain))
    others = [_split_strings(rest[start : start + _STRINGS_AT_ONCE]) for start in range(0, len(rest), _STRINGS_AT_ONCE)]
    is_plain = plain.to_numpy(zero_copy_only=False)
    places = np.where(is_plain, np.cumsum(is_plain), len(words) + np.cumsum(~is_plain)) - 1
    return pa.concat_arrays([singles, *others]).take(places)


def _split_strings(strings: pa.Array) -> pa.ListArray:
    spaced = pa.array([space_words(normalize("\n".join(strings.to_pylist())))])
    per_string = pc.split_pattern(spaced, "\n ").values
    pieces = pc.split_pattern(per_string, " ")
    # Each word is followed by a space, so every list ends in an empty string.
    offsets = pieces.offsets.to_numpy() - np.arange(len(pieces) + 1, dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, pieces.values.filter(pc.not_equal(pieces.values, "")))
