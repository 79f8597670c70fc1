"""Labelled sentences from records: a field of tokens, and fields of tags, spans or frames."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, compress, islice
from numbers import Integral
from typing import Any, NamedTuple

from wordemb.corpora.examples import (
    TYPED_TAG,
    Complain,
    TaskReader,
    are_brackets,
    make_frame,
    read_spans,
    read_tags,
    span_spelling,
)
from wordemb.corpora.label_columns import fits, given_column, named_columns, with_known_labels
from wordemb.corpora.layout import ANY_LABEL_NAMES, DOCUMENT_START, WORD_NAMES
from wordemb.corpora.limits import MAX_SENTENCE, Pieces
from wordemb.corpora.records import SAMPLE_RECORDS, Record, Records, as_list, is_list
from wordemb.corpora.spans import VERB, Frame, Span
from wordemb.corpora.tasks import TAG_TASKS
from wordemb.errors import InputError, MissingLabelsError

_DOCUMENT_NAMES = ("document", "document_id", "doc_id")
_UNWRITABLE = re.compile(r"[\t\r\n\ud800-\udfff]")


class Item(NamedTuple):
    """One sentence. As in `Rows`, each token has a line number, though here they are all the same."""

    tokens: list[str]
    record: Record
    line_numbers: list[int]
    document: int


class _Fault(ValueError):
    """What is wrong with a record, raised where its number is not at hand."""


class RecordSet:
    def __init__(self, records: Records, name: str, format: str, word_column: int | None, complain: Complain) -> None:
        self.name, self._format, self._complain = name, format, complain
        sample = list(islice(records, SAMPLE_RECORDS))
        if not sample:
            raise InputError("holds no sentences", name)
        self._records, self._sample = chain(sample, records), [record for _, record in sample]
        self._fields = list(dict.fromkeys(chain.from_iterable(self._sample)))
        self._names = [str(field).lower() for field in self._fields]
        self._word = self._find_words(word_column)
        self.words_place = f"field {self._fields[self._word]!r}"

    def describe(self) -> dict[str, Any]:
        return {"format": self._format, "fields": self._fields}

    def sentences(self) -> Iterator[Item]:
        field, pieces, previous, in_document = self._fields[self._word], Pieces(), None, False
        for number, record in self._records:
            record = _without_ranges(record)
            tokens = as_list(record[field]) if is_list(record.get(field)) else None
            if tokens is None or not all(isinstance(token, str) for token in tokens):
                self._complain(f"expected {field!r:.60} to be a list of strings, not {record.get(field)!r:.60}", number)
            elif len(tokens) > MAX_SENTENCE:
                self._complain(f"the sentence has more than the limit of {MAX_SENTENCE:,} tokens; split it", number)
            elif tokens == [DOCUMENT_START]:
                previous, in_document = None, True
            elif tokens:
                given = (record[name] for name in _DOCUMENT_NAMES if isinstance(record.get(name), str | Integral))
                mark = next(given, DOCUMENT_START if in_document else None)
                if mark is None or mark != previous:
                    pieces.end()
                previous = mark
                yield Item(tokens, record, [number] * len(tokens), pieces.add(len(tokens)))

    def reader(self, task: str, column: int | str | None, known_labels: Collection[str], alone: bool) -> TaskReader:
        """A field such as `tags` serves a task that is read `alone`; among several, only those that it fits."""
        if column is None:
            index = self._find_labels(task, known_labels, alone)
        else:
            index = given_column(column, self._names, len(self._names), self._word, self.name)
        field, spelling = self._fields[index], span_spelling(self._strings(index))

        def labels(item: Item) -> list[Any]:
            try:
                value: Any = item.record.get(field)
                if not is_list(value):
                    raise _Fault(f"expected {field!r:.60} to be a list, not {value!r:.60}")
                if task in TAG_TASKS:
                    return read_tags(_checked_tags(value, item), item.line_numbers, self._complain)
                if task == "srl":
                    return sorted((self._frame(frame, item) for frame in value), key=lambda frame: frame.predicate)
                return self._spans(value, spelling, item)
            except _Fault as fault:
                self._complain(str(fault), item.line_numbers[0])
                return []

        def cells(item: Item) -> list[str]:
            return [cell for cell in _elements(item.record, field) if isinstance(cell, str)][: len(item.tokens)]

        return TaskReader(
            f"field {field!r}", self._names[index], labels, None if task in (*TAG_TASKS, "srl") else cells
        )

    def _values(self, index: int) -> list[Any]:
        return [value for record in self._sample for value in _elements(record, self._fields[index])]

    def _strings(self, index: int) -> list[str]:
        return [value for value in self._values(index) if isinstance(value, str)]

    def _find_words(self, word_column: int | None) -> int:
        if word_column is not None:
            if not 1 <= word_column <= len(self._fields):
                raise InputError(f"--word-column {word_column} is not among its {len(self._fields)} fields", self.name)
            return word_column - 1
        for index, title in enumerate(self._names):
            if title in WORD_NAMES and any(is_list(record.get(self._fields[index])) for record in self._sample):
                return index
        cause = f"no list named 'tokens' or 'words' among: {', '.join(self._names):.200}; see --word-column"
        raise InputError(cause, self.name)

    def _find_labels(self, task: str, known_labels: Collection[str], alone: bool) -> int:
        columns = list(map(self._strings, range(len(self._fields))))

        def is_filled(index: int) -> bool:
            return task not in TAG_TASKS or any(value not in (None, "_") for value in self._values(index))

        def suits(index: int) -> bool:
            if columns[index]:
                known = with_known_labels([index], columns, task, known_labels)
                return task != "srl" and (bool(known) or fits(columns[index], columns[self._word], task))
            return task not in TAG_TASKS and all(_is_span(value) != (task == "srl") for value in self._values(index))

        unnamed = [index for index, title in enumerate(self._names) if title in (*ANY_LABEL_NAMES, "spans")]
        unnamed = [index for index in unnamed if any(is_list(row.get(self._fields[index])) for row in self._sample)]
        fitting = list(filter(is_filled, named_columns(task, self._names)))
        fitting = fitting or list(filter(suits, unnamed)) or (unnamed if alone else [])
        if not fitting:
            cause = f"found no {task} labels among: {', '.join(self._names):.200}; pick a field with --column"
            raise MissingLabelsError(cause, self.name)
        return (with_known_labels(fitting, columns, task, known_labels) or fitting)[0]

    def _spans(self, value: Any, spelling: re.Pattern[str] | None, item: Item) -> list[Span]:
        if not len(value) or is_list(value[0]):
            return _checked_spans(value, len(item.tokens))
        return read_spans(_checked_tags(value, item), spelling, item.line_numbers, self._complain)

    def _frame(self, value: Any, item: Item) -> Frame:
        """From a `Frame`, a dict as `tag` writes it, or a bare list of tags, brackets or spans."""
        predicate, roles, roleset = None, value, None
        if isinstance(value, Mapping):
            predicate, roleset = value.get("predicate"), value.get("roleset")
            roles = value.get("tags", value.get("spans"))
        elif is_list(value) and len(value) in (2, 3) and is_list(value[1]) and isinstance(value[0], Integral):
            predicate, roles, roleset = Frame(*value)
        if not is_list(roles) or not isinstance(roleset, str | None):
            raise _Fault(f"expected a frame, or a list of tags for each predicate, not {value!r:.60}")
        in_brackets = are_brackets([cell for cell in roles if isinstance(cell, str)])
        spans = self._spans(roles, None if in_brackets else TYPED_TAG, item)
        if predicate is not None:
            if not isinstance(predicate, Integral) or not 0 <= int(predicate) < len(item.tokens):
                raise _Fault(f"a predicate must be a position from 0 to {len(item.tokens) - 1}, not {predicate!r:.60}")
            if not any(label == VERB or start <= int(predicate) < end for start, end, label in spans):
                spans = sorted([*spans, Span(int(predicate), int(predicate) + 1, VERB)])
        frame = make_frame(spans, () if predicate is None else [int(predicate)], roleset)
        if frame is None or predicate not in (None, frame.predicate):
            raise _Fault(f"a frame has no {VERB} span on its predicate")
        return frame


def _elements(record: Record, field: str) -> list[Any]:
    return as_list(record[field]) if is_list(record.get(field)) else []


def _without_ranges(record: Record) -> Record:
    """Some copies of Universal Dependencies list ranges and empty nodes among the words, with no head."""
    if "upos" not in record:
        return record
    is_word = [head not in (None, "None", "_") for head in _elements(record, "head")]
    if all(is_word) or not any(is_word):
        return record
    per_token = [field for field in record if len(_elements(record, field)) == len(is_word)]
    return {**record, **{field: list(compress(record[field], is_word)) for field in per_token}}


def _checked_tags(value: Any, item: Item) -> list[str]:
    tags = as_list(value)
    for tag in tags:
        if isinstance(tag, Integral) and tag == -1:  # as `ClassLabel` has it, in test splits that are kept secret
            raise _Fault("the tag -1 stands for a missing label; choose a split that has labels")
        if isinstance(tag, Integral):
            raise _Fault(
                f"the tag {tag!s:.60} is a number with no name; give tags as strings, or as a ClassLabel feature"
            )
        if not isinstance(tag, str):
            raise _Fault(f"expected a string for each token's tag, not {tag!r:.60}")
    if len(tags) != len(item.tokens):
        raise _Fault(f"{len(item.tokens)} tokens, but {len(tags)} tags")
    _check_labels(tags)
    return tags


def _check_labels(labels: Sequence[str]) -> None:
    """Such a label would break the columns that the tagger writes."""
    if found := _UNWRITABLE.search("".join(labels)):
        raise _Fault(f"a label may not hold {found[0]!r}")


def _is_span(value: Any) -> bool:
    kinds = (Integral, Integral, str)
    return is_list(value) and len(value) == 3 and all(map(isinstance, value, kinds))


def _checked_spans(values: Sequence[Any], length: int) -> list[Span]:
    for value in values:
        if not _is_span(value):
            raise _Fault(f"expected a span as (start, end, label), not {value!r:.60}")
    spans, reached = sorted(Span(int(start), int(end), str(label)) for start, end, label in values), 0
    _check_labels([span.label for span in spans])
    for span in spans:
        if not 0 <= span.start < span.end <= length:
            raise _Fault(f"the span {tuple(span)!s:.60} is not within the {length} tokens; its end is exclusive")
        if span.start < reached:
            raise _Fault(f"the span {tuple(span)!s:.60} overlaps the one before it")
        reached = span.end
    return spans
