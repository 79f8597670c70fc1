"""The one place where files are opened, decompressed and decoded."""

import codecs
import io
import lzma
import os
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
_CHUNK_BYTES = 1 << 20


class Block(NamedTuple):
    """Whole lines, each ending in `\\n` whatever the file uses. `newline` is the file's own ending."""

    text: str
    first_line: int
    newline: str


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
        line = 1
        try:
            for index, piece in enumerate(webencodings.iter_decode(chunks, codec, errors="strict")[0]):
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
        """The text, cut at line ends. With `break_long_lines`, a line of megabytes is cut at a space."""
        newlines = io.IncrementalNewlineDecoder(None, translate=True)

        def block(text: str) -> Block:
            return Block(text + "\n", line, newlines.newlines if isinstance(newlines.newlines, str) else "\n")

        line, rest = 1, ""
        for piece in map(newlines.decode, self._pieces):
            text, cut, tail = piece.rpartition("\n")
            if not cut and break_long_lines and len(rest) > _CHUNK_BYTES:
                text, cut, tail = piece.rpartition(" ")
            if cut:
                yield block(rest + text)
                line, rest = line + text.count("\n") + 1, ""
            rest += tail
            if len(rest) > MAX_LINE_LENGTH:
                raise InputError(
                    f"the line is longer than the limit of {MAX_LINE_LENGTH:,} characters", self.name, line
                )
        if newlines.decode("", final=True) or rest:
            yield block(rest)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number and text."""
        for block in self.blocks():
            yield from enumerate(block.text[:-1].split("\n"), block.first_line)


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
