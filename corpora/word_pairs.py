"""Test sets for vectors: similarity files (`word word score`) and analogy files (`: section`, then `a b c d`)."""

import math
import re
from collections import Counter
from typing import NamedTuple

from wordemb.corpora.files import Location, open_text
from wordemb.corpora.tables import TITLE_ROWS, Dialect
from wordemb.errors import InputError

_SCORE = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d+)?", re.IGNORECASE)
_NO_TITLE = re.compile(r"\W*(\d|n/?a$|nan$|inf$|$)", re.IGNORECASE)


class Pairs(NamedTuple):
    words: list[tuple[str, str]]
    scores: list[float]


class Analogies(NamedTuple):
    sections: dict[str, list[tuple[str, ...]]]


def read_word_test(location: Location, encoding: str = "utf-8") -> Pairs | Analogies:
    """Fields are separated by tabs, semicolons, commas or spaces. A title or header row is skipped."""
    with open_text(location, encoding) as text:
        lines = [(number, line) for number, line in text.lines() if line.strip(" \t,;") and not line.startswith("#")]
    sample = [line for _, line in lines if not line.startswith(":")][:200]
    separator = next((mark for mark in "\t;," if 2 * sum(line.count(mark) >= 2 for line in sample) > len(sample)), " ")
    dialect = Dialect.of(separator, sample)
    # Two tabs in a row are an empty cell in a table, but only padding where the number of tabs varies.
    has_empty_cells = separator in ",;" or (separator == "\t" and len({line.count("\t") for line in sample}) == 1)
    rows = [(number, fields) for number, line in lines if any(fields := _split(line, dialect, has_empty_cells))]
    if not sample or not rows:
        raise InputError("holds no word pairs or analogies", text.name)
    score_columns = Counter(_score_column(fields) for _, fields in rows)
    column = max(score_columns, key=lambda column: (score_columns[column], column))
    sectioned = rows[0][1][0].startswith(": ") or lines[0][1].startswith(": ")
    return _read_pairs(rows, column, text.name) if column and not sectioned else _read_analogies(rows, text.name)


def _split(line: str, dialect: Dialect, has_empty_cells: bool) -> list[str]:
    if dialect.separator == " ":
        line = line.replace("\t", " ")
    fields = [field.strip(" ") for field in dialect.split(line)]
    return fields if has_empty_cells else list(filter(None, fields))


def _score_column(fields: list[str]) -> int:
    """The first number after two words, or 0."""
    return next((column for column in range(2, len(fields)) if _SCORE.fullmatch(fields[column])), 0)


def _read_pairs(rows: list[tuple[int, list[str]]], column: int, name: str) -> Pairs:
    # Before the score there may also be a row number or parts of speech, which vary less than words.
    table = list(zip(*(fields[:column] for _, fields in rows if _score_column(fields) == column)))
    variety = [0 if all(map(str.isdigit, values)) else len(set(values)) for values in table]
    first, second = sorted(sorted(range(column), key=lambda place: -variety[place])[:2])
    pairs = Pairs([], [])
    for number, fields in rows[_count_titles(rows, column) :]:
        readable = len(fields) > column and fields[first] and fields[second] and _SCORE.fullmatch(fields[column])
        if not readable or not math.isfinite(score := float(fields[column].replace(",", "."))):
            raise InputError("expected two words and a score", name, number)
        pairs.words.append((fields[first], fields[second]))
        pairs.scores.append(score)
    return pairs


def _count_titles(rows: list[tuple[int, list[str]]], column: int) -> int:
    """The rows above the first pair, unless the last of them looks like a pair whose score is missing or mistyped."""
    count = next(place for place, (_, fields) in enumerate(rows) if _score_column(fields) == column)
    if not 0 < count <= TITLE_ROWS + 1:
        return 0
    fields = rows[count - 1][1]
    is_pair = sum(map(bool, fields)) >= column and _NO_TITLE.match("".join(fields[column : column + 1]))
    return count - bool(is_pair)


def _read_analogies(rows: list[tuple[int, list[str]]], name: str) -> Analogies:
    sections: dict[str, list[tuple[str, ...]]] = {}
    section = ""
    for number, cells in rows:
        fields = list(filter(None, cells))
        if fields[0].startswith(":"):
            section = " ".join(fields).lstrip(": ")
        elif len(fields) == 4:
            sections.setdefault(section, []).append(tuple(fields))
        else:
            raise InputError("expected two words and a score, or the four words of an analogy", name, number)
    if not sections:
        raise InputError("holds no word pairs or analogies", name)
    return Analogies(sections)
