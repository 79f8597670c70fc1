"""What `evaluate` and `info` print for people. Each report is made from the record that `--json` gives."""

from collections.abc import Iterator, Sequence
from typing import Any

_FIGURES = ("precision", "recall", "f1", "gold", "found", "right")
_LABELS_SHOWN = 60


def outline(record: dict[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{name}:"
            yield from outline(value, indent + "  ")
        elif value not in (None, [], {}):
            yield f"{indent}{name}: {' '.join(map(str, value)) if isinstance(value, list) else value}"


def score_tables(title: str, details: dict[str, Any]) -> str:
    headline = "{}: F1 {f1:.2f}, precision {precision:.2f}, recall {recall:.2f}, token accuracy {accuracy:.2f}"
    lines = [headline.format(title, **details)]
    if "rolesets" in details:
        lines.append("rolesets: {accuracy:.2f}% right of {compared:,}".format(**details["rolesets"]))
    parts = {"all": details} | {f"{kind} words": details[kind] for kind in ("known", "unknown") if kind in details}
    parts |= {"predicates": details["predicates"]} if "predicates" in details else {}
    groups = [
        [[name, *(scores[figure] for figure in _FIGURES)] for name, scores in group.items()]
        for group in (details["labels"], parts)
    ]
    lines += ["", *_table([["label", *_FIGURES], *groups[0], [], *groups[1]], names=1)]
    if confusions := [[cell if cell is not None else "-" for cell in row.values()] for row in details["confusions"]]:
        lines += ["", *_table([["mistake", "gold", "found", "count"], *confusions], names=3)]
    return "\n".join(lines) + "\n"


def _table(rows: Sequence[Sequence[Any]], names: int) -> Iterator[str]:
    """The first `names` columns are set left, and the figures after them right."""
    formats = {float: ".2f", int: ","}
    cells = [[format(cell, formats.get(type(cell), "")) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*filter(None, cells))]
    for row in cells:
        padded = (cell.ljust(widths[at]) if at < names else cell.rjust(widths[at]) for at, cell in enumerate(row))
        yield "  ".join(padded).rstrip()


def survey_report(name: str, found: dict[str, Any]) -> str:
    tasks = {task: facts | {"labels": _label_counts(facts["labels"])} for task, facts in found["tasks"].items()}
    lines = list(outline({key: value for key, value in found.items() if key != "problems"} | {"tasks": tasks}))
    for problem in found["problems"]:
        place = name if problem["line"] is None else f"{name}:{problem['line']}"
        lines.append(f"{place}: {problem['severity']}: {problem['cause']}")
    if unlisted := found["errors"] + found["warnings"] - len(found["problems"]):
        lines.append(f"and {unlisted:,} more")
    return "\n".join(lines)


def _label_counts(counts: dict[str, int]) -> str:
    shown = ", ".join(f"{label} {count}" for label, count in list(counts.items())[:_LABELS_SHOWN])
    return shown + (f" and {len(counts) - _LABELS_SHOWN} more" if len(counts) > _LABELS_SHOWN else "")
