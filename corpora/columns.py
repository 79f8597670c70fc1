"""Stream a column file or CoNLL-U as passages of whole sentences, keeping every line."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from wordemb.corpora.batch import Tokens
from wordemb.corpora.column_lines import DOCSTART, DOCUMENT_COMMENT, NAMED_TOKEN, LineReader, Lines
from wordemb.corpora.files import MAX_LINE_LENGTH, NEWLINES, Block, TextStream
from wordemb.corpora.layout import DOCUMENT_START, Layout
from wordemb.corpora.limits import MAX_SENTENCE, Pieces
from wordemb.corpora.strings import Strings
from wordemb.corpora.tables import Dialect, unquote
from wordemb.errors import InputError

SAMPLE_CHARACTERS = 1 << 18
# What may wait for the end of one sentence, or of one piece of a document.
MAX_WAITING_LINES, MAX_WAITING_BYTES = 1 << 20, 4 * MAX_LINE_LENGTH


class Rows(NamedTuple):
    """One sentence: its tokens, each token's fields and line number, and the number of its document."""

    tokens: list[str]
    fields: list[list[str]]
    line_numbers: list[int]
    document: int


@dataclass
class Passage:
    """Consecutive lines, which lie somewhere in `data`."""

    layout: Layout
    data: bytes
    table: np.ndarray  # see `Lines`
    first_line: int
    token_lines: np.ndarray  # columns of `table`
    edges: np.ndarray  # where sentences start and end in `token_lines`
    documents: np.ndarray | None

    @property
    def lines(self) -> list[str]:
        lines = Lines(*self.table)
        return self.data[lines.starts[0] : lines.ends[-1]].decode().split("\n")

    def between(self, starts: np.ndarray, ends: np.ndarray) -> Strings:
        return Strings(np.frombuffer(self.data, np.uint8), starts, ends)

    def tokens(self) -> Tokens:
        lines = Lines(*self.table)
        words, ids = self.between(lines.word_starts, lines.word_ends).take(self.token_lines).intern()
        if self.layout.dialect.quoted:
            words, places, *_ = Tokens.of([list(map(unquote, words))])
            ids = places[ids]
        return Tokens(words, ids, self.edges, self.documents)

    @property
    def newline(self) -> str | None:
        """How the file ends these lines, unless it does so in several ways."""
        endings = Lines(*self.table).endings
        return NEWLINES[endings[0]] if endings.min() == endings.max() else None

    def with_own_endings(self, written: bytes) -> bytes:
        """`written` has a line, ending in LF, for each of the passage's."""
        if newline := self.newline:
            return written if newline == "\n" else written.replace(b"\n", newline.encode())
        endings = (NEWLINES[ending].encode() for ending in Lines(*self.table).endings.tolist())
        return b"".join(map(bytes.__add__, written.split(b"\n"), endings))

    def sentences(self) -> Iterator[Rows]:
        lines, tokens, token_lines = self.lines, self.tokens().strings(), self.token_lines.tolist()
        documents = range(len(self.edges)) if self.documents is None else self.documents.tolist()
        for (start, end), document in zip(pairwise(self.edges.tolist()), documents):
            places = token_lines[start:end]
            fields = [self.layout.split(lines[place]) for place in places]
            yield Rows(tokens[start:end], fields, [self.first_line + place for place in places], document)

    def part(self, first: int, last: int) -> "Passage":
        """The sentences from `first` up to `last`, with the lines that follow them."""
        start, end = self.edges[first], self.edges[last]
        top = int(self.token_lines[start]) if first else 0
        bottom = self.token_lines[end] if end < len(self.token_lines) else None
        return replace(
            self,
            table=self.table[:, top:bottom],
            first_line=self.first_line + top,
            token_lines=self.token_lines[start:end] - top,
            edges=self.edges[first : last + 1] - start,
            documents=None if self.documents is None else self.documents[first:last],
        )


def sample_layout(text: TextStream, word_column: int | None = None) -> Layout:
    return Layout(_first_lines(text.head(SAMPLE_CHARACTERS), text.name), text.name, word_column)


def _first_lines(text: str, name: str) -> str:
    if len(text) <= SAMPLE_CHARACTERS // 2:
        return text
    sample = text[:SAMPLE_CHARACTERS].rpartition("\n")[0]
    if not sample:
        cause = "the line is too long for a row of columns; if this is running text, tag it with --text"
        raise InputError(cause, name, 1)
    return sample


def read_sentences(text: TextStream, layout: Layout | None = None) -> Iterator[Rows]:
    layout = layout or sample_layout(text)
    for passage in read_passages(text.blocks(), layout, text.name, documents=True):
        yield from passage.sentences()


def read_live(text: TextStream, word_column: int | None = None, *, documents: bool = False) -> Iterator[Passage]:
    """Like `read_passages`, with the layout taken from what has arrived by the end of the first sentence."""
    blocks, seen, sample = text.blocks(), [], ""
    for block in blocks:
        seen.append(block)
        sample += block.text
        if len(sample) > SAMPLE_CHARACTERS or sample.count("\n") > MAX_SENTENCE:
            break
        lines = pairwise(line.strip(" \t") for line in sample.split("\n")[:-1])
        if any(line and not after and not line.startswith(("#", DOCUMENT_START)) for line, after in lines):
            break
    sample = _first_lines(sample, text.name)
    layout = Layout(sample, text.name, word_column)
    if word_column is None and layout.is_prose():
        raise InputError("this looks like running text; pass --text, or --word-column if it is columns", text.name)
    blocks = chain(seen, blocks)
    if layout.conllu and layout.dialect.quoted:  # the format knows no quotes, and what is written back must be valid
        respell = partial(_without_quotes, layout.dialect)
        blocks = (block._replace(text=respell(block.text)) for block in blocks)
        layout = Layout(respell(sample), text.name, word_column, Dialect())
        if not layout.conllu:
            raise InputError("in CoNLL-U no cell may be empty; write _ there", text.name)
    return read_passages(blocks, layout, text.name, documents=documents)


def _without_quotes(dialect: Dialect, text: str) -> str:
    return "\n".join(dialect.to_tabs(line).rstrip("\t") for line in text.split("\n"))


def read_passages(blocks: Iterable[Block], layout: Layout, name: str, *, documents: bool = False) -> Iterator[Passage]:
    """Each passage ends with the last sentence that is complete, or with `documents`, the last document."""
    reader, counter = LineReader(layout, name), _DocumentCounter()
    data, table = b"", np.empty((len(Lines._fields), 0), np.int64)  # the lines that wait for their end
    first_line = 1
    for block in chain(blocks, [None]):
        if block is not None:
            data += block.text.encode()
            table = reader.read(data, table, block)
        kinds = Lines(*table).kinds
        token_lines = np.flatnonzero(kinds <= NAMED_TOKEN)
        edges = _sentence_edges(kinds, token_lines, final=block is None)
        numbers = counter.number(kinds, token_lines, edges, final=block is None) if documents else None
        whole = Passage(layout, data, table, first_line, token_lines, edges, numbers)
        passage = whole.part(0, len(edges) - 1 if numbers is None else len(numbers))
        if done := passage.table.shape[1]:
            yield passage
            start = Lines(*table).ends[done - 1] + 1
            data, table, first_line = data[start:], table[:, done:].copy(), first_line + done
            table[:-2] -= start
        if table.shape[1] > MAX_WAITING_LINES or len(data) > MAX_WAITING_BYTES:
            limit = f"{MAX_WAITING_LINES:,} lines or {MAX_WAITING_BYTES:,} bytes"
            raise InputError(f"the sentence or document from here on is past the limit of {limit}", name, first_line)


def _sentence_edges(kinds: np.ndarray, token_lines: np.ndarray, final: bool) -> np.ndarray:
    """The edges of the sentences that are known to have ended."""
    breaks = token_lines.searchsorted(np.flatnonzero((kinds >= NAMED_TOKEN) & (kinds <= DOCSTART)))
    bounds = np.concatenate([[0], breaks, [len(token_lines)]])
    lengths = np.diff(bounds)
    edges = np.append(0, bounds[1:][lengths > 0])
    if lengths.max() > MAX_SENTENCE:
        pieces = [np.arange(start, end, MAX_SENTENCE) for start, end in pairwise(edges)]
        edges = np.concatenate([*pieces, edges[-1:]])
    return edges[:-1] if lengths[-1] and not final else edges


class _DocumentCounter:
    """Before the first marker, each sentence is a document. After it, a document runs to the next, in pieces."""

    def __init__(self) -> None:
        self._marked, self._count = False, 0

    def number(self, kinds: np.ndarray, token_lines: np.ndarray, edges: np.ndarray, final: bool) -> np.ndarray:
        """The numbers for those first sentences whose document has ended. The others are to be given again."""
        markers = np.flatnonzero((kinds == DOCSTART) | (kinds == DOCUMENT_COMMENT))
        markers_above = (markers.searchsorted(np.append(token_lines, len(kinds))[edges]) + self._marked).tolist()
        pieces, numbers = Pieces(self._count), []
        for length, (before, after) in zip(np.diff(edges).tolist(), pairwise(markers_above)):
            numbers.append(pieces.add(length))
            if not before or after > before:
                pieces.end()
        if final:
            pieces.end()
        ended = bisect_left(numbers, pieces.number)
        self._marked, self._count = markers_above[ended] > 0, pieces.number
        return np.array(numbers[:ended], np.int64)
