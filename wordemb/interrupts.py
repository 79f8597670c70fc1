"""Let a training loop finish its step, and save, before Ctrl-C, SIGTERM or a hang-up ends the process."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


def ending_signals() -> list[signal.Signals]:
    """Those that ask this process to end. `nohup`, and a shell for its background jobs, have some ignored."""
    known = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in known if signal.getsignal(number) != signal.SIG_IGN]


@contextmanager
def deferred_interrupts() -> Iterator[list[int]]:
    """Collects signals in the list it gives, and raises the first when the block ends. A second acts at once."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received
        return

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def defer(number: int, _frame: object) -> None:
        received.append(number)
        if signal.Signals(number).name != "SIGHUP":  # a closing terminal and its shell each send one
            restore()

    previous = {number: signal.signal(number, defer) for number in ending_signals()}
    try:
        yield received
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])
        raise KeyboardInterrupt  # the caller's own handler returned, but the work is unfinished
