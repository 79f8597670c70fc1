"""Codes as a `.npy` file, written and read a part at a time."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from wordemb.atomic import atomic_file, real_path
from wordemb.corpora.files import Location
from wordemb.errors import InputError

_NEEDS_A_FILE = "name a file: a .npy starts with its number of rows, which is known only at the end"


def write_codes(path: Location, parts: Iterable[np.ndarray], dim: int) -> int:
    """Returns the number of rows. The file appears only once it is whole."""
    if path == "-":
        raise InputError(_NEEDS_A_FILE, "-o -")
    _protect_other_files(real_path(path))
    with atomic_file(path) as file:
        if not file.seekable() or "a" in file.mode:
            raise InputError(_NEEDS_A_FILE, path)
        _write_header(file, 0, dim)
        rows = 0
        for codes in parts:
            file.write(np.ascontiguousarray(codes, "<f4").data)
            rows += len(codes)
        file.seek(0)
        _write_header(file, rows, dim)  # numpy pads a header so that the first axis can grow in place
    return rows


def _protect_other_files(path: Path) -> None:
    """`-o *.txt`, with the output's name forgotten, must not cost a file of text."""
    if path.suffix != ".npy" and path.is_file():
        with path.open("rb") as file:
            if not np.lib.format.MAGIC_PREFIX.startswith(file.read(len(np.lib.format.MAGIC_PREFIX))):
                raise InputError("exists and is not a .npy file; choose another name for -o", path)


def _write_header(file: BinaryIO, rows: int, dim: int) -> None:
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (rows, dim)})


def map_codes(path: Location) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(real_path(path), "r")
    except (ValueError, EOFError) as error:
        raise InputError(f"not a whole .npy file of codes ({error})", path) from None
