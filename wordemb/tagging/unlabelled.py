"""Unlabelled text for a tagger: its first sentences, and those sentences as a teacher labels them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from wordemb.corpora.batch import Tokens
from wordemb.corpora.examples import Example
from wordemb.corpora.limits import MAX_SENTENCE, document_pieces
from wordemb.corpora.running_text import split_documents
from wordemb.corpora.segments import Cursor, read_batches
from wordemb.corpora.sources import Source
from wordemb.errors import InputError
from wordemb.progress import Reporter
from wordemb.tagging.heads import Head
from wordemb.tagging.packing import cut_batches, document_edges
from wordemb.tagging.tagger import Tagger
from wordemb.threads import map_ahead

_CHARACTERS_AT_ONCE = 1 << 20
_TOKENS_AT_ONCE = 50_000
# A batch is made of whole pieces of documents, so they are kept short.
_PIECE = 300
# A copy per predicate of a longer sentence, as in text with no full stops, would take too much memory.
_LONGEST_WITH_ROLES = 200


def read_unlabelled(sources: Sequence[Source], limit: int) -> Tokens:
    """The corpus's sentences, up to about `limit` tokens."""
    sentences: list[list[str]] = []
    pieces: list[int] = []
    for document in _documents(sources):
        first, lengths = pieces[-1] + 1 if pieces else 0, list(map(len, document))
        kept = int(np.searchsorted(np.cumsum(lengths), limit)) + 1
        sentences += document[:kept]
        pieces += [first + piece for piece in document_pieces(lengths[:kept], _PIECE)]
        if (limit := limit - sum(lengths)) <= 0:
            break
    if not sentences:
        raise InputError("holds no text", sources[0].name)
    return Tokens.of(sentences, pieces)


def _documents(sources: Sequence[Source]) -> Iterator[list[list[str]]]:
    for batch in read_batches(sources, Cursor(), _CHARACTERS_AT_ONCE):
        if isinstance(batch.documents[0], str):
            tokens = split_documents(batch.documents).tokens  # type: ignore[arg-type]
            sentences = tokens.by_sentence()
            yield from (sentences[a:b] for a, b in pairwise(document_edges(len(sentences), tokens.documents)))
        else:
            for words in batch.documents:
                yield [list(words[start : start + MAX_SENTENCE]) for start in range(0, len(words), MAX_SENTENCE)]


def label_with(
    teacher: Mapping[str, Head], text: Tokens, limits: Mapping[str, int], threads: int, reporter: Reporter
) -> dict[str, list[Example]]:
    """For each task, the model-labelled sentences of about the first `limits[task]` tokens."""
    assert text.documents is not None
    sentences, documents = text.by_sentence(), text.documents.tolist()
    units = document_edges(len(sentences), text.documents)
    parts = [slice(units[b.start], units[b.stop]) for b in cut_batches(np.diff(text.edges[units]), _TOKENS_AT_ONCE)]

    def label(part: slice) -> dict[str, list[Example]]:
        heads = {task: head for task, head in teacher.items() if text.edges[part.start] < limits[task]}
        labels = Tagger(heads).annotate(Tokens.of(sentences[part], documents[part]))
        return {
            task: list(map(Example, sentences[part], labels[task].by_sentence(), documents[part])) for task in heads
        }

    examples: dict[str, list[Example]] = {task: [] for task in teacher}
    with reporter.progress("labelling", len(text.ids)) as progress:
        for part, labelled in zip(parts, map_ahead(label, parts, threads)):
            for task, some in labelled.items():
                examples[task] += some
            progress.advance(int(text.edges[part.stop] - text.edges[part.start]))
    if "srl" in examples:
        examples["srl"] = [example for example in examples["srl"] if len(example.tokens) <= _LONGEST_WITH_ROLES]
    return {task: some for task, some in examples.items() if some}
