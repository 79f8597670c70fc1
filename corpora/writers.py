"""Write tags back: as new columns, into CoNLL-U, or as JSON Lines."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

from wordemb.corpora.columns import Passage
from wordemb.corpora.layout import CONLLU_NAMES
from wordemb.corpora.spans import Frame, spans_to_brackets, spans_to_tags

# For each task, each sentence's tags, spans or frames.
Labels = Mapping[str, Sequence[list[Any]]]

_BLANKS = " \t"
_MISC_KEYS = {"chunk": "Chunk", "ner": "NER"}


def _tags(task: str, labels: list[Any], length: int, scheme: str) -> list[str]:
    return labels if task == "pos" else spans_to_tags(labels, length, scheme)


def _role_cells(tokens: Sequence[str], frames: list[Frame], separator: str) -> list[str]:
    predicates = {frame.predicate for frame in frames}
    marks = [token if position in predicates else "-" for position, token in enumerate(tokens)]
    return list(map(separator.join, zip(marks, *(spans_to_brackets(frame.spans, len(tokens)) for frame in frames))))


def _columns(
    tokens: Sequence[str], edges: Sequence[int], labels: Labels, scheme: str, separator: str
) -> list[list[str]]:
    """For each task, a cell per token."""
    return [
        list(
            chain.from_iterable(
                _role_cells(tokens[start:end], found, separator)
                if task == "srl"
                else _tags(task, found, end - start, scheme)
                for (start, end), found in zip(pairwise(edges), sentences)
            )
        )
        for task, sentences in labels.items()
    ]


def append_columns(passage: Passage, labels: Labels, scheme: str) -> str:
    """The passage, line for line, with a column more per task."""
    layout, lines = passage.layout, passage.lines.copy()
    separator = "\t" if layout.tabbed or layout.width == 1 else " "
    columns = _columns(passage.tokens, passage.edges, labels, scheme, separator)
    for place, cells in zip(
        passage.token_lines, columns[0] if len(columns) == 1 else map(separator.join, zip(*columns))
    ):
        lines[place] = f"{lines[place].rstrip(_BLANKS)}{separator}{cells}"
    for places, fillers in ((passage.document_lines, ["O"] * len(labels)), (passage.header_lines, list(labels))):
        for place in places:
            lines[place] = separator.join([lines[place].rstrip(_BLANKS), *fillers])
    return passage.newline.join(lines) + passage.newline


def fill_conllu(passage: Passage, labels: Labels, scheme: str, pos_column: str) -> str:
    """The passage with POS tags in `pos_column`, and the other tasks in MISC."""
    lines, columns = passage.lines.copy(), _columns(passage.tokens, passage.edges, labels, scheme, ",")
    for place, cells in zip(passage.token_lines, zip(*columns)):
        fields = lines[place].rstrip(_BLANKS).split("\t")
        for task, cell in zip(labels, cells):
            if task == "pos":
                fields[CONLLU_NAMES.index(pos_column)] = cell
            else:
                key = f"{_MISC_KEYS[task]}="
                kept = [item for item in fields[-1].split("|") if item != "_" and not item.startswith(key)]
                fields[-1] = "|".join([*kept, key + cell])
        lines[place] = "\t".join(fields)
    return passage.newline.join(lines) + passage.newline


def new_columns(tokens: Sequence[str], edges: Sequence[int], labels: Labels, scheme: str) -> str:
    """A line per token, and a blank one after each sentence."""
    lines = list(map("\t".join, zip(tokens, *_columns(tokens, edges, labels, scheme, "\t"))))
    return "".join("\n".join(lines[start:end]) + "\n\n" for start, end in pairwise(edges))


def json_lines(
    tokens: Sequence[str], edges: Sequence[int], labels: Labels, scheme: str, offsets: Sequence[tuple[int, int]] = ()
) -> str:
    lines = []
    for number, (start, end) in enumerate(pairwise(edges)):
        record: dict[str, Any] = {"tokens": tokens[start:end]} | ({"offsets": offsets[start:end]} if offsets else {})
        for task, sentences in labels.items():
            if task == "srl":
                record[task] = [
                    {"predicate": predicate, "tags": spans_to_tags(spans, end - start, scheme)}
                    for predicate, spans, _ in sentences[number]
                ]
            else:
                record[task] = _tags(task, sentences[number], end - start, scheme)
        lines.append(json.dumps(record, ensure_ascii=False) + "\n")
    return "".join(lines)
