"""Read a gazetteer: a name to a line, with or without its type."""

import re
from collections.abc import Sequence

from wordemb.corpora.files import Location, open_text
from wordemb.corpora.tables import SEPARATORS, Dialect, find_header, has_table_suffix, unquote
from wordemb.errors import InputError

_NAME_TITLES = ("name", "entity", "entry", "term", "phrase", "text", "word")
_TYPE_TITLES = ("type", "label", "tag", "category", "class")
_TYPE_AFTER_SEPARATOR = re.compile(r'.*\S[,;]"?[A-Z_]{3,}"?')


def read_entries(file: Location, encoding: str) -> list[tuple[str, str]]:
    """Each entry with the type that stands beside it, if any."""
    with open_text(file, encoding) as text:
        header = find_header(text.head(), lambda cells: _titled_columns(cells) is not None)
        lines = {number: line for number, line in text.lines() if line.strip().strip(",;") and line[:2] != "# "}
    header_line, separator = header or (0, _find_separator(list(lines.values()), text.name))
    entries = _read_table(lines, separator, header_line, text.name) if separator else _read_list(lines)
    if not entries:
        raise InputError("holds no names", text.name)
    return entries


def _titled_columns(cells: Sequence[str]) -> tuple[int, int] | None:
    """Where a header puts the type and the name."""
    places = {cell.strip().lower(): place for place, cell in enumerate(cells)}
    kinds, names = ([places[title] for title in titles if title in places] for titles in (_TYPE_TITLES, _NAME_TITLES))
    return (kinds[0], names[0]) if kinds and names else None


def _find_separator(lines: Sequence[str], name: str) -> str | None:
    """Names such as `Paris, Texas` hold commas too, so the suffix or a type in capitals must bear a comma out."""
    if any("\t" in line.strip() for line in lines):
        return "\t"
    if not has_table_suffix(name) and not all(map(_TYPE_AFTER_SEPARATOR.fullmatch, lines)):
        return None
    rows = {mark: sum(len(Dialect(mark, True).split(line)) > 1 for line in lines) for mark in ";,"}
    separator = max(rows, key=rows.__getitem__)
    return separator if 2 * rows[separator] > len(lines) else None


def _read_table(lines: dict[int, str], separator: str, header: int, name: str) -> list[tuple[str, str]]:
    dialect = Dialect.of(separator, list(lines.values()))
    columns = _titled_columns(dialect.split(lines[header])) if header in lines else None
    rows = []
    for number, line in lines.items():
        if number > header:
            cells = [cell.strip() for cell in dialect.split(line)]
            cells = [cells[column] for column in columns if column < len(cells)] if columns else cells
            if len(row := list(filter(None, cells))) != 2:
                cause = f"expected a name and its type, with a {SEPARATORS[separator]} between them"
                raise InputError(cause if columns else f"{cause}, or a header with `name` and `type`", name, number)
            rows.append((row[0], row[1]))
    if columns or not rows:
        return rows
    left, right = zip(*rows)
    return list(zip(*sorted([right, left], key=lambda column: (len(set(column)), not "".join(column).isupper()))))


def _read_list(lines: dict[int, str]) -> list[tuple[str, str]]:
    names = [unquote(line.strip()) for line in lines.values()]
    parts = [(first, " ".join(rest)) for first, *rest in (name.split() or [""] for name in names)]
    if all(first.isupper() for first, _ in parts) and 2 * sum(rest != rest.upper() for _, rest in parts) > len(parts):
        return parts  # as in `LOC New York`
    return [("", name) for name in names]
