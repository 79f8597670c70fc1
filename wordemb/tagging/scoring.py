"""Precision, recall and F1 by conlleval's rules, and for SRL by srl-eval's."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from wordemb.corpora.columns import read_sentences, sample_layout
from wordemb.corpora.examples import Example
from wordemb.corpora.files import Location, open_text
from wordemb.corpora.spans import PREFIXED_TAG, Frame, Span, spans_to_tags, tags_to_spans
from wordemb.corpora.tasks import TAG_TASKS
from wordemb.errors import InputError

CONFUSIONS_SHOWN = 20

# What is right or wrong as a whole: its place, as a start and an end for each piece, and last its label.
Item = tuple[Any, ...]


class Confusion(NamedTuple):
    kind: str  # "label", "boundary", "label and boundary", "missed" or "spurious"
    gold: str | None
    found: str | None


@dataclass
class Tally:
    tokens: int = 0
    right_tokens: int = 0
    gold: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)
    confusions: Counter[Confusion] = field(default_factory=Counter)
    by_words: dict[str, "Tally"] = field(default_factory=dict)  # "known" and "unknown", if those were told apart
    predicates: "Tally | None" = None
    rolesets: int = 0  # of the predicates found rightly, those with a roleset on both sides
    right_rolesets: int = 0

    def add(self, gold: Iterable[Item], found: Iterable[Item]) -> None:
        gold, found = set(gold), set(found)
        for counts, items in ((self.gold, gold), (self.found, found), (self.right, gold & found)):
            counts.update([item[-1] for item in items])

    def add_tags(self, gold: Sequence[str], found: Sequence[str]) -> None:
        self.tokens += len(gold)
        self.right_tokens += sum(map(str.__eq__, gold, found))

    def scores(self, label: str | None = None) -> dict[str, float]:
        """In percent, over all labels or for one."""
        gold, found, right = self._counts(label).values()
        scores = {
            "precision": _percent(right, found),
            "recall": _percent(right, gold),
            "f1": _percent(2 * right, gold + found),
        }
        return scores | {"accuracy": _percent(self.right_tokens, self.tokens)} if label is None else scores

    def details(self) -> dict[str, Any]:
        """`scores`, and all that is known beyond them, ready for JSON."""
        details: dict[str, Any] = self.scores() | self._counts()
        details["labels"] = {
            label: self.scores(label) | self._counts(label) for label in sorted(self.gold | self.found)
        }
        details |= {kind: part.scores() | part._counts() for kind, part in self.by_words.items()}
        if self.predicates is not None:
            details["predicates"] = self.predicates.scores("") | self.predicates._counts()
        if self.rolesets:
            details["rolesets"] = {"accuracy": _percent(self.right_rolesets, self.rolesets), "compared": self.rolesets}
        commonest = sorted(self.confusions.items(), key=lambda pair: (-pair[1], str(pair[0])))[:CONFUSIONS_SHOWN]
        return details | {"confusions": [confusion._asdict() | {"count": count} for confusion, count in commonest]}

    def _counts(self, label: str | None = None) -> dict[str, int]:
        counts = {"gold": self.gold, "found": self.found, "right": self.right}
        return {name: some.total() if label is None else some[label] for name, some in counts.items()}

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


def score(
    task: str, examples: Iterable[Example], predictions: Iterable[list[Any]], known_words: Container[str] | None = None
) -> Tally:
    """Token accuracy is that of IOB2 tags, whatever scheme the file uses. Frames are paired by their predicates."""
    tally = Tally(by_words={} if known_words is None else {"known": Tally(), "unknown": Tally()})
    for (tokens, gold, _), found in zip(examples, predictions, strict=True):
        unknown = None if known_words is None else [token not in known_words for token in tokens]
        if task in TAG_TASKS:
            items = (list(zip(range(len(tags)), range(1, len(tags) + 1), tags)) for tags in (gold, found))
            _compare(tally, (gold, found), tuple(items), unknown)
        elif task == "srl":
            for frames in _pair_frames(gold, found):
                _compare_predicates(tally, *frames)
                tags = tuple(spans_to_tags(frame.spans if frame else (), len(tokens)) for frame in frames)
                _compare(tally, tags, tuple(_join(frame.arguments if frame else ()) for frame in frames), unknown)
        else:
            _compare(tally, tuple(spans_to_tags(spans, len(tokens)) for spans in (gold, found)), (gold, found), unknown)
    return tally


def _compare(
    tally: Tally, tags: tuple[Sequence[str], ...], items: tuple[Sequence[Item], ...], unknown: list[bool] | None
) -> None:
    """`tags` and `items` each hold the gold ones and the found ones."""
    tally.add_tags(*tags)
    tally.add(*items)
    gold, found = map(set, items)
    if gold != found:
        tally.confusions.update(_confusions(gold - found, found - gold))
    if unknown is not None:
        for kind, part in tally.by_words.items():
            wanted = kind == "unknown"
            part.add_tags(*([tag for tag, flag in zip(some, unknown) if flag == wanted] for some in tags))
            part.add(*([one for one in some if any(unknown[at] for at in _positions(one)) == wanted] for some in items))


def _confusions(missing: set[Item], extra: set[Item]) -> Iterator[Confusion]:
    """One for each gold item that was not found, and one for each found item that touches none of those."""
    extra_at = {position: item for item in extra for position in _positions(item)}
    touched = set()
    for item in missing:
        overlapping = [extra_at[position] for position in _positions(item) if position in extra_at]
        touched.update(overlapping)
        label, labels = item[-1], [other[-1] for other in overlapping]
        if not overlapping:
            yield Confusion("missed", label, None)
        elif overlapping[0][:-1] == item[:-1]:
            yield Confusion("label", label, labels[0])
        elif label in labels:
            yield Confusion("boundary", label, label)
        else:
            yield Confusion("label and boundary", label, Counter(labels).most_common(1)[0][0])
    yield from (Confusion("spurious", None, item[-1]) for item in extra - touched)


def _positions(item: Item) -> list[int]:
    return [position for start, end in zip(item[:-1:2], item[1::2]) for position in range(start, end)]


def _pair_frames(gold: Iterable[Frame], found: Iterable[Frame]) -> Iterator[tuple[Frame | None, Frame | None]]:
    at: defaultdict[int, tuple[list[Frame], list[Frame]]] = defaultdict(lambda: ([], []))
    for side, frames in enumerate((gold, found)):
        for frame in frames:
            at[frame.predicate][side].append(frame)
    for sides in at.values():
        yield from zip_longest(*sides)


def _compare_predicates(tally: Tally, gold: Frame | None, found: Frame | None) -> None:
    tally.predicates = tally.predicates or Tally()
    tally.predicates.add(*([(frame.predicate, "")] if frame else [] for frame in (gold, found)))
    if gold and found and gold.roleset and found.roleset:
        tally.rolesets += 1
        tally.right_rolesets += gold.roleset == found.roleset


def _join(arguments: Iterable[Span]) -> list[Item]:
    """A `C-` piece belongs to the last argument of that role, and with none before it is one itself."""
    joined: list[tuple[list[int], str]] = []
    latest: dict[str, list[int]] = {}
    for start, end, label in arguments:
        role = label.removeprefix("C-")
        if role == label or role not in latest:
            latest[role] = []
            joined.append((latest[role], role))
        latest[role] += start, end
    return [(*bounds, role) for bounds, role in joined]


def score_file(location: Location, encoding: str = "utf-8") -> Tally:
    """Compare a file's last two columns. As in conlleval, accuracy is of the tags as written."""
    tally = Tally()
    with open_text(location, encoding) as text:
        layout = sample_layout(text)
        if layout.conllu or layout.ragged:
            raise InputError("CoNLL-U and roles have no two last columns to compare; use `wordemb evaluate`", text.name)
        for rows in read_sentences(text, layout):
            for fields, line in zip(rows.fields, rows.line_numbers):
                if len(fields) < 3 or len(fields) != len(rows.fields[0]):
                    raise InputError("expected a word, then the true and the found tag last", text.name, line)
            gold, found = ([fields[column] or "O" for fields in rows.fields] for column in (-2, -1))
            tally.add_tags(gold, found)
            tally.add(*(tags_to_spans(tags) if _are_spans(gold + found) else enumerate(tags) for tags in (gold, found)))
    if not tally.tokens:
        raise InputError("holds no sentences", text.name)
    return tally


def _are_spans(tags: Sequence[str]) -> bool:
    """A bare `M` or `S` among other tags is a part of speech."""
    matches = list(map(PREFIXED_TAG.fullmatch, tags))
    return "O" in tags or all(matches) or any(match and match[2] for match in matches)
