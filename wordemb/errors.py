"""Mistakes that the user can put right. The command line prints them as one line."""

from collections.abc import Collection, Sequence


class InputError(ValueError):
    """Bad input or settings. The message names the file and line, where there is one."""

    def __init__(self, cause: str, file: object = None, line: int | None = None) -> None:
        place = ":".join(str(part) for part in (file, line) if part is not None)
        super().__init__(f"{place}: {cause}" if place else cause)


class MissingLabelsError(InputError):
    """A file is well formed, but has no labels for the task."""


class UnknownWordError(KeyError):
    """A word has no row in the table, and its subwords give no vector either."""

    def __init__(self, word: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(word, suggestions)
        self.word = word
        self.suggestions = list(suggestions)

    def __str__(self) -> str:
        hint = f"; did you mean {', '.join(self.suggestions)}?" if self.suggestions else ""
        return f"{self.word!r} is not in the vocabulary{hint}"


def check_range(option: str, value: float | None, lowest: float, highest: float = float("inf")) -> None:
    if value is not None and not lowest <= value <= highest:
        bounds = f"at least {lowest:,}" if highest == float("inf") else f"between {lowest:,} and {highest:,}"
        raise InputError(f"{option} must be {bounds}, not {value}")


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}, not {value!r}")
