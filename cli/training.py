"""`train` and `train-tagger`."""

import argparse
import os
import sys
from typing import Any

import wordemb
from wordemb.cli.options import Commands, add_column_options, add_command, add_training_options, keywords
from wordemb.corpora.tasks import TASKS
from wordemb.language_model.settings import RECIPES, Settings
from wordemb.tagging.settings import PRESETS, RANKING, SHARING, SRL_DESIGNS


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

    parser = add_command(commands, "train-tagger", train_tagger, argument_default=argparse.SUPPRESS)
    parser.add_argument(
        "train",
        nargs="*",
        default=["-"],
        metavar="[TASK=]FILE",
        help=f"files or hf:DATASET; for several tasks pos=FILE ner=FILE, and {RANKING}=CORPUS for the ranking loss",
    )
    parser.add_argument("--task", choices=TASKS, default=None, help="of the files that name none")
    add_training_options(parser)
    parser.add_argument(
        "--dev", action="append", metavar="[TASK=]FILE", help="picks the best epoch (default: a twentieth of the data)"
    )
    parser.add_argument("--embeddings", metavar="MODEL", help="a model or vector file to build on")
    parser.add_argument("--tune-embeddings", action="store_true", help="adjust them too, for this tagger")
    parser.add_argument("--preset", choices=PRESETS, help="default: fast")
    parser.add_argument("--unlabelled", action="append", metavar="CORPUS", help="also learn from this, model-labelled")
    parser.add_argument("--max-words", type=int, metavar="N", help="read this many tokens of unlabelled text")
    parser.add_argument("--gazetteer", action="append", metavar="FILE", help="a list of names, one to a line")
    parser.add_argument("--share", choices=SHARING, help="what several tasks have in common (default: table)")
    parser.add_argument("--srl-design", choices=SRL_DESIGNS, help="default: deep; max-over-time is the paper's")
    parser.add_argument("--init", metavar="MODEL", help="go on from a finished tagger")
    add_column_options(parser)


def train(options: argparse.Namespace) -> None:
    """train word embeddings on text"""
    if options.corpus == ["-"] and sys.stdin.isatty():
        raise wordemb.InputError("name a corpus, as in: wordemb train wikipedia:simple -o MODEL")
    from wordemb.corpora.sources import Names
    from wordemb.ranks import launched_rank

    options.corpus = Names(options.corpus)
    vectors = wordemb.train_embeddings(**keywords(options))
    if not options.quiet and not launched_rank():
        print(f"saved {len(vectors):,} vectors; try: wordemb neighbors -m {options.output}", file=sys.stderr)


def train_tagger(options: argparse.Namespace) -> None:
    """train a tagger on labelled files"""
    if options.train == ["-"] and sys.stdin.isatty():
        raise wordemb.InputError("name the labelled files, as in: wordemb train-tagger train.txt --task ner -o MODEL")
    from wordemb.corpora.sources import Names

    arguments = keywords(options)
    arguments["train"] = train = _by_task(options.train, arguments.pop("task"), "name the task, with --task or as")
    labelled = [task for task in train if task != RANKING]
    if "dev" in arguments:
        arguments["dev"] = _by_task(options.dev, labelled[0] if len(labelled) == 1 else None, "name its task, as")
    if RANKING in train:
        train[RANKING] = Names(train[RANKING])
    if "unlabelled" in arguments:
        arguments["unlabelled"] = Names(options.unlabelled)
    record = wordemb.train_tagger(**arguments).heads[labelled[0]].record
    if not options.quiet:
        print(f"saved the weights of epoch {record['best_epoch']} as {options.output}", file=sys.stderr)


def _by_task(names: list[str], default: str | None, advice: str) -> dict[str, list[Any]]:
    files: dict[str, list[Any]] = {}
    for name in names:
        task, equals, file = name.partition("=")
        if not (equals and task in (*TASKS, RANKING)):
            if default is None:
                raise wordemb.InputError(f"{advice} in ner=FILE; the tasks are {', '.join(TASKS)}", name)
            task, file = default, name
        files.setdefault(task, []).append(os.path.expanduser(file))  # noqa: PTH111 (a Path would rewrite a URL)
    return files
