"""`tag` and `score`."""

import argparse
import json
import sys

import wordemb
from wordemb.cli.options import (
    Commands,
    add_column_options,
    add_command,
    add_tagger_options,
    protect_inputs,
)
from wordemb.corpora.output_formats import FORMATS, PREDICATES, TERMINAL
from wordemb.corpora.spans import SCHEMES


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "tag", tag)
    parser.add_argument("files", nargs="*", default=["-"], metavar="FILE", help="default: standard input")
    add_tagger_options(parser, "a tagger; repeat it for more tasks")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument("--text", action="store_true", help="the input is running text")
    parser.add_argument("--format", choices=FORMATS, help="default: conll, or a view of running text on a terminal")
    parser.add_argument("--scheme", choices=SCHEMES, default="iob2", help="of span tags (default: iob2)")
    parser.add_argument("--predicates", choices=PREDICATES, help="default: given where the input marks them")
    parser.add_argument("--confidence", action="store_true", help="add each label's probability to jsonl")
    add_column_options(parser, labels=False)

    parser = add_command(commands, "score", score)
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    parser.add_argument("--json", action="store_true")


def tag(options: argparse.Namespace) -> None:
    """tag column files, CoNLL-U or running text"""
    from wordemb.threads import start_blas_with_one_thread

    start_blas_with_one_thread()
    from wordemb.tagging.tag_files import tag_files

    output = options.output or "-"
    protect_inputs(output, [*options.files, *options.model])
    watched = options.text and options.output is None and sys.stdout.isatty()
    names = ("text", "scheme", "predicates", "confidence", "word_column", "encoding", "threads")
    tag_files(
        wordemb.load_tagger(*options.model, tasks=options.tasks, device=options.device),
        options.files,
        output,
        format=options.format or (TERMINAL if watched else "conll"),
        xpos_column="xpos" in (options.tasks or ()),
        **{name: getattr(options, name) for name in names},
    )


def score(options: argparse.Namespace) -> None:
    """score a file whose last two columns are the true and the found tags, as conlleval does"""
    from wordemb.tagging.scoring import score_file

    tally = score_file(options.file, options.encoding)
    print(json.dumps(tally.scores()) if options.json else tally.report().rstrip("\n"))
