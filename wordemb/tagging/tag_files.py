"""Tag files as a stream: read on the caller's thread, tag and format passages on workers, write in order."""

import os
import select
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from wordemb.corpora import writers
from wordemb.corpora.batch import Frames, Labels, Predicates, Tokens
from wordemb.corpora.columns import Passage, Rows, read_live
from wordemb.corpora.files import Location, TextStream, display_name, find_codec, open_binary, open_output, read_chunks
from wordemb.corpora.layout import Layout
from wordemb.corpora.output_formats import FORMATS, PREDICATES, TERMINAL
from wordemb.corpora.roles import find_predicates
from wordemb.corpora.spans import SCHEMES
from wordemb.errors import InputError, check_choice
from wordemb.threads import OrderedJobs, count_threads, one_blas_thread

if TYPE_CHECKING:
    from wordemb.corpora.running_text import RunningText
    from wordemb.tagging.tagger import Tagger

# A job's tokens. Large jobs repeat fewer words; small ones hold less memory, and Ctrl-C waits for those under way.
_FEWEST_TOKENS, _MOST_TOKENS, _MOST_TOKENS_WITH_ROLES = 2_000, 50_000, 8_000
# With many threads the jobs shrink, so that all those under way hold about this many tokens.
_TOKENS_UNDER_WAY = 400_000
# A pipe that has just delivered this much is being fed in bulk, and gets a moment to deliver more.
_BULK_BYTES, _BULK_SECONDS, _GATHERED_BYTES = 1 << 12, 0.005, 1 << 19
# In so many sentences, a column that marks no predicate is an empty column of some other kind.
_SENTENCES_WITHOUT_PREDICATES = 20


def tag_files(
    tagger: "Tagger",
    files: Iterable[Location],
    output: Location,
    *,
    text: bool = False,
    format: str = "conll",
    scheme: str = "iob2",
    predicates: str | None = None,
    confidence: bool = False,
    xpos_column: bool = False,
    word_column: int | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> None:
    """Columns are written in the `encoding` they are read in, and JSON Lines and the views in UTF-8.

    `predicates` are by default the given ones where a file marks them. With `xpos_column`, plain columns get
    the task xpos as well as pos.
    """
    _check_choices(tagger.tasks, text, format, scheme, predicates, confidence)
    threads = count_threads(threads)
    work = _Work(tagger, format, scheme, confidence, xpos_column)
    most = _MOST_TOKENS_WITH_ROLES if "srl" in tagger.tasks else _MOST_TOKENS
    most = max(_FEWEST_TOKENS, min(most, _TOKENS_UNDER_WAY // threads))
    with open_output(output) as file, one_blas_thread():
        written = _Output(file, "utf-8" if format in ("jsonl", "html", TERMINAL) else encoding)
        if format == "html":
            from wordemb.corpora.views import PAGE_END, PAGE_START

            written.write(PAGE_START)
        for location in files:
            if format == "conll":
                written.end_sentence()
            name = display_name(location)
            with open_binary(location) as stream, OrderedJobs(threads, written.write) as jobs:
                source = TextStream(_gather(stream, name, jobs), name, encoding)
                share = partial(_share_out, threads=threads, most=most)
                for job in (
                    work.on_text(source, share) if text else work.on_columns(source, share, word_column, predicates)
                ):
                    jobs.add(job)
        if format == "html":
            written.write(PAGE_END)


def _check_choices(
    tasks: list[str], text: bool, format: str, scheme: str, predicates: str | None, confidence: bool
) -> None:
    if format not in (*FORMATS, TERMINAL) or scheme not in SCHEMES:
        raise InputError(f"the formats are {', '.join(FORMATS)}, and the schemes {', '.join(SCHEMES)}")
    if predicates is not None:
        check_choice("--predicates", predicates, PREDICATES)
    needed = FORMATS.get(format)
    if needed and set(needed).isdisjoint(tasks):
        raise InputError(f"--format {format} needs a tagger for {' or '.join(needed)}; this one has {', '.join(tasks)}")
    if confidence and format != "jsonl":
        raise InputError("--confidence goes with --format jsonl")
    if text and predicates == "given":
        raise InputError("running text marks no predicates; leave out --predicates given, and they are detected")


Job = Callable[[], bytes]
Share = Callable[[np.ndarray, np.ndarray | None], Iterable[tuple[int, int]]]


@dataclass(frozen=True)
class _Work:
    """Turns a file into jobs, each of which tags some sentences and gives their output."""

    tagger: "Tagger"
    format: str
    scheme: str
    confidence: bool
    xpos_column: bool

    def on_text(self, text: TextStream, share: Share) -> Iterator[Job]:
        from wordemb.corpora.running_text import read_text

        for sentences in read_text(text.pieces()):
            if len(sentences.starts):
                for first, last in share(sentences.edges, None):
                    yield partial(self._tag_text, sentences.part(first, last))

    def on_columns(
        self, text: TextStream, share: Share, word_column: int | None, predicates: str | None
    ) -> Iterator[Job]:
        given = None if "srl" in self.tagger.tasks and predicates != "detect" else False
        for passage in read_live(text, word_column, documents=self.tagger.reads_documents):
            if given is None:
                given = predicates == "given" or _marks_predicates(passage.layout)
            for first, last in share(passage.edges, passage.documents):
                yield partial(self._tag_columns, passage.part(first, last), given, text.name)

    def _tag_text(self, text: "RunningText") -> bytes:
        labels = self.tagger.annotate(text.tokens, None, self.confidence)
        return self._format(text.tokens, labels, (text.starts, text.ends))

    def _tag_columns(self, passage: Passage, given: bool, name: str) -> bytes:
        tokens = passage.tokens()
        labels = self.tagger.annotate(tokens, _given_predicates(passage, name) if given else None, self.confidence)
        if self.format != "conll":
            return self._format(tokens, labels, None)
        if passage.layout.conllu:
            pos_column = self.tagger.heads["pos"].record["conllu_column"] if "pos" in labels else ""
            return writers.fill_conllu(passage, tokens, labels, self.scheme, pos_column)
        return writers.append_columns(passage, tokens, self._for_columns(labels), self.scheme)

    def _for_columns(self, labels: Labels) -> Labels:
        if "pos" in labels and not self.xpos_column:
            return {task: found for task, found in labels.items() if task != "xpos"}
        return labels

    def _format(self, tokens: Tokens, labels: Labels, offsets: tuple[np.ndarray, np.ndarray] | None) -> bytes:
        if self.format == "conll":
            return writers.new_columns(tokens, self._for_columns(labels), self.scheme)
        if self.format == "jsonl":
            return writers.json_lines(tokens, labels, self.scheme, offsets, self.confidence)
        if self.format == "senna":
            return writers.senna(tokens, labels)
        if self.format == "props":
            return writers.props(tokens, cast(Frames, labels["srl"]))

        from wordemb.corpora import views

        if self.format == "html":
            return views.html_sections(tokens, labels, offsets)
        width, coloured = shutil.get_terminal_size().columns, not os.environ.get("NO_COLOR")
        return views.terminal_view(tokens, self._for_columns(labels), width, coloured)


def _share_out(edges: np.ndarray, documents: np.ndarray | None, threads: int, most: int) -> Iterable[tuple[int, int]]:
    """Ranges of sentences, of about equal size and whole documents: one or more for each thread, if worth it."""
    total, sentences = int(edges[-1]), len(edges) - 1
    parts = max(-(-total // most), min(threads, total // _FEWEST_TOKENS))
    cuts = edges.searchsorted(np.arange(1, parts) * total // max(parts, 1)).clip(max=sentences - 1)
    if documents is not None:
        cuts = documents.searchsorted(documents[cuts])
    return pairwise([*sorted({0, *cuts.tolist()}), sentences])


def _marks_predicates(layout: Layout) -> bool:
    for rows in filter(None, ([row for row in some if len(row) > layout.word] for some in layout.sentences)):
        marked = find_predicates(Rows([row[layout.word] for row in rows], rows, [0] * len(rows), 0), layout)
        if marked != []:
            return marked is not None
    return 0 < len(layout.sentences) < _SENTENCES_WITHOUT_PREDICATES


def _given_predicates(passage: Passage, name: str) -> Predicates:
    predicates = []
    for rows in passage.sentences():
        marked = find_predicates(rows, passage.layout)
        if marked is None:
            cause = (
                "no predicates are marked; add a column with their lemmas and - elsewhere, or use --predicates detect"
            )
            raise InputError(cause, name, rows.line_numbers[0])
        predicates.append(marked)
    return predicates


def _gather(stream: Any, name: str, jobs: OrderedJobs[bytes]) -> Iterator[bytes]:
    """What has arrived, in large chunks. Before waiting for more, all that has been read is answered."""
    chunks: list[bytes] = []
    for chunk in read_chunks(stream, name):
        chunks.append(chunk)
        in_bulk = len(chunk) >= _BULK_BYTES and _has_input(stream, _BULK_SECONDS)
        if not in_bulk or sum(map(len, chunks)) >= _GATHERED_BYTES:
            yield b"".join(chunks)
            chunks.clear()
            while jobs.pending and not _has_input(stream, 0):
                jobs.deliver_next()
    yield b"".join(chunks)


def _has_input(stream: Any, seconds: float) -> bool:
    try:
        return bool(select.select([stream], [], [], seconds)[0])
    except (OSError, TypeError, ValueError):  # a download has no descriptor, and on Windows only sockets can tell
        return False


class _Output:
    """Takes UTF-8, and passes it on at once in the file's encoding."""

    def __init__(self, file: Any, encoding: str) -> None:
        codec = find_codec(encoding)
        self._file, self._encoding, self._tail = file, encoding, b""
        self._encoder = None if codec.name == "utf-8" else codec.incrementalencoder()

    def write(self, data: bytes) -> None:
        self._tail = (self._tail + data[-4:])[-4:]
        try:
            self._file.write(data if self._encoder is None else self._encoder.encode(data.decode()))
        except UnicodeEncodeError as error:
            cause = f"{error.object[error.start]!r} cannot be written in {self._encoding}; use --format jsonl"
            raise InputError(cause) from None
        self._file.flush()

    def end_sentence(self) -> None:
        """So that two files' sentences do not run together."""
        newline = b"\r\n" if self._tail.endswith(b"\r\n") else self._tail[-1:]
        if not self._tail.endswith(2 * newline):
            self.write(newline)
