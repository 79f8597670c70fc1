"""Tell labelled data from a vector file, by how it starts."""

import re
from itertools import chain
from pathlib import Path

from wordemb.corpora.files import TextStream, is_url, open_binary, read_chunks
from wordemb.corpora.labelled import is_hub_name
from wordemb.errors import InputError

_VECTOR_START = re.compile(rb"[ \t]*\d+[ \t]+\d+[ \t]*\r?\n|\xba\x16\x4f\x2f")  # word2vec's header, or fastText's
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?inf|nan", re.IGNORECASE)


def is_labelled_data(location: str, encoding: str) -> bool:
    """As opposed to vectors, whose rows are numbers after the word, with no blank lines between sentences."""
    if is_hub_name(location):
        return True
    if not is_url(location) and not Path(location).is_file():
        return False
    with open_binary(location) as stream:
        chunks = read_chunks(stream, location)
        start = next(chunks, b"")
        has_header = bool(_VECTOR_START.match(start))
        try:
            lines = TextStream(chain([start], chunks), location, encoding).head(1 << 18).strip().split("\n")
        except InputError:  # binary: vectors, or parquet
            return not has_header
    has_gaps = not all(line.strip() for line in lines)
    rows = [line.split()[1:] for line in lines[:50] if line.strip()]
    vectors = sum(_is_vector(fields, has_gaps) for fields in rows)
    return not (has_header and not has_gaps) and 2 * vectors < max(1, len(rows))


def _is_vector(fields: list[str], has_gaps: bool) -> bool:
    """Whole numbers could be offsets or numbered labels, so they count only where nothing looks like a sentence."""
    numeric = all(_NUMBER.fullmatch(field) for field in fields[-8:])
    return numeric and (any("." in field for field in fields[-8:]) or (len(fields) > 1 and not has_gaps))
