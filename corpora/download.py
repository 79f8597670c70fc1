"""Read from a network that fails: reopen where the reading stopped, and give up after too many failures in a row."""

import io
import logging
import re
import socket
import ssl
import string
import zlib
from collections.abc import Callable, Generator, Iterator, Sized
from contextlib import closing, contextmanager
from http.client import HTTPException, HTTPResponse, InvalidURL
from time import sleep
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from wordemb.errors import InputError

Piece = TypeVar("Piece", bound=Sized)

RETRY_SECONDS = (1, 2, 4, 8, 15, 30, 60, 60, 120, 300)
MAX_RETRY_AFTER_SECONDS = 600
TIMEOUT_SECONDS = 60

_CHUNK_BYTES = 1 << 16
_log = logging.getLogger("wordemb")
# A host that has never answered is probably misspelt, and is not waited for.
_hosts_reached: set[str] = set()


class TransientError(Exception):
    """A failure that may pass. `retry_after` is the server's header of that name."""

    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.seconds = min(int(retry_after), MAX_RETRY_AFTER_SECONDS) if retry_after.isdecimal() else 0


def is_transient(status: int) -> bool:
    return status in (408, 429) or status >= 500


def keep_reading(
    read: Callable[[int], Generator[Piece, None, None]], name: str, position: int = 0
) -> Generator[Piece, None, None]:
    """The pieces of `read(position)`, which after a `TransientError` is called again with their lengths added."""
    failures = 0
    while True:
        try:
            with closing(read(position)) as pieces:
                for piece in filter(len, pieces):
                    position, failures = position + len(piece), 0
                    yield piece
            return
        except GeneratorExit:  # at the interpreter's exit, the name below may be gone already
            raise
        except TransientError as error:
            if failures == len(RETRY_SECONDS):
                cause = f"gave up after {failures + 1} failures in a row ({error}); try again later"
                raise InputError(cause, name) from None
            seconds = max(RETRY_SECONDS[failures], error.seconds)
            failures += 1
            _log.warning("%s: %s; retry %d of %d in %d s", name, error, failures, len(RETRY_SECONDS), seconds)
        sleep(seconds)


@contextmanager
def open_url(url: str) -> Iterator["io.BufferedReader[Any]"]:
    """The body of an http(s) URL, continued wherever the connection drops."""
    with closing(keep_reading(_Download(url).read, url)) as chunks, io.BufferedReader(_ChunkReader(chunks)) as stream:
        yield stream


class _Download:
    """What the requests for one URL must agree on, so that two versions of a file are never spliced."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._identity: dict[str, str] = {}
        self._checksum = 0

    def read(self, position: int) -> Generator[bytes, None, None]:
        headers = {"User-Agent": "wordemb"} | ({"Range": f"bytes={position}-"} if position else {})
        try:
            request = Request(quote(self._url, safe=string.punctuation), headers=headers)
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                _hosts_reached.add(request.host)
                yield from self._read_body(response, position)
        except HTTPError as error:
            _hosts_reached.add(request.host)
            error.close()
            if error.code == 416 and position:
                # A chunked body can break off between its last byte and its end mark.
                return self._expect_same(error.headers["Content-Range"] == f"bytes */{position}")
            if is_transient(error.code):
                raise TransientError(f"HTTP {error.code}", error.headers.get("Retry-After", "")) from None
            raise InputError(f"HTTP {error.code} {' '.join(error.reason.split())}; check the URL", self._url) from None
        except InputError:
            raise
        except (InvalidURL, ValueError) as error:
            raise InputError(f"not a valid URL ({error})", self._url) from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            unreachable = isinstance(reason, str | socket.gaierror | ConnectionRefusedError | ssl.SSLError)
            if unreachable and request.host not in _hosts_reached:
                raise InputError(f"cannot connect ({reason}); check the URL and the network", self._url) from None
            raise TransientError(f"the connection failed ({type(reason).__name__})") from None

    def _read_body(self, response: HTTPResponse, position: int) -> Iterator[bytes]:
        start, length = 0, "" if response.length is None else str(response.length)
        if response.status == 206:
            span = re.fullmatch(r"bytes (\d+)-\d+/(\d*)\*?", response.headers.get("Content-Range", ""))
            if not span or int(span[1]) != position:
                raise InputError("the server sent another part of the file than was asked for", self._url)
            start, length = position, span[2]
        version = response.headers["ETag"] or response.headers["Last-Modified"] or ""
        for key, value in ("version", version.removeprefix("W/")), ("length", length):
            self._expect_same(not value or self._identity.setdefault(key, value) == value)
        if "length" not in self._identity and response.length is None and not response.chunked:
            _log.warning("%s: the server gives no length, so a download cut short cannot be detected", self._url)
        if start < position:
            self._skip(response, position)
        while chunk := response.read1(_CHUNK_BYTES):
            position, self._checksum = position + len(chunk), zlib.crc32(chunk, self._checksum)
            yield chunk
        if response.length or position < int(self._identity.get("length", 0)):
            raise TransientError(f"the connection dropped after {position:,} bytes")

    def _skip(self, response: HTTPResponse, count: int) -> None:
        """Pass over what was already read, for a server that ignores Range."""
        checksum = 0
        while count:
            if not (chunk := response.read1(min(count, _CHUNK_BYTES))):
                raise TransientError("the connection dropped, and the server cannot continue a download")
            count, checksum = count - len(chunk), zlib.crc32(chunk, checksum)
        self._expect_same(checksum == self._checksum)

    def _expect_same(self, same: bool) -> None:
        if not same:
            raise InputError("the file changed on the server while it was being read; start again", self._url)


class _ChunkReader(io.RawIOBase):
    """Reads are filled to the brim, since a format is told from one look at the first bytes."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._pending = bytearray()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while len(self._pending) < len(buffer) and (chunk := next(self._chunks, b"")):
            self._pending += chunk
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        del self._pending[:size]
        return size
