"""Rows as spreadsheets save them: cells between tabs, commas or semicolons, perhaps in quotes."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from wordemb.corpora.files import MAX_LINE_LENGTH, TextStream
from wordemb.errors import InputError

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon"}
TITLE_ROWS = 5  # so many may stand above a header

_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_NEEDS_QUOTES = re.compile('[",;]')
_CELL_OF_SEVERAL_LINES = re.compile(r'(?:^|\t)"(?:[^"\t\n]++|"")*+\n(?:[^"\t]++|"")*+"(?:\t|$)', re.MULTILINE)


class Dialect(NamedTuple):
    """The default is that of plain text, where a quotation mark is just that."""

    separator: str = "\t"
    quoted: bool = False

    @classmethod
    def of(cls, separator: str, lines: Sequence[str]) -> "Dialect":
        """Between blanks, marks are quoting only if none is stray, and all are needed or most rows have them."""
        if separator in ",;":
            return cls(separator, True)
        lines, rows = [line for line in lines if '"' in line], sum(map(bool, lines))
        cells = [_QUOTED.fullmatch(cell) for line in lines for cell in line.split(separator) if '"' in cell]
        if not cells or not all(cells):
            return cls(separator)
        return cls(separator, 2 * len(lines) > rows or all(cell and _NEEDS_QUOTES.search(cell[1]) for cell in cells))

    def split(self, line: str) -> list[str]:
        if self.quoted and '"' in line:
            with suppress(csv.Error):  # a script may have written a quotation mark as it is
                return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True, strict=True))
        return line.split(self.separator)

    def to_tabs(self, line: str) -> str:
        return "\t".join(self.split(line)) if self.quoted else line

    def spell(self, cell: str) -> str:
        return quote(cell) if self.quoted and (self.separator in cell or '"' in cell) else cell


def quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def unquote(cell: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(cell)) else cell


def has_table_suffix(name: str) -> bool:
    return not {".csv", ".tsv"}.isdisjoint(PurePath(name.lower()).suffixes)


def find_header(head: str, is_header: Callable[[list[str]], bool]) -> tuple[int, str] | None:
    """The number of the line that names the columns, and its separator."""
    filled = ((number, line) for number, line in enumerate(head.split("\n"), 1) if line.strip(" \t,;"))
    for number, line in islice(filled, TITLE_ROWS + 1):
        separator = max(",;\t", key=line.count)
        if is_header([cell.strip() for cell in Dialect(separator, True).split(line)]):
            return number, separator
    return None


def table_records(text: TextStream, header_line: int, separator: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header, each with the number of its first line. Here a cell may span lines."""
    head = text.head()
    lines = (line for _, line in islice(text.lines(), header_line - 1, None))
    if separator == "\t" and not _CELL_OF_SEVERAL_LINES.search(head):
        dialect = Dialect.of(separator, head.split("\n")[header_line - 1 : -1])
        rows: Iterator[tuple[int, list[str]]] = enumerate(map(dialect.split, lines), header_line)
    else:
        rows = _quoted_rows(lines, separator, text.name, header_line)
    header = [unquote(cell.strip()) for cell in next(rows)[1]]
    for number, row in rows:
        if any(map(str.strip, row)) or (len(row) == len(header) == 1 and separator != "\t"):  # `""`: an empty text
            if any(row[len(header) :]) or any(header[len(row) :]):
                raise InputError(f"{len(row)} fields, but the header has {len(header)}", text.name, number)
            yield number, dict(zip(header, row))


def _quoted_rows(lines: Iterator[str], separator: str, name: str, first: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_LINE_LENGTH)
    # Unless strict, the reader would let a quote that is never closed swallow the rows after it.
    rows = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True)
    number = first
    try:
        for row in rows:
            yield number, row
            number = first + rows.line_num
    except csv.Error as error:
        raise InputError(
            f'{error}; a cell in quotes must end with one, and have "" for those within', name, number
        ) from None
