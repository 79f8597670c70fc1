"""Test sets for vectors: similarity files (`word word score`) and analogy files (`: section`, then `a b c d`)."""

import csv
import math
import re
from collections import Counter
from typing import NamedTuple

from wordemb.corpora.files import Location, open_text
from wordemb.errors import InputError

_SCORE = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_ROWS_BEFORE_DATA = 5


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
    rows = [(number, fields) for number, line in lines if (fields := _split(line, separator))]
    score_columns = Counter(_score_column(fields) for _, fields in rows)
    if not sample:
        raise InputError("holds no word pairs or analogies", text.name)
    column = max(score_columns, key=lambda column: (score_columns[column], column))
    sectioned = lines[0][1].startswith(": ")
    return _read_pairs(rows, column, text.name) if column and not sectioned else _read_analogies(rows, text.name)


def _split(line: str, separator: str) -> list[str]:
    quoted = separator in ",;" or line.count('"') >= 4
    fields = next(csv.reader([line], delimiter=separator)) if quoted else re.split(f"[{separator}\t]", line)
    return [field.strip(" ") for field in fields if field.strip(" ")]


def _score_column(fields: list[str]) -> int:
    """The first number after two words, or 0."""
    return next((column for column in range(2, len(fields)) if _SCORE.fullmatch(fields[column])), 0)


def _read_pairs(rows: list[tuple[int, list[str]]], column: int, name: str) -> Pairs:
    # Before the score there may also be a row number or parts of speech, which vary less than words.
    table = list(zip(*(fields[:column] for _, fields in rows if _score_column(fields) == column)))
    variety = [0 if all(map(str.isdigit, values)) else len(set(values)) for values in table]
    first, second = sorted(sorted(range(column), key=lambda place: -variety[place])[:2])
    pairs = Pairs([], [])
    for index, (number, fields) in enumerate(rows):
        readable = len(fields) > column and _SCORE.fullmatch(fields[column])
        if readable and math.isfinite(score := float(fields[column].replace(",", "."))):
            pairs.words.append((fields[first], fields[second]))
            pairs.scores.append(score)
        elif pairs.words or index >= _ROWS_BEFORE_DATA:
            raise InputError("expected two words and a score", name, number)
    return pairs


def _read_analogies(rows: list[tuple[int, list[str]]], name: str) -> Analogies:
    sections: dict[str, list[tuple[str, ...]]] = {}
    section = ""
    for number, fields in rows:
        if fields[0].startswith(":"):
            section = " ".join(fields).lstrip(": ")
        elif len(fields) == 4:
            sections.setdefault(section, []).append(tuple(fields))
        else:
            raise InputError("expected two words and a score, or the four words of an analogy", name, number)
    return Analogies(sections)
