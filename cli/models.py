"""`evaluate`, `export` and `info`, which take more than one kind of model."""

import argparse
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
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
from wordemb.cli.reports import outline, score_tables, survey_report
from wordemb.errors import InputError
from wordemb.locate import BUILT_IN, locate


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", evaluate)
    parser.add_argument("files", nargs="*", default=["-"], metavar="FILE", help="labelled, similarity or analogy files")
    add_tagger_options(parser, "a tagger, or vectors")
    add_column_options(parser)
    parser.add_argument("--predicates", choices=("given", "detect"), default="given", help="for roles (default: given)")
    parser.add_argument("--restrict-vocab", type=int, default=300_000, metavar="N", help="use the N commonest words")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--details", action="store_true", help="with --json, add what the tables show")

    parser = add_command(commands, "export", export)
    parser.add_argument("model", metavar="MODEL", help="a model, a vector file or a SENNA folder")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="may end in .gz, .bz2, .xz or .zst")
    formats = ("word2vec", "word2vec-binary", "glove", "projector")
    parser.add_argument("--format", choices=formats, help="default: binary for .bin, projector for .tsv, else word2vec")

    parser = add_command(commands, "info", info)
    meaning = "a model, a vector file, a SENNA folder or labelled data (default: the built-in English)"
    parser.add_argument("model", nargs="?", default=BUILT_IN, metavar="MODEL|FILE", help=meaning)
    parser.add_argument("--task", help="check labelled data for this task only")
    add_column_options(parser)
    parser.add_argument("--json", action="store_true")


def _manifest(model: str) -> dict[str, Any]:
    """Empty for vectors in another tool's format."""
    from wordemb.model_folder import MANIFEST, read_manifest

    folder = locate(model)
    return read_manifest(folder, accept_documents=True) if (folder / MANIFEST).exists() else {}


def evaluate(options: argparse.Namespace) -> None:
    """score a tagger on labelled files, or vectors on similarity and analogy files"""
    from wordemb.corpora.sniff import is_word_test

    is_tagger = len(options.model) > 1 or "tasks" in _manifest(options.model[0])
    labelled = [file for file in options.files if is_tagger and not is_word_test(file, options.encoding)]
    word_tests = [file for file in options.files if file not in labelled]
    results = {}
    for file, scores, report in chain(
        _evaluate_tagger(labelled, options) if labelled else (),
        _evaluate_vectors(word_tests, options) if word_tests else (),
    ):
        results[file] = scores
        if not options.json:
            print(report, flush=True)
    if options.json:
        print(json.dumps(results, ensure_ascii=False))


def _evaluate_tagger(files: list[str], options: argparse.Namespace) -> Iterator[tuple[str, object, str]]:
    from wordemb.tagging.evaluate import tally

    tagger = wordemb.load_tagger(*options.model, tasks=options.tasks, device=options.device)
    limit_threads(options.threads)
    settings = {name: getattr(options, name) for name in ("predicates", "column", "word_column", "encoding")}
    for file in files:
        tallies = tally(tagger, file, **settings)
        report = "\n".join(score_tables(f"{file}, {task}", counts.details()) for task, counts in tallies.items())
        scores = {task: counts.details() if options.details else counts.scores() for task, counts in tallies.items()}
        yield file, scores, report


def _evaluate_vectors(files: list[str], options: argparse.Namespace) -> Iterator[tuple[str, object, str]]:
    vectors = wordemb.load_vectors(options.model[0], encoding=options.encoding)
    limit_threads(options.threads)
    summaries = {
        "similarity": "Spearman {spearman:.3f}, Pearson {pearson:.3f} on {pairs:,} pairs",
        "analogy": "{accuracy:.2f}% of {questions:,} analogies",
    }
    for file in files:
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
    """describe a model and how it was trained, or how a labelled file is understood and what is wrong in it"""
    if options.model != "-" and not Path(options.model).is_fifo():
        return _describe(options.model, options)
    # Telling vectors from labelled data takes one reading and describing them another, which a pipe does not allow.
    from wordemb.corpora.files import display_name, open_binary, read_chunks

    name = display_name(options.model)
    with TemporaryDirectory() as folder, open_binary(options.model) as stream:
        copy = Path(folder, "input")
        with copy.open("wb") as file:
            file.writelines(read_chunks(stream, name))
        try:
            return _describe(str(copy), options)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), name)) from None


def _describe(location: str, options: argparse.Namespace) -> None:
    description = {} if location.startswith("hf:") else _manifest(location)  # here, `hf:` names a data set
    if not description:
        from wordemb.corpora.sniff import is_labelled_data

        if is_labelled_data(location, options.encoding):
            return _describe_labelled(location, options)
        vectors = wordemb.load_vectors(location, encoding=options.encoding)
        description = {"vectors": {"words": len(vectors), "dim": vectors.vector_size}}
    for part, load in [("tasks", "load_tagger"), ("vectors", "load_vectors"), ("documents", "load_document_encoder")]:
        if "format" in description and description.get(part):
            getattr(wordemb, load)(location)  # so that a damaged model is not described as if it were whole
    print(json.dumps(description, ensure_ascii=False) if options.json else "\n".join(outline(description)))


def _describe_labelled(location: str, options: argparse.Namespace) -> None:
    from wordemb.corpora.files import display_name
    from wordemb.corpora.survey import survey
    from wordemb.tagging.tagset import TagSet

    settings = {name: getattr(options, name) for name in ("task", "column", "word_column", "encoding")}
    found, name = survey(location, TagSet, **settings), display_name(options.model)
    print(json.dumps(found, ensure_ascii=False) if options.json else survey_report(name, found))
    if found["errors"]:
        first = next(problem for problem in found["problems"] if problem["severity"] == "error")
        raise InputError(f"{first['cause']} (training would refuse this file)", name, first["line"])
