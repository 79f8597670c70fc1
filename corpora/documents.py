"""Read the documents of one file, whose format is told from its content."""

import csv
import re
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordemb.corpora.files import MAX_LINE_LENGTH, Location, TextStream, display_name, open_binary, read_chunks
from wordemb.corpora.records import PARQUET_STARTS, json_records, parquet_batches
from wordemb.errors import InputError

# Running text, or tokens that are not to be split further. No window reaches across two documents.
Document = str | list[str]

TEXT_FIELDS = ("text", "content", "body", "article", "document", "sentence", "review", "tokens", "words")

_DUMP = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--(?s:.*?)-->\s*)?<(!DOCTYPE\s+)?(\w+:)?mediawiki\b")
_JSON_LINES = re.compile(r'\s*\{\s*"')
_JSON_ARRAY = re.compile(r'\s*\[\s*\[?\s*(\{\s*"|"[^"\n]*"\s*,)')


def read_documents(location: Location, encoding: str, threads: int, skip: int) -> Generator[Document, None, None]:
    """The file's documents after the first `skip`."""
    name = display_name(location)
    with open_binary(location) as stream:
        chunks = read_chunks(stream, name)
        first = next(chunks, b"")
        if first.startswith(PARQUET_STARTS):
            batches = parquet_batches(location, chain([first], chunks), lambda fields: [text_field(fields, name)])
            values = (value for batch in batches for value in batch.column(0).to_pylist())
            yield from (as_document(value, name) for value in islice(values, skip, None))
            return
        if first.startswith((b"PK\x03\x04", b"%PDF-")):
            raise InputError("a zip archive, office document or PDF; extract its text first", name)
        text = TextStream(chain([first], chunks), name, encoding)
        if _DUMP.match(text.head()):
            from wordemb.corpora.dump import read_dump

            yield from read_dump(text, threads=threads, skip=skip)
        else:
            yield from islice(_read_text_format(text), skip, None)


def text_field(fields: Iterable[str], name: str, line: int | None = None) -> str:
    """Which of a record's fields holds its text."""
    spellings = {field.strip().lower(): field for field in fields}
    for known in TEXT_FIELDS:
        if known in spellings:
            return spellings[known]
    if len(named := [field for plain, field in spellings.items() if plain.endswith("_text")]) == 1:
        return named[0]
    raise InputError(f"no field named 'text' among: {', '.join(spellings.values())[:200]}", name, line)


def as_document(value: object, name: str, line: int | None = None) -> Document:
    """A text field's value. A null is an empty document."""
    if isinstance(value, str) or (isinstance(value, list) and all(isinstance(token, str) for token in value)):
        return value
    if value is None:
        return ""
    raise InputError("the text field holds neither a string nor a list of strings", name, line)


def _read_text_format(text: TextStream) -> Iterator[Document]:
    from wordemb.corpora.columns import read_sentences
    from wordemb.corpora.layout import detect_columns

    head = text.head()
    suffixes = Path(text.name.lower()).suffixes
    if _JSON_LINES.match(head):
        return _read_json_lines(text)
    if _JSON_ARRAY.match(head):
        raise InputError('a JSON array is not read; write a {"text": ...} per line', text.name, 1)
    if head.lstrip().startswith("<doc "):
        return _read_wikiextractor(text)
    if layout := detect_columns(head):
        # Lines with no labels may be words, or whole sentences in a script without spaces, so they are tokenised.
        return (" ".join(rows.tokens) if layout.width == 1 else rows.tokens for rows in read_sentences(text, layout))
    if ".csv" in suffixes or (".tsv" in suffixes and "\t" in head):
        return _read_table(text, max(",;\t", key=head.partition("\n")[0].count))
    return (line for block in text.blocks(break_long_lines=True) for line in block.text.split("\n") if line)


def _read_json_lines(text: TextStream) -> Iterator[Document]:
    def refuse(cause: str, number: int) -> None:
        raise InputError(cause, text.name, number)

    for number, record in json_records(text, "text", refuse):
        yield as_document(record[text_field(record, text.name, number)], text.name, number)


def _read_table(text: TextStream, delimiter: str) -> Iterator[Document]:
    csv.field_size_limit(MAX_LINE_LENGTH)
    # In tab-separated text a quotation mark is usually just that.
    quoting: Any = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
    rows = csv.reader((line + "\n" for _, line in text.lines()), delimiter=delimiter, quoting=quoting)
    try:
        header = next(rows)
        column = header.index(text_field(header, text.name, 1))
        for row in rows:
            if any(map(str.strip, row)):
                if len(row) <= column or any(row[len(header) :]):
                    raise InputError(f"{len(row)} fields, but the header has {len(header)}", text.name, rows.line_num)
                yield row[column]
    except csv.Error as error:
        raise InputError(str(error), text.name, rows.line_num) from None


def _read_wikiextractor(text: TextStream) -> Iterator[Document]:
    article: list[str] = []
    for _, line in text.lines():
        if line.startswith(("<doc ", "</doc>")):
            if article:
                yield "\n".join(article)
            article = []
        elif line:
            article.append(line)
    if article:
        yield "\n".join(article)
