"""`train-documents`, `encode`, `similar` and `classify`."""

import argparse
import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import wordemb
from wordemb.cli.options import (
    Commands,
    Run,
    add_command,
    add_training_options,
    keywords,
    limit_threads,
    protect_inputs,
)
from wordemb.documents.settings import Settings
from wordemb.errors import InputError, check_range

if TYPE_CHECKING:
    import numpy as np

    from wordemb.corpora.documents import Document
    from wordemb.corpora.sources import Source
    from wordemb.documents.encoder import DocumentEncoder
    from wordemb.documents.search import Encoded

_CORPUS = "a file, folder, glob, URL, -, wikipedia:LANG or hf:DATASET"
_EXCERPT_CHARACTERS = 100


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "train-documents", train_documents, argument_default=argparse.SUPPRESS)
    parser.add_argument("corpus", nargs="*", default=["-"], help=_CORPUS)
    add_training_options(parser)
    for option, meaning in [
        ("--dim", f"the length of a code (default: {Settings.dim})"),
        ("--layers", f"auto-encoders to stack (default: {Settings.layers})"),
        ("--ngrams", f"1 for words, 2 for pairs of words too (default: {Settings.ngrams})"),
        ("--min-count", "leave out features of fewer documents (default: 2, or 1 for a tiny corpus)"),
        ("--max-vocab", f"keep this many of the commonest features (default: {Settings.max_vocab:,})"),
        ("--max-words", "stop reading after this many tokens"),
        ("--samples", f"features drawn for decoding (default: {Settings.samples:,}); 0 decodes all, slowly"),
    ]:
        parser.add_argument(option, type=int, metavar="N", help=meaning)
    parser.add_argument("--noise", type=float, metavar="F", help=f"the share masked (default: {Settings.noise})")
    parser.add_argument("--labelled", metavar="FILE", help="then fine-tune on these records of a text and a label")
    parser.add_argument("--label-field", metavar="NAME", help="default: label")

    def add_use(name: str, run: Run, meaning: str) -> argparse.ArgumentParser:
        parser = add_command(commands, name, run)
        parser.add_argument("files", nargs="*", default=["-"], metavar="FILE", help=meaning)
        parser.add_argument("-m", "--model", required=True, help="a model from train-documents")
        parser.add_argument("--device", choices=("auto", "cpu"), help="documents are encoded on the CPU")
        return parser

    parser = add_use("encode", encode, _CORPUS)
    parser.add_argument("-o", "--output", required=True, metavar="FILE.npy", help="a float32 row for each document")
    parser = add_use("similar", similar, "the documents to search, or the .npy file of their codes")
    parser.add_argument("-q", "--query", action="append", required=True, metavar="TEXT", help="may be repeated")
    parser.add_argument("-n", type=int, default=10, help="how many documents (default: 10)")
    parser.add_argument("--json", action="store_true")
    add_use("classify", classify, _CORPUS)


def train_documents(options: argparse.Namespace) -> None:
    """train document vectors on text"""
    if options.corpus == ["-"] and sys.stdin.isatty():
        raise InputError("name a corpus, as in: wordemb train-documents reviews.jsonl -o MODEL")
    if "-" in options.corpus and getattr(options, "labelled", None) == "-":
        raise InputError("standard input can be the corpus or --labelled, but not both")
    from wordemb.corpora.sources import Names

    options.corpus = Names(options.corpus)
    wordemb.train_documents(**keywords(options))
    if not options.quiet:
        print(f"saved; try: wordemb encode -m {options.output} FILE -o codes.npy", file=sys.stderr)


def encode(options: argparse.Namespace) -> None:
    """write a vector for each document"""
    from wordemb.documents.codes_file import write_codes

    encoder, sources, unknown = _load(options), _sources(options), 0
    protect_inputs(options.output, [*options.files, *(source.name for source in sources)])

    def count_unknown(parts: Iterable["Encoded"]) -> Iterator["np.ndarray"]:
        nonlocal unknown
        for codes, _ in parts:
            unknown += len(codes) - int(codes.any(axis=1).sum())
            yield codes

    rows = write_codes(options.output, count_unknown(_encode(encoder, sources, options)), encoder.dim)
    if not options.quiet:
        zeros = f"; {unknown:,} with no known word are zeros" if unknown else ""
        print(f"wrote the codes of {rows:,} documents to {options.output}{zeros}", file=sys.stderr)


def similar(options: argparse.Namespace) -> None:
    """list the documents nearest to a text

    Each line holds the query, the document's row counting from 0, the cosine, and how the document starts.
    """
    from wordemb.documents.codes_file import map_codes
    from wordemb.documents.search import nearest, parts_of_codes

    check_range("-n", options.n, 1)
    encoder, (first, *others) = _load(options), options.files
    queries = encoder.encode_queries(options.query)
    if first.endswith(".npy") and not others:
        parts = parts_of_codes(map_codes(first), encoder.dim, first)
    else:
        parts = _encode(encoder, _sources(options), options)
    answers = dict(zip(options.query, nearest(queries, parts, options.n)))
    if options.json:
        rounded = {
            query: [[row, round(cosine, 6), document] for row, cosine, document in matches]
            for query, matches in answers.items()
        }
        print(json.dumps(rounded, ensure_ascii=False))
    else:
        for query, matches in answers.items():
            for row, cosine, document in matches:
                print(_excerpt(query), row, f"{cosine:.4f}", _excerpt(document or ""), sep="\t")


def classify(options: argparse.Namespace) -> None:
    """print a label for each document, from a model that was fine-tuned"""
    from wordemb.documents.reading import batches_of_sources

    for labels in _load(options).stream_labels(batches_of_sources(_sources(options)), options.threads):
        sys.stdout.writelines(f"{_one_line(str(label))}\n" for label in labels)


def _load(options: argparse.Namespace) -> "DocumentEncoder":
    encoder = wordemb.load_document_encoder(options.model)
    limit_threads(options.threads)
    return encoder


def _sources(options: argparse.Namespace) -> list["Source"]:
    from wordemb.documents.reading import file_sources
    from wordemb.threads import count_threads

    if options.files == ["-"] and sys.stdin.isatty():
        raise InputError("name the files of documents, or pipe in one per line")
    return file_sources(options.files, options.encoding, count_threads(options.threads))


def _encode(encoder: "DocumentEncoder", sources: list["Source"], options: argparse.Namespace) -> Iterator["Encoded"]:
    from wordemb.documents.reading import batches_of_sources
    from wordemb.progress import Reporter

    with Reporter(options.quiet).progress("encoding") as progress:
        yield from encoder.stream(batches_of_sources(sources), options.threads, progress.advance)


def _excerpt(document: "Document") -> str:
    text = document if isinstance(document, str) else " ".join(document)
    return _one_line(text[:_EXCERPT_CHARACTERS]) + "..." * (len(text) > _EXCERPT_CHARACTERS)


def _one_line(text: str) -> str:
    """Without tabs, line breaks or a terminal's control codes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)
