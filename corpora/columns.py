"""Stream a column file or CoNLL-U as passages of whole sentences, keeping every line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple

from wordemb.corpora.files import Block, TextStream
from wordemb.corpora.layout import DOCUMENT_START, Layout
from wordemb.errors import InputError

# A longer sentence, as in a file with no blank lines, is taken in pieces of this length.
MAX_SENTENCE = 2000
SAMPLE_CHARACTERS = 1 << 18


class Rows(NamedTuple):
    """One sentence: its tokens, and each token's fields and line number."""

    tokens: list[str]
    fields: list[list[str]]
    line_numbers: list[int]


@dataclass
class Passage:
    layout: Layout
    lines: list[str]
    first_line: int
    newline: str
    tokens: list[str] = field(default_factory=list)
    token_lines: list[int] = field(default_factory=list)  # indices into `lines`
    edges: list[int] = field(default_factory=lambda: [0])  # where sentences start and end in `tokens`
    document_lines: list[int] = field(default_factory=list)
    header_lines: list[int] = field(default_factory=list)

    def sentences(self) -> Iterator[Rows]:
        for start, end in pairwise(self.edges):
            places = self.token_lines[start:end]
            fields = [self.layout.split(self.lines[place]) for place in places]
            yield Rows(self.tokens[start:end], fields, [self.first_line + place for place in places])


def sample_layout(text: TextStream, word_column: int | None = None) -> Layout:
    sample = text.head(SAMPLE_CHARACTERS)
    return Layout(sample.rpartition("\n")[0] if 2 * len(sample) > SAMPLE_CHARACTERS else sample, text.name, word_column)


def read_sentences(text: TextStream, layout: Layout | None = None) -> Iterator[Rows]:
    for passage in read_passages(text.blocks(), layout or sample_layout(text), text.name):
        yield from passage.sentences()


def read_live(text: TextStream, word_column: int | None = None) -> Iterator[Passage]:
    """Like `read_passages`, with the layout taken from what has arrived by the end of the first sentence."""
    blocks, seen, sample = text.blocks(), [], ""
    for block in blocks:
        seen.append(block)
        sample += block.text
        lines = [line.strip(" \t") for line in sample[:SAMPLE_CHARACTERS].split("\n")[:-1]]
        ended = any(
            line and not after and not line.startswith(("#", DOCUMENT_START)) for line, after in pairwise(lines)
        )
        if ended or len(lines) > MAX_SENTENCE or len(sample) > SAMPLE_CHARACTERS:
            break
    layout = Layout(sample, text.name, word_column)
    if word_column is None and layout.is_prose():
        raise InputError("this looks like running text; pass --text, or --word-column if it is columns", text.name)
    return read_passages(chain(seen, blocks), layout, text.name)


def read_passages(blocks: Iterator[Block], layout: Layout, name: str) -> Iterator[Passage]:
    waiting: list[str] = []  # the lines of a sentence whose end has not been read
    for block in blocks:
        passage = Passage(layout, waiting + block.text[:-1].split("\n"), block.first_line - len(waiting), block.newline)
        _find_tokens(passage, name)
        end = passage.edges[-1]
        cut = passage.token_lines[end] if end < len(passage.tokens) else len(passage.lines)
        waiting = passage.lines[cut:]
        del passage.lines[cut:], passage.tokens[end:], passage.token_lines[end:]
        if passage.lines:
            yield passage
    if waiting:
        passage = Passage(layout, waiting, passage.first_line + cut, passage.newline)
        _find_tokens(passage, name)
        passage.edges.append(len(passage.tokens))
        yield passage


def _find_tokens(passage: Passage, name: str) -> None:
    """Most lines simply start with their token. Those are taken in runs, and only the others are looked at."""
    layout, lines, tokens, edges = passage.layout, passage.lines, passage.tokens, passage.edges
    separator, other = ("\t", " ") if layout.tabbed or layout.width == 1 else (" ", "\t")
    starts = [line.partition(separator)[0] for line in lines]
    if layout.word > 0 or layout.header is not None:
        unusual: Iterable[int] = range(len(lines))
    else:
        unusual = [place for place, start in enumerate(starts) if not start or start[0] in "#-" or other in start]

    def end_sentence(whole: bool = True) -> None:
        edges.extend(range(edges[-1] + MAX_SENTENCE, len(tokens), MAX_SENTENCE))
        if whole and len(tokens) > edges[-1]:
            edges.append(len(tokens))

    done, sentence_name = 0, ""
    for place in (*unusual, len(lines)):
        tokens += starts[done:place]
        passage.token_lines += range(done, place)
        if place == len(lines):
            break
        done, line = place + 1, lines[place]
        fields, opens_sentence = layout.split(line) if line else [], len(tokens) == edges[-1]
        if not fields:
            end_sentence()
        elif line.startswith(DOCUMENT_START) or DOCUMENT_START in fields[: layout.word + 1]:
            end_sentence()
            passage.document_lines.append(place)
        elif opens_sentence and line.rstrip(" \t") == layout.header:
            passage.header_lines.append(place)
        elif line[0] == "#" and layout.is_comment(line, opens_sentence):
            continue
        elif layout.numbered and 0 in layout.indices and ("-" in fields[0] or "." in fields[0]):
            continue  # a range or an empty node
        elif len(fields) <= layout.word or (layout.conllu and line.rstrip(" \t").count("\t") != layout.width - 1):
            raise InputError(f"expected {layout.width} columns, not {len(fields)}", name, passage.first_line + place)
        else:
            if layout.sentence_column is not None and fields[layout.sentence_column] not in ("", sentence_name):
                end_sentence()
                sentence_name = fields[layout.sentence_column]
            tokens.append(fields[layout.word])
            passage.token_lines.append(place)
    end_sentence(whole=False)
