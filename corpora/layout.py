"""Work out from a sample of a column file how its lines are split, and which column holds the words."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from wordemb.corpora.spans import PREFIXED_TAG
from wordemb.errors import InputError

DOCUMENT_START = "-DOCSTART-"
CONLLU_NAMES = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
WORD_NAMES = {"word", "words", "token", "tokens", "form", "text"}
LABEL_NAMES = {
    "pos": {"pos", "upos", "xpos", "postag", "pos_tag", "pos_tags"},
    "chunk": {"chunk", "chunks", "chunk_tag", "chunk_tags"},
    "ner": {"ner", "ne", "entity", "ner_tag", "ner_tags"},
}
_OTHER_NAMES = {"tag", "tags", "label", "labels", "id", "index", "lemma"}.union(*LABEL_NAMES.values())

_INDEX = re.compile(r"\d{1,9}([-.]\d+)?")
_COMMENT = re.compile(r"#(begin|end) document\b|# new(doc|par)\b|# ?[\w.:-]+( \w+)? =( |$)|# ?\w+=\S")
_BRACKETS = re.compile(r"(\([^()*]+)*\*\)*|\([^()*]+\)")
_SAMPLE_LINES = 5000


class Layout:
    """`columns` holds the sample's values for the columns that every row has."""

    def __init__(self, sample: str, name: str, word_column: int | None = None) -> None:
        lines = [line.rstrip(" \t") for line in sample.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]]
        plain = [line for line in lines if line and not line.startswith(("#", DOCUMENT_START))]
        if not plain:
            plain = [line for line in lines if line.startswith("#") and not _COMMENT.match(line)]
        self.tabbed = 2 * sum("\t" in line for line in plain) > len(plain)
        first = [field.lower() for field in self.split(plain[0])] if plain else []
        self.header = plain[0] if WORD_NAMES.intersection(first) and _OTHER_NAMES.intersection(first) else None
        self.names = first if self.header else []

        sentences: list[list[list[str]]] = [[]]
        wanted = set(plain) - {self.header}
        for line in lines:
            if line in wanted:
                sentences[-1].append(self.split(line))
            elif not line:
                sentences.append([])
        self.sentences = sentences = [rows for rows in sentences if rows]
        widths = Counter(len(row) for rows in sentences for row in rows)
        # Semantic roles add a column per predicate. Otherwise the commonest width is the right one.
        self.ragged = any(
            _BRACKETS.fullmatch(cell) and "(V*" in cell for rows in sentences for row in rows for cell in row
        )
        self.width = min(widths) if self.ragged else max(widths, key=lambda width: (widths[width], width), default=1)
        sentences = [[row for row in rows if len(row) >= self.width] for rows in sentences]
        self.indices = {column for column in range(self.width) if self.width > 1 and _counts_up(sentences, column)}
        if 0 in self.indices:
            sentences = [[row for row in rows if row[0].isdigit()] for rows in sentences]
        self.columns = [[row[column] for rows in sentences for row in rows] for column in range(self.width)]
        self.conllu = self.tabbed and self.width == len(CONLLU_NAMES) and 0 in self.indices and not self.ragged
        if self.conllu:
            self.names = CONLLU_NAMES
        if word_column is not None and not 1 <= word_column <= self.width:
            raise InputError(f"--word-column {word_column} is not among its {self.width} columns", name)
        self.word = word_column - 1 if word_column else self._find_words(sentences)
        self._last_fields = {row[-1] for rows in sentences for row in rows}

    def split(self, line: str) -> list[str]:
        """Only tabs and plain spaces separate. Between tabs, a token may hold spaces, be one, or be empty."""
        line = line.rstrip(" \t")
        if not (self.tabbed and "\t" in line):
            return list(filter(None, line.replace("\t", " ").split(" ")))
        fields = line.split("\t")
        if " " in line or "\t\t" in line:
            fields = [fields[0].strip(" ") or fields[0], *(field.strip(" ") or field for field in fields[1:] if field)]
        return fields

    def is_comment(self, line: str, opens_sentence: bool) -> bool:
        """For a line that starts with `#`, which may as well be a token."""
        if self.word > 0 or _COMMENT.match(line) or (line.startswith("# ") and self.tabbed and "\t" not in line):
            return True
        if not opens_sentence:
            return False
        fields = self.split(line)
        if len(fields) < self.width or (len(fields) > self.width and not self.ragged):
            return True
        last = fields[-1]
        like_a_label = last in self._last_fields or last in ("#", "O") or (last.isupper() and len(last) <= 8)
        return fields[0] == "#" and not (like_a_label or PREFIXED_TAG.fullmatch(last) or _BRACKETS.fullmatch(last))

    def _find_words(self, sentences: list[list[list[str]]]) -> int:
        """The first column that varies nearly as much as any, and holds no numbering, names or labels."""
        for column, name in enumerate(self.names[: self.width]):
            if name in WORD_NAMES:
                return column
        variety = {
            column: len(set(values))
            for column, values in enumerate(self.columns)
            if column not in self.indices
            and not is_span_column(values)
            and not is_bracket_column(values)
            and not (column < max(self.indices, default=1) and _names_sentences(sentences, column))
        }
        return next((column for column in variety if variety[column] >= 0.5 * max(variety.values())), 0)


def is_span_column(values: Sequence[str]) -> bool:
    """Nearly all values are `O` or prefixed, so that a few typos do not hide the column."""
    counts = Counter(values)
    typed = sum(count for value, count in counts.items() if len(value) > 2 and PREFIXED_TAG.fullmatch(value))
    bare = counts["B"] + counts["I"] if counts["B"] else 0
    return typed + bare + counts["O"] >= 0.9 * len(values) > 0


def is_bracket_column(values: Sequence[str]) -> bool:
    return bool(values) and all(map(_BRACKETS.fullmatch, set(values)))


def _counts_up(sentences: list[list[list[str]]], column: int) -> bool:
    if not all(_INDEX.fullmatch(row[column]) for rows in sentences for row in rows):
        return False
    numbers = [[int(row[column]) for row in rows if row[column].isdigit()] for rows in sentences]
    steps = [after - before == 1 or after <= 1 for some in numbers for before, after in pairwise(some)]
    return 2 * sum(steps) > len(steps) if steps else all(some in ([0], [1]) for some in numbers)


def _names_sentences(sentences: list[list[list[str]]], column: int) -> bool:
    constant = all(len({row[column] for row in rows}) <= 1 for rows in sentences)
    return constant and any(len(rows) > 2 for rows in sentences)


def looks_like_columns(sample: str) -> bool:
    """Whether text is a token per line with labels, and not running text."""
    if not re.search(r"\n[ \t]*\n", sample):
        return False
    layout = Layout(sample.rpartition("\n")[0], "")
    rows = [row for sentence in layout.sentences for row in sentence]
    if layout.conllu or layout.ragged:
        return True
    if not rows or sum(len(row) == layout.width for row in rows) < 0.98 * len(rows):
        return False
    words = layout.columns[layout.word]
    if sum(" " in word for word in words) > 0.1 * len(words) or len(rows) < 2 * len(layout.sentences):
        return False
    labels = [values for column, values in enumerate(layout.columns) if column != layout.word]
    return not labels or any(is_span_column(values) or all(tag == tag.upper() for tag in values) for values in labels)
