"""How labelled data is understood and what is wrong in it: training's readers, run on past their complaints."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from wordemb.corpora.columns import MAX_SENTENCE
from wordemb.corpora.examples import TaskReader, are_brackets, label_names
from wordemb.corpora.labelled import LabelledSource, find_readers, no_labels, open_labelled
from wordemb.corpora.spans import PREFIXED_TAG, Span, split_tag
from wordemb.corpora.tasks import TAG_TASKS, TASKS
from wordemb.errors import InputError

PROBLEMS_SHOWN = 50  # of each severity
LONG_SENTENCE = 500
_LABELS_COUNTED = 10_000  # more than training takes


class _Problems:
    """Counts them all, and keeps the first few."""

    def __init__(self, severity: str) -> None:
        self.severity, self.count = severity, 0
        self.kept: list[dict[str, Any]] = []
        self._recent: set[tuple[str, int | None]] = set()

    def add(self, cause: str, line: int | None = None) -> None:
        if (cause, line) not in self._recent:  # two tasks may read one column
            self._recent.add((cause, line))
            self.count += 1
            if self.count <= PROBLEMS_SHOWN:
                self.kept.append({"severity": self.severity, "line": line, "cause": cause})
            if len(self._recent) > _LABELS_COUNTED:
                self._recent.clear()

    def in_order(self) -> list[dict[str, Any]]:
        return sorted(self.kept, key=lambda problem: problem["line"] or float("inf"))


class _TaskSurvey:
    def __init__(self, task: str, reader: TaskReader) -> None:
        self.task, self.reader = task, reader
        self.labels: Counter[str] = Counter()
        self._first_lines: dict[str, int] = {}
        self._predicates = self._rolesets = 0
        self._prefixes: Counter[str] = Counter()  # of every tag in a span; `(` stands for brackets
        self._openings: Counter[str] = Counter()
        self._stray, self._unclosed = _Problems("warning"), _Problems("warning")

    def add(self, sentence: Any) -> None:
        labels, lines = self.reader.labels(sentence), sentence.line_numbers
        for position, label in label_names(self.task, labels):
            if label in self.labels or len(self.labels) < _LABELS_COUNTED:
                self.labels[label] += 1
                self._first_lines.setdefault(label, lines[position])
        if self.task == "srl":
            self._predicates += len(labels)
            self._rolesets += sum(frame.roleset is not None for frame in labels)
        elif self.reader.cells and labels and (cells := self.reader.cells(sentence)):
            self._add_spelling(labels, cells, lines)

    def _add_spelling(self, spans: list[Span], cells: Sequence[str], lines: Sequence[int]) -> None:
        if are_brackets(cells):
            self._prefixes["("] += 1
            return
        for start, end, _ in spans:
            prefixes = [split_tag(cell)[0] if PREFIXED_TAG.fullmatch(cell) else "" for cell in cells[start:end]]
            self._prefixes.update(prefixes)
            self._openings[prefixes[0]] += 1
            if prefixes[0] not in "BSU":
                self._stray.add(f"{cells[start]} opens a span", lines[start])
            if prefixes[-1] not in "ELSU":
                self._unclosed.add(f"{cells[end - 1]} ends a span", lines[end - 1])

    def scheme(self) -> str | None:
        """The one that most spans are written in."""
        prefixes, spans = self._prefixes, self._openings.total()
        if not spans:
            return "brackets" if prefixes else None
        if 2 * self._unclosed.count < spans and any(prefixes[prefix] for prefix in "ELSU"):
            return "BILOU" if prefixes["L"] + prefixes["U"] > spans / 2 else "BMES" if prefixes["M"] else "BIOES"
        return "IOB2" if 2 * self._openings["B"] > spans else "IOB1" if prefixes["B"] else "IO"

    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"in": self.reader.place}
        if self.task == "srl":
            facts |= {"predicates": self._predicates, "with_rolesets": self._rolesets}
        elif self.task not in TAG_TASKS:
            facts["scheme"] = self.scheme()
        return facts | {"labels": dict(self.labels.most_common())}

    def warn(self, warnings: _Problems) -> None:
        for rare, common in _likely_typos(self.labels, self.task in TAG_TASKS):
            counts = f"{rare!r} ({self.labels[rare]:,}) may be a typo of {common!r} ({self.labels[common]:,})"
            warnings.add(f"the label {counts}", self._first_lines[rare])
        scheme = self.scheme()
        closes = scheme in ("BIOES", "BILOU", "BMES")
        for problems in [self._stray, self._unclosed] if closes else [self._stray] if scheme == "IOB2" else []:
            before = warnings.count
            for problem in problems.kept:
                warnings.add(f"{problem['cause']}, in a column that is otherwise {scheme}", problem["line"])
            if warnings.count > before:
                warnings.count += problems.count - len(problems.kept)


def survey(
    source: LabelledSource,
    check_labels: Callable[[str, list[str]], object],
    *,
    task: str | None = None,
    column: int | str | None = None,
    word_column: int | None = None,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """What `wordemb info FILE --json` prints. `check_labels` raises for a task's labels if training would."""
    if column is not None and task is None:
        raise InputError("--column goes with --task")
    errors, warnings, wanted = _Problems("error"), _Problems("warning"), [task] if task else TASKS
    sizes = dict.fromkeys(("sentences", "tokens", "documents", "longest_sentence"), 0)
    with open_labelled(source, word_column, encoding, errors.add) as opened:
        tasks, document, refusals = [], None, []
        try:
            readers = find_readers(opened, dict.fromkeys(wanted, ()), column)
            tasks = [_TaskSurvey(name, reader) for name, reader in readers.items()]
        except InputError as error:
            refusals.append(_cause_and_line(error, opened.name))
        try:
            for sentence in opened.sentences():
                sizes["sentences"] += 1
                sizes["tokens"] += len(sentence.tokens)
                sizes["documents"] += sentence.document != document
                sizes["longest_sentence"] = max(sizes["longest_sentence"], len(sentence.tokens))
                document = sentence.document
                _check_tokens(sentence.tokens, sentence.line_numbers, warnings)
                for one in tasks:
                    one.add(sentence)
        except InputError as error:
            cause, line = _cause_and_line(error, opened.name)
            errors.add(f"{cause}; the rest was not read", line)

    usable = {}
    for one in tasks:
        try:
            check_labels(one.task, list(one.labels))
        except InputError as error:
            refusals.append((f"{one.task} in {one.reader.place}: {error}", None))
            continue
        if one.labels:
            one.warn(warnings)
            usable[one.task] = one.facts()
    if not usable:  # otherwise these were only wrong guesses at what the data is for
        errors.add(*(refusals[0] if refusals else _cause_and_line(no_labels(wanted, opened.name), opened.name)))
    problems = {"errors": errors.count, "warnings": warnings.count, "problems": errors.in_order() + warnings.in_order()}
    return opened.describe() | {"words": opened.words_place} | sizes | {"tasks": usable} | problems


def _cause_and_line(error: InputError, name: str) -> tuple[str, int | None]:
    parts = re.fullmatch(rf"{re.escape(name)}(?::(\d+))?: (.*)", str(error))
    return (parts[2], int(parts[1]) if parts[1] else None) if parts else (str(error), None)


def _check_tokens(tokens: Sequence[str], lines: Sequence[int], warnings: _Problems) -> None:
    if len(tokens) >= MAX_SENTENCE:
        warnings.add(f"the sentence is cut after {MAX_SENTENCE:,} tokens; are blank lines missing?", lines[0])
    elif len(tokens) > LONG_SENTENCE:
        warnings.add(f"a sentence of {len(tokens):,} tokens; are blank lines missing?", lines[0])
    for token, line in zip(tokens, lines):
        if not token:
            warnings.add("an empty token", line)
        elif "\ufffd" in token:
            warnings.add(f"{token!r:.60} holds U+FFFD, the mark of text that was decoded wrongly", line)


def _likely_typos(counts: Counter[str], are_tags: bool) -> Iterator[tuple[str, str]]:
    """POS tags are one letter apart by design, so among them only a lone one is suspect."""
    ranked = counts.most_common()
    for rare, count in ranked:
        for common, often in ranked:
            if often <= count:
                break
            scarce = (count == 1 and often >= 100) if are_tags else (count <= 10 and often >= 10 * count)
            if rare.strip().casefold() == common.casefold() or (scarce and _one_slip_apart(rare, common)):
                yield rare, common
                break


def _one_slip_apart(first: str, second: str) -> bool:
    """A letter added, dropped or changed, or two swapped. `ARG3` and `ARG4`, or `C-A1` and `R-A1`, are no slips."""
    if max(len(first), len(second)) < 3 or abs(len(first) - len(second)) > 1 or first[1:2] == second[1:2] == "-":
        return False
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    swapped = len(first) == 2 and first == second[::-1]
    return (swapped or max(len(first), len(second)) == 1) and not any(map(str.isdigit, first + second))
