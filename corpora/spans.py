"""Spans, and the tag schemes and bracket columns that spell them. Every conversion goes through spans."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

# The prefixes of a span's first, inner and last token, and of a span of one token.
SCHEMES = {"iob1": tuple("IIII"), "iob2": tuple("BIIB"), "bioes": tuple("BIES"), "bilou": tuple("BILU")}
PREFIXED_TAG = re.compile(r"([BIESLUM])(?:[-_](.+))?")
BRACKET = re.compile(r"(?:\(([^()*]+))?(\*?)(\)?)")
VERB = "V"


class Span(NamedTuple):
    start: int
    end: int  # exclusive
    label: str


class Frame(NamedTuple):
    """A predicate's position, its spans (the arguments, and `V` on the predicate itself) and its sense."""

    predicate: int
    spans: list[Span]
    roleset: str | None = None  # such as `eat.01`

    @property
    def arguments(self) -> list[Span]:
        return [span for span in self.spans if span.label.removeprefix("C-") != VERB]


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str]:
    """The prefix and the label. A tag with no prefix, as in the IO scheme, continues a span."""
    if tag == "O":
        return "O", ""
    match = PREFIXED_TAG.fullmatch(tag)
    return (match[1], match[2] or "") if match else ("I", tag)


def tags_to_spans(tags: Iterable[str]) -> list[Span]:
    """Read IO, IOB1, IOB2, BIOES, BILOU or BMES. As in conlleval, a stray inner tag opens a span."""
    spans = []
    start, current = -1, ""
    for position, tag in enumerate([*tags, "O"]):
        if start < 0 and tag == "O":
            continue
        prefix, label = split_tag(tag)
        if start >= 0 and (prefix in "OBSU" or label != current):
            spans.append(Span(start, position, current))
            start = -1
        if start < 0 and prefix != "O":
            start, current = position, label
        if prefix in "ELSU":
            spans.append(Span(start, position + 1, current))
            start = -1
    return spans


def spans_to_tags(spans: Iterable[Span], length: int, scheme: str = "iob2") -> list[str]:
    first, inner, last, single = SCHEMES[scheme]
    tags = ["O"] * length
    for start, end, label in spans:
        suffix = f"-{label}" if label else ""
        if end - start == 1:
            tags[start] = single + suffix
        else:
            tags[start:end] = [first + suffix, *[inner + suffix] * (end - start - 2), last + suffix]
        if scheme == "iob1" and start and tags[start - 1] != "O" and tags[start - 1][1:] == suffix:
            tags[start] = "B" + suffix
    return tags


def _refuse(cause: str, position: int) -> None:
    raise ValueError(f"{cause} at position {position}")


def brackets_to_spans(cells: Sequence[str], complain: Callable[[str, int], None] = _refuse) -> list[Span]:
    """Read a column such as `(ARG0*`, `*)`, `(V*)`, `*`. `complain` gets each fault's cause and position."""
    spans = []
    start, current = -1, ""
    in_step = True  # after a fault, the bracket that lost its partner is not a second one
    for position, cell in enumerate(cells):
        if cell == "*":
            continue
        match = BRACKET.fullmatch(cell)
        if not match or not (match[2] or (match[1] and match[3])):
            complain(f"expected a bracket such as (ARG0* or *), not {cell!r:.60}", position)
            start, in_step = -1, False
            continue
        if match[1]:
            in_step = start < 0
            if not in_step:
                complain(f"({match[1]:.60} opens inside ({current:.60}", position)
            start, current = position, match[1]
        if match[3]:
            if start >= 0:
                spans.append(Span(start, position + 1, current))
            elif in_step:
                complain("a bracket closes that was not opened", position)
            start = -1
    if start >= 0:
        complain(f"({current:.60} is never closed", start)
    return spans


def spans_to_brackets(spans: Iterable[Span], length: int) -> list[str]:
    cells = ["*"] * length
    for start, end, label in spans:
        cells[start] = f"({label}*"
        cells[end - 1] += ")"
    return cells
