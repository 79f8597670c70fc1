"""Codes as a `.npy` file, written and read a part at a time."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from wordemb.atomic import atomic_file
from wordemb.corpora.files import Location
from wordemb.errors import InputError

_NEEDS_A_FILE = "name a file: a .npy starts with its number of rows, which is known only at the end"


def write_codes(path: Location, parts: Iterable[np.ndarray], dim: int) -> int:
    """Returns the number of rows. The file appears only once it is whole."""
    if path == "-":
        raise InputError(_NEEDS_A_FILE, "-o -")
    with atomic_file(path) as file:
        if not file.seekable():
            raise InputError(_NEEDS_A_FILE, path)
        _write_header(file, 0, dim)
        rows = 0
        for codes in parts:
            file.write(np.ascontiguousarray(codes, "<f4").data)
            rows += len(codes)
        file.seek(0)
        _write_header(file, rows, dim)  # numpy pads a header so that the first axis can grow in place
    return rows


def _write_header(file: BinaryIO, rows: int, dim: int) -> None:
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (rows, dim)})


def map_codes(path: Location) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise InputError(f"not a whole .npy file of codes ({error})", path) from None
