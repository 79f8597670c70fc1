"""Options that several commands share."""

import argparse
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from wordemb.atomic import real_path
from wordemb.devices import DEVICES
from wordemb.errors import InputError
from wordemb.locate import BUILT_IN, SENNA_FILES

Commands = Any  # argparse has no public name for what `add_subparsers` returns
Run = Callable[[argparse.Namespace], int | None]


def add_command(commands: Commands, name: str, run: Run, **defaults: Any) -> argparse.ArgumentParser:
    """A command that is described by the docstring of `run`."""
    parser = commands.add_parser(name, help=(run.__doc__ or "").partition("\n")[0], description=run.__doc__, **defaults)
    parser.set_defaults(run=run)
    common = parser.add_argument_group("common options")
    common.add_argument("--encoding", default="utf-8", help="of text files without a byte-order mark (default: utf-8)")
    common.add_argument("--threads", type=int, default=None, metavar="N", help="default: every core")
    common.add_argument("--quiet", action="store_true", default=False, help="no progress; warnings are still shown")
    return parser


def add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the folder to write")
    parser.add_argument("--overwrite", action="store_true", help="replace a model that is already there")
    parser.add_argument("--resume", action="store_true", help="continue an interrupted run")
    parser.add_argument("--checkpoint-every", type=float, metavar="SECONDS", help="default: 300")
    parser.add_argument("--epochs", type=int, metavar="N", help="default: more for less text")
    parser.add_argument("--device", choices=DEVICES, help="default: a GPU if there is one")
    parser.add_argument("--seed", type=int, metavar="N")


def add_column_options(parser: argparse.ArgumentParser, *, labels: bool = True) -> None:
    if labels:
        parser.add_argument("--column", metavar="N|NAME", help="the labels, counting from 1, or upos or xpos")
    parser.add_argument("--word-column", type=int, metavar="N", help="the words, counting from 1")


def add_tagger_options(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "-m", "--model", action=_Models, default=[BUILT_IN], help=f"{meaning} (default: the built-in English)"
    )
    parser.add_argument("--tasks", type=lambda tasks: tasks.split(","), metavar="pos,ner", help="only these")
    add_query_device(parser)


def add_query_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=DEVICES, default="auto", help="default: the CPU")


class _Models(argparse.Action):
    """As `append`, but the default is replaced."""

    def __call__(self, parser: object, options: argparse.Namespace, model: Any, flag: str | None = None) -> None:
        options.model = [model] if options.model is self.default else [*options.model, model]


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    """The options as arguments of a library function, whose own defaults fill in for those not given."""
    return {name: value for name, value in vars(options).items() if name != "run"}


def limit_threads(threads: int | None) -> None:
    if threads is not None:
        from threadpoolctl import threadpool_limits

        from wordemb.threads import count_threads

        threadpool_limits(count_threads(threads))


def protect_inputs(output: str, inputs: Iterable[str]) -> None:
    """Refuse to write to a file that the command reads, under any name or redirection, or over a model's own files."""
    from wordemb.model_folder import MANIFEST, OWN_FILES

    def identify(name: str, stream: int) -> tuple[int, int] | None:
        with suppress(OSError, ValueError):
            status = os.fstat(stream) if name == "-" else real_path(name).stat()
            return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
        return None

    read = [place for name in inputs for place in (name, *(f"{name}/{part}" for part in SENNA_FILES))]
    if (written := identify(output, 1)) and written in (identify(name, 0) for name in read):
        raise InputError("is one of the inputs; write to another file", "<stdout>" if output == "-" else output)
    if any(path.name in OWN_FILES and path.with_name(MANIFEST).exists() for path in (Path(output), real_path(output))):
        raise InputError("is one of a model's own files; choose another name for -o", output)
