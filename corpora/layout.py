"""Work out from a sample of a column file how its lines are split, and which column holds the words."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

from wordemb.corpora.spans import PREFIXED_TAG
from wordemb.errors import InputError

DOCUMENT_START = "-DOCSTART-"
CONLLU_NAMES = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
LABEL_NAMES = {
    "pos": {"pos", "upos", "xpos", "postag", "pos_tag", "pos_tags"},
    "xpos": {"pos", "xpos", "postag", "pos_tag", "pos_tags"},
    "chunk": {"chunk", "chunks", "chunk_tag", "chunk_tags"},
    "ner": {"ner", "ne", "entity", "ner_tag", "ner_tags", "entities"},
    "srl": {"srl", "frames"},
}
WORD_NAMES = {"word", "words", "token", "tokens", "form", "text"}
_SENTENCE_NAMES = {"sentence", "sentence_id", "sent_id", "sentence #"}
ANY_LABEL_NAMES = {"tag", "tags", "label", "labels"}
_OTHER_NAMES = {"id", "index", "lemma"}.union(ANY_LABEL_NAMES, *LABEL_NAMES.values())

_INDEX = re.compile(r"\d{1,9}([-.]\d+)?")
_COMMENT = re.compile(r"#(begin|end) document\b|# new(doc|par)\b|# ?[\w.:-]+( \w+)? =( |$)|# \w+=\S")
_BRACKETS = re.compile(r"(\([^()*]+)*\*\)*|\([^()*]+\)")
_VERB_TAGS = {"B-V", "S-V", "U-V", "(V)"}
_SAMPLE_LINES = 5000

Sample = list[list[list[str]]]  # sentences of rows of fields


class Layout:
    """`columns` holds the sample's values for the columns that every row has."""

    def __init__(self, sample: str, name: str, word_column: int | None = None) -> None:
        lines = [line.rstrip(" \t") for line in sample.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]]
        plain = [line for line in lines if line and not line.startswith(("#", DOCUMENT_START))]
        plain = plain or [line for line in lines if line.startswith("#") and not _COMMENT.match(line)]
        self.tabbed = 2 * sum("\t" in line for line in plain) > len(plain)
        # Two tabs in a row are an empty cell in a table, but only padding where the number of tabs varies.
        self._has_empty_cells = len({line.count("\t") for line in plain}) == 1
        self.width, self.ragged = 0, False
        rows = {line: self.split(line) for line in plain}
        self.header = plain[0] if plain and _is_header(list(rows.values())) else None
        self.names = [field.lower() for field in rows.pop(self.header)] if self.header else []
        self.sentence_column = next((at for at, title in enumerate(self.names[:1]) if title in _SENTENCE_NAMES), None)

        sentences: Sample = [[]]
        for line in lines:
            if line in rows:
                sentences[-1].append(rows[line])
            elif not line:
                sentences.append([])
        self.sentences = sentences = list(filter(None, sentences))
        widths = Counter(len(row) for some in sentences for row in some)
        # Semantic roles add a column per predicate. Otherwise the commonest width is the right one.
        self.ragged = any("(V*" in cell and _BRACKETS.fullmatch(cell) for row in rows.values() for cell in row)
        self.ragged = self.ragged or _widen_with_verb_tags(sentences)
        if self.ragged:
            self.width = min(map(commonest_width, sentences))
        else:
            self.width = max(widths, key=lambda width: (widths[width], width), default=1)
        self.regularity = 1 if self.ragged or not widths else widths[self.width] / widths.total()

        sentences = list(filter(None, ([row for row in some if len(row) >= self.width] for some in sentences)))
        self.indices = {column for column in range(self.width) if self.width > 1 and _counts_up(sentences, column)}
        if 0 in self.indices:
            sentences = [[row for row in some if row[0].isdigit()] for some in sentences]
        self.columns = [[row[column] for some in sentences for row in some] for column in range(self.width)]
        ten_columns = self.tabbed and self.width == len(CONLLU_NAMES) and not self.ragged
        self.conllu = ten_columns and 0 in self.indices and not is_span_column(self.columns[-1])
        if self.conllu:
            self.names = CONLLU_NAMES
        if word_column is not None and not 1 <= word_column <= self.width:
            raise InputError(f"--word-column {word_column} is not among its {self.width} columns", name)
        self.word = word_column - 1 if word_column else self._find_words(sentences)
        self.numbered = self.word > 0 and min(self.indices, default=self.word) < self.word
        self._last_fields = {row[-1] for some in sentences for row in some}

    def split(self, line: str) -> list[str]:
        """Only tabs and plain spaces separate. Between tabs, a token may hold spaces, be one, or be empty."""
        line = line.rstrip(" \t")
        if self.width == 1 and not self.ragged and "\t" not in line:
            return [line.lstrip(" ")] if line else []
        if not (self.tabbed and "\t" in line):
            return list(filter(None, line.replace("\t", " ").split(" ")))
        fields = line.split("\t")
        if "\t\t" in line and not self._has_empty_cells:
            fields = [fields[0], *filter(None, fields[1:])]
        return [field.strip(" ") or field for field in fields] if " " in line else fields

    def is_comment(self, line: str, opens_sentence: bool) -> bool:
        """For a line that starts with `#`, which may as well be a token."""
        spaced = line.startswith("# ") and "\t" not in line
        if self.numbered or _COMMENT.match(line) or (spaced and (self.tabbed or self.width == 1)):
            return True
        if not opens_sentence:
            return False
        fields = self.split(line)
        if len(fields) < self.width or (len(fields) > self.width and not self.ragged):
            return True
        last = fields[-1]
        like_a_label = last in self._last_fields or last in ("#", "O", "sym") or (last.isupper() and len(last) <= 8)
        return fields[0] == "#" and not (like_a_label or PREFIXED_TAG.fullmatch(last) or _BRACKETS.fullmatch(last))

    def is_prose(self) -> bool:
        """Whether the fields are merely the words of running text."""
        if self.tabbed or self.ragged or self.indices:
            return False
        labelled = any(is_tag_column(values) or "-" in values[1:] for values in self.columns[1:])
        return (self.regularity < 0.6 and not (labelled and self.width > 1)) or (self.width > 2 and not labelled)

    def _find_words(self, sentences: Sample) -> int:
        """Rule out what else a column may hold, surest first, as long as one is left."""
        for column, name in enumerate(self.names[: self.width]):
            if name in WORD_NAMES:
                return column
        columns, last_index = self.columns, max(self.indices, default=0)

        def names_sentences(column: int) -> bool:
            return all(len({row[column] for row in rows}) <= 1 for rows in sentences)

        tests: list[Callable[[int], bool]] = [
            lambda column: is_span_column(columns[column]) or is_bracket_column(columns[column]),
            lambda column: column in self.indices or (column < last_index and names_sentences(column)),
            lambda column: len(columns[column]) > 20 and _hold_digits(columns[column]),
            lambda column: set(columns[column]) <= {"-", "_", ""},
            lambda column: _are_capital_tags(columns[column]) and not (self.indices and column == last_index + 1),
            lambda column: len(columns[column]) > 1 and _hold_digits(columns[column]),
            lambda column: len(columns[column]) > 3 and names_sentences(column),
        ]
        left = list(range(self.width))
        for ruled_out in tests:
            left = [column for column in left if not ruled_out(column)] or left
        variety = {column: len(set(columns[column])) for column in left}
        return next(column for column in left if 3 * variety[column] >= max(variety.values()))


def commonest_width(rows: Sequence[Sequence[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def opens_verb(cell: str) -> bool:
    return cell in _VERB_TAGS or "(V*" in cell


def _widen_with_verb_tags(sentences: Sample) -> bool:
    """Roles as tags, which SENNA writes. `B-V` alone could be any label, so the widths must bear it out."""
    if len({len(rows[0]) for rows in sentences}) < 2:
        return False
    others = Counter(sum(_VERB_TAGS.isdisjoint(cells) for cells in zip(*rows)) for rows in sentences)
    widths = Counter(min(map(len, rows)) for rows in sentences)
    return max(others.values()) > max(*widths.values(), 0.9 * len(sentences))


def is_span_column(values: Sequence[str]) -> bool:
    """Nearly all values are `O` or prefixed, so that a few typos do not hide the column."""
    counts = Counter(values)
    typed = sum(count for value, count in counts.items() if len(value) > 2 and PREFIXED_TAG.fullmatch(value))
    bare = counts["B"] + counts["I"] if counts["B"] else 0
    return typed + bare + counts["O"] >= 0.9 * len(values) > 0


def is_bracket_column(values: Sequence[str]) -> bool:
    return bool(values) and all(map(_BRACKETS.fullmatch, set(values)))


def is_tag_column(values: Sequence[str]) -> bool:
    distinct = len(set(values))
    return (
        10 * distinct <= len(values)
        or distinct == 1 < len(values)
        or is_span_column(values)
        or _are_capital_tags(values)
    )


def _are_capital_tags(values: Sequence[str]) -> bool:
    distinct = set(values)
    return len(distinct) <= 100 and any(map(str.isupper, distinct)) and all(tag == tag.upper() for tag in distinct)


def _hold_digits(values: Sequence[str]) -> bool:
    return sum(any(map(str.isdigit, value)) for value in values) > 0.9 * len(values)


def _is_header(rows: list[list[str]]) -> bool:
    """The first row names the words, and either other known columns or things that no later row holds."""
    names = {field.lower() for field in rows[0]}
    if not names & WORD_NAMES or len(rows) < 2 or len(rows[0]) not in map(len, rows[1:]):
        return False
    later = {field.lower() for row in rows[1:] for field in row}
    return bool(names & _OTHER_NAMES) or (len(rows) > 200 and len(names) > 1 and not (names - WORD_NAMES) & later)


def _counts_up(sentences: Sample, column: int) -> bool:
    if not all(_INDEX.fullmatch(row[column]) for rows in sentences for row in rows):
        return False
    numbers = [[int(row[column]) for row in rows if row[column].isdigit()] for rows in sentences]
    steps = [after - before == 1 for some in numbers for before, after in pairwise(some)]
    return 2 * sum(steps) > len(steps) if steps else any(numbers) and all(some in ([0], [1]) for some in numbers)


def detect_columns(sample: str) -> Layout | None:
    """The layout, if the text is a token per line and not running text."""
    layout = Layout(sample.rpartition("\n")[0], "")
    if layout.conllu or layout.ragged:
        return layout
    words = layout.columns[layout.word]
    if (
        layout.regularity < 0.98
        or 10 * sum(" " in word for word in words) > len(words)
        or len(words) < 2 * len(layout.sentences)
    ):
        return None
    labels = [values for column, values in enumerate(layout.columns) if column != layout.word]
    if len(layout.sentences) < 2:
        return layout if any(map(is_span_column, labels)) else None
    return layout if not labels or any(map(is_tag_column, labels)) else None
