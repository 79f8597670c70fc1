"""A corpus tokenised once, on disk, at four bytes a token.

`fill` writes a file per segment, `count_words` picks the vocabulary, and `encode` joins the segments into one
file of vocabulary ids. Each step can be killed and run again, and holds a few segments in memory at most.
"""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from wordemb.atomic import atomic_file
from wordemb.corpora.segments import BATCH_CHARACTERS, BOUNDARY, Batch, Cursor, Segment, read_batches, tokenize_batch
from wordemb.corpora.sources import Source
from wordemb.errors import InputError
from wordemb.threads import map_ahead

UNKNOWN = -2
MAX_WORD_LENGTH = 100

# Each thread holds some 150 MB, and the reader cannot feed more than this many.
_MAX_THREADS = 6


class TokenStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ids_file = folder / "ids.bin"
        self._state_file = folder / "state.json"
        folder.mkdir(exist_ok=True)
        fresh = {"cursor": Cursor(), "checksums": [], "lengths": [], "tokens": 0, "filled": False}
        self._state: dict[str, Any] = json.loads(self._state_file.read_bytes()) if self._state_file.exists() else fresh

    @property
    def tokens(self) -> int:
        return self._state["tokens"]

    def __len__(self) -> int:
        """The number of ids, boundaries included."""
        return sum(self._state["lengths"])

    def fill(
        self, sources: Sequence[Source], max_words: int | None, threads: int, advance: Callable[[int], object]
    ) -> None:
        """Tokenise what earlier calls have not. `advance` hears of each segment's number of tokens."""
        state = self._state
        # A pipe or an iterable is known only by its content, so it is read again and compared.
        replay = any(source.fingerprint is None for source in sources)
        if state["filled"] and not replay:
            return
        number, tokens, start = (0, 0, Cursor()) if replay else (len(state["lengths"]), self.tokens, state["cursor"])
        batches = read_batches(sources, Cursor(*start), min(BATCH_CHARACTERS, 8 * (max_words or BATCH_CHARACTERS)))
        with closing(batches), closing(map_ahead(_tokenize, batches, min(threads, _MAX_THREADS))) as segments:
            for segment, end in segments:
                if max_words:
                    segment = segment.truncate(max_words - tokens)
                added = int(np.count_nonzero(segment.ids != BOUNDARY))
                tokens += added
                if number < len(state["checksums"]) or state["filled"]:
                    if state["checksums"][number : number + 1] != [segment.checksum()]:
                        raise InputError("cannot resume: the unfinished run read another corpus")
                else:
                    self._write_segment(number, segment)
                    state["checksums"].append(segment.checksum())
                    state["lengths"].append(len(segment.ids))
                    self._save_state(cursor=end, tokens=tokens, filled=tokens == max_words)
                number += 1
                advance(added)
                if tokens == max_words:
                    break
        if number < len(state["checksums"]):
            raise InputError("cannot resume: the unfinished run read a longer corpus")
        self._save_state(filled=True)

    def count_words(self, capacity: int) -> Counter[str]:
        return add_counts(lambda: map(self._read_counts, range(len(self._state["lengths"]))), capacity)

    def encode(self, vocabulary: Sequence[str]) -> None:
        """Replace the segments by one file of indices into `vocabulary`, `UNKNOWN` and `BOUNDARY`."""
        rows = {word: row for row, word in enumerate(vocabulary)}
        self._ids_file.touch()
        files = sorted(self._folder.glob("*.segment"))
        starts = np.cumsum([0, *self._state["lengths"]])
        with self._ids_file.open("r+b") as output:
            for group in range(0, len(files), 16):
                for file in files[group : group + 16]:
                    stored = safetensors.numpy.load_file(file)
                    lookup = np.array([*(rows.get(word, UNKNOWN) for word in _unpack(stored["words"])), BOUNDARY], "i4")
                    output.seek(4 * int(starts[int(file.stem)]))
                    output.write(lookup.take(stored["ids"]).data)
                output.flush()
                os.fsync(output.fileno())
                for file in files[group : group + 16]:
                    file.unlink()

    def read(self, start: int, length: int) -> np.ndarray:
        # Not a memory map, whose pages would count against the process and grow with the corpus.
        ids = np.empty(length, np.int32)
        with self._ids_file.open("rb", buffering=0) as file:
            file.seek(4 * start)
            return ids[: file.readinto(ids.data) // 4]

    def _segment_file(self, number: int) -> Path:
        return self._folder / f"{number:06}.segment"

    def _write_segment(self, number: int, segment: Segment) -> None:
        words = np.frombuffer("\n".join(segment.words).encode(), np.uint8)
        with atomic_file(self._segment_file(number)) as file:
            file.write(safetensors.numpy.save({"ids": segment.ids, "words": words, "counts": segment.count_words()}))

    def _read_counts(self, number: int) -> tuple[list[str], list[int]]:
        with safetensors.safe_open(self._segment_file(number), "np") as stored:
            return _unpack(stored.get_tensor("words")), stored.get_tensor("counts").tolist()

    def _save_state(self, **changes: object) -> None:
        self._state.update(changes)
        with atomic_file(self._state_file) as file:
            file.write(json.dumps(self._state).encode())


def add_counts(parts: Callable[[], Iterable[tuple[list[str], list[int]]]], capacity: int) -> Counter[str]:
    """Exact counts of the commonest words. If there are more than `capacity`, the rarest are left out."""
    counts: dict[str, int] = {}
    pruned = False
    for words, numbers in parts():
        for word, number in zip(words, numbers):
            counts[word] = counts.get(word, 0) + number
        if len(counts) > capacity:
            floor = np.median(np.fromiter(counts.values(), np.int64))
            counts, pruned = {word: count for word, count in counts.items() if count > floor}, True
    if pruned:
        counts = dict.fromkeys(counts, 0)
        for words, numbers in parts():
            for word, number in zip(words, numbers):
                if word in counts:
                    counts[word] += number
    return Counter({word: count for word, count in counts.items() if count and len(word) <= MAX_WORD_LENGTH})


def _tokenize(batch: Batch) -> tuple[Segment, Cursor]:
    return tokenize_batch(batch.documents), batch.end


def _unpack(words: np.ndarray) -> list[str]:
    return words.tobytes().decode().split("\n")
