"""Parse the command line, run the command, and turn users' mistakes into one line.

Commands import the library when they run, so that `--help` and small queries start at once.
"""

import argparse
import gc
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from wordemb import __version__
from wordemb.cli import documents, models, queries, tagging, training
from wordemb.cli.streams import guard_streams
from wordemb.errors import InputError, UnknownWordError
from wordemb.interrupts import ending_signals


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = _Parser(prog="wordemb", description="Train and query word and document vectors, and taggers.")
    parser.add_argument("--version", action="version", version=f"wordemb {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (training, queries, tagging, documents, models):
        module.add_commands(commands)
    if arguments and arguments[0] in commands.choices:  # options may then stand between file names
        options = commands.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    else:
        options = parser.parse_args(arguments or ["--help"])
    for number in set(ending_signals()) - {signal.SIGINT}:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(100_000)  # commands make many small objects and few cycles
    with guard_streams():
        return _run(options)


def _run(options: argparse.Namespace) -> int:
    try:
        status = options.run(options)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:
        return 128 + 13
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (InputError, UnknownWordError) as error:
        message = str(error)
    except OSError as error:
        message = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    except MemoryError:
        message = "out of memory"
    print(f"wordemb: {message}", file=sys.stderr)
    return 1
