"""Work out from a sample of a column file how its lines are split, and which column holds the words."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice, pairwise

from wordemb.corpora.spans import PREFIXED_TAG
from wordemb.corpora.tables import TITLE_ROWS, Dialect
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
_SENTENCE_NAMES = {"sentence", "sentence_id", "sentence id", "sentence_idx", "sent_id", "sentence #", "sentence#"}
ANY_LABEL_NAMES = {"tag", "tags", "label", "labels"}
_OTHER_NAMES = {"id", "index", "lemma"}.union(ANY_LABEL_NAMES, *LABEL_NAMES.values())

_INDEX = re.compile(r"\d{1,9}([-.]\d+)?")
_COMMENT = re.compile(r"#(begin|end) document\b|# new(doc|par)\b|# ?[\w.:-]+( \w+)? =( |$)|# \w+=\S")
_BRACKETS = re.compile(r"(\([^()*]++)*+\*\)*|\([^()*]++\)")
_VERB_TAGS = {"B-V", "S-V", "U-V", "(V)"}
_DECLARED_NAMES = re.compile(r"# ?global\.columns ?=(.*)")  # CoNLL-U Plus
_SAMPLE_LINES = 5000

Sample = list[list[list[str]]]  # sentences of rows of fields


class Layout:
    """`columns` holds the sample's values for the columns that every row has.

    A spreadsheet's line is first respelt by `dialect.to_tabs`, so that one set of rules serves. In a `padded` file,
    rows may end in empty cells. `title_lines` stand above the header.
    """

    def __init__(self, sample: str, name: str, word_column: int | None = None, dialect: Dialect | None = None) -> None:
        written = sample.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
        self.dialect = dialect or _find_dialect(written)
        self.is_csv = self.dialect.separator != "\t"
        lines = [line if line.strip(" \t") else "" for line in map(self.dialect.to_tabs, written)]
        self.width, self.ragged, self.padded = 0, False, False
        rows = self._split_sample(lines)

        header = _find_header(lines, rows, TITLE_ROWS if self.tabbed else 0)
        self.header = None if header is None else self.trim(written[header])
        self.names = [] if header is None else [field.lower() for field in rows.pop(lines[header])]
        self.title_lines = header if header and any(line in rows for line in lines[:header]) else 0
        self.sentence_column = next((at for at, title in enumerate(self.names) if title in _SENTENCE_NAMES), None)

        self.sentences = sentences = _group(lines[self.title_lines :], rows)
        widths = Counter(len(row) for some in sentences for row in some)
        # Semantic roles add a column per predicate. Otherwise the commonest width is the right one.
        if self.ragged:
            self.width = min(map(commonest_width, sentences), default=1)
        else:
            self.width = max(widths, key=lambda width: (widths[width], width), default=1)
        self.regularity = 1 if self.ragged or not widths else widths[self.width] / widths.total()

        widest = self.width if self.padded else max(widths, default=0)
        whole_rows = ([row for row in some if self.width <= len(row) <= widest] for some in sentences)
        sentences = list(filter(None, whole_rows))
        self.indices = {column for column in range(self.width) if self.width > 1 and _counts_up(sentences, column)}
        if 0 in self.indices:
            sentences = [[row for row in some if row[0].isdecimal()] for some in sentences]
        self.columns = [[row[column] for some in sentences for row in some] for column in range(self.width)]
        ten_columns = self.tabbed and self.width == len(CONLLU_NAMES) and not self.ragged
        self.conllu = ten_columns and 0 in self.indices and not is_span_column(self.columns[-1])
        declared = _DECLARED_NAMES.match(lines[0])
        if declared and len(names := declared[1].lower().split()) == self.width:
            self.names, self.conllu = names, self.conllu and names == CONLLU_NAMES
        elif self.conllu:
            self.names = CONLLU_NAMES
        # In these a separator too many would shift the word or the tag, even for one who reads no labels.
        self.exact_width = self.conllu or (self.is_csv and not self.ragged)
        if word_column is not None and not 1 <= word_column <= self.width:
            raise InputError(f"--word-column {word_column} is not among its {self.width} columns", name)
        self.word = word_column - 1 if word_column else self._find_words(sentences)
        self.numbered = self.word > 0 and min(self.indices, default=self.word) < self.word
        self._last_fields = {row[-1] for some in sentences for row in some}

    def _split_sample(self, lines: list[str]) -> dict[str, list[str]]:
        """Settle how lines are split, and give the fields of those that are surely rows."""
        plain = [line for line in lines if line and not line.startswith(("#", DOCUMENT_START))]
        plain = plain or [line for line in lines if line.startswith("#") and not _COMMENT.match(line)]
        tabs = Counter(line.count("\t") for line in plain)
        inner_tabs = Counter(line.rstrip(" \t").count("\t") for line in plain)
        has_empty_ends = self.is_csv or len(tabs) == 1 < len(inner_tabs)
        self.tabbed = has_empty_ends or 2 * inner_tabs[0] < len(plain)
        # Two tabs in a row are an empty cell in a table, but only padding where the number of tabs varies.
        self._has_empty_cells = has_empty_ends or len(inner_tabs) == 1
        rows = {line: self.split_plain(line) for line in plain}
        self.ragged = any("(V*" in cell and _BRACKETS.fullmatch(cell) for row in rows.values() for cell in row)
        self.ragged = self.ragged or _widen_with_verb_tags(_group(lines, rows))
        if has_empty_ends and plain and not self.ragged:
            self.width, self.padded = 1 + min(tabs.most_common(1)[0][0], max(inner_tabs)), True
            rows = {line: self.split_plain(line) for line in plain}
        return rows

    def trim(self, line: str) -> str:
        return line.rstrip(f" \t{self.dialect.separator}")

    def split(self, line: str) -> list[str]:
        return self.split_plain(self.dialect.to_tabs(line) if self.dialect.quoted else line)

    def split_plain(self, line: str) -> list[str]:
        """Only tabs and plain spaces separate. Between tabs, a token may hold spaces, be one, or be empty."""
        if self.padded:
            fields = line.rstrip(" \t").split("\t")
            fields += [""] * (min(line.count("\t") + 1, self.width) - len(fields))
            return [field.strip(" ") or field for field in fields]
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
        """For a plain line that starts with `#`, which may as well be a token."""
        spaced = line.startswith("# ") and "\t" not in line.rstrip(" \t")
        if self.numbered or _COMMENT.match(line) or (spaced and (self.tabbed or self.width == 1)):
            return True
        if not opens_sentence:
            return False
        fields = self.split_plain(line)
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
        most = max(variety.values())
        return next(column for column in left if 3 * variety[column] >= most)


def _find_dialect(lines: Sequence[str]) -> Dialect:
    """Commas or semicolons separate if nearly every row has them, and spaces do not do so already."""
    rows = list(islice((line for line in lines if line.strip(" \t,;") and not line.startswith(("#", '"#'))), 200))
    for separator in sorted(",;", key="".join(rows).count, reverse=True):
        if 2 * sum(separator in row and "\t" not in row for row in rows) > len(rows) > 1:
            dialect = Dialect.of(separator, lines)
            table = [[cell.strip(" ") for cell in dialect.split(row)] for row in rows]
            unspaced = sum(len(cells) > 1 and " " not in "".join(cells) for cells in table)
            headed = any(len(cells) > 1 and _is_header([cells, cells]) for cells in table[: TITLE_ROWS + 1])
            if headed or (2 * unspaced > len(rows) and sum(len(cells) > 1 for cells in table) >= 0.9 * len(rows)):
                return dialect
    return Dialect.of("\t", lines)


def _group(lines: Sequence[str], rows: dict[str, list[str]]) -> Sample:
    sentences: Sample = [[]]
    for line in lines:
        if line in rows:
            sentences[-1].append(rows[line])
        elif not line:
            sentences.append([])
    return list(filter(None, sentences))


def _find_header(lines: Sequence[str], rows: dict[str, list[str]], title_rows: int) -> int | None:
    """Its place among the lines. Rows above it are titles if they have fewer cells filled."""
    table = list(rows.values())
    filled = [sum(map(bool, row)) for row in table[: title_rows + 1]]
    for place, line in enumerate(islice(rows, title_rows + 1)):
        if all(above < filled[place] for above in filled[:place]) and _is_header(table[place:]):
            return lines.index(line)
    return None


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
    blank = counts[""] if typed else 0  # in a spreadsheet, people leave out the O
    return typed + bare + blank + counts["O"] >= 0.9 * len(values) > 0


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
    numbers = [[int(row[column]) for row in rows if row[column].isdecimal()] for rows in sentences]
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
    # A table of whole texts may have empty rows and a column of classes too.
    if (len(layout.sentences) < 2 and layout.sentence_column is None) or "text" in layout.names:
        return layout if any(map(is_span_column, labels)) else None
    return layout if not labels or any(map(is_tag_column, labels)) else None
