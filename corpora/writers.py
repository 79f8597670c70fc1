"""Write tags back: as new columns, into CoNLL-U, as JSON Lines, or as SENNA and CoNLL-2005 do.

Every writer gives UTF-8, put together from whole columns of `Strings`.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from json.encoder import encode_basestring
from typing import Any, NamedTuple

import numpy as np

from wordemb.corpora.batch import Frames, Labels, Spans, Tags, Tokens, cut
from wordemb.corpora.column_lines import DOCSTART, HEADER, Lines
from wordemb.corpora.columns import Passage
from wordemb.corpora.layout import CONLLU_NAMES
from wordemb.corpora.spans import Frame, Span, spans_to_brackets, spans_to_tags
from wordemb.corpora.strings import Strings, join_rows

_MISC_KEYS = {"chunk": "Chunk", "ner": "NER", "srl": "SRL"}
_CONFIDENCE_DIGITS = 4


class Cells(NamedTuple):
    """A column whose cell i is `names[numbers[i]]`."""

    names: Sequence[str]
    numbers: np.ndarray

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Cells":
        return cls(cells, np.arange(len(cells)))

    def spelt(self, spell: Callable[[str], str]) -> "Cells":
        return Cells(list(map(spell, self.names)), self.numbers)

    def strings(self, spell: Callable[[str], str] | None = None) -> Strings:
        return Strings.of((self if spell is None else self.spelt(spell)).names).take(self.numbers)


def append_columns(passage: Passage, tokens: Tokens, labels: Labels, scheme: str) -> bytes:
    """The passage, line for line, with a column more per task."""
    layout, lines, newline = passage.layout, Lines(*passage.table), passage.newline
    separator = layout.dialect.separator if layout.tabbed or layout.width == 1 else " "
    spell = _without_spaces if separator == " " else layout.dialect.spell
    fillers = (lines.kinds == DOCSTART) + 2 * (lines.kinds == HEADER)
    kept_ends = lines.ends if layout.padded else lines.trimmed_ends
    ends = np.where(fillers, kept_ends, lines.ends)
    ends[passage.token_lines] = kept_ends[passage.token_lines]
    columns = [passage.between(lines.starts, ends)]
    for task, found in labels.items():
        if isinstance(found, Frames):
            cells = _bracket_cells(tokens, found, separator, spell)
        else:
            cells = _tag_cells(found, scheme).spelt(spell)
        after = (newline or "\n") if len(columns) == len(labels) else ""
        names = [after, *(separator + name + after for name in ("O", task, *cells.names))]
        numbers = fillers.copy()
        numbers[passage.token_lines] = cells.numbers + 3
        columns.append(Cells(names, numbers).strings())
    written = join_rows(columns).data.tobytes()
    return written if newline else passage.with_own_endings(written)


def fill_conllu(passage: Passage, tokens: Tokens, labels: Labels, scheme: str, pos_column: str) -> bytes:
    """The passage with the task pos in `pos_column`, xpos in XPOS, and the other tasks in MISC."""
    lines = Lines(*passage.table)
    top, bottom = lines.starts[0], lines.ends[-1] + 1
    starts, trimmed_ends, ends = (
        places[passage.token_lines] for places in (lines.starts, lines.trimmed_ends, lines.ends)
    )
    tabs = top + np.flatnonzero(np.frombuffer(passage.data, np.uint8)[top:bottom] == ord("\t"))
    first_tabs = tabs.searchsorted(starts)

    tags, items = {}, {}
    for task, found in labels.items():
        if isinstance(found, Tags):
            tags[CONLLU_NAMES.index(pos_column if task == "pos" else task)] = _tag_cells(found, scheme)
        elif isinstance(found, Spans):
            items[_MISC_KEYS[task]] = _tag_cells(found, scheme)
        else:
            indices = cut(passage.between(starts, tabs[first_tabs]).tolist(), tokens.edges)
            items[_MISC_KEYS[task]] = _misc_role_cells(indices, found, scheme)

    # A token's row of the result starts where the last token's line ended, so it takes the lines between along.
    resumes = np.append(top, ends)
    columns: list[Strings | str] = []
    copied = resumes[:-1]
    for field, cells in sorted(tags.items()):
        columns += [passage.between(copied, tabs[first_tabs + field - 1] + 1), cells.strings(_without_spaces)]
        copied = tabs[first_tabs + field]
    misc_starts = tabs[first_tabs + len(CONLLU_NAMES) - 2] + 1
    columns.append(passage.between(copied, misc_starts if items else trimmed_ends))
    if items:
        keys = tuple(f"{key}=" for key in items)
        columns.append(Cells(*passage.between(misc_starts, trimmed_ends).intern()).strings(_misc_without(keys)))
        for key, cells in zip(keys, items.values()):
            columns += [key if key == keys[0] else f"|{key}", cells.strings(_escape_misc)]
    return passage.with_own_endings(join_rows(columns).data.tobytes() + passage.data[resumes[-1] : bottom])


def new_columns(tokens: Tokens, labels: Labels, scheme: str) -> bytes:
    """A line per token, and a blank one after each sentence."""
    columns = [
        _bracket_cells(tokens, found, "\t") if isinstance(found, Frames) else _tag_cells(found, scheme)
        for found in labels.values()
    ]
    return _table([Cells(tokens.words, tokens.ids), *columns], tokens.edges)


def senna(tokens: Tokens, labels: Labels) -> bytes:
    """Token, POS, chunk, entity, the verb or `-`, and a column per verb, in IOBES. Penn tags are preferred."""
    columns = [
        _role_cells(tokens, found, "\t", lambda _, word: word, partial(spans_to_tags, scheme="bioes"))
        if isinstance(found, Frames)
        else _tag_cells(found, "bioes")
        for task, found in labels.items()
        if task != "pos" or "xpos" not in labels
    ]
    return _table([Cells(tokens.words, tokens.ids), *columns], tokens.edges)


def props(tokens: Tokens, frames: Frames) -> bytes:
    """CoNLL-2005's props: the predicate's lemma or `-`, and a bracket column per predicate."""

    def lemma(frame: Frame, word: str) -> str:
        return frame.roleset.rsplit(".", 1)[0] if frame.roleset else word

    return _table([_role_cells(tokens, frames, "\t", lemma, spans_to_brackets)], tokens.edges)


def json_lines(
    tokens: Tokens, labels: Labels, scheme: str, offsets: tuple[np.ndarray, np.ndarray] | None, confidence: bool
) -> bytes:
    def each_sentence(*cells: Strings | str) -> Strings:
        """Every cell ends in a comma and a space, which the last of a sentence loses."""
        rows = join_rows(cells)
        return Strings(rows.data, rows.starts[tokens.edges[:-1]], rows.ends[tokens.edges[1:] - 1] - len(", "))

    def strings(cells: Cells) -> Strings:
        return each_sentence(cells.strings(encode_basestring), ", ")

    columns: list[Strings | str] = ['{"tokens": [', strings(Cells(tokens.words, tokens.ids))]
    if offsets is not None:
        starts, ends = map(Strings.of_numbers, offsets)
        columns += ['], "offsets": [', each_sentence("[", starts, ", ", ends, "], ")]
    for task, found in labels.items():
        if isinstance(found, Frames):
            lengths = np.diff(tokens.edges).tolist()
            records = ([_frame_record(frame, n, scheme) for frame in some] for some, n in zip(found.frames, lengths))
            items = Strings.of([_to_json(some)[1:-1] for some in records])
        else:
            items = strings(_tag_cells(found, scheme))
        columns += [f'], "{task}": [', items]
    columns.append("]")
    if confidence:
        by_sentence = zip(*map(_confidences, labels.values()))
        columns += [', "confidence": ', Strings.of([_to_json(dict(zip(labels, some))) for some in by_sentence])]
    return join_rows([*columns, "}\n"]).data.tobytes()


_to_json = json.JSONEncoder(ensure_ascii=False).encode


def _frame_record(frame: Frame, length: int, scheme: str) -> dict[str, Any]:
    roleset = {"roleset": frame.roleset} if frame.roleset else {}
    return {"predicate": frame.predicate, **roleset, "tags": spans_to_tags(frame.spans, length, scheme)}


def _confidences(found: Tags | Spans | Frames) -> Iterator[list[Any]]:
    """For each sentence: a number per tag, or [start, end, label, number] per span, or such a list per frame."""

    def with_spans(spans: list[Span], numbers: list[float]) -> list[Any]:
        return [(*span, round(number, _CONFIDENCE_DIGITS)) for span, number in zip(spans, numbers)]

    labelled: Any
    numbers: Any
    for labelled, numbers in zip(found.by_sentence(), found.confidences_by_sentence() or ()):
        if isinstance(found, Tags):
            yield [round(number, _CONFIDENCE_DIGITS) for number in numbers]
        elif isinstance(found, Spans):
            yield with_spans(labelled, numbers)
        else:
            yield [with_spans(frame.spans, some) for frame, some in zip(labelled, numbers)]


def _table(columns: Sequence[Cells], edges: np.ndarray) -> bytes:
    ends_sentence = np.zeros(edges[-1], np.int64)
    ends_sentence[edges[1:] - 1] = 1
    later = [cells.strings("\t{}".format) for cells in columns[1:]]
    return join_rows([columns[0].strings(), *later, Cells(["\n", "\n\n"], ends_sentence).strings()]).data.tobytes()


def _tag_cells(found: Tags | Spans, scheme: str) -> Cells:
    if isinstance(found, Tags):
        return Cells(found.names, found.numbers)
    starts, ends, lengths = found.starts, found.ends, found.ends - found.starts
    first, inner, last, single, adjoining = (1 + 5 * found.numbers + place for place in range(5))
    numbers = np.zeros(found.edges[-1] + 1, np.int64)
    numbers[starts] = inner
    numbers[ends] -= inner
    np.cumsum(numbers, out=numbers)
    numbers[ends - 1] = last
    numbers[starts] = np.where(lengths == 1, single, first)
    if scheme == "iob1":
        touches = (starts[1:] == ends[:-1]) & (found.numbers[1:] == found.numbers[:-1])
        touches &= ~np.isin(starts[1:], found.edges)
        numbers[starts[1:][touches]] = adjoining[1:][touches]
    return Cells(_span_tags(tuple(found.names), scheme), numbers[:-1])


@lru_cache(maxsize=64)
def _span_tags(labels: tuple[str, ...], scheme: str) -> list[str]:
    """`O`, and for each label the tags of a first, an inner, a last, a single, and an adjoining span's first token."""
    tags = ["O"]
    for label in labels:
        three_then_one = spans_to_tags([Span(0, 3, label), Span(3, 4, label)], 4, scheme)
        tags += [*three_then_one[:3], *spans_to_tags([Span(0, 1, label)], 1, scheme), three_then_one[3]]
    return tags


def _role_cells(
    tokens: Tokens,
    found: Frames,
    separator: str,
    name: Callable[[Frame, str], str],
    spell: Callable[[list[Span], int], list[str]],
) -> Cells:
    """For each token, its name as a predicate or `-`, and its cell in each frame's column."""
    cells: list[str] = []
    for (start, end), frames in zip(pairwise(tokens.edges.tolist()), found.frames):
        marks = ["-"] * (end - start)
        for frame in frames:
            word = tokens.words[tokens.ids[start + frame.predicate]]
            marks[frame.predicate] = name(frame, word)
        cells += map(separator.join, zip(marks, *(spell(frame.spans, end - start) for frame in frames)))
    return Cells.of(cells)


def _bracket_cells(tokens: Tokens, found: Frames, separator: str, spell: Callable[[str], str] = str) -> Cells:
    return _role_cells(tokens, found, separator, lambda frame, word: spell(frame.roleset or word), spans_to_brackets)


def _without_spaces(label: str) -> str:
    return label.replace(" ", "_")


def _misc_role_cells(indices: list[list[str]], found: Frames, scheme: str) -> Cells:
    """For each token, `ID:TAG` for each predicate that gives it a tag, with `:ROLESET` on the predicate itself."""
    cells: list[str] = []
    for sentence, frames in zip(indices, found.frames):
        roles: list[list[str]] = [[] for _ in sentence]
        for frame in frames:
            for place, tag in enumerate(spans_to_tags(frame.spans, len(sentence), scheme)):
                sense = f":{frame.roleset}" if place == frame.predicate and frame.roleset else ""
                if tag != "O" or sense:
                    roles[place].append(f"{sentence[frame.predicate]}:{tag}{sense}")
        cells += (",".join(some) or "O" for some in roles)
    return Cells.of(cells)


def _misc_without(keys: tuple[str, ...]) -> Callable[[str], str]:
    return lambda misc: "".join(f"{item}|" for item in misc.split("|") if item != "_" and not item.startswith(keys))


def _escape_misc(value: str) -> str:
    return value.replace("|", r"\p")
