"""Standard streams that are closed, broken or full."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from typing import Any, TextIO


@contextmanager
def guard_streams() -> Iterator[None]:
    """A result that cannot be written is an error, raised once. A message that cannot be written is dropped."""
    for name, access in (("stdin", os.O_WRONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_RDONLY)):
        if getattr(sys, name) is None:  # closed by the shell: using it should fail as any file would
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), "r" if name == "stdin" else "w"))
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase) and sys.stdout == sys.__stdout__:
        # Under PYTHONUNBUFFERED a write may take only some of its bytes, and say nothing.
        sys.stdout = os.fdopen(1, "w", buffering=1, closefd=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    with redirect_stderr(_Expendable(sys.stderr)):
        try:
            yield
        finally:
            _Expendable(sys.stdout).flush()  # or the flush at exit would complain again


class _Expendable:
    """Leads nowhere after its first failure, so that a lost log or terminal does not end a long run."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)

    def flush(self) -> None:
        self.write("")
