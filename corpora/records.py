"""Rows of named fields, from the Hub, parquet, JSON Lines or Python data. What they hold is not judged here."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordemb.corpora.examples import Complain, Example
from wordemb.corpora.files import Location, TextStream, display_name
from wordemb.errors import InputError

Record = Mapping[str, Any]
Records = Generator[tuple[int, Record], None, None]  # each with the number of its line, row or item, from 1

SAMPLE_RECORDS = 200
PARQUET_STARTS = (b"PAR1\x15", b"PAR1\x19")
# A comment or a code fence above the records is then a fault in JSON Lines, and not the start of some other format.
JSON_LINES = re.compile(r'(?:\s*+(?:#|//|```).*+\n)*+\s*+\{\s*+"[^\n]*:')


def is_list(value: object) -> bool:
    """A list, tuple or array, but not a string."""
    return (isinstance(value, Sequence) and not isinstance(value, str | bytes)) or getattr(value, "ndim", 0) > 0


def hub_records(name: str) -> Records:
    from wordemb.corpora.hub import hub_batches

    with closing(hub_batches(name)) as batches:
        yield from enumerate((row for batch, features in batches for row in _arrow_rows(batch, features)), 1)


def parquet_records(location: Location, chunks: Iterable[bytes]) -> Records:
    yield from enumerate(chain.from_iterable(map(_arrow_rows, parquet_batches(location, chunks, list))), 1)


def parquet_batches(
    location: Location, chunks: Iterable[bytes], choose: Callable[[list[str]], list[str]]
) -> Iterator[Any]:
    """Arrow batches of the fields that `choose` picks. `chunks` are the file's bytes."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        if Path(location).suffix == ".parquet" and Path(location).is_file():
            file: Any = stack.enter_context(Path(location).open("rb"))
        else:
            # Parquet's index is at its end, so a pipe or a download has to land somewhere first.
            file = stack.enter_context(tempfile.TemporaryFile())
            file.writelines(chunks)
        try:
            parquet = pq.ParquetFile(file, buffer_size=shutil.COPY_BUFSIZE, pre_buffer=False)  # type: ignore[attr-defined]
            for batch in parquet.iter_batches(256, columns=choose(parquet.schema_arrow.names), use_threads=False):
                batch.validate(full=True)
                yield batch
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            cause = f"truncated or damaged parquet: {' '.join(str(error).split()):.200}"
            raise InputError(cause, display_name(location)) from None


def json_records(text: TextStream, main_field: str, complain: Complain) -> Records:
    for number, line in text.lines():
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                complain(
                    f"not valid JSON ({getattr(error, 'msg', error)}); each line must hold one whole record", number
                )
                continue
            if isinstance(record, dict):
                yield number, record
            else:
                complain(f"expected an object with a {main_field!r} field", number)


def python_records(data: Iterable[Any], complain: Complain) -> Records:
    """Pairs, and sentences of (token, tag) or (token, POS, tag) rows, become records too."""
    class_names = _class_names(getattr(data, "features", None))
    items = iter(data)
    sample = list(islice(items, SAMPLE_RECORDS))
    by_token = _are_token_rows([item for item in sample if is_list(item) and len(item)])
    for number, item in enumerate(chain(sample, items), 1):
        if isinstance(item, Mapping):
            yield number, _name_classes(item, class_names)
        elif isinstance(item, Example):
            yield number, item._asdict()
        elif is_list(item) and not len(item):
            continue
        elif by_token and _could_be_token_rows(item):
            tokens, *pos, tags = zip(*item)
            yield number, {"tokens": tokens, "labels": tags} | ({"pos": pos[0]} if pos else {})
        elif not by_token and _could_be_pair(item):
            yield number, {"tokens": item[0], "labels": item[1]}
        else:
            expected = "a list of (token, tag) pairs" if by_token else "a list of tokens and its labels, or a dict"
            complain(f"expected {expected}, not {item!r:.60}", number)


def _could_be_pair(item: Any) -> bool:
    return is_list(item) and len(item) == 2 and is_list(item[0])


def _could_be_token_rows(item: Any) -> bool:
    if not is_list(item) or not all(map(is_list, item)) or {len(row) for row in item} not in ({2}, {3}):
        return False
    return all(isinstance(cell, str) for row in item for cell in row)


def _are_token_rows(items: list[Any]) -> bool:
    """Two tokens and two tags read both ways, so the other items decide, or else NLTK's habit: a list of tuples."""
    lead = sum(_could_be_token_rows(item) - _could_be_pair(item) for item in items)
    return lead > 0 if lead or not items else isinstance(items[0], list) and isinstance(items[0][0], tuple)


def _arrow_rows(batch: Any, declared: Any = None) -> Iterator[Record]:
    """`datasets` keeps the names of numbered classes in the file's own metadata, or on the data set's card."""
    try:
        stored = json.loads(batch.schema.metadata[b"huggingface"])["info"]["features"]
    except (TypeError, KeyError, ValueError):
        stored = None
    class_names = _class_names(declared) | _class_names(stored)
    return (_name_classes(row, class_names) for row in batch.to_pylist())


def _class_names(features: Any) -> dict[str, dict[int, str]]:
    """For each field that is a list of `ClassLabel`, in `datasets.Features` or its JSON."""
    features = features.to_dict() if hasattr(features, "to_dict") else features
    found = {}
    for field, feature in features.items() if isinstance(features, Mapping) else ():
        element = feature.get("feature") if isinstance(feature, dict) else None
        element = feature[0] if isinstance(feature, list) and feature else element  # as older versions wrote a list
        if isinstance(element, dict) and isinstance(element.get("names"), list):
            found[field] = dict(enumerate(element["names"]))
    return found


def _name_classes(record: Record, class_names: dict[str, dict[int, str]]) -> Record:
    named = dict(record)
    for field, names in class_names.items():
        if is_list(numbers := named.get(field)):
            named[field] = [names.get(number, number) for number in as_list(numbers)]
    return named


def as_list(values: Any) -> list[Any]:
    return values.tolist() if hasattr(values, "tolist") else list(values)
