"""Turn what a user names as a corpus into a list of sources, each a stream of documents."""

import glob
import os
import re
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordemb.corpora.documents import Document, read_documents
from wordemb.corpora.files import Location, display_name, is_url
from wordemb.errors import InputError

Corpus = Location | Iterable[Location] | Iterable[Document]

_HUB_PREFIXES = ("wikipedia:", "hf:")
_PATH = re.compile(r"^[.~]*/\w|/\*$|\.(txt|jsonl?|parquet|xml|[ct]sv|gz|bz2|xz|zst|conllu?)$")
_FINGERPRINT_BYTES = 1 << 20


@dataclass(frozen=True)
class Source:
    """`read(skip)` yields the documents after the first `skip`.

    `fingerprint` tells one content from another without reading it all. It is None for pipes and iterables.
    `text_bytes` is a rough size of the text, where one is known. `opening` is an iterable's first documents.
    """

    name: str
    read: Callable[[int], Generator[Document, None, None]]
    fingerprint: str | None
    text_bytes: int | None = None
    opening: Sequence[Document] = field(default=(), compare=False, repr=False)

    @property
    def remote(self) -> bool:
        return is_url(self.name) or self.name.startswith(_HUB_PREFIXES)


class Names(list[Location]):
    """A list that names corpora for certain, where a plain list of strings could hold sentences."""


def find_sources(corpus: Corpus, *, encoding: str = "utf-8", threads: int = 1) -> list[Source]:
    """A string or path names a corpus, and so does an iterable of them. Any other iterable holds the documents."""
    if isinstance(corpus, str | os.PathLike):
        corpus = Names([corpus])
    items: Iterator[Any] = iter(corpus)
    first = list(islice(items, 8))
    if not first:
        raise InputError("the corpus is empty")
    names = []
    # One sure name is enough, so that a misspelt one is reported and not trained on as text.
    if isinstance(corpus, Names) or any(map(_is_name, first)):
        names = [*first, *items] if isinstance(corpus, Sequence) else sorted([*first, *items])
    if sources := [source for name in names for source in _expand(name, encoding, threads)]:
        return sources
    opening = list(_read_iterable(first, 0))
    return [Source("<iterable>", partial(_read_iterable, chain(opening, items)), None, opening=opening)]


def _is_name(item: object) -> bool:
    """A bare word is text, even if a folder happens to have that name."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    if " " not in item and (is_url(item) or item.startswith(_HUB_PREFIXES) or _PATH.search(item)):
        return True
    return os.path.isfile(item) or (bool(re.search(r"\w/|/\w", item)) and os.path.isdir(item))  # noqa: PTH112, PTH113


def _read_iterable(items: Iterable[Any], skip: int) -> Generator[Document, None, None]:
    for number, item in enumerate(islice(items, skip, None), skip + 1):
        if not isinstance(item, str):
            item = list(item) if isinstance(item, Iterable) else [item]
            if not all(isinstance(token, str) for token in item):
                raise InputError(f"item {number} of the corpus is neither a string nor a list of strings")
        yield item


def _expand(name: Location, encoding: str, threads: int) -> list[Source]:
    def reader(location: Location) -> Callable[[int], Generator[Document, None, None]]:
        return partial(read_documents, location, encoding, threads)

    if name == "-" or is_url(name):
        return [Source(display_name(name), reader(name), None if name == "-" else str(name))]
    if isinstance(name, str) and name.startswith(_HUB_PREFIXES):
        from wordemb.corpora.hub import hub_sources

        return hub_sources(name)
    return [
        Source(str(path), reader(path), _fingerprint(path), estimate_text_bytes(path.name, path.stat().st_size))
        for path in _find_files(Path(os.path.expanduser(name)))  # noqa: PTH111 (Path raises for an unknown user)
    ]


def describe_sources(sources: Sequence[Source]) -> str:
    """The corpus by name, without the folders or a URL's credentials: models get shared."""
    first = Path(sources[0].name.partition("?")[0]).name
    return first + (f" and {len(sources) - 1:,} more" if len(sources) > 1 else "")


def estimate_text_bytes(file_name: str, size: int) -> int:
    """Compressed prose is about a third of its size, and an XML dump about a third prose."""
    packed = file_name.endswith((".parquet", ".gz", ".bz2", ".xz", ".zst"))
    return int(size * (3.5 if packed else 1) / (3 if ".xml" in file_name else 1))


def _find_files(path: Path) -> list[Path]:
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    files = list(dict.fromkeys(file for match in matches for file in _walk(match)))
    if not files:
        raise InputError("the folder holds no files" if matches else "no such file or folder", path)
    return files


def _walk(path: Path) -> list[Path]:
    """Files in name order, leaving out hidden ones and any models or unfinished runs kept beside the text."""
    if not path.is_dir():
        return [path]
    if path.suffix == ".partial" or (path / "wordemb.json").exists():
        return []
    return [file for child in sorted(path.iterdir()) if not child.name.startswith(".") for file in _walk(child)]


def _fingerprint(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = zlib.crc32(file.read(_FINGERPRINT_BYTES))
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _FINGERPRINT_BYTES))
        return f"{size}:{zlib.crc32(file.read(), start)}"
