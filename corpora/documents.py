"""Read the documents of one file, whose format is told from its content."""

import re
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice, repeat

from wordemb.corpora.files import Location, TextStream, display_name, open_binary, read_chunks
from wordemb.corpora.records import JSON_LINES, PARQUET_STARTS, json_records, parquet_batches
from wordemb.corpora.tables import find_header, has_table_suffix, table_records
from wordemb.errors import InputError

# Running text, or tokens that are not to be split further. No window reaches across two documents.
Document = str | list[str]

TEXT_FIELDS = ("text", "content", "body", "article", "document", "sentence", "review", "tokens", "words")

_LONGEST_ARTICLE = 1 << 22  # twice what Wikipedia allows; a longer one is taken in pieces
_DUMP = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--(?s:.*?)-->\s*)?<(!DOCTYPE\s+)?(\w+:)?mediawiki\b")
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
        text = TextStream(chain([first], chunks), name, encoding)
        if _DUMP.match(text.head()):
            from wordemb.corpora.dump import read_dump

            yield from read_dump(text, threads=threads, skip=skip)
        else:
            yield from islice(_read_text_format(text), skip, None)


def text_field(fields: Iterable[str], name: str, line: int | None = None) -> str:
    """Which of a record's fields holds its text."""
    fields = list(fields)
    if (found := _find_text_field(fields)) is None:
        raise InputError(f"no field named 'text' among: {' '.join(', '.join(fields).split()):.200}", name, line)
    return found


def _find_text_field(fields: Iterable[str]) -> str | None:
    spellings = {field.strip().lower(): field for field in fields}
    for known in TEXT_FIELDS:
        if known in spellings:
            return spellings[known]
    named = [field for plain, field in spellings.items() if plain.endswith("_text")]
    return named[0] if len(named) == 1 else None


def text_records(text: TextStream) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows of a CSV or TSV file that has a column of text."""
    header = find_header(text.head(), lambda cells: _find_text_field(cells) is not None)
    if header is None and (first := find_header(text.head(), any)):
        line = text.head().split("\n")[first[0] - 1]
        raise InputError(f"expected a header with a field named 'text', not {line!r:.200}", text.name, first[0])
    return table_records(text, *header) if header else iter(())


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
    if JSON_LINES.match(head):
        return _read_json_lines(text)
    if _JSON_ARRAY.match(head):
        raise InputError('a JSON array is not read; write a {"text": ...} per line', text.name, 1)
    if head.lstrip().startswith("<doc "):
        return _read_wikiextractor(text)
    if layout := detect_columns(head):
        # Lines with no labels may be words, or whole sentences in a script without spaces, so they are tokenised.
        return (" ".join(rows.tokens) if layout.width == 1 else rows.tokens for rows in read_sentences(text, layout))
    if _is_table(text.name, head):
        return _read_table(text)
    return _read_lines(text)


def _read_lines(text: TextStream) -> Iterator[Document]:
    """Empty lines count, so that a document's number is its line's, but not those at the end of the file."""
    empty = 0
    for block in text.blocks(break_long_lines=True):
        for line in block.text[:-1].split("\n"):
            if line:
                yield from repeat("", empty)
                yield line
            empty = 0 if line else empty + 1


def _read_json_lines(text: TextStream) -> Iterator[Document]:
    def refuse(cause: str, number: int) -> None:
        raise InputError(cause, text.name, number)

    for number, record in json_records(text, "text", refuse):
        yield as_document(record[text_field(record, text.name, number)], text.name, number)


def _is_table(name: str, head: str) -> bool:
    """With no suffix to go by, as in a pipe, the first line must be plainly a header."""
    has_suffix = has_table_suffix(name)
    if has_suffix and (".csv" in name.lower() or "\t" in head):
        return True
    top = head if has_suffix else head.partition("\n")[0]
    return find_header(top, lambda cells: len(cells) > 1 and "text" in map(str.lower, cells)) is not None


def _read_table(text: TextStream) -> Iterator[Document]:
    field = None
    for _, record in text_records(text):
        field = field or text_field(record, text.name)
        yield record[field]


def _read_wikiextractor(text: TextStream) -> Iterator[Document]:
    article: list[str] = []
    length = 0
    for block in text.blocks():
        for line in block.text.split("\n"):
            is_mark = line.startswith(("<doc ", "</doc>"))
            if article and (is_mark or length > _LONGEST_ARTICLE):
                yield "\n".join(article)
                article, length = [], 0
            if line and not is_mark:
                article.append(line)
                length += len(line)
    if article:
        yield "\n".join(article)
