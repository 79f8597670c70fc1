"""Tell labelled data from a vector file or a test for vectors, by how it starts."""

import re
from itertools import chain
from pathlib import Path

from wordemb.corpora.files import TextStream, is_url, open_binary, open_text, read_chunks
from wordemb.corpora.labelled import is_hub_name
from wordemb.errors import InputError

_VECTOR_START = re.compile(rb"[ \t]*\d+[ \t]+\d+[ \t]*\r?\n|\xba\x16\x4f\x2f")  # word2vec's header, or fastText's
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?inf|nan", re.IGNORECASE)
_PAIR_AND_SCORE = re.compile(r"(?![{\[])[^\t ;,]+([\t ;,]+[^\t ;,]+)+?[\t ;,]+\"?-?\d+[.,]\d")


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


def is_word_test(location: str, encoding: str) -> bool:
    """Analogies open with a section, and word pairs have a decimal score. Neither has sentences."""
    if not Path(location).is_file():
        return False
    try:
        with open_text(location, encoding) as text:
            lines = text.head(1 << 14).strip().split("\n")
    except InputError:  # parquet
        return False
    scored = sum(bool(_PAIR_AND_SCORE.match(line)) for line in lines)
    return all(line.strip() for line in lines) and (lines[0].startswith(": ") or 2 * scored > len(lines))


def _is_vector(fields: list[str], has_gaps: bool) -> bool:
    """Whole numbers could be offsets or numbered labels, so they count only where nothing looks like a sentence."""
    numeric = all(_NUMBER.fullmatch(field) for field in fields[-8:])
    return numeric and (any("." in field for field in fields[-8:]) or (len(fields) > 1 and not has_gaps))
