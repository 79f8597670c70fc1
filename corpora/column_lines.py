"""Tell what each line of a column file is, and where its word lies.

A kernel takes the blank lines and the plain rows. Whatever might be anything else is judged by the layout's rules.
"""

import re
from typing import NamedTuple

import numpy as np

from wordemb.corpora.files import Block
from wordemb.corpora.layout import DOCUMENT_START, Layout
from wordemb.corpora.tables import SEPARATORS, quote
from wordemb.errors import InputError
from wordemb.simd import lean_kernel

# A NAMED_TOKEN opens a sentence by giving a new name in the sentence column. IGNORED are comments, ranges and empty
# nodes. The order matters: up to NAMED_TOKEN a line has a token, and from there to DOCSTART it ends a sentence.
TOKEN, NAMED_TOKEN, BLANK, DOCSTART, DOCUMENT_COMMENT, HEADER, IGNORED, _UNUSUAL = range(8)

_DOCUMENT_COMMENT = re.compile(r"# *newdoc\b|#begin document\b")
_TAB, _NEWLINE, _SPACE, _HASH, _DASH, _DOT, _D, _QUOTE = b'\t\n #-.D"'


class Lines(NamedTuple):
    """Names for the rows of a table with a column per line. The first five are places in the text's bytes."""

    starts: np.ndarray
    ends: np.ndarray  # at the line break
    trimmed_ends: np.ndarray  # before trailing blanks
    word_starts: np.ndarray  # a spreadsheet's word that holds a quotation mark is taken with the quotes around it
    word_ends: np.ndarray
    kinds: np.ndarray
    endings: np.ndarray  # see `Block`


class LineReader:
    """Takes a file's lines in order, any number at a time."""

    def __init__(self, layout: Layout, name: str) -> None:
        self._layout, self._name = layout, name
        self._has_ranges = layout.numbered and 0 in layout.indices
        self._in_sentence, self._sentence_name = False, ""

    def read(self, data: bytes, known: np.ndarray, block: Block) -> np.ndarray:
        """The table for `Lines` of `data`. That of its first lines is `known`, and the others are the `block`."""
        layout, array, first_line = self._layout, np.frombuffer(data, np.uint8), block.first_line
        table, done = np.empty((len(known), np.count_nonzero(array == _NEWLINE)), np.int64), known.shape[1]
        table[:, :done] = known
        one_field = layout.padded or (layout.width == 1 and not layout.ragged)
        tabs, (separator, quoted) = layout.width - 1 if layout.exact_width else -1, layout.dialect
        _scan(array, done, layout.word, layout.tabbed, one_field, tabs, self._has_ranges, ord(separator), quoted, table)
        lines = Lines(*table[:, done:])
        kinds, lines.endings[:] = lines.kinds, block.endings
        kinds[: max(0, layout.title_lines + 1 - first_line)] = IGNORED
        if layout.sentence_column is not None:
            kinds[kinds == TOKEN] = _UNUSUAL
        elif layout.header is not None:
            kinds[(kinds == TOKEN) & (lines.trimmed_ends - lines.starts == len(layout.header.encode()))] = _UNUSUAL

        places = np.flatnonzero(kinds == _UNUSUAL)
        above = np.where(places > 0, kinds[places - 1], _UNUSUAL)
        last_kind, judged = kinds[-1], []
        for place, kind_above, left, right in zip(
            places.tolist(), above.tolist(), lines.starts[places].tolist(), lines.ends[places].tolist()
        ):
            self._follow(kind_above)
            line = data[left:right].decode()
            kind, word = self._judge(line, first_line + place)
            self._follow(kind)
            judged.append(kind)
            if word is not None:
                spelling = (quote(word) if quoted and '"' in word and quote(word) in line else word).encode()
                lines.word_starts[place] = at = data.index(spelling, left)  # any occurrence will do
                lines.word_ends[place] = at + len(spelling)
        kinds[places] = judged
        self._follow(int(last_kind))
        return table

    def _follow(self, kind: int) -> None:
        if kind <= DOCSTART:
            self._in_sentence = kind <= NAMED_TOKEN

    def _judge(self, written: str, number: int) -> tuple[int, str | None]:
        layout = self._layout
        line = layout.dialect.to_tabs(written) if layout.dialect.quoted else written
        if not line.strip(" \t"):
            return BLANK, None
        if DOCUMENT_START in line and (
            line.startswith(DOCUMENT_START) or DOCUMENT_START in layout.split_plain(line)[: layout.word + 1]
        ):
            return DOCSTART, None
        may_be_header = layout.header and (not self._in_sentence or layout.sentence_column is not None)
        if may_be_header and layout.trim(written) == layout.header:
            return HEADER, None
        if line[0] == "#" and layout.is_comment(line, not self._in_sentence):
            return DOCUMENT_COMMENT if _DOCUMENT_COMMENT.match(line) else IGNORED, None
        fields = layout.split_plain(line)
        if self._has_ranges and ("-" in fields[0] or "." in fields[0]):
            return IGNORED, None
        width = line.rstrip(" \t").count("\t") + 1 if layout.conllu else len(fields)
        if len(fields) <= max(layout.word, layout.sentence_column or 0) or (
            layout.exact_width and width != layout.width
        ):
            raise InputError(wrong_width(layout, layout.width, width), self._name, number)
        if layout.sentence_column is not None and fields[layout.sentence_column] not in ("", self._sentence_name):
            self._sentence_name = fields[layout.sentence_column]
            return NAMED_TOKEN, fields[layout.word]
        return TOKEN, fields[layout.word]


def wrong_width(layout: Layout, expected: int, found: int) -> str:
    cause = f"expected {expected} columns, as in the rows around it, not {found}"
    mark = SEPARATORS[layout.dialect.separator]
    return f"{cause}; a cell that holds a {mark} must be in quotes" if layout.is_csv and found > expected else cause


@lean_kernel
def _scan(
    data: np.ndarray,
    done: int,
    word: int,
    tabbed: bool,
    one_field: bool,
    tabs: int,
    ranges: bool,
    separator: int,
    quoted: bool,
    table: np.ndarray,
) -> None:
    """A plain row has `tabs` tabs, unless that is -1, and fields up to its word that need no second look.

    `separator` counts as a tab.
    """
    start = table[1, done - 1] + 1 if done else 0
    for line in range(done, table.shape[1]):
        end, trimmed_end, tabs_seen, inner_tabs = start, start, 0, 0
        while data[np.uint64(end)] != _NEWLINE:
            byte = data[np.uint64(end)]
            end += 1
            is_tab = (byte == _TAB) | (byte == separator)
            tabs_seen += is_tab
            if (not is_tab) & (byte != _SPACE):
                trimmed_end, inner_tabs = end, tabs_seen
        spaces_separate = not tabbed if inner_tabs else not one_field
        plain = (data[start] != _HASH) & ((tabs < 0) | (tabs == inner_tabs))
        left, right = start, start - 1
        for field in range(word + 1):
            left = right + 1
            while spaces_separate and left < trimmed_end and (data[left] == _SPACE) | (data[left] == _TAB):
                left += 1
            right = left
            while right < trimmed_end:
                byte = data[np.uint64(right)]
                if (byte == _TAB) | (byte == separator) | (spaces_separate & (byte == _SPACE)):
                    break
                plain &= not (ranges & (field == 0) & ((byte == _DASH) | (byte == _DOT)))
                right += 1
            if right == left:
                plain = False
                break
            padded = (data[left] == _SPACE) | (data[right - 1] == _SPACE)
            plain &= not (padded | ((data[left] == _DASH) & (data[left + 1] == _D)))
        if quoted:
            for at in range(start, end):
                plain &= data[np.uint64(at)] != _QUOTE
        table[0, line], table[1, line], table[2, line] = start, end, trimmed_end
        table[3, line], table[4, line] = left, right
        table[5, line] = BLANK if trimmed_end == start else TOKEN if plain else _UNUSUAL
        start = end + 1
