"""Read a task's labels from a column file, finding their column from its content."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from wordemb.corpora.columns import Rows, read_sentences, sample_layout
from wordemb.corpora.files import Location, open_text
from wordemb.corpora.layout import LABEL_NAMES, Layout, is_bracket_column, is_span_column, is_tag_column
from wordemb.corpora.spans import PREFIXED_TAG, VERB, BracketError, Frame, brackets_to_spans, split_tag, tags_to_spans
from wordemb.errors import InputError, MissingLabelsError

_PHRASES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT"}
_ENTITIES = {"PER", "PERSON", "LOC", "LOCATION", "ORG", "ORGANIZATION", "GPE", "MISC"}
_MISC = {
    task: re.compile(rf"(?:^|\|)(?:{keys})=([^|]+)") for task, keys in [("chunk", "Chunk"), ("ner", "NER|NE|name")]
}
_EMPTY = ("-", "_", "")
_TYPED_TAG = re.compile(r"[BIESLUM][-_].+")
_BARE_LABEL = re.compile(r"(?![o0]$|[bi]-|.*-[BI]$).+")
_ROLESET = re.compile(r"\S+\.(\d\d|LV|[XY]{2})")


class Example(NamedTuple):
    """`labels` is a tag per token for pos, a list of `Span` for chunk and ner, and a list of `Frame` for srl."""

    tokens: list[str]
    labels: list[Any]


class Labelled(NamedTuple):
    examples: list[Example]
    column_name: str | None  # in CoNLL-U, or under a header row
    summary: str


def read_labelled(
    location: Location,
    task: str,
    *,
    column: int | str | None = None,
    word_column: int | None = None,
    known_labels: Collection[str] = (),
    encoding: str = "utf-8",
) -> Labelled:
    """Columns count from 1. Without `column`, one that holds `known_labels` is preferred."""
    with open_text(location, encoding) as text:
        layout, name = sample_layout(text, word_column), text.name
        if not layout.sentences:
            raise InputError("holds no sentences", name)
        if task == "srl":
            examples = [Example(rows.tokens, _read_frames(rows, layout, name)) for rows in read_sentences(text, layout)]
            column_name, found = None, f"{sum(len(example.labels) for example in examples):,} predicates"
        else:
            index = (
                _named_column(layout, column, name) if column is not None else _find(layout, task, known_labels, name)
            )
            spelling = _tag_spelling(layout.columns[index])
            examples = [
                _read_labels(rows, layout, task, index, spelling, name) for rows in read_sentences(text, layout)
            ]
            column_name = layout.names[index] if index < len(layout.names) else None
            found = f"{task} in column {index + 1}" + (f" ({column_name})" if column_name else "")
    if task == "srl" and not any(example.labels for example in examples):
        raise MissingLabelsError("holds no predicates: expected a bracket column with a (V*) for each", name)
    summary = f"{name}: {len(examples):,} sentences, words in column {layout.word + 1}, {found}"
    return Labelled(examples, column_name, summary)


def find_predicates(rows: Rows, layout: Layout) -> list[int] | None:
    """The positions that `(V*` or a column of lemmas among dashes marks, or None if the file marks none."""
    columns = list(zip(*rows.fields))[layout.word + 1 :]
    starts = ([row for row, cell in enumerate(cells) if cell.startswith(f"({VERB}*")] for cells in columns)
    verbs = [some[0] for some in starts if some]
    if verbs or layout.ragged:
        return verbs
    marker = _predicate_column(layout)
    if marker is None:
        return None
    return [row for row, fields in enumerate(rows.fields) if len(fields) > marker and fields[marker] not in _EMPTY]


def _predicate_column(layout: Layout) -> int | None:
    """A column of rolesets if there is one, since CoNLL-2012 gives lemmas to other words too."""
    if layout.conllu:
        return None
    found = {}
    for column, values in list(enumerate(layout.columns))[layout.word + 1 :]:
        marks = [value for value in values if value not in _EMPTY]
        one_name = len(marks) > 5 and len(set(marks)) == 1 and len(marks[0]) > 1  # such as an annotator's
        if len(marks) <= len(values) // 2 + 1 and len(marks) < len(values) and not one_name:
            found[column] = (bool(marks), all(map(_ROLESET.fullmatch, marks)))
    return max(found, key=found.__getitem__, default=None)


def _check_widths(rows: Rows, layout: Layout, name: str) -> None:
    widths = list(map(len, rows.fields))
    width = max(layout.width, Counter(widths).most_common(1)[0][0]) if layout.ragged else layout.width
    for found, line in zip(widths, rows.line_numbers):
        if found != width:
            raise InputError(f"expected {width} columns, as in the rows around it, not {found}", name, line)


def _read_labels(rows: Rows, layout: Layout, task: str, column: int, spelling: re.Pattern[str], name: str) -> Example:
    _check_widths(rows, layout, name)
    cells = [fields[column] for fields in rows.fields]
    if task == "pos":
        if layout.conllu and set(cells) == {"_"} and layout.names[column] in ("upos", "xpos"):
            raise InputError(
                f"the sentence has no {layout.names[column]} tags; see --column", name, rows.line_numbers[0]
            )
        return Example(rows.tokens, cells)
    if layout.conllu and layout.names[column] == "misc":
        cells = [match[1] if (match := _MISC[task].search(cell)) else "O" for cell in cells]
    elif cells[0].startswith(("*", "(")) and is_bracket_column(cells):
        return Example(rows.tokens, _read_brackets(cells, rows, name))
    for cell, line in zip(cells, rows.line_numbers):
        if cell != "O" and cell not in _EMPTY and not spelling.fullmatch(cell):
            raise InputError(f"expected O or a tag such as B-PER, not {cell!r}", name, line)
    return Example(rows.tokens, tags_to_spans("O" if cell in _EMPTY else cell for cell in cells))


def _tag_spelling(values: Sequence[str]) -> re.Pattern[str]:
    """What the column's span tags look like. Anything else is a typo, which would become a label of its own."""
    tags = [tag for tag in values if tag != "O" and tag not in _EMPTY]
    prefixed = [tag for tag in tags if PREFIXED_TAG.fullmatch(tag)]
    if 2 * len(prefixed) > len(tags):
        return _TYPED_TAG if 2 * sum(len(tag) > 1 for tag in prefixed) > len(prefixed) else PREFIXED_TAG
    return _BARE_LABEL


def _read_brackets(cells: Sequence[str], rows: Rows, name: str) -> list[Any]:
    try:
        return brackets_to_spans(cells)
    except BracketError as error:
        raise InputError(str(error), name, rows.line_numbers[error.position]) from None


def _read_frames(rows: Rows, layout: Layout, name: str) -> list[Frame]:
    _check_widths(rows, layout, name)
    frames = []
    for cells in list(zip(*rows.fields))[layout.word + 1 :]:
        if any(f"({VERB}*" in cell for cell in cells):
            spans = _read_brackets(cells, rows, name)
            verbs = [span for span in spans if span.label == VERB]
            spans = [span._replace(label=f"C-{VERB}") if span in verbs[1:] else span for span in spans]
            frames.append(Frame(verbs[0].start, spans))
        elif frames and any(cell.startswith(("(A", "(C-", "(R-")) for cell in cells):
            raise InputError(f"a column of arguments has no ({VERB}*) for its predicate", name, rows.line_numbers[0])
    return frames


def _named_column(layout: Layout, column: int | str, name: str) -> int:
    if str(column).lower() in layout.names[: layout.width]:
        return layout.names.index(str(column).lower())
    if not str(column).isdecimal() or not 1 <= int(column) <= layout.width:
        names = f" or one of {', '.join(layout.names)}" if layout.names else ""
        raise InputError(f"--column must be 1 to {layout.width}{names}, not {column}", name)
    if int(column) - 1 == layout.word:
        raise InputError(f"--column {column} holds the words; columns count from 1", name)
    return int(column) - 1


def _find(layout: Layout, task: str, known_labels: Collection[str], name: str) -> int:
    others = {column: values for column, values in enumerate(layout.columns) if column != layout.word}
    named = [column for column, title in enumerate(layout.names) if title in LABEL_NAMES[task] and column in others]
    in_misc = [
        column for column in others if layout.conllu and task in _MISC and any(map(_MISC[task].search, others[column]))
    ]
    fitting = named or in_misc or [column for column in others if _fits(layout, column, task)]
    if not named:
        fitting.sort(key=lambda column: (set(others[column]) == {"O"}, not is_tag_column(others[column])))
    if known_labels and len(fitting) != 1:

        def share_known(column: int) -> float:
            labels = others[column] if task == "pos" else _span_labels(others[column])
            return sum(label in known_labels for label in labels) / max(1, len(labels))

        fitting = [column for column in fitting or others if share_known(column) > 0.7] or fitting
    if not fitting:
        raise MissingLabelsError(
            f"found no {task} labels in its {layout.width} column(s); pick one with --column", name
        )
    return fitting[0]


def _span_labels(values: Sequence[str]) -> list[str]:
    if is_bracket_column(values):
        return [value.strip("(*)") for value in values if value.startswith("(")]
    return [split_tag(value)[1] for value in values if value != "O"]


def _fits(layout: Layout, column: int, task: str) -> bool:
    values = layout.columns[column]
    counts = Counter(values)
    brackets = is_bracket_column(values)
    spans = is_span_column(values) or (2 * counts["O"] > len(values))
    if task == "pos":
        words = layout.columns[layout.word]
        lemmas = sum(
            value[:1].isalpha() and value.lower()[:3] == word.lower()[:3] for value, word in zip(values, words)
        )
        numbers = all(value.isdigit() for value in counts)
        empty = 2 * sum(counts[mark] for mark in _EMPTY) > len(values)
        numbering = column <= max(layout.indices, default=-1) and column < layout.word
        return not (
            spans or brackets or empty or numbering or 3 * lemmas > len(values) or (numbers and column < layout.word)
        )
    labels = _span_labels(values)
    if brackets:
        return task == "ner" and not (
            {VERB, "ARG0", "ARG1", "A0", "A1"} & set(labels) or any("(" in label for label in labels)
        )
    wrong_kind = _PHRASES if task == "ner" else _ENTITIES
    return spans and 2 * sum(label in wrong_kind for label in labels) <= len(labels) and (task == "ner" or bool(labels))
