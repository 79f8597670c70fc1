"""Read labelled sentences from whatever a user names or passes: columns, records, the Hub or Python data."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from wordemb.corpora import records
from wordemb.corpora.examples import Complain, Example, TaskReader
from wordemb.corpora.files import Location, TextStream, display_name, is_url, open_binary, read_chunks
from wordemb.corpora.labelled_columns import ColumnFile
from wordemb.corpora.labelled_records import RecordSet
from wordemb.corpora.tasks import TASKS
from wordemb.errors import InputError, MissingLabelsError

# A file, URL, `-` or `hf:DATASET[:CONFIG[:SPLIT]][@REVISION]`, or the sentences themselves.
LabelledSource = Location | Iterable[Any]

_JSON_ARRAY = re.compile(r'\s*\[\s*[\[{]\s*\[?\s*"')


class Labelled(NamedTuple):
    examples: list[Example]
    column_name: str | None  # in CoNLL-U, under a header row, or in records
    summary: str
    name: str  # safe to store in a model: it has no folders and no credentials


def read_labelled(
    source: LabelledSource,
    task: str,
    *,
    column: int | str | None = None,
    word_column: int | None = None,
    known_labels: Collection[str] = (),
    encoding: str = "utf-8",
) -> Labelled:
    """Columns count from 1. Without `column`, one that holds `known_labels` is preferred."""
    return read_tasks(source, {task: known_labels}, column=column, word_column=word_column, encoding=encoding)[task]


def read_tasks(
    source: LabelledSource,
    known_labels: Mapping[str, Collection[str]],
    *,
    column: int | str | None = None,
    word_column: int | None = None,
    encoding: str = "utf-8",
) -> dict[str, Labelled]:
    """Those tasks of `known_labels` that the source has labels for, which must be at least one, in one pass."""
    with open_labelled(source, word_column, encoding) as opened:
        readers = find_readers(opened, known_labels, column)
        examples: dict[str, list[Example]] = {task: [] for task in readers}
        for sentence in opened.sentences():
            for task, reader in readers.items():
                examples[task].append(Example(sentence.tokens, reader.labels(sentence), sentence.document))
    if not any(examples.values()):
        raise InputError("holds no sentences", opened.name)
    found = {}
    for task, reader in readers.items():
        held = f"{task} in {reader.place}"
        if task == "srl":
            if not (predicates := sum(len(example.labels) for example in examples[task])):
                continue
            held = f"{predicates:,} predicates"
        summary = f"{opened.name}: {len(examples[task]):,} sentences, words in {opened.words_place}, {held}"
        found[task] = Labelled(examples[task], reader.column_name, summary, _public_name(source))
    if not found:
        raise no_labels(known_labels, opened.name)
    return found


def find_readers(
    opened: ColumnFile | RecordSet, known_labels: Mapping[str, Collection[str]], column: int | str | None
) -> dict[str, TaskReader]:
    alone, readers = len(known_labels) == 1, {}
    if column is not None and not alone:
        raise InputError("--column goes with one task; choose it with --tasks", opened.name)
    for task, known in known_labels.items():
        if task not in TASKS:
            raise InputError(f"the task must be one of {', '.join(TASKS)}, not {task!r}")
        try:
            readers[task] = opened.reader(task, column, known, alone)
        except MissingLabelsError:
            if alone:
                raise
    if not readers:
        raise no_labels(known_labels, opened.name)
    return readers


def no_labels(tasks: Collection[str], name: str) -> MissingLabelsError:
    if list(tasks) == ["srl"]:
        return MissingLabelsError("holds no predicates: expected a bracket column with a (V*) for each", name)
    return MissingLabelsError(f"found no labels for {' or '.join(tasks)}", name)


@contextmanager
def open_labelled(
    source: LabelledSource, word_column: int | None, encoding: str, complain: Complain | None = None
) -> Iterator[ColumnFile | RecordSet]:
    """The format is told from the content. Without `complain`, the first fault is an `InputError`."""
    if isinstance(source, Mapping) or not isinstance(source, os.PathLike | Iterable):
        kind = type(source).__name__
        raise InputError(f"expected a file name or labelled sentences (of a data set, one split), not a {kind}")
    name = source_name(source)

    def complain_of(unit: str) -> Complain:
        def refuse(cause: str, number: int) -> None:
            raise InputError(cause, name, number) if unit == "line" else InputError(cause, f"{name}, {unit} {number}")

        return complain or refuse

    with ExitStack() as stack:

        def record_set(rows: records.Records, format: str, unit: str) -> RecordSet:
            return RecordSet(stack.enter_context(closing(rows)), name, format, word_column, complain_of(unit))

        if not isinstance(source, str | os.PathLike):
            yield record_set(records.python_records(source, complain_of("item")), "Python data", "item")
        elif is_hub_name(source):
            yield record_set(records.hub_records(name), "Hub data set", "row")
        else:
            chunks = read_chunks(stack.enter_context(open_binary(source)), name)
            first = next(chunks, b"")
            text = TextStream(chain([first], chunks), name, encoding)
            if first.startswith(records.PARQUET_STARTS):
                yield record_set(records.parquet_records(source, chain([first], chunks)), "parquet", "row")
            elif records.JSON_LINES.match(text.head()):
                yield record_set(records.json_records(text, "tokens", complain_of("line")), "JSON Lines", "line")
            elif _JSON_ARRAY.match(text.head()):
                raise InputError('a JSON array is not read; write a {"tokens": ..., "tags": ...} per line', name, 1)
            else:
                yield ColumnFile(text, word_column, encoding, complain_of("line"))


def list_sources(train: LabelledSource | Iterable[LabelledSource]) -> list[LabelledSource]:
    """One source, or several. An iterator is read into a list, so that each can be read again."""
    if isinstance(train, Iterator | set | frozenset):
        train = list(train)
        if all(isinstance(item, str | os.PathLike) for item in train):
            train = sorted(train, key=str)  # a glob's order is not repeatable
    if not isinstance(train, list | tuple):
        return [train]
    if not train:
        raise InputError("nothing to train on")
    if not _is_source(train[0]):
        return [train]
    return [list(source) if isinstance(source, Iterator) else source for source in train]


def _is_source(item: Any) -> bool:
    """A sentence is a dict, or has strings two levels down. In a list of sentences they lie deeper."""
    if not records.is_list(item):
        return isinstance(item, os.PathLike | Iterable) and not isinstance(item, Mapping)
    first = item[0] if len(item) else ()
    return isinstance(first, Mapping) or (records.is_list(first) and any(map(records.is_list, first[:1])))


def is_hub_name(source: object) -> bool:
    return isinstance(source, str) and source.startswith("hf:")


def source_name(source: LabelledSource) -> str:
    """What messages call the source."""
    return display_name(source) if isinstance(source, str | os.PathLike) else "<data>"


def _public_name(source: LabelledSource) -> str:
    name = source_name(source)
    return name if is_hub_name(source) else PurePath(urlsplit(name).path if is_url(name) else name).name
