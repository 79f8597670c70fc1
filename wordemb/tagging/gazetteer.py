"""Users' lists of names, and where their entries occur in a sentence."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePath

import numpy as np

from wordemb.corpora.files import Location
from wordemb.corpora.name_lists import read_entries
from wordemb.corpora.normalize import normalize
from wordemb.errors import InputError
from wordemb.tagging.name_search import PLACES, NameIndex

MAX_LISTS = 200
_FILE_TYPE = re.compile(r"(\.(txt|[ct]sv|lst|list|gz|bz2|xz|zst))+$", re.IGNORECASE)
_SPACES = re.compile(r"[^\S\n]")


class Gazetteer:
    """`lists` holds each list's entries as `entry_key` spells them."""

    def __init__(self, lists: Mapping[str, Sequence[str]]) -> None:
        if len(lists) > MAX_LISTS:
            raise InputError(f"the gazetteers have {len(lists):,} types of name, more than the limit of {MAX_LISTS}")
        self.lists, self.width = lists, PLACES * len(lists)
        self._index = NameIndex(list(lists.values()))

    @classmethod
    def read(cls, files: Sequence[Location], encoding: str, earlier: "Gazetteer | None" = None) -> "Gazetteer":
        lists = defaultdict(set, {name: set(entries) for name, entries in earlier.lists.items()} if earlier else {})
        names = [_FILE_TYPE.sub("", PurePath(file).name) for file in files]
        spellings = {entry_key(name): name for name in lists}  # `per` is the type `PER`
        for file, name in zip(files, names):
            own_name = name if names.count(name) == 1 else f"{PurePath(file).parent.name}/{name}"
            for kind, entry in read_entries(file, encoding):
                lists[spellings.setdefault(entry_key(kind), kind) if kind else own_name].add(entry_key(entry))
        return cls({name: sorted(entries - {""}) for name, entries in lists.items()})

    def mark(self, words: Sequence[str], ids: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """(tokens, width): 1 where a token has that place in an entry of that list."""
        marks = np.zeros((len(ids), len(self.lists), PLACES), np.float32)
        if self.lists:
            used, places = np.unique(ids, return_inverse=True)
            lines = normalize("\n".join([words[number].replace("\n", " ") for number in used.tolist()]))
            self._index.mark(_SPACES.sub("", lines).split("\n"), places, edges, marks)
        return marks.reshape(len(ids), self.width)


def entry_key(text: str) -> str:
    """Without spaces, so that an entry is found however the sentence was cut into tokens."""
    return "".join(normalize(text).split())
