"""Read other tools' vectors: word2vec text and binary, GloVe, fastText `.vec` and SENNA."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from wordemb.corpora.files import (
    Block,
    Location,
    TextStream,
    display_name,
    find_codec,
    open_binary,
    open_text,
    read_chunks,
)
from wordemb.errors import InputError
from wordemb.vectors.table import SENNA, Vectors

MAX_DIM = 1 << 14
_MAX_WORD_BYTES = 1 << 16
_HEADER = re.compile(r"[ \t]*(\d{1,18})[ \t]+(\d{1,18})[ \t]*")
_BINARY_HEADER = re.compile(rb"(\d{1,18}) (\d{1,18}) *\r?\n")
_FASTTEXT_MAGIC = b"\xba\x16\x4f\x2f"
_BLANKS = re.compile(r"[ \t]+")

Part = tuple[list[str], np.ndarray]


def read_vector_file(location: Location, encoding: str) -> Vectors:
    name = display_name(location)
    with open_binary(location) as stream:
        chunks = read_chunks(stream, name)
        start = b""
        while len(start) < _MAX_WORD_BYTES and (chunk := next(chunks, b"")):
            start += chunk
        if start.startswith(_FASTTEXT_MAGIC):
            raise InputError("this is fastText's own model format; give its .vec file", name)
        header = _BINARY_HEADER.match(start)
        if header and _is_binary(start[header.end() :], int(header[2])):
            claimed, dim = int(header[1]), _check_dim(int(header[2]), name)
            return _assemble(_read_binary(chain([start[header.end() :]], chunks), dim, name, encoding), claimed, name)
        return _read_text(TextStream(chain([start], chunks), name, encoding))


def read_senna(folder: Path, encoding: str) -> Vectors:
    with open_text(folder / "hash" / "words.lst", encoding) as text:
        words = [word for _, word in text.lines() if word]
    with open_text(folder / "embeddings" / "embeddings.txt", encoding) as text:
        rows = [(number, line) for number, line in text.lines() if line.strip()]
    if len(rows) != len(words) or not rows:
        raise InputError(f"{len(rows):,} vectors for the {len(words):,} words of words.lst", text.name)
    line_numbers, lines = zip(*rows)
    vectors = _parse_numbers(line_numbers, lines, len(lines[0].split()), text.name)
    return _assemble([(words, vectors)], None, text.name, SENNA)


def _is_binary(body: bytes, dim: int) -> bool:
    """In text, what follows the first word is printable. Floats as bytes hardly ever are."""
    numbers = body.lstrip().partition(b" ")[2][: max(80, 4 * dim)].split(b"\n")[0]
    if len(numbers.split()) >= min(dim, 3) and all(32 <= byte < 127 or byte in b"\t\r" for byte in numbers):
        return False
    sample = body[: body.find(b" ") + max(256, 8 * dim)]
    return bool(re.search(rb"[\x00-\x08\x0e-\x1f]", sample)) or "\ufffd" in sample.decode(errors="replace")[:-1]


def _check_dim(dim: int, name: str) -> int:
    if not 1 <= dim <= MAX_DIM:
        raise InputError(f"expected a word and 1 to {MAX_DIM:,} numbers, not {dim:,}; is this a vector file?", name, 1)
    return dim


def _read_binary(chunks: Iterable[bytes], dim: int, name: str, encoding: str) -> Iterator[Part]:
    decode, rest, done = find_codec(encoding).decode, b"", 0
    for chunk in chunks:
        data, at, words, rows = rest + chunk, 0, [], []
        while 0 <= (space := data.find(b" ", at)) < len(data) - 4 * dim:
            try:
                words.append(decode(data[at:space].lstrip(b"\n"))[0])
            except UnicodeDecodeError:
                cause = f"word {done + len(words) + 1:,} is not valid {encoding}; see --encoding, or check the header"
                raise InputError(cause, name) from None
            at = space + 1 + 4 * dim
            rows.append(data[space + 1 : at])
        rest, vectors = data[at:], np.frombuffer(b"".join(rows), "<f4").reshape(-1, dim)
        if not (finite := np.isfinite(vectors).all(axis=1)).all():
            raise InputError(f"the vector of {words[finite.argmin()]!r:.60} is not finite", name)
        # After a word that holds a space the rows slip, and the floats or the words come out absurd.
        if len(rest) > _MAX_WORD_BYTES + 4 * dim or (np.abs(vectors) > 1e15).any() or "\0" in "".join(words):
            raise InputError(f"damaged somewhere after word {done:,}", name)
        done += len(words)
        yield words, vectors
    if rest.strip():
        raise InputError(f"truncated or damaged after word {done:,}", name)


def _read_text(text: TextStream) -> Vectors:
    lines = [line for line in text.head(1 << 20).split("\n", 21)[:21] if line.strip()]
    if not lines:
        raise InputError("holds no vectors", text.name)
    blocks = text.blocks()
    if header := _HEADER.fullmatch(lines[0]):
        first = next(blocks)
        blocks = chain([first._replace(text=first.text.replace(lines[0], "", 1))], blocks)
        claimed, dim = int(header[1]), int(header[2])
    else:
        # A word with spaces may end in a number, so the commonest count decides.
        counts = [_trailing_numbers(line) for line in lines[:20]]
        claimed, dim = None, max(counts, key=counts.count)
        if not dim:
            cause = "expected a word and its numbers, between spaces or tabs and with a point for decimals"
            raise InputError(f"{cause}; is this a vector file?", text.name, 1)
    _check_dim(dim, text.name)
    if not header and all(_is_decimal(_BLANKS.split(line.strip(" "))[0]) for line in lines):
        raise InputError("the rows hold numbers only; each must start with its word", text.name, 1)
    if header and len(lines) > 1 and (found := min(map(_trailing_numbers, lines[1:20]))) > dim:
        raise InputError(f"the header says {dim} dimensions, but the rows have {found}", text.name, 1)
    return _assemble((_parse_block(block, dim, text.name) for block in blocks), claimed, text.name)


def _trailing_numbers(line: str) -> int:
    fields = _BLANKS.split(line.rstrip(" \t"))[1:]
    return next((count for count, field in enumerate(reversed(fields)) if not _is_number(field)), len(fields))


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _is_decimal(field: str) -> bool:
    return "." in field and _is_number(field)


def _parse_block(block: Block, dim: int, name: str) -> Part:
    words, numbers, line_numbers = [], [], []
    for line_number, line in enumerate(block.text.replace("\t", " ").split("\n"), block.first_line):
        if line := line.rstrip(" "):
            word, _, rest = line.partition(" ")
            if rest.count(" ") != dim - 1:  # the last fields are the vector, and the word holds spaces
                *start, rest = line.rsplit(" ", dim) if "  " not in rest else _BLANKS.split(line)
                word, rest = " ".join(start[: 1 - dim or None]), " ".join([*start[1 - dim or len(start) :], rest])
                if not word and not line.startswith(" "):
                    raise InputError(f"expected a word and {dim} numbers", name, line_number)
                word = word.strip(" ")
                if " " in word and _is_decimal(word.rpartition(" ")[2]):
                    raise InputError(f"expected a word and {dim} numbers, but there are more", name, line_number)
            words.append(word or " ")
            numbers.append(rest)
            line_numbers.append(line_number)
    return words, _parse_numbers(line_numbers, numbers, dim, name) if words else np.empty((0, dim), np.float32)


def _parse_numbers(line_numbers: Iterable[int], lines: Iterable[str], dim: int, name: str) -> np.ndarray:
    lines = list(lines)
    if lines[0].strip():  # of no numbers at all, numpy would warn
        with suppress(ValueError):
            vectors = np.loadtxt(lines, np.float32, comments=None, ndmin=2)
            if vectors.shape == (len(lines), dim) and np.isfinite(vectors).all():
                return vectors
    if len(lines) > 1:  # line by line, to find the fault
        for line_number, line in zip(line_numbers, lines):
            _parse_numbers([line_number], [line], dim, name)
    raise InputError(f"expected {dim} finite numbers, with a point for decimals", name, next(iter(line_numbers)))


def _assemble(parts: Iterable[Part], claimed: int | None, name: str, normalization: str | None = None) -> Vectors:
    words: list[str] = []
    floats = bytearray()  # grows in place, where joining the parts would need the memory twice
    for some_words, some_vectors in parts:
        words += some_words
        floats += some_vectors.tobytes()
    if claimed is not None and claimed != len(words):
        raise InputError(f"the header says {claimed:,} words, but the file holds {len(words):,}", name, 1)
    if not words:
        raise InputError("holds no vectors", name)
    vectors = np.frombuffer(floats, np.float32).reshape(len(words), -1)
    first_rows = dict(zip(reversed(words), range(len(words) - 1, -1, -1)))
    if len(first_rows) < len(words):
        example = next(word for row, word in enumerate(words) if first_rows[word] != row)
        message = "%s: %d duplicate words, such as %r; the first vector of each is kept"
        logging.getLogger("wordemb").warning(message, name, len(words) - len(first_rows), example)
        rows = sorted(first_rows.values())
        words, vectors = [words[row] for row in rows], vectors[rows]
    return Vectors(words, vectors, normalization=normalization)
