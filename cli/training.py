"""`train` and `train-tagger`."""

import argparse
import sys

import wordemb
from wordemb.cli.options import Commands, add_column_options, add_command, add_training_options, keywords
from wordemb.language_model.settings import RECIPES, Settings
from wordemb.tagging.settings import PRESETS, TASKS


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "train", train, argument_default=argparse.SUPPRESS)
    parser.add_argument(
        "corpus", nargs="*", default=["-"], help="a file, folder, glob, URL, -, wikipedia:LANG or hf:DATASET"
    )
    add_training_options(parser)
    for option, meaning in [
        ("--dim", f"the length of a vector (default: {Settings.dim})"),
        ("--window", f"the whole window's width, odd (default: {Settings.window})"),
        ("--min-count", "leave out rarer words (default: 5, less for a small corpus)"),
        ("--max-vocab", f"keep this many of the commonest words (default: {Settings.max_vocab:,})"),
        ("--max-words", "stop reading after this many tokens"),
        ("--hidden", f"the mlp scorer's hidden units (default: {Settings.hidden})"),
    ]:
        parser.add_argument(option, type=int, metavar="N", help=meaning)
    parser.add_argument("--scorer", choices=RECIPES, help=f"default: {Settings.scorer}; mlp is the paper's network")
    parser.add_argument("--sample", type=float, metavar="F", help="thin out words more frequent than this; 0 keeps all")
    parser.add_argument("--no-subwords", dest="subwords", action="store_false", help="use no character n-grams")
    parser.add_argument("--init", metavar="MODEL", help="go on from a finished model, or from a vector file")
    parser.add_argument("--resume", action="store_true", help="continue an interrupted run")
    parser.add_argument("--checkpoint-every", type=float, metavar="SECONDS", help="default: 300")

    parser = add_command(commands, "train-tagger", train_tagger, argument_default=argparse.SUPPRESS)
    parser.add_argument("train", nargs="*", default=["-"], help="labelled column files or CoNLL-U")
    parser.add_argument("--task", required=True, choices=TASKS)
    add_training_options(parser)
    parser.add_argument("--dev", metavar="FILE", help="picks the best epoch (default: a twentieth of the training set)")
    parser.add_argument("--embeddings", metavar="MODEL", help="a model or vector file to build on")
    parser.add_argument("--tune-embeddings", action="store_true", help="adjust them too, for this tagger")
    parser.add_argument("--preset", choices=PRESETS)
    add_column_options(parser)


def train(options: argparse.Namespace) -> None:
    """train word embeddings on text"""
    if options.corpus == ["-"] and sys.stdin.isatty():
        raise wordemb.InputError("name a corpus, as in: wordemb train wikipedia:simple -o MODEL")
    from wordemb.corpora.sources import Names

    options.corpus = Names(options.corpus)
    vectors = wordemb.train_embeddings(**keywords(options))
    if not options.quiet:
        print(f"saved {len(vectors):,} vectors; try: wordemb neighbors -m {options.output}", file=sys.stderr)


def train_tagger(options: argparse.Namespace) -> None:
    """train a tagger on labelled files"""
    record = wordemb.train_tagger(**keywords(options)).heads[options.task].record
    if not options.quiet:
        print(f"saved the weights of epoch {record['best_epoch']} as {options.output}", file=sys.stderr)
