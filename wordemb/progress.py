"""Messages and progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from typing import Self

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 15


class Reporter:
    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet

    def say(self, message: str) -> None:
        if not self.quiet:
            tqdm.write(message, file=sys.stderr)

    def progress(self, title: str, total: int | None = None, done: int = 0) -> "Progress":
        return Progress(self, title, total, done)


class Progress:
    """Words done, their rate, the time left and a note."""

    def __init__(self, reporter: Reporter, title: str, total: int | None, done: int) -> None:
        self._reporter, self._title, self._total, self._first, self._done = reporter, title, total, done, done
        self._start = self._last_line = time.monotonic()
        self._note = ""
        self._layout = "{desc}: " + ("{percentage:.0f}%, {remaining} left" if total else "{n_fmt} words")
        self._layout += ", {rate_noinv_fmt}{postfix}"
        live = not reporter.quiet and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        layout = self._layout.replace("%,", "% |{bar:20}|")
        self._bar = (
            tqdm(desc=title, total=total, initial=done, unit=" words", unit_scale=True, bar_format=layout, leave=False)
            if live
            else None
        )

    def advance(self, words: int) -> None:
        self._done += words
        if self._bar is not None:
            self._bar.update(words)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._write_line()

    def note(self, note: str) -> None:
        self._note = note
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)

    def _write_line(self) -> None:
        self._last_line = time.monotonic()
        options = {"unit": " words", "unit_scale": True, "bar_format": self._layout, "postfix": self._note}
        elapsed = max(self._last_line - self._start, 1e-6)
        line = tqdm.format_meter(self._done, self._total, elapsed, prefix=self._title, initial=self._first, **options)
        self._reporter.say(line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
        if kind is None and self._done > self._first:
            self._write_line()
