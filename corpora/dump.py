"""Stream the articles of a MediaWiki XML dump as prose.

The caller's thread decompresses and parses, while other threads strip the markup from batches of articles.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from wordemb.corpora.files import TextStream
from wordemb.corpora.wikitext import strip_markup
from wordemb.errors import InputError
from wordemb.threads import map_ahead

# Wikipedia allows a page 2 MiB, and a dump's elements nest five deep.
MAX_ELEMENT_LENGTH = 1 << 25
MAX_ELEMENT_DEPTH = 100

_BATCH_CHARACTERS = 1 << 21
# The reader cannot feed more than this many.
_MAX_THREADS = 4
_FILE_AND_CATEGORY = ("6", "14")
# The elements whose text is needed, each with its parent.
_FIELDS = {("namespaces", "namespace"), ("page", "title"), ("page", "ns"), ("revision", "model"), ("revision", "text")}


class _Batch(NamedTuple):
    articles: list[str]
    hidden_namespaces: list[str]


def read_dump(text: TextStream, *, threads: int, skip: int) -> Iterator[str]:
    """The prose of each article after the first `skip`. An article without any gives an empty string."""
    parser = _DumpParser(text)
    batches = (
        _Batch(articles, [parser.namespaces[key] for key in _FILE_AND_CATEGORY if key in parser.namespaces])
        for articles in _gather(islice(parser.articles(), skip, None))
    )
    with closing(map_ahead(lambda batch: strip_markup(*batch), batches, min(threads, _MAX_THREADS))) as stripped:
        for articles in stripped:
            yield from articles


def _gather(articles: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for article in articles:
        batch.append(article)
        size += 64 + len(article)  # so that a run of empty articles fills a batch too
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _DumpParser:
    """Builds no tree: it holds the current page's fields, and the articles finished by one piece of text."""

    def __init__(self, text: TextStream) -> None:
        self.namespaces: dict[str, str] = {}
        self._text = text
        self._path = [""]
        self._page: dict[str, str] = {}
        self._namespace_key = ""
        self._field: list[str] = []
        self._field_length = 0
        self._finished: list[str] = []
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        # Entities can be declared only in a DTD, so none is ever expanded or fetched.
        self._expat.StartDoctypeDeclHandler = lambda *_: self._refuse("a dump may not have a DTD or declare entities")

    def articles(self) -> Iterator[str]:
        """The wikitext of each article's last revision."""
        unparsed = 0
        for piece in self._text.pieces():
            position = self._expat.CurrentByteIndex
            try:
                self._expat.Parse(piece)
            except expat.ExpatError as error:
                raise InputError(
                    f"malformed XML: {expat.ErrorString(error.code)}", self._text.name, error.lineno
                ) from None
            # Expat keeps an unfinished tag or comment in memory, however long it grows.
            unparsed = unparsed + len(piece) if self._expat.CurrentByteIndex == position else 0
            self._check_length(unparsed)
            yield from self._take_finished()
        try:
            self._expat.Parse("", True)
        except expat.ExpatError as error:
            cause = f"truncated or malformed XML: {expat.ErrorString(error.code)}"
            if len(self._path) > 1:
                cause = f"truncated or malformed XML: <{self._path[-1]}> is not closed"
            raise InputError(cause, self._text.name, error.lineno) from None
        yield from self._take_finished()

    def _take_finished(self) -> list[str]:
        finished, self._finished = self._finished, []
        return finished

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if (self._path[-1], name) in _FIELDS:
            self._field, self._field_length = [], 0
            self._namespace_key = attributes.get("key", "")
            self._expat.CharacterDataHandler = self._add_text
        elif name == "page":
            self._page = {}
        elif name in ("revision", "redirect"):
            self._page[name] = self._page["text"] = ""
        if len(self._path) > MAX_ELEMENT_DEPTH:
            self._refuse(f"elements are nested deeper than the limit of {MAX_ELEMENT_DEPTH}")
        self._path.append(name)

    def _add_text(self, text: str) -> None:
        self._field.append(text)
        self._field_length += len(text)
        self._check_length(self._field_length)

    def _end(self, _: str) -> None:
        name = self._path.pop()
        if (self._path[-1], name) in _FIELDS:
            self._expat.CharacterDataHandler = None
            if name == "namespace":
                self.namespaces[self._namespace_key] = "".join(self._field).strip()
            else:
                self._page[name] = "".join(self._field)
        elif name == "page" and self._is_article():
            self._finished.append(self._page.get("text", ""))

    def _is_article(self) -> bool:
        page = self._page
        # Old dumps have neither <redirect> nor <ns>, which leaves the text and the title to go by.
        if "redirect" in page or page.get("text", "")[:64].lstrip().upper().startswith("#REDIRECT"):
            return False
        if "ns" not in page:
            prefix, colon, _ = page.get("title", "").partition(":")
            return not (colon and prefix in self.namespaces.values())
        return page["ns"].strip() == "0" and page.get("model", "wikitext").strip() == "wikitext"

    def _check_length(self, length: int) -> None:
        if length > MAX_ELEMENT_LENGTH:
            self._refuse(f"an element is longer than the limit of {MAX_ELEMENT_LENGTH:,} characters")

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(cause, self._text.name, self._expat.CurrentLineNumber)
