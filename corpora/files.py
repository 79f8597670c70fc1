"""The one place where files are opened, decompressed and decoded."""

import codecs
import io
import lzma
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import webencodings
from xopen import xopen

from wordemb.atomic import atomic_file
from wordemb.errors import InputError

Location = str | os.PathLike[str]

COMPRESSIONS = ("gz", "bz2", "xz", "zst")
MAX_LINE_LENGTH = 1 << 26
NEWLINES = ("\n", "\r\n", "\r")
_CHUNK_BYTES = 1 << 20
_NEWLINE = re.compile(r"\r\n?|\n")
_ARCHIVE_STARTS = (b"PK\x03\x04", b"7z\xbc\xaf", b"\xd0\xcf\x11\xe0", b"%PDF-")


class Block(NamedTuple):
    """Whole lines, each ending in `\\n` whatever the file uses."""

    text: str
    first_line: int
    endings: int | list[int]  # the file's own, as places in `NEWLINES`: one for all lines, or one for each


def is_url(location: Location) -> bool:
    return isinstance(location, str) and location.startswith(("http://", "https://"))


def display_name(location: Location) -> str:
    return "<stdin>" if location == "-" else str(location)


@contextmanager
def open_binary(location: Location) -> Iterator[Any]:
    """A path, URL or `-` as a stream of decompressed bytes."""
    with ExitStack() as stack:
        try:
            if location == "-":
                raw: Any = sys.stdin.buffer
            elif is_url(location):
                from wordemb.corpora.download import open_url

                raw = stack.enter_context(open_url(str(location)))
            else:
                raw = stack.enter_context(Path(location).open("rb"))
            stream = xopen(raw, "rb", threads=0)
        except OSError as error:
            raise InputError(error.strerror or str(error), display_name(location)) from None
        yield stream


def read_chunks(stream: Any, name: str) -> Iterator[bytes]:
    """A stream's bytes as they arrive, so that an interactive pipe is not kept waiting."""
    try:
        while chunk := stream.read1(_CHUNK_BYTES):
            yield chunk
    except InputError:
        raise
    except (EOFError, OSError, lzma.LZMAError) as error:
        raise InputError(f"truncated or damaged: {error}", name) from None
    except Exception as error:
        # Each gzip and zstd back end has an error class of its own, with no common base.
        raise InputError(f"cannot be decompressed: {error}", name) from None


def find_codec(encoding: str) -> codecs.CodecInfo:
    try:
        return codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"unknown --encoding {encoding!r}") from None


class TextStream:
    """Decoded text, read once. A byte-order mark overrides `encoding`."""

    def __init__(self, chunks: Iterable[bytes], name: str, encoding: str = "utf-8") -> None:
        self.name = name
        self._pieces = self._decode(chunks, encoding)

    def _decode(self, chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
        codec = webencodings.Encoding(encoding, find_codec(encoding))
        chunks, line = iter(chunks), 1
        if (first := next(chunks, b"")).startswith(_ARCHIVE_STARTS):
            raise InputError("an archive, office document or PDF; unpack it, or save it as text or CSV", self.name)
        try:
            for index, piece in enumerate(webencodings.iter_decode(chain([first], chunks), codec, errors="strict")[0]):
                if index == 0 and "\0" in piece[:1024]:
                    raise InputError("not text; if it is UTF-16, pass --encoding utf-16-le", self.name, 1)
                line += piece.count("\n")
                yield piece
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            cause = f"not valid {error.encoding}; name the file's encoding, as in --encoding cp1252"
            raise InputError(cause, self.name, line) from None

    def head(self, length: int = 1 << 16) -> str:
        """The first `length` characters, with plain line ends. They stay to be read."""
        text = ""
        for piece in self._pieces:
            text += piece
            if len(text) >= length:
                break
        self._pieces = chain([text], self._pieces)
        return text[:length].replace("\r\n", "\n").replace("\r", "\n")

    def pieces(self) -> Iterator[str]:
        """The text with its own line ends, cut anywhere."""
        return self._pieces

    def blocks(self, *, break_long_lines: bool = False) -> Iterator[Block]:
        """The text, in whole lines. With `break_long_lines`, one of megabytes is cut, at a space if it has any."""
        line, rest, last_ending = 1, "", 0
        for piece, endings in map(_plain_line_ends, _keep_crlf_whole(self._pieces)):
            text, cut, tail = piece.rpartition("\n")
            if not cut and break_long_lines and len(rest) > _CHUNK_BYTES:
                text, cut, tail = piece.rpartition(" ") if " " in piece else (piece, " ", "")
            if len(rest) + (piece.find("\n") if cut == "\n" else len(piece)) > MAX_LINE_LENGTH:
                cause = f"the line is longer than the limit of {MAX_LINE_LENGTH:,} characters"
                raise InputError(cause, self.name, line)
            if cut:
                yield Block(f"{rest}{text}\n", line, endings)
                line, rest = line + text.count("\n") + 1, ""
                last_ending = endings if isinstance(endings, int) else endings[-1]
            rest += tail
        if rest:
            yield Block(rest + "\n", line, last_ending)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number and text."""
        for block in self.blocks():
            yield from enumerate(block.text[:-1].split("\n"), block.first_line)


def _keep_crlf_whole(pieces: Iterable[str]) -> Iterator[str]:
    held = ""
    for piece in pieces:
        text = held + piece
        held = "\r" if text.endswith("\r") else ""
        yield text.removesuffix(held)
    yield held


def _plain_line_ends(text: str) -> tuple[str, int | list[int]]:
    decoder = io.IncrementalNewlineDecoder(None, translate=True)
    plain, seen = decoder.decode(text, final=True), decoder.newlines or "\n"
    return plain, NEWLINES.index(seen) if isinstance(seen, str) else list(map(NEWLINES.index, _NEWLINE.findall(text)))


@contextmanager
def open_text(location: Location, encoding: str = "utf-8") -> Iterator[TextStream]:
    name = display_name(location)
    with open_binary(location) as stream:
        yield TextStream(read_chunks(stream, name), name, encoding)


@contextmanager
def open_output(location: Location) -> Iterator[Any]:
    """Standard output for `-`, or a file that appears only once it is whole, compressed as its name says."""
    if location == "-":
        yield sys.stdout.buffer
        return
    compression = Path(location).suffix[1:]
    with atomic_file(location) as file:
        if compression in COMPRESSIONS:
            with xopen(file, "wb", threads=0, format=compression) as packed:
                yield packed
        else:
            yield file
