"""Documents with labels, for fine-tuning: records with a text field and a label field, or Python pairs."""

import os
import zlib
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from wordemb.corpora import records
from wordemb.corpora.documents import Document, as_document, text_field, text_records
from wordemb.corpora.files import Location, TextStream, open_binary, read_chunks
from wordemb.corpora.labelled import is_hub_name, source_name
from wordemb.corpora.tables import has_table_suffix
from wordemb.documents.settings import MAX_LABELS
from wordemb.errors import InputError

Label = str | int


class Labelled(NamedTuple):
    documents: list[Document]
    targets: np.ndarray  # each document's place in `labels`
    labels: list[Label]

    def checksum(self) -> int:
        checksum = zlib.crc32(self.targets.data)
        for item in (*self.labels, *self.documents):
            checksum = zlib.crc32(ascii(item).encode(), checksum)
        return checksum


def read_labelled_documents(source: Location | Iterable[Any], field: str, encoding: str) -> Labelled:
    """A record whose label is null or empty is passed over, so one file can be both the corpus and its labels."""
    name, documents, given = source_name(source), [], []
    fields: dict[str, None] = {}
    with closing(_read_records(source, field, encoding)) as rows:
        for number, record in rows:
            fields |= dict.fromkeys(record)
            if (label := _as_label(record.get(field), name, number)) is not None:
                documents.append(as_document(record[text_field(record, name, number)], name, number))
                given.append(label)
    if fields and field not in fields:
        raise InputError(f"no field named {field!r} among: {', '.join(fields)[:200]}; pass --label-field", name)
    labels = sorted(dict.fromkeys(given), key=lambda label: (isinstance(label, str), label))
    if not 2 <= len(labels) <= MAX_LABELS:
        raise InputError(f"fine-tuning needs 2 to {MAX_LABELS:,} different labels, not {len(labels):,}", name)
    places = {label: place for place, label in enumerate(labels)}
    return Labelled(documents, np.array([places[label] for label in given], np.int64), labels)


def _as_label(value: Any, name: str, number: int) -> Label | None:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and (value.is_integer() or np.isnan(value)):  # as pandas holds numbers with gaps
        return None if np.isnan(value) else int(value)
    if isinstance(value, str):
        return value.strip() or None
    if value is None or isinstance(value, int):
        return value
    raise InputError(f"a label is one string or whole number, not {value!r:.60}", name, number)


def _read_records(source: Location | Iterable[Any], field: str, encoding: str) -> records.Records:
    name = source_name(source)

    def refuse(cause: str, number: int) -> None:
        raise InputError(cause, name, number)

    if not isinstance(source, str | os.PathLike):
        for number, item in enumerate(source, 1):
            if not isinstance(item, Mapping) and not (records.is_list(item) and len(item) == 2):
                refuse(f"expected a (document, label) pair or a dict, not {item!r:.60}", number)
            yield number, item if isinstance(item, Mapping) else {"text": item[0], field: item[1]}
    elif is_hub_name(source):
        yield from records.hub_records(name)
    else:
        with open_binary(source) as stream:
            chunks = read_chunks(stream, name)
            first = next(chunks, b"")
            text = TextStream(chain([first], chunks), name, encoding)
            if first.startswith(records.PARQUET_STARTS):
                yield from records.parquet_records(source, chain([first], chunks))
            elif records.JSON_LINES.match(text.head()):
                yield from records.json_records(text, "text", refuse)
            elif has_table_suffix(name):
                yield from text_records(text)
            else:
                raise InputError("expected JSON Lines, parquet, or a .csv or .tsv file with a header", name)
