"""Documents in batches, with none left out: a code belongs to the document at its place."""

import os
from collections.abc import Generator, Iterable, Sequence

from wordemb.corpora.documents import Document, as_document
from wordemb.corpora.files import Location
from wordemb.corpora.records import as_list, is_list
from wordemb.corpora.segments import Cursor, read_batches
from wordemb.corpora.sources import Names, Source, find_sources
from wordemb.errors import InputError

Batches = Generator[list[Document], None, None]

_BATCH_CHARACTERS = 1 << 20


def file_sources(files: Location | Iterable[Location], encoding: str, threads: int) -> list[Source]:
    names = Names([files] if isinstance(files, str | os.PathLike) else files)
    return find_sources(names, encoding=encoding, threads=threads)


def batches_of_sources(sources: Sequence[Source]) -> Batches:
    return (batch.documents for batch in read_batches(sources, Cursor(), _BATCH_CHARACTERS))


def batches_of(documents: Iterable[Document]) -> Batches:
    """Here a string is always text, even if it looks like a path or a URL."""
    if isinstance(documents, str | os.PathLike):
        raise InputError("expected a list of documents; for files there is `encode_files`")
    if hasattr(documents, "keys") and getattr(documents, "ndim", None) != 1:  # these would give their keys
        raise InputError("expected a list of documents; of a table or a dict, pass the column of texts")

    def read(skip: int) -> Generator[Document, None, None]:
        for number, item in enumerate(documents, 1):
            yield as_document(as_list(item) if is_list(item) else item, f"document {number}")

    return batches_of_sources([Source("<documents>", read, None)])
