"""Show tagged sentences to people: as a web page, and aligned on a terminal."""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np

from wordemb.corpora.batch import Labels, Tokens, cut
from wordemb.corpora.spans import VERB, Span
from wordemb.corpora.tasks import TAG_TASKS

PAGE_START = b"""<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tagged text</title>
<style>
:root { color-scheme: light dark; }
body { font: 17px/2.1 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em; }
section { padding: .7em 0; border-bottom: 1px solid #8884; overflow-wrap: anywhere; }
p, dl, dd { margin: 0; }
dl { display: grid; grid-template-columns: 9em 1fr; gap: 0 1em; font-size: 85%; }
dt { font-weight: 600; text-align: end; }
mark { color: inherit; background: hsl(var(--hue) 80% 55% / .28); padding: .15em .3em; border-radius: .3em; }
mark::after { content: attr(data-label); font-size: 70%; font-weight: 700; margin-inline-start: .5em; }
.c0 { --hue: 0; } .c1 { --hue: 125; } .c2 { --hue: 48; } .c3 { --hue: 220; } .c4 { --hue: 295; } .c5 { --hue: 180; }
</style>
</head>
<body>
"""
PAGE_END = b"</body>\n</html>\n"

# In the order of a terminal's own colours: red, green, yellow, blue, magenta, cyan.
_COLOURS = 6
_FIXED_COLOURS = {VERB: 0, "LOC": 1, "ORG": 2, "PER": 3, "MISC": 4, "ARG0": 3, "A0": 3, "ARG1": 1, "A1": 1}
# Control characters, and those that break the line or reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_BOLD, _DIM = "1", "2"


class _Tier(NamedTuple):
    """One line of a sentence on the terminal."""

    title: str
    cells: list[str]
    styles: list[str]
    filled: list[bool]  # with a rule, as far as the token's column reaches
    joined: list[bool]  # to the next token


def html_sections(tokens: Tokens, labels: Labels, offsets: tuple[np.ndarray, np.ndarray] | None) -> bytes:
    """For each sentence, its text with the entities marked, and a line per predicate with its roles."""
    spaced = [True] * len(tokens.ids) if offsets is None else [True, *(offsets[0][1:] > offsets[1][:-1]).tolist()]
    sections = []
    for (words, found), spaces in zip(_sentences(tokens, labels), cut(spaced, tokens.edges)):
        words = list(map(escape, words))
        frames = ""
        for frame in found.get("srl", ()):
            name = escape(_visible(frame.roleset)) if frame.roleset else words[frame.predicate]
            start = min((span.start for span in frame.spans), default=frame.predicate)
            end = max((span.end for span in frame.spans), default=start + 1)
            frames += f'<dt>{name}</dt><dd dir="auto">{_marked(words, spaces, frame.spans, start, end)}</dd>\n'
        text = _marked(words, spaces, found.get("ner", ()), 0, len(words))
        sections.append(f'<section><p dir="auto">{text}</p>\n{frames and f"<dl>{frames}</dl>"}</section>\n')
    return "".join(sections).encode()


def _marked(words: list[str], spaces: list[bool], spans: Sequence[Span], start: int, end: int) -> str:
    words = words.copy()
    for first, after, label in spans:
        words[first] = f'<mark class="c{_colour(label)}" data-label="{escape(_visible(label))}">{words[first]}'
        words[after - 1] += "</mark>"
    return "".join(" " * (spaces[place] and place > start) + words[place] for place in range(start, end))


def terminal_view(tokens: Tokens, labels: Labels, width: int, coloured: bool) -> bytes:
    """Each sentence as a line of words, with a line under it per task and per predicate, folded at `width`."""
    lines: list[str] = []
    for words, found in _sentences(tokens, labels):
        length = len(words)
        tiers = [_word_tier("", words, _BOLD)]
        for task, some in found.items():
            if task in TAG_TASKS:
                tiers.append(_word_tier(task, list(map(_visible, some)), _DIM))
            elif task == "srl":
                tiers += (_span_tier(frame.roleset or words[frame.predicate], frame.spans, length) for frame in some)
            else:
                tiers.append(_span_tier(task, some, length))
        margin = max(_width(tier.title) for tier in tiers) + 2
        widths = [max(map(_width, cells)) for cells in zip(*(tier.cells for tier in tiers))]
        for places in _fold(widths, width - margin):
            shown = (tier for tier in tiers if any(tier.cells[place] or tier.filled[place] for place in places))
            lines += [*(_tier_line(tier, places, widths, margin, coloured) for tier in shown), ""]
    return "".join(f"{line}\n" for line in lines).encode()


def _word_tier(title: str, cells: list[str], style: str) -> _Tier:
    return _Tier(title, cells, [style] * len(cells), [False] * len(cells), [False] * len(cells))


def _span_tier(title: str, spans: Sequence[Span], length: int) -> _Tier:
    tier = _word_tier(_visible(title), [""] * length, "")
    for start, end, label in spans:
        tier.cells[start] = _visible(label)
        for place in range(start, end):
            tier.styles[place], tier.filled[place], tier.joined[place] = f"3{1 + _colour(label)}", True, place < end - 1
    return tier


def _fold(widths: list[int], room: int) -> Iterator[range]:
    start = used = 0
    for place, width in enumerate(widths):
        if place > start and used + width > room:
            yield range(start, place)
            start, used = place, 0
        used += width + 1
    yield range(start, len(widths))


def _tier_line(tier: _Tier, places: range, widths: list[int], margin: int, coloured: bool) -> str:
    def styled(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if coloured and style and text else text

    line = styled(tier.title, _DIM) + " " * (margin - _width(tier.title))
    for place in places:
        padding = widths[place] - _width(tier.cells[place])
        rule = padding * tier.filled[place] + (tier.joined[place] and place < places[-1])
        line += styled(tier.cells[place] + "─" * rule, tier.styles[place]) + " " * (padding + 1 - rule)
    return line.rstrip(" ")


def _sentences(tokens: Tokens, labels: Labels) -> Iterator[tuple[list[str], dict[str, Any]]]:
    safe = tokens._replace(words=list(map(_visible, tokens.words)))
    for words, *found in zip(safe.by_sentence(), *(some.by_sentence() for some in labels.values())):
        yield words, dict(zip(labels, found))


def _visible(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def _colour(label: str) -> int:
    return _FIXED_COLOURS.get(label, 1 + zlib.crc32(label.encode()) % (_COLOURS - 1))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in spacing)
