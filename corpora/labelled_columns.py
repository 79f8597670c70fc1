"""Labelled sentences from a column file, from CoNLL-U, or from CoNLL-2005's separate props and words files."""

from collections.abc import Collection, Iterator
from copy import copy
from itertools import zip_longest
from pathlib import Path
from typing import Any

from wordemb.corpora.column_lines import wrong_width
from wordemb.corpora.columns import Rows, read_sentences, sample_layout
from wordemb.corpora.examples import EMPTY, Complain, TaskReader, read_spans, read_tags, span_spelling
from wordemb.corpora.files import COMPRESSIONS, TextStream, open_text
from wordemb.corpora.label_columns import find_column, given_column, tags_in_misc
from wordemb.corpora.layout import commonest_width, opens_verb
from wordemb.corpora.roles import RoleColumns, frames_in_misc, lacks_words, layout_roles
from wordemb.corpora.spans import Frame
from wordemb.corpora.tables import SEPARATORS
from wordemb.corpora.tasks import TAG_TASKS
from wordemb.errors import InputError, MissingLabelsError


class ColumnFile:
    def __init__(self, text: TextStream, word_column: int | None, encoding: str, complain: Complain) -> None:
        self.name, self.layout = text.name, sample_layout(text, word_column)
        self._text, self._encoding, self._complain = text, encoding, complain
        if not self.layout.sentences:
            raise InputError("holds no sentences", self.name)
        self._words_file = _find_words_file(self.name) if lacks_words(self.layout) else None
        self.words_place = str(self._words_file or f"column {self.layout.word + 1}")

    def describe(self) -> dict[str, Any]:
        layout = self.layout
        return {
            "format": "CoNLL-U" if layout.conllu else "props" if self._words_file else "columns",
            "separator": SEPARATORS[layout.dialect.separator] if layout.tabbed else "space",
            "columns": f"{layout.width} or more" if layout.ragged else layout.width,
            "header": layout.names if layout.header else None,
        }

    def sentences(self) -> Iterator[Rows]:
        lenient = copy(self.layout)
        lenient.exact_width = False  # widths are checked here, where a fault need not end the reading
        sentences = read_sentences(self._text, lenient)
        for rows in self._add_words(sentences, self._words_file) if self._words_file else sentences:
            if (regular := self._regular_rows(rows)).tokens:
                yield regular

    def reader(self, task: str, column: int | str | None, known_labels: Collection[str], alone: bool) -> TaskReader:
        """`alone` does not matter here: with no names to go by, a column must always look the part."""
        layout, complain = self.layout, self._complain
        if task == "srl":
            return self._frame_reader()
        if self._words_file:
            raise MissingLabelsError(f"a props file holds roles, and no {task} labels", self.name)
        if column is None:
            index = find_column(layout, task, known_labels, self.name)
        else:
            index = given_column(column, layout.names, layout.width, layout.word, self.name)
        title = layout.names[index] if index < len(layout.names) else None
        in_misc = layout.conllu and title == "misc" and task not in TAG_TASKS

        def cells(rows: Rows) -> list[str]:
            found = [fields[index] for fields in rows.fields]
            return tags_in_misc(found, task) if in_misc else found

        def tags(rows: Rows) -> list[str]:
            found = read_tags(cells(rows), rows.line_numbers, complain)
            if layout.conllu and title in ("upos", "xpos") and set(found).issubset(EMPTY):
                complain(f"the sentence has no {title} tags; see --column", rows.line_numbers[0])
            return found

        place = f"column {index + 1}" + (f" ({title})" if title else "")
        if task in TAG_TASKS:
            return TaskReader(place, title, tags)
        spelling = span_spelling(tags_in_misc(layout.columns[index], task) if in_misc else layout.columns[index])
        # Among tokens that are tagged O, one with an empty cell has been overlooked.
        read_cells = tags if "O" in layout.columns[index] else cells
        return TaskReader(
            place, title, lambda rows: read_spans(read_cells(rows), spelling, rows.line_numbers, complain), cells
        )

    def _frame_reader(self) -> TaskReader:
        layout, roles = self.layout, layout_roles(self.layout)
        if layout.conllu:
            return TaskReader("column 10 (misc)", "misc", lambda rows: frames_in_misc(rows, self._complain))

        def frames(rows: Rows) -> list[Frame]:
            nonlocal roles
            if not roles and len(rows.fields[0]) > layout.width:  # the first predicate came after the sample
                roles = RoleColumns.find([rows.fields], layout.word)
            return roles.read(rows, self._complain) if roles else []

        return TaskReader(f"columns from {roles.first + 1}" if roles else "the last columns", None, frames)

    def _regular_rows(self, rows: Rows) -> Rows:
        """Complain of the rows of another width, and leave them out."""
        widths, width = list(map(len, rows.fields)), self.layout.width
        if widths.count(width) == len(widths):
            return rows
        has_roles = self.layout.ragged or any(opens_verb(cell) for fields in rows.fields for cell in fields[width:])
        width = max(width, commonest_width(rows.fields)) if has_roles else width
        kept = [row for row, found in enumerate(widths) if found == width]
        if len(kept) == len(widths):
            return rows
        for found, line in zip(widths, rows.line_numbers):
            if found != width:
                self._complain(wrong_width(self.layout, width, found), line)
        kept = [] if has_roles else kept  # with a row gone, sound brackets would look broken
        tokens, fields = [rows.tokens[row] for row in kept], [rows.fields[row] for row in kept]
        return Rows(tokens, fields, [rows.line_numbers[row] for row in kept], rows.document)

    def _add_words(self, props: Iterator[Rows], words_file: Path) -> Iterator[Rows]:
        with open_text(words_file, self._encoding) as text:
            for rows, words in zip_longest(props, read_sentences(text, sample_layout(text, 1))):
                if rows is None:
                    raise InputError(f"{self.name} ends before this sentence", text.name, words.line_numbers[0])
                if words is None:
                    raise InputError(f"{text.name} ends before this sentence", self.name, rows.line_numbers[0])
                if len(words.tokens) != len(rows.tokens):
                    theirs = f"{len(words.tokens)} words at {text.name}:{words.line_numbers[0]}"
                    raise InputError(f"{len(rows.tokens)} rows, but {theirs}", self.name, rows.line_numbers[0])
                yield rows._replace(tokens=words.tokens)


def _find_words_file(name: str) -> Path:
    """The same name with `words` for `props`, beside it or in the sibling folder, compressed or not."""
    path = Path(name)
    plain = path.stem if path.suffix[1:] in COMPRESSIONS else path.name
    before, props, after = plain.rpartition("props")
    wanted = f"{before}words{after}" if props else f"{Path(plain).stem}.words"
    sibling = path.absolute().parent.parent / "words"
    places = [path.parent / wanted, sibling / wanted]
    if path.absolute().parent.name == "props":
        places.append(sibling / plain)
    for place in places if path.is_file() else ():
        for suffix in ("", *(f".{compression}" for compression in COMPRESSIONS)):
            if (found := Path(f"{place}{suffix}")).is_file():
                return found
    cause = (
        f"holds predicates and roles but no words; put {wanted} beside it or in ../words/, or paste the two together"
    )
    raise InputError(cause, name)
