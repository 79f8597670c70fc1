"""Many strings as ranges of one UTF-8 array, so that files are read and written with no Python object per token."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordemb.corpora.batch import edges_of
from wordemb.simd import lean_kernel


class Strings(NamedTuple):
    """String i is `data[starts[i]:ends[i]]`. `data` is read-only, and no string holds a line break unless joined."""

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        text = "".join(strings)
        data = np.frombuffer(text.encode(), np.uint8)
        edges = edges_of(np.fromiter(map(len, strings), np.int64, len(strings)))
        if len(data) > len(text):
            edges = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))[edges]
        return cls(data, edges[:-1], edges[1:])

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Strings":
        """Natural numbers, in decimal."""
        width = len(str(numbers.max(initial=0)))
        digits, left = np.empty((len(numbers), width), np.uint8), numbers
        ends = np.arange(1, len(numbers) + 1) * width
        starts = ends - 1
        for place in reversed(range(width)):
            tens = left // 10
            digits[:, place] = left - 10 * tens + ord("0")
            starts -= tens > 0
            left = tens
        return cls(np.frombuffer(digits.tobytes(), np.uint8), starts, ends)

    def take(self, numbers: np.ndarray) -> "Strings":
        return Strings(self.data, self.starts[numbers], self.ends[numbers])

    def tolist(self) -> list[str]:
        return str(join_rows([self, "\n"]).data.data, "utf-8").split("\n")[:-1]

    def intern(self) -> tuple[list[str], np.ndarray]:
        """The distinct strings in order of appearance, and each string's place among them."""
        count = len(self.starts)
        ids, firsts, slots = np.empty(count, np.int64), np.empty(count, np.int64), 1 << (2 * count).bit_length()
        distinct = _intern(self.data, self.starts, self.ends, np.full(slots, -1, np.int32), ids, firsts)
        return self.take(firsts[:distinct]).tolist(), ids


def join_rows(columns: Sequence[Strings | str]) -> Strings:
    """Row i is string i of every column, and a plain string is in every row. The rows lie end to end in `data`."""
    count = next(len(column.starts) for column in columns if isinstance(column, Strings))
    pieces = [_repeat(column, count) if isinstance(column, str) else column for column in columns]
    lengths = np.zeros(count, np.int64)
    for piece in pieces:
        lengths += piece.ends
        lengths -= piece.starts
    edges = edges_of(lengths)
    data, places = np.empty(edges[-1], np.uint8), edges[:-1].copy()
    for piece in pieces:
        _copy(piece.data, piece.starts, piece.ends, data, places)
    data.flags.writeable = False
    return Strings(data, edges[:-1], edges[1:])


def _repeat(text: str, count: int) -> Strings:
    data = np.frombuffer(text.encode(), np.uint8)
    return Strings(data, np.zeros(count, np.int64), np.full(count, len(data)))


# The kernels index with unsigned numbers, which spares the test for a negative index at every byte.
@lean_kernel
def _copy(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, target: np.ndarray, places: np.ndarray) -> None:
    """Write each string at its place in `target`, and move the place on."""
    for row in range(len(starts)):
        at, end, place = starts[row], ends[row], places[row]
        while at < end:
            target[np.uint64(place)] = data[np.uint64(at)]
            at += 1
            place += 1
        places[row] = place


@lean_kernel
def _intern(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, slots: np.ndarray, ids: np.ndarray, firsts: np.ndarray
) -> int:
    """A hash table (FNV-1a, linear probing) whose `slots` hold ids, or -1."""
    distinct, mask = 0, len(slots) - 1
    for row in range(len(starts)):
        start, length = starts[row], ends[row] - starts[row]
        code = 0x4BF29CE484222325
        for at in range(start, start + length):
            code = (code ^ np.int64(data[np.uint64(at)])) * 0x100000001B3  # type: ignore[assignment]
        slot = (code ^ (code >> 32)) & mask
        while slots[slot] >= 0:
            first = firsts[slots[slot]]
            other, same = starts[first], 0
            if ends[first] - other == length:
                while same < length and data[np.uint64(other + same)] == data[np.uint64(start + same)]:
                    same += 1
                if same == length:
                    break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], firsts[distinct] = distinct, row
            distinct += 1
        ids[row] = slots[slot]
    return distinct
