"""Tag files as a stream: a passage in, a passage out."""

from collections.abc import Iterable, Iterator

import numpy as np

from wordemb.corpora import writers
from wordemb.corpora.columns import Passage, read_live
from wordemb.corpora.files import Location, TextStream, find_codec, open_output, open_text
from wordemb.corpora.labelled import find_predicates
from wordemb.corpora.spans import SCHEMES
from wordemb.errors import InputError
from wordemb.tagging.packing import edges_of
from wordemb.tagging.tagger import Tagger

FORMATS = ("conll", "jsonl")


def tag_files(
    tagger: Tagger,
    files: Iterable[Location],
    output: Location,
    *,
    text: bool = False,
    format: str = "conll",
    scheme: str = "iob2",
    word_column: int | None = None,
    encoding: str = "utf-8",
) -> None:
    """Columns are written in the `encoding` they are read in, and JSON Lines in UTF-8."""
    if format not in FORMATS or scheme not in SCHEMES:
        raise InputError(f"the formats are {', '.join(FORMATS)}, and the schemes {', '.join(SCHEMES)}")
    jsonl, part = format == "jsonl", ""
    encode = find_codec("utf-8" if jsonl else encoding).incrementalencoder().encode
    with open_output(output) as written:
        for file in files:
            if not jsonl and part.strip() and not part.replace("\r", "").endswith("\n\n"):
                written.write(encode("\n"))  # or two files' sentences would run together
            with open_text(file, encoding) as stream:
                parts = (
                    _tag_text(tagger, stream, jsonl, scheme)
                    if text
                    else _tag_columns(tagger, stream, jsonl, scheme, word_column)
                )
                for part in parts:
                    written.write(encode(part))
                    written.flush()


def _tag_columns(tagger: Tagger, text: TextStream, jsonl: bool, scheme: str, word_column: int | None) -> Iterator[str]:
    for passage in read_live(text, word_column):
        predicates = _given_predicates(passage, text.name) if "srl" in tagger.heads else None
        labels = tagger.label(passage.tokens, np.array(passage.edges), predicates)
        if jsonl:
            yield writers.json_lines(passage.tokens, passage.edges, labels, scheme)
        elif passage.layout.conllu:
            pos_column = tagger.heads["pos"].record["conllu_column"] if "pos" in labels else ""
            yield writers.fill_conllu(passage, labels, scheme, pos_column)
        else:
            yield writers.append_columns(passage, labels, scheme)


def _tag_text(tagger: Tagger, text: TextStream, jsonl: bool, scheme: str) -> Iterator[str]:
    from wordemb.corpora.running_text import split_sentences

    for sentences in split_sentences(text.pieces()):
        tokens = [token for sentence in sentences for token in sentence.tokens]
        edges = edges_of([len(sentence.tokens) for sentence in sentences])
        labels = tagger.label(tokens, edges, None)
        if jsonl:
            offsets = [offset for sentence in sentences for offset in sentence.offsets]
            yield writers.json_lines(tokens, edges.tolist(), labels, scheme, offsets)
        else:
            yield writers.new_columns(tokens, edges.tolist(), labels, scheme)


def _given_predicates(passage: Passage, name: str) -> list[list[int]]:
    predicates = []
    for rows in passage.sentences():
        marked = find_predicates(rows, passage.layout)
        if marked is None:
            cause = "no predicates are marked; add a column with each predicate's lemma, and - on the other rows"
            raise InputError(cause, name, rows.line_numbers[0])
        predicates.append(marked)
    return predicates
