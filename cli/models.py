"""`evaluate`, `export` and `info`, which take vectors and taggers alike."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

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
    parser = add_command(commands, "evaluate", evaluate)
    parser.add_argument("files", nargs="*", default=["-"], metavar="FILE", help="labelled, similarity or analogy files")
    add_tagger_options(parser, "a tagger, or vectors")
    add_column_options(parser)
    parser.add_argument("--restrict-vocab", type=int, default=300_000, metavar="N", help="use the N commonest words")
    parser.add_argument("--json", action="store_true")

    parser = add_command(commands, "export", export)
    parser.add_argument("model", metavar="MODEL", help="a model, a vector file or a SENNA folder")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="may end in .gz, .bz2, .xz or .zst")
    formats = ("word2vec", "word2vec-binary", "glove", "projector")
    parser.add_argument("--format", choices=formats, help="default: binary for .bin, projector for .tsv, else word2vec")

    parser = add_command(commands, "info", info)
    parser.add_argument("model", metavar="MODEL", help="a model, a vector file or a SENNA folder")
    parser.add_argument("--json", action="store_true")


def _manifest(model: str) -> dict[str, Any]:
    """Empty for vectors in another tool's format."""
    from wordemb.model_folder import MANIFEST, read_manifest

    folder = Path(model).expanduser()
    return read_manifest(folder) if (folder / MANIFEST).exists() else {}


def evaluate(options: argparse.Namespace) -> None:
    """score a tagger on labelled files, or vectors on similarity and analogy files"""
    is_tagger = len(options.model) > 1 or "tasks" in _manifest(options.model[0])
    results = {}
    for file, scores, report in _evaluate_tagger(options) if is_tagger else _evaluate_vectors(options):
        results[file] = scores
        if not options.json:
            print(report, flush=True)
    if options.json:
        print(json.dumps(results, ensure_ascii=False))


def _evaluate_tagger(options: argparse.Namespace) -> Iterator[tuple[str, object, str]]:
    tagger = wordemb.load_tagger(*options.model, tasks=options.tasks)
    limit_threads(options.threads)
    for file in options.files:
        tallies = tagger.tally(file, column=options.column, word_column=options.word_column, encoding=options.encoding)
        report = "\n".join(f"{file}, {task}\n{tally.report()}" for task, tally in tallies.items())
        yield file, {task: tally.scores() for task, tally in tallies.items()}, report


def _evaluate_vectors(options: argparse.Namespace) -> Iterator[tuple[str, object, str]]:
    vectors = wordemb.load_vectors(options.model[0], encoding=options.encoding)
    limit_threads(options.threads)
    summaries = {
        "similarity": "Spearman {spearman:.3f}, Pearson {pearson:.3f} on {pairs:,} pairs",
        "analogy": "{accuracy:.2f}% of {questions:,} analogies",
    }
    for file in options.files:
        result = vectors.evaluate(file, restrict_vocab=options.restrict_vocab, encoding=options.encoding)
        ((kind, scores),) = result.items()
        sections = "".join(
            f"\n  {accuracy:6.2f}%  {name}" for name, accuracy in scores.get("sections", {}).items() if name
        )
        summary = summaries[kind].format(**scores)
        yield file, result, f"{file}: {summary} ({scores['skipped']:,} with unknown words skipped){sections}"


def export(options: argparse.Namespace) -> None:
    """write vectors for other tools"""
    protect_inputs(options.output, [options.model])
    wordemb.load_vectors(options.model, encoding=options.encoding).export(options.output, options.format)


def info(options: argparse.Namespace) -> None:
    """describe a model and how it was trained"""
    description = _manifest(options.model)
    if not description:
        vectors = wordemb.load_vectors(options.model, encoding=options.encoding)
        description = {"vectors": {"words": len(vectors), "dim": vectors.vector_size}}
    print(json.dumps(description, ensure_ascii=False) if options.json else "\n".join(_outline(description)))


def _outline(record: dict[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{name}:"
            yield from _outline(value, indent + "  ")
        elif value not in (None, [], {}):
            yield f"{indent}{name}: {' '.join(map(str, value)) if isinstance(value, list) else value}"
