"""`tag` and `score`."""

import argparse
import json

import wordemb
from wordemb.cli.options import (
    Commands,
    add_column_options,
    add_command,
    add_tagger_options,
    limit_threads,
    protect_inputs,
)


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "tag", tag)
    parser.add_argument("files", nargs="*", default=["-"], metavar="FILE", help="default: standard input")
    add_tagger_options(parser, "a tagger; repeat it for more tasks")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="default: standard output")
    parser.add_argument("--text", action="store_true", help="the input is running text")
    parser.add_argument("--format", choices=("conll", "jsonl"), default="conll")
    parser.add_argument("--scheme", choices=("iob1", "iob2", "bioes", "bilou"), default="iob2")
    parser.add_argument(
        "--predicates", choices=("given",), help="roles are labelled for the predicates the input marks"
    )
    add_column_options(parser, labels=False)

    parser = add_command(commands, "score", score)
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    parser.add_argument("--json", action="store_true")


def tag(options: argparse.Namespace) -> None:
    """tag column files, CoNLL-U or running text"""
    from wordemb.tagging.tag_files import tag_files

    protect_inputs(options.output, [*options.files, *options.model])
    tagger = wordemb.load_tagger(*options.model, tasks=options.tasks)
    limit_threads(options.threads)
    settings = {name: getattr(options, name) for name in ("text", "format", "scheme", "word_column", "encoding")}
    tag_files(tagger, options.files, options.output, **settings)


def score(options: argparse.Namespace) -> None:
    """score a file whose last two columns are the true and the found tags, as conlleval does"""
    from wordemb.tagging.scoring import score_file

    tally = score_file(options.file, options.encoding)
    print(json.dumps(tally.scores()) if options.json else tally.report().rstrip("\n"))
