"""A labelled sentence, and how the readers of every format turn its cells into labels."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from wordemb.corpora.batch import Tokens
from wordemb.corpora.spans import PREFIXED_TAG, VERB, Frame, Span, brackets_to_spans, tags_to_spans
from wordemb.corpora.tasks import TAG_TASKS

EMPTY = ("-", "_", "")
TYPED_TAG = re.compile(r"[BIESLUM][-_].+")
_BARE_LABEL = re.compile(r"(?![o0]$|[bi]-|.*-[BI]$).+")

# Takes a fault's cause and its line or item. Training stops at the first; `info` lets the reader go on.
Complain = Callable[[str, int], None]


class Example(NamedTuple):
    """`labels` is a tag per token for pos and xpos, a `Span` list for chunk and ner, and a `Frame` list for srl."""

    tokens: list[str]
    labels: list[Any]
    document: int  # the same for the sentences of one document, and never falling within one source


class TaskReader(NamedTuple):
    """Reads one task's labels from each sentence of an open source."""

    place: str  # such as `column 4 (upos)`
    column_name: str | None
    labels: Callable[[Any], list[Any]]
    cells: Callable[[Any], Sequence[str]] | None = None  # the span tags or brackets as they are written


def tokens_of(examples: Sequence[Example]) -> Tokens:
    return Tokens.of([example.tokens for example in examples], [example.document for example in examples])


def label_names(task: str, labels: list[Any]) -> Iterable[tuple[int, str]]:
    """Each of a sentence's tags or spans, as where it starts and what it is called."""
    if task in TAG_TASKS:
        return enumerate(labels)
    spans = [span for frame in labels for span in frame.spans] if task == "srl" else labels
    return [(span.start, span.label) for span in spans]


def _tag_spelling(values: Sequence[str]) -> re.Pattern[str]:
    """What a column's span tags look like. Anything else is a typo, which would become a label of its own."""
    tags = [tag for tag in values if tag != "O" and tag not in EMPTY]
    prefixed = [tag for tag in tags if PREFIXED_TAG.fullmatch(tag)]
    if 2 * len(prefixed) > len(tags):
        return TYPED_TAG if 2 * sum(len(tag) > 1 for tag in prefixed) > len(prefixed) else PREFIXED_TAG
    return _BARE_LABEL


def are_brackets(cells: Sequence[str]) -> bool:
    """Most cells decide, so that a malformed one is reported and does not hide its column."""
    starred = sum("*" in cell or (cell.startswith("(") and cell[1:2].isalpha()) for cell in cells)
    return 2 * starred >= len(cells) > 0


def read_tags(cells: Sequence[str], lines: Sequence[int], complain: Complain) -> list[str]:
    if "" in cells:
        for cell, line in zip(cells, lines):
            if not cell:
                complain("a token has no tag", line)
    return list(cells)


def read_spans(
    cells: Sequence[str], spelling: re.Pattern[str] | None, lines: Sequence[int], complain: Complain
) -> list[Span]:
    """From tags of that `spelling`, or without one from brackets."""
    if spelling is None:
        return brackets_to_spans(cells, lambda cause, position: complain(cause, lines[position]))
    tags = ["O" if cell in EMPTY else cell for cell in cells]
    for position, tag in enumerate(tags):
        if tag != "O" and not spelling.fullmatch(tag):
            complain(f"expected O or a tag such as B-PER, not {tag!r:.60}", lines[position])
            tags[position] = "O"
    return tags_to_spans(tags)


def span_spelling(values: Sequence[str]) -> re.Pattern[str] | None:
    """The argument of `read_spans` for a column with these values."""
    return None if are_brackets(values) else _tag_spelling(values)


def make_frame(spans: Sequence[Span], marked: Collection[int] = (), roleset: str | None = None) -> Frame | None:
    """A frame with one `V` span, which holds its predicate: a `marked` token, or else the span's first."""
    verbs = [span for span in spans if span.label == VERB]
    if not verbs:
        return None
    inside = ((verb, position) for verb in verbs for position in range(verb.start, verb.end) if position in marked)
    verb, predicate = next(inside, (verbs[0], verbs[0].start))
    pieces = [span._replace(label=f"C-{VERB}") if span.label == VERB and span != verb else span for span in spans]
    return Frame(predicate, pieces, roleset)
