"""Users' lists of names, and where their entries occur in a sentence."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import PurePath

import numpy as np

from wordemb.corpora.files import Location, open_text
from wordemb.corpora.normalize import normalize
from wordemb.errors import InputError

MAX_LISTS = 200
_FILE_TYPE = re.compile(r"(\.(txt|tsv|lst|list|gz|bz2|xz|zst))+$")
_PLACES = 4  # a token is the first, an inner or the last one of an entry, or all of it


class Gazetteer:
    """`lists` holds each list's entries as `_key` spells them."""

    def __init__(self, lists: Mapping[str, Sequence[str]]) -> None:
        if len(lists) > MAX_LISTS:
            raise InputError(f"the gazetteers have {len(lists):,} types of name, more than the limit of {MAX_LISTS}")
        self.lists, self.width = lists, _PLACES * len(lists)
        self._owners = defaultdict(list)
        for number, entries in enumerate(lists.values()):
            for entry in entries:
                self._owners[entry].append(number)
        self._entries = sorted(self._owners)

    @classmethod
    def read(cls, files: Sequence[Location], encoding: str, earlier: "Gazetteer | None" = None) -> "Gazetteer":
        lists = defaultdict(set, {name: set(entries) for name, entries in earlier.lists.items()} if earlier else {})
        names = [_FILE_TYPE.sub("", PurePath(file).name) for file in files]
        for file, name in zip(files, names):
            own_name = name if names.count(name) == 1 else f"{PurePath(file).parent.name}/{name}"
            for kind, entry in _read_entries(file, encoding):
                lists[kind or own_name].add(_key(entry))
        return cls({name: sorted(entries - {""}) for name, entries in lists.items()})

    def mark(self, words: Sequence[str], ids: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """(tokens, width): 1 where a token has that place in an entry of that list."""
        marks = np.zeros((len(ids), len(self.lists), _PLACES), np.float32)
        if self.lists:
            keys = {number: _key(words[number]) for number in np.unique(ids).tolist()}
            tokens = [keys[number] for number in ids.tolist()]
            for first, end in pairwise(edges.tolist()):
                for start in range(first, end):
                    self._mark_entries_from(start, end, tokens, marks)
        return marks.reshape(len(ids), self.width)

    def _mark_entries_from(self, start: int, end: int, tokens: list[str], marks: np.ndarray) -> None:
        text = ""
        for last in range(start, end):
            text += tokens[last]
            nearest = bisect_left(self._entries, text)
            if not tokens[last] or nearest == len(self._entries) or not self._entries[nearest].startswith(text):
                return
            for number in self._owners.get(text, ()):
                if last == start:
                    marks[start, number, 3] = 1
                else:
                    marks[start, number, 0] = marks[start + 1 : last, number, 1] = marks[last, number, 2] = 1


def _key(text: str) -> str:
    """Without spaces, so that an entry is found however the sentence was cut into tokens."""
    return "".join(normalize(text).split())


def _read_entries(file: Location, encoding: str) -> list[tuple[str, str]]:
    """Each entry with the type that stands beside it, if any."""
    with open_text(file, encoding) as text:
        lines = [(number, line.strip(" \t")) for number, line in text.lines() if line.strip()]
    if not lines:
        raise InputError("holds no names", text.name)
    if any("\t" in line for _, line in lines):
        for number, line in lines:
            if line.count("\t") != 1:
                raise InputError("expected a name and its type, with one tab between them", text.name, number)
        left, right = zip(*([field.strip() for field in line.split("\t")] for _, line in lines))
        return list(zip(*sorted([right, left], key=lambda column: (len(set(column)), not "".join(column).isupper()))))
    parts = [line.partition(" ") for _, line in lines]
    if all(first.isupper() for first, _, _ in parts) and 2 * sum(rest != rest.upper() for *_, rest in parts) > len(
        parts
    ):
        return [(first, rest) for first, _, rest in parts]  # as in `LOC New York`
    return [("", line) for _, line in lines]
