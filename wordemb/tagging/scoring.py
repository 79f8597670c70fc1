"""Precision, recall and F1 by conlleval's rules, and for SRL by srl-eval's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from wordemb.corpora.columns import read_sentences
from wordemb.corpora.files import Location, open_text
from wordemb.corpora.labelled import Example
from wordemb.corpora.spans import PREFIXED_TAG, Frame, spans_to_tags, tags_to_spans
from wordemb.errors import InputError


@dataclass
class Tally:
    tokens: int = 0
    right_tokens: int = 0
    gold: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)

    def add(self, gold: Iterable[tuple[Any, ...]], found: Iterable[tuple[Any, ...]]) -> None:
        """Count items whose last element is their label."""
        gold, found = set(gold), set(found)
        for counts, items in ((self.gold, gold), (self.found, found), (self.right, gold & found)):
            counts.update(item[-1] for item in items)

    def add_tags(self, gold: Sequence[str], found: Sequence[str]) -> None:
        self.tokens += len(gold)
        self.right_tokens += sum(map(str.__eq__, gold, found))

    def scores(self, label: str | None = None) -> dict[str, float]:
        """In percent, over all labels or for one."""
        gold, found, right = (
            counts.total() if label is None else counts[label] for counts in (self.gold, self.found, self.right)
        )
        scores = {
            "precision": _percent(right, found),
            "recall": _percent(right, gold),
            "f1": _percent(2 * right, gold + found),
        }
        return scores | {"accuracy": _percent(self.right_tokens, self.tokens)} if label is None else scores

    def report(self) -> str:
        """In the layout of conlleval's report."""
        counts = f"{self.gold.total()} phrases; found: {self.found.total()} phrases; correct: {self.right.total()}."
        figures = "precision: {precision:6.2f}%; recall: {recall:6.2f}%; FB1: {f1:6.2f}"
        lines = [
            f"processed {self.tokens} tokens with {counts}",
            ("accuracy: {accuracy:6.2f}%; " + figures).format(**self.scores()),
        ]
        for label in sorted(self.gold | self.found):
            lines.append(f"{label:>17}: {figures.format(**self.scores(label))}  {self.found[label]}")
        return "\n".join(lines) + "\n"


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0


def score(task: str, examples: Iterable[Example], predictions: Iterable[list[Any]]) -> Tally:
    """Token accuracy is that of IOB2 tags, whatever scheme the file uses."""
    tally = Tally()
    for (tokens, gold), found in zip(examples, predictions, strict=True):
        if task == "pos":
            tally.add_tags(gold, found)
            tally.add(enumerate(gold), enumerate(found))
        elif task == "srl":
            for gold_frame, found_frame in zip(gold, found, strict=True):
                tally.add_tags(*(spans_to_tags(frame.spans, len(tokens)) for frame in (gold_frame, found_frame)))
                tally.add(_joined_arguments(gold_frame), _joined_arguments(found_frame))
        else:
            tally.add_tags(spans_to_tags(gold, len(tokens)), spans_to_tags(found, len(tokens)))
            tally.add(gold, found)
    return tally


def score_file(location: Location, encoding: str = "utf-8") -> Tally:
    """Compare a file's last two columns. As in conlleval, accuracy is of the tags as written."""
    tally = Tally()
    with open_text(location, encoding) as text:
        for rows in read_sentences(text):
            for fields, line in zip(rows.fields, rows.line_numbers):
                if len(fields) < 3 or len(fields) != len(rows.fields[0]):
                    raise InputError("expected a word, then the true and the found tag last", text.name, line)
            gold, found = list(zip(*rows.fields))[-2:]
            tally.add_tags(gold, found)
            tally.add(*(tags_to_spans(tags) if _are_spans(gold + found) else enumerate(tags) for tags in (gold, found)))
    if not tally.tokens:
        raise InputError("holds no sentences", text.name)
    return tally


def _are_spans(tags: Sequence[str]) -> bool:
    return any(tag == "O" or PREFIXED_TAG.fullmatch(tag) for tag in tags)


def _joined_arguments(frame: Frame) -> list[tuple[Any, ...]]:
    """Each argument as its pieces and its role. A `C-` piece belongs to the last argument of that role."""
    arguments: list[tuple[list[tuple[int, int]], str]] = []
    latest: dict[str, list[tuple[int, int]]] = {}
    for start, end, label in frame.arguments:
        role = label.removeprefix("C-")
        if role == label or role not in latest:
            latest[role] = []
            arguments.append((latest[role], role))
        latest[role].append((start, end))
    return [(*pieces, role) for pieces, role in arguments]
