"""`neighbors`, `analogy` and `plot`."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import wordemb
from wordemb.cli.options import Commands, Run, add_command, add_query_device, limit_threads, protect_inputs
from wordemb.errors import InputError, UnknownWordError, check_range
from wordemb.locate import BUILT_IN

if TYPE_CHECKING:
    from wordemb.vectors.table import Neighbors, Vectors

Terms = list[tuple[str, float]]


def add_commands(commands: Commands) -> None:
    def add_query(name: str, run: Run, count: str | int, metavar: str, meaning: str) -> argparse.ArgumentParser:
        parser = add_command(commands, name, run)
        parser.add_argument("words", nargs=count, metavar=metavar, help=meaning)
        parser.add_argument(
            "-m",
            "--model",
            default=BUILT_IN,
            help="a model, a vector file or a SENNA folder (default: the built-in English)",
        )
        parser.add_argument("-n", type=int, default=10, help="how many neighbours (default: 10)")
        return parser

    for parser in (
        add_query("neighbors", neighbors, "*", "WORD", "without any, queries are read from a prompt or a pipe"),
        add_query("analogy", analogy, 3, "WORD", "A B C"),
    ):
        parser.add_argument("--json", action="store_true")
        add_query_device(parser)
    parser = add_query("plot", plot, "+", "WORD", "each gets a colour")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help=".png, .svg, .pdf or .html")


def neighbors(options: argparse.Namespace) -> int:
    """list the words nearest to each word

    A query may add and subtract: "king - man + woman".
    """
    vectors = _load(options)
    if options.words or not sys.stdin.isatty():
        queries = options.words or _piped_queries(options.encoding)
        return _answer(vectors, {query: _parse(query, vectors) for query in queries}, options)
    for query in _prompt(vectors):
        _answer(vectors, {query: _parse(query, vectors)}, options)
    return 0


def analogy(options: argparse.Namespace) -> int:
    """A is to B as C is to what?"""
    return _answer(_load(options), {" ".join(options.words): list(zip(options.words, (-1, 1, 1)))}, options)


def plot(options: argparse.Namespace) -> None:
    """draw a map of words and their neighbours"""
    protect_inputs(options.output, [options.model])
    _load(options).plot(options.words, options.output, options.n)


def _load(options: argparse.Namespace) -> "Vectors":
    check_range("-n", options.n, 1)
    vectors = wordemb.load_vectors(options.model, encoding=options.encoding)
    limit_threads(options.threads)
    return vectors


def _piped_queries(encoding: str) -> list[str]:
    from wordemb.corpora.files import open_text

    with open_text("-", encoding) as text:
        queries = [line.strip(" \t") for _, line in text.lines() if line.strip(" \t")]
    if not queries:
        raise InputError("name a word, or pipe in one per line")
    return queries


def _prompt(vectors: "Vectors") -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives `input` history and editing)
    print(f"{len(vectors):,} words. Type one, or a sum such as: king - man + woman. Ctrl-D quits.", file=sys.stderr)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if query := input("> " if sys.stdout.isatty() else "").strip():
                yield query
    print(file=sys.stderr)


def _parse(query: str, vectors: "Vectors") -> Terms:
    parts = [query] if " " not in query or query in vectors else re.split(r" +([-+]) +", query)
    return [(word, -1 if sign == "-" else 1) for sign, word in zip(["+", *parts[1::2]], parts[::2])]


def _answer(vectors: "Vectors", queries: dict[str, Terms], options: argparse.Namespace) -> int:
    """Answer all that can be answered. The exit status says whether that was everything."""
    known = {}
    for query, terms in queries.items():
        try:
            for word in (word for word, _ in terms if word not in vectors):
                vectors.get_vector(word)
                if not options.quiet:
                    hint = UnknownWordError(word, vectors.suggest(word) if len(queries) < 100 else [])
                    print(f"answering from its parts or subwords: {hint}", file=sys.stderr)
            known[query] = terms
        except UnknownWordError as error:
            print(f"wordemb: {error}", file=sys.stderr)
    if len(known) > 8 or options.device == "cuda":
        answers = dict(zip(known, vectors.most_similar_batch(known.values(), options.n, device=options.device)))
    else:
        answers = {query: vectors.most_similar(terms, topn=options.n) for query, terms in known.items()}
    if options.json and answers:
        rounded = {query: [[word, round(cosine, 6)] for word, cosine in found] for query, found in answers.items()}
        print(json.dumps(rounded, ensure_ascii=False))
    elif sys.stdout.isatty():
        sys.stdout.writelines(_table(query, found) for query, found in answers.items())
    else:
        sys.stdout.writelines(
            f"{query}\t{word}\t{cosine:.4f}\n" for query in answers for word, cosine in answers[query]
        )
    return int(len(known) < len(queries))


def _table(query: str, found: "Neighbors") -> str:
    rows = "".join(f"  {cosine:6.3f}  {word if word.isprintable() else ascii(word)}\n" for word, cosine in found)
    return f"{query}\n{rows}\n"
