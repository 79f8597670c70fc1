"""Choose the column that holds a task's labels: by its name, its content, and the labels already known."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from wordemb.corpora.examples import EMPTY, are_brackets
from wordemb.corpora.layout import LABEL_NAMES, Layout, is_span_column, is_tag_column, opens_verb
from wordemb.corpora.spans import split_tag
from wordemb.corpora.tasks import TAG_TASKS
from wordemb.errors import InputError, MissingLabelsError

UPOS = frozenset("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split())  # noqa: SIM905
_PHRASES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT"}
_ENTITIES = {"PER", "PERSON", "LOC", "LOCATION", "ORG", "ORGANIZATION", "GPE", "MISC"}
_MISC_KEYS = {"chunk": "Chunk", "ner": "NER|NE|name", "srl": "SRL"}
_MISC = {task: re.compile(rf"(?:^|\|)(?:{keys})=([^|]+)") for task, keys in _MISC_KEYS.items()}


def tags_in_misc(cells: Sequence[str], task: str) -> list[str]:
    return [match[1].replace(r"\p", "|") if (match := _MISC[task].search(cell)) else "O" for cell in cells]


def given_column(column: int | str, names: Sequence[str], width: int, word: int, name: str) -> int:
    """The index of what `--column` names or counts from 1."""
    if str(column).lower() in names[:width]:
        index = names.index(str(column).lower())
    elif str(column).isdecimal() and 1 <= int(column) <= width:
        index = int(column) - 1
    else:
        choices = f" or one of {', '.join(names):.200}" if names else ""
        raise InputError(f"--column must be 1 to {width}{choices}, not {column}", name)
    if index == word:
        raise InputError(f"--column {column} holds the words; columns count from 1", name)
    return index


def named_columns(task: str, names: Sequence[str]) -> list[int]:
    """The columns whose names suit the task, best first."""
    named = [column for column, title in enumerate(names) if title in LABEL_NAMES[task]]
    return sorted(named, key=lambda column: (names[column] == "xpos") != (task == "xpos"))


def with_known_labels(
    candidates: Sequence[int], columns: Sequence[Sequence[str]], task: str, known_labels: Collection[str]
) -> list[int]:
    known = set(known_labels)

    def is_known(values: Sequence[str]) -> bool:
        labels = values if task in TAG_TASKS else _span_labels(values)
        return sum(label in known for label in labels) > 0.7 * len(labels)

    return [column for column in candidates if known and is_known(columns[column])]


def find_column(layout: Layout, task: str, known_labels: Collection[str], name: str) -> int:
    columns = layout.columns
    others = [column for column in range(layout.width) if column not in (layout.word, layout.sentence_column)]
    if layout.conllu and task in TAG_TASKS:
        named = named_columns(task, layout.names)
        fitting = others = [column for column in named if set(columns[column]) != {"_"}]
    elif layout.conllu:
        fitting = others = [column for column in others if any(map(_MISC[task].search, columns[column]))]
    else:
        named = [column for column in named_columns(task, layout.names[: layout.width]) if column != layout.word]
        fitting = named or _fitting_columns(layout, others, task)
    if len(fitting) != 1:
        fitting = with_known_labels(fitting or others, columns, task, known_labels) or fitting
    if not fitting:
        cause = f"found no {task} labels in its {layout.width} column(s); pick one with --column"
        raise MissingLabelsError(cause, name)
    return fitting[0]


def _fitting_columns(layout: Layout, others: list[int], task: str) -> list[int]:
    last_index = max(layout.indices, default=-1)

    def is_numbering(column: int) -> bool:
        counted = column <= last_index or all(map(str.isdigit, layout.columns[column]))
        return counted and column < layout.word

    def holds_roles(column: int) -> bool:
        return layout.ragged and any(map(opens_verb, layout.columns[column]))

    def doubts(column: int) -> tuple[bool, ...]:
        values = layout.columns[column]
        return set(values) == {"O"}, not is_tag_column(values), task == "xpos" and UPOS.issuperset(values)

    candidates = [column for column in others if not is_numbering(column) and not holds_roles(column)]
    words = layout.columns[layout.word]
    return sorted((column for column in candidates if fits(layout.columns[column], words, task)), key=doubts)


def fits(values: Sequence[str], words: Sequence[str], task: str) -> bool:
    """Whether a column's values could be the task's labels."""
    counts = Counter(values)
    brackets = are_brackets(values)
    spans = is_span_column(values) or (2 * counts["O"] > len(values))
    if task in TAG_TASKS:
        lemmas = sum(
            value[:1].isalpha() and value.lower()[:3] == word.lower()[:3] for value, word in zip(values, words)
        )
        empty = 2 * sum(counts[mark] for mark in EMPTY) > len(values)
        return not (spans or brackets or empty or 3 * lemmas > len(values))
    labels = _span_labels(values)
    phrases = 2 * sum(label in _PHRASES for label in labels) > len(labels)
    if brackets:
        is_tree_or_roles = any("(" in label or label in ("V", "S", "ARG0", "ARG1", "A0", "A1") for label in labels)
        return not is_tree_or_roles and phrases == (task == "chunk")
    if task == "ner":
        return spans and not phrases
    return spans and 0 < len(labels) >= 2 * sum(label in _ENTITIES for label in labels)


def _span_labels(values: Sequence[str]) -> list[str]:
    if are_brackets(values):
        return [value.strip("(*)") for value in values if value.startswith("(")]
    return [split_tag(value)[1] for value in values if value not in ("O", "")]
