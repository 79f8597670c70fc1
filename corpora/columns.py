"""Stream a column file or CoNLL-U as passages of whole sentences, keeping every line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from wordemb.corpora.batch import Tokens
from wordemb.corpora.column_lines import DOCSTART, DOCUMENT_COMMENT, NAMED_TOKEN, LineReader, Lines
from wordemb.corpora.files import Block, TextStream
from wordemb.corpora.layout import DOCUMENT_START, Layout
from wordemb.corpora.limits import DOCUMENT_PIECE, MAX_SENTENCE
from wordemb.corpora.strings import Strings
from wordemb.errors import InputError

SAMPLE_CHARACTERS = 1 << 18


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
    newline: str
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
        words = self.between(lines.word_starts, lines.word_ends).take(self.token_lines)
        return Tokens(*words.intern(), self.edges, self.documents)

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
    sample = text.head(SAMPLE_CHARACTERS)
    return Layout(sample.rpartition("\n")[0] if 2 * len(sample) > SAMPLE_CHARACTERS else sample, text.name, word_column)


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
    layout = Layout(sample, text.name, word_column)
    if word_column is None and layout.is_prose():
        raise InputError("this looks like running text; pass --text, or --word-column if it is columns", text.name)
    return read_passages(chain(seen, blocks), layout, text.name, documents=documents)


def read_passages(blocks: Iterable[Block], layout: Layout, name: str, *, documents: bool = False) -> Iterator[Passage]:
    """Each passage ends with the last sentence that is complete, or with `documents`, the last document."""
    reader, counter = LineReader(layout, name), _DocumentCounter()
    data, table = b"", np.empty((len(Lines._fields), 0), np.int64)  # the lines that wait for their end
    first_line, newline = 1, "\n"
    for block in chain(blocks, [None]):
        if block is not None:
            first_line, newline = block.first_line - table.shape[1], block.newline
            data += block.text.encode()
            table = reader.read(data, table, block.first_line)
        kinds = Lines(*table).kinds
        token_lines = np.flatnonzero(kinds <= NAMED_TOKEN)
        edges = _sentence_edges(kinds, token_lines, final=block is None)
        numbers = counter.number(kinds, token_lines, edges, final=block is None) if documents else None
        whole = Passage(layout, data, table, first_line, newline, token_lines, edges, numbers)
        passage = whole.part(0, len(edges) - 1 if numbers is None else len(numbers))
        if done := passage.table.shape[1]:
            yield passage
            start = Lines(*table).ends[done - 1] + 1
            data, table, first_line = data[start:], table[:, done:].copy(), first_line + done
            table[:-1] -= start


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
        numbers: list[int] = []
        start = 0
        for sentence, end in enumerate(edges.tolist()[1:], 1):
            before, after = markers_above[sentence - 1], markers_above[sentence]
            if not before or after > before or end - start >= DOCUMENT_PIECE or (final and end == len(token_lines)):
                numbers += [self._count] * (sentence - len(numbers))
                self._count, start = self._count + 1, end
        self._marked = markers_above[len(numbers)] > 0
        return np.array(numbers, np.int64)
