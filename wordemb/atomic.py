"""Files that are written whole or not at all."""

import errno
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from wordemb.errors import InputError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_OPEN_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")


def real_path(path: str | os.PathLike[str]) -> Path:
    """Without `~` or links. Unlike pathlib's methods, it raises nothing for a loop or an unknown user."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends without an error."""
    name, target = os.fspath(path), real_path(path)
    if target.is_dir() or name.endswith(("/", os.sep)):
        raise InputError("is a folder; name a file to write", path)
    try:
        # A pipe or a device cannot be replaced, and behind /dev/stdout may be a file that the shell appends to.
        if _OPEN_DESCRIPTOR.fullmatch(name) or (Path(name).exists() and not Path(name).is_file()):
            with Path(name).open("ab") as file:
                yield file
        elif target.exists() and not os.access(target, os.W_OK):
            raise InputError("is read-only; choose another name", path)
        else:
            with _draft_of(target) as file:
                yield file
    except OSError as error:
        if error.errno in NO_ROOM or str(_drafts_of(target)) in str(error.filename):
            raise OSError(error.errno, error.strerror, name) from None
        raise


def _drafts_of(target: Path) -> Path:
    return target.with_name(f".wordemb-{zlib.crc32(os.fsencode(target.name)):08x}.partial")


@contextmanager
def _draft_of(target: Path) -> Iterator[BinaryIO]:
    """The first run to finish removes all the target's drafts: those of killed runs, and of any still going."""
    drafts = _drafts_of(target)
    draft = drafts / os.urandom(8).hex()
    try:
        drafts.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        except FileNotFoundError:
            raise InputError("another run has written or removed this file meanwhile", target) from None
        shutil.rmtree(drafts, ignore_errors=True)
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)
            drafts.rmdir()
