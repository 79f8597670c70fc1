"""Semantic roles in column files: a column per predicate, after the columns that mark and name the predicates."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, takewhile
from typing import NamedTuple

from wordemb.corpora.columns import Rows
from wordemb.corpora.examples import EMPTY, TYPED_TAG, Complain, are_brackets, make_frame, read_spans
from wordemb.corpora.label_columns import tags_in_misc
from wordemb.corpora.layout import Layout, Sample, opens_verb
from wordemb.corpora.spans import VERB, Frame

_SENSE = re.compile(r"\d{2,3}|LV|XX|YY")
_NEXT_ENTRY = re.compile(r",(?=\d+:)")
_ROLESET = re.compile(rf"(?=[\W\d]*+[^\W\d][^.]*+\.)\S+\.({_SENSE.pattern})")


class RoleColumns(NamedTuple):
    """Where a file keeps its frames. Columns count from 0."""

    first: int  # the first predicate's roles
    marker: int | None  # not empty on a predicate's row: its roleset, its sense or its lemma
    lemma: int | None  # where the marker is a sense, the other half of the roleset

    @classmethod
    def find(cls, sentences: Sample, word: int) -> "RoleColumns | None":
        rows = list(chain.from_iterable(sentences))
        verbs = [next((at for at in range(word + 1, len(row)) if opens_verb(row[at])), None) for row in rows]
        first = min((column for column in verbs if column is not None), default=None)
        if first is None:
            return None
        is_verb = [verb is not None for verb, row in zip(verbs, rows) if len(row) >= first]
        columns = {column: [row[column] for row in rows if len(row) >= first] for column in range(word + 1, first)}

        def agreement(column: int) -> int:
            return sum((cell not in EMPTY) == verb for cell, verb in zip(columns[column], is_verb))

        for column, values in columns.items():
            if _marks_match(values, _ROLESET):
                return cls(first, column, None)
        for column, values in columns.items():
            if _marks_match(values, _SENSE) and agreement(column) >= 0.8 * len(values):
                # The lemma follows the sense in CoNLL-2005, and comes before it in CoNLL-2012.
                beside = [at for at in (column + 1, column - 1) if at in columns and _holds_lemmas(columns[at])]
                return cls(first, column, max(beside, key=agreement, default=None))
        return cls(first, max(columns, key=agreement, default=None), None)

    def read(self, rows: Rows, complain: Complain) -> list[Frame]:
        """The frames in the order of their predicates. Roles that `tag` appended to these are not among them."""
        lines, frames = rows.line_numbers, []
        columns = list(takewhile(_holds_roles, list(zip(*rows.fields))[self.first :]))
        marked = set(_marked_rows(rows, self.marker)) if columns else set()
        for cells in columns:
            spans = read_spans(cells, None if are_brackets(cells) else TYPED_TAG, lines, complain)
            if frame := make_frame(spans, marked):
                # A few predicates in pieces, such as `flip - flopped`, are named on a later piece.
                pieces = (range(start, end) for start, end, label in frame.spans if label == f"C-{VERB}")
                named = next((row for row in chain([frame.predicate], *pieces) if row in marked), None)
                frames.append(frame if named is None else frame._replace(roleset=self._roleset(rows.fields[named])))
            elif spans and not any(map(opens_verb, cells)):
                complain(f"a column of arguments has no ({VERB}*) for its predicate", lines[spans[0].start])
        return sorted(frames, key=lambda frame: frame.predicate)

    def _roleset(self, fields: Sequence[str]) -> str | None:
        mark = "" if self.marker is None else fields[self.marker]
        roleset = mark if self.lemma is None else f"{fields[self.lemma]}.{mark}"
        return roleset if _ROLESET.fullmatch(roleset) and not roleset.endswith(".XX") else None  # XX is "not known"


def frames_in_misc(rows: Rows, complain: Complain) -> list[Frame]:
    """From CoNLL-U's `SRL=ID:TAG,ID:TAG`, where ID is a predicate's, and its own tag may be followed by `:ROLESET`."""
    positions, lines = {fields[0]: position for position, fields in enumerate(rows.fields)}, rows.line_numbers
    tags: defaultdict[int, list[str]] = defaultdict(lambda: ["O"] * len(lines))
    rolesets = {}
    for position, cell in enumerate(tags_in_misc([fields[-1] for fields in rows.fields], "srl")):
        for entry in _NEXT_ENTRY.split(cell) if cell != "O" else ():
            index, _, rest = entry.partition(":")
            if index not in positions:
                complain(f"expected SRL=ID:TAG with the ID of one of its words, not {entry!r:.60}", lines[position])
                continue
            tags[positions[index]][position], _, roleset = rest.partition(":")
            if roleset:
                rolesets[positions[index]] = roleset
    frames = []
    for predicate in sorted(tags):
        spans = read_spans(tags[predicate], TYPED_TAG, lines, complain)
        if frame := make_frame(spans, [predicate], rolesets.get(predicate)):
            frames.append(frame)
        else:
            complain(f"the predicate has no {VERB} span", lines[predicate])
    return frames


def find_predicates(rows: Rows, layout: Layout) -> list[int] | None:
    """The positions that `(V*` or a column of lemmas among dashes marks, or None if the file marks none."""
    if layout.ragged or len(rows.fields[0]) > layout.width:
        roles = layout_roles(layout) or RoleColumns.find([rows.fields], layout.word)
        if roles:  # faults in the arguments do not matter to one who only wants the predicates
            return [frame.predicate for frame in roles.read(rows, lambda cause, line: None)]
    marker = _predicate_column(layout)
    return None if marker is None else _marked_rows(rows, marker)


@lru_cache(maxsize=1)
def layout_roles(layout: Layout) -> RoleColumns | None:
    return None if layout.conllu else RoleColumns.find(layout.sentences, -1 if lacks_words(layout) else layout.word)


def lacks_words(layout: Layout) -> bool:
    """Whether this is a props file, with dashes where the words outside the predicates should be."""
    rows = [row for row in chain.from_iterable(layout.sentences) if len(row) > layout.word]
    others = [row[layout.word] for row in rows if not any(map(opens_verb, row))]
    return layout.ragged and others.count("-") > 0.8 * len(others)


@lru_cache(maxsize=1)
def _predicate_column(layout: Layout) -> int | None:
    """A column of rolesets or senses if there is one, since CoNLL-2012 gives lemmas to other words too."""
    if layout.conllu:
        return None
    found = {}
    for column, values in list(enumerate(layout.columns))[layout.word + 1 :]:
        marks = [value for value in values if value not in EMPTY]
        one_name = len(marks) > 5 and len(set(marks)) == 1 and len(marks[0]) > 1  # such as an annotator's
        numbered = _marks_match(marks, _ROLESET) or _marks_match(marks, _SENSE)
        if len(marks) <= len(values) // 2 + 1 and len(marks) < len(values) and (numbered or not one_name):
            found[column] = (bool(marks), numbered)
    return max(found, key=found.__getitem__, default=None)


def _marked_rows(rows: Rows, marker: int | None) -> list[int]:
    if marker is None:
        return []
    return [row for row, fields in enumerate(rows.fields) if len(fields) > marker and fields[marker] not in EMPTY]


def _marks_match(values: Sequence[str], pattern: re.Pattern[str]) -> bool:
    marks = [value for value in values if value not in EMPTY]
    return 2 * sum(map(bool, map(pattern.fullmatch, marks))) > len(marks)


def _holds_lemmas(values: Sequence[str]) -> bool:
    return not are_brackets(values) and any(value[:1].isalpha() and not value.isupper() for value in values)


def _holds_roles(cells: Sequence[str]) -> bool:
    """Not so for CoNLL-2012's last column, of coreference, nor for a column of predicates."""
    return are_brackets(cells) or 2 * sum(cell == "O" or bool(TYPED_TAG.fullmatch(cell)) for cell in cells) > len(cells)
