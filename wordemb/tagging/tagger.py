"""The tagger that users hold: one head per task."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from wordemb.corpora.columns import MAX_SENTENCE
from wordemb.corpora.files import Location, display_name
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.spans import Frame, Span
from wordemb.errors import InputError, MissingLabelsError
from wordemb.tagging.decode import Predicates
from wordemb.tagging.packing import edges_of
from wordemb.tagging.runtime import Head
from wordemb.tagging.scoring import Tally, score
from wordemb.tagging.settings import TASKS
from wordemb.tagging.store import read_heads, save_heads

_SENTENCES_AT_ONCE = 512


@dataclass(slots=True)
class Sentence:
    """What the tagger has no head for is None. Spans are (start, end, label), the end exclusive."""

    tokens: list[str]
    pos: list[str] | None = None
    chunks: list[Span] | None = None
    entities: list[Span] | None = None
    frames: list[Frame] | None = None
    offsets: list[tuple[int, int]] | None = None


class Tagger:
    def __init__(self, heads: Mapping[str, Head]) -> None:
        self.heads = {task: heads[task] for task in TASKS if task in heads}

    @property
    def tasks(self) -> list[str]:
        return list(self.heads)

    def __repr__(self) -> str:
        return f"<Tagger: {', '.join(self.heads)}>"

    def __call__(self, text: str) -> list[Sentence]:
        """Split running text into sentences and tokens, and tag them."""
        from wordemb.corpora.running_text import split_sentences

        if not isinstance(text, str):
            raise TypeError("a tagger is called on a string; for tokens use tagger.tag or tagger.pipe")
        split = list(chain.from_iterable(split_sentences([text])))
        sentences = list(self.pipe(tokens for tokens, _ in split))
        for sentence, (_, offsets) in zip(sentences, split):
            sentence.offsets = offsets
        return sentences

    def tag(self, tokens: Sequence[str], predicates: Sequence[int] | None = None) -> Sentence:
        """Tag one sentence. Semantic roles need the positions of its `predicates`."""
        return next(self.pipe([tokens], None if predicates is None else [predicates]))

    def pipe(
        self, sentences: Iterable[Sequence[str]], predicates: Iterable[Sequence[int]] | None = None
    ) -> Iterator[Sentence]:
        """Tag a stream of token lists, in batches. Semantic roles need a list of `predicates` for each."""
        sentences, marks = iter(sentences), None if predicates is None else iter(predicates)
        while batch := list(islice(sentences, _SENTENCES_AT_ONCE)):
            given = None if marks is None else list(islice(marks, len(batch)))
            _check_batch(batch, given)
            filled = [index for index, tokens in enumerate(batch) if len(tokens)]
            edges = edges_of([len(batch[index]) for index in filled])
            labels = self.label(list(chain.from_iterable(batch)), edges, given and [given[index] for index in filled])
            found = [iter(labels[task]) if task in labels else None for task in TASKS]
            for tokens in batch:
                yield Sentence(list(tokens), *(some and (next(some) if len(tokens) else []) for some in found))  # type: ignore[arg-type]

    def label(
        self, tokens: Sequence[str], edges: np.ndarray, predicates: Predicates | None
    ) -> dict[str, list[list[Any]]]:
        """For each task, the labels of sentences laid end to end."""
        if predicates is None and "srl" in self.heads and len(tokens):
            raise InputError("this tagger labels the roles of given predicates, and none were given")
        return {task: head.label(tokens, edges, predicates or ()) for task, head in self.heads.items()}

    def tag_file(self, file: Location, output: Location, **options: Any) -> None:
        """What `wordemb tag` does. The options are `text`, `format`, `scheme`, `word_column` and `encoding`."""
        from wordemb.tagging.tag_files import tag_files

        tag_files(self, [file], output, **options)

    def evaluate(self, file: Location, **options: Any) -> dict[str, dict[str, float]]:
        """Precision, recall, F1 and accuracy, in percent, for each task whose labels the file holds."""
        return {task: tally.scores() for task, tally in self.tally(file, **options).items()}

    def tally(
        self,
        file: Location,
        *,
        column: int | str | None = None,
        word_column: int | None = None,
        encoding: str = "utf-8",
    ) -> dict[str, Tally]:
        """The counts behind `evaluate`, by label."""
        if len(self.heads) > 1 and (column is not None or file == "-"):
            raise InputError("--column and standard input go with one task; choose it with --tasks", display_name(file))
        tallies, missing = {}, []
        for task, head in self.heads.items():
            try:
                examples = read_labelled(
                    file,
                    task,
                    column=column,
                    word_column=word_column,
                    known_labels=head.tagset.labels,
                    encoding=encoding,
                ).examples
            except MissingLabelsError as error:
                missing.append(error)
                continue
            tokens = [token for example in examples for token in example.tokens]
            predicates = [[frame.predicate for frame in labels] for _, labels in examples] if task == "srl" else []
            edges = edges_of([len(example.tokens) for example in examples])
            tallies[task] = score(task, examples, head.label(tokens, edges, predicates))
        if not tallies:
            raise missing[0]
        return tallies

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        save_heads(self.heads, folder, overwrite=overwrite)


def _check_batch(sentences: list[Sequence[str]], predicates: list[Sequence[int]] | None) -> None:
    if any(isinstance(tokens, str) for tokens in sentences):
        raise TypeError("expected a list of tokens, not a string; for running text call tagger(text)")
    if max(map(len, sentences)) > MAX_SENTENCE:
        raise InputError(f"a sentence has more than the limit of {MAX_SENTENCE:,} tokens; split it")
    if predicates is not None and (
        len(predicates) != len(sentences)
        or any(not 0 <= place < len(tokens) for tokens, some in zip(sentences, predicates) for place in some)
    ):
        raise InputError("predicates must hold, for each sentence, a list of positions in it, counted from 0")


def load_tagger(*folders: str | os.PathLike[str], tasks: Iterable[str] | None = None) -> Tagger:
    """Open a tagger, or several as one. `tasks` keeps only some of their heads."""
    if not folders:
        raise InputError("name a tagger's folder; `wordemb train-tagger` makes one")
    heads: dict[str, Head] = {}
    for folder in folders:
        for task, head in read_heads(folder).items():
            if heads.setdefault(task, head) is not head:
                raise InputError(f"a second model for {task}; give one model per task", folder)
    wanted = list(heads) if tasks is None else list(tasks)
    if not wanted or not heads.keys() >= set(wanted):
        raise InputError(f"--tasks must be among the model's own: {', '.join(heads)}")
    return Tagger({task: heads[task] for task in wanted})
