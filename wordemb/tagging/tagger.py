"""The tagger that users hold: a head per task, each on an encoder that it may share with others."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import compress, islice, repeat
from typing import TYPE_CHECKING, Any

from wordemb.corpora.batch import Labels, Predicates, Tokens
from wordemb.corpora.files import Location
from wordemb.corpora.limits import MAX_SENTENCE, document_pieces
from wordemb.corpora.spans import Frame, Span
from wordemb.corpora.tasks import TASKS
from wordemb.devices import choose_query_device, explain_gpu_memory
from wordemb.errors import InputError
from wordemb.locate import BUILT_IN
from wordemb.tagging import runtime
from wordemb.tagging.annotate import annotate
from wordemb.tagging.heads import Head
from wordemb.tagging.store import read_heads, save_heads

if TYPE_CHECKING:
    from wordemb.corpora.labelled import LabelledSource
    from wordemb.tagging.scoring import Tally

_SENTENCES_AT_ONCE = 1024


@dataclass(slots=True)
class Sentence:
    """What the tagger has no head for is None. Spans are (start, end, label), the end exclusive.

    `confidences` has, by task, a number for each tag or span; for srl, a list of them for each frame.
    """

    tokens: list[str]
    pos: list[str] | None = None
    xpos: list[str] | None = None
    chunks: list[Span] | None = None
    entities: list[Span] | None = None
    frames: list[Frame] | None = None
    offsets: list[tuple[int, int]] | None = None
    confidences: dict[str, list[Any]] | None = None


class Tagger:
    """Safe to share between threads, and to pickle. Where `predicates` are not given, they are detected."""

    def __init__(self, heads: Mapping[str, Head], device: str = "cpu") -> None:
        self.heads, self.device = {task: heads[task] for task in TASKS if task in heads}, device
        self._by_encoder: dict[runtime.Encoder, dict[str, Head]] = {}
        for task, head in (self.heads if device == "cpu" else _move(self.heads, device)).items():
            self._by_encoder.setdefault(head.encoder, {})[task] = head
        # Beside the cost of roles, that of tabulating a word again is small.
        for encoder in self._by_encoder:
            encoder.cache_bytes = runtime.CACHE_BYTES // len(self._by_encoder) // (4 if "srl" in heads else 1)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tagger, (self.heads, self.device)

    @property
    def tasks(self) -> list[str]:
        return list(self.heads)

    @property
    def reads_documents(self) -> bool:
        """Whether a sentence's labels may depend on the rest of its document."""
        return any(encoder.architecture.mentions for encoder in self._by_encoder)

    def __repr__(self) -> str:
        return f"<Tagger: {', '.join(self.heads)}>"

    def __call__(self, text: str, *, confidence: bool = False) -> list[Sentence]:
        """Split running text into sentences and tokens, and tag them."""
        from wordemb.corpora.running_text import split_sentences

        if not isinstance(text, str):
            raise TypeError("a tagger is called on a string; for tokens use tagger.tag or tagger.pipe")
        split = [sentence for some in split_sentences([text]) for sentence in some]
        sentences = list(self.pipe((tokens for tokens, _ in split), confidence=confidence))
        for sentence, (_, offsets) in zip(sentences, split):
            sentence.offsets = offsets
        return sentences

    def tag(
        self, tokens: Sequence[str], predicates: Sequence[int] | None = None, *, confidence: bool = False
    ) -> Sentence:
        """Tag one sentence."""
        return self._tag_batch([tokens], None if predicates is None else [predicates], False, confidence)[0]

    def tag_document(
        self, sentences: Iterable[Sequence[str]], predicates: Predicates | None = None, *, confidence: bool = False
    ) -> list[Sentence]:
        """Tag the sentences of one document, which an accurate entity tagger does better together than apart."""
        return self._tag_batch(list(sentences), predicates, True, confidence)

    def pipe(
        self,
        sentences: Iterable[Sequence[str]],
        predicates: Iterable[Sequence[int]] | None = None,
        *,
        confidence: bool = False,
    ) -> Iterator[Sentence]:
        """Tag a stream of token lists, in batches. No sentence affects another."""
        sentences, marks = iter(sentences), None if predicates is None else iter(predicates)
        while batch := list(islice(sentences, _SENTENCES_AT_ONCE * (1 if self.device == "cpu" else 8))):
            given = None if marks is None else list(islice(marks, len(batch)))
            yield from self._tag_batch(batch, given, False, confidence)

    def _tag_batch(
        self, batch: list[Sequence[str]], predicates: Predicates | None, one_document: bool, confidence: bool
    ) -> list[Sentence]:
        lengths = _checked_lengths(batch, predicates)
        documents = document_pieces(filter(None, lengths)) if one_document else None
        tokens = Tokens.of(list(compress(batch, lengths)), documents)
        labels = self.annotate(tokens, None if predicates is None else list(compress(predicates, lengths)), confidence)

        def with_empty_sentences(found: list[Any]) -> list[Any]:
            if len(found) == len(batch):
                return found
            rest = iter(found)
            return [next(rest) if length else [] for length in lengths]

        columns = [
            with_empty_sentences(labels[task].by_sentence()) if task in labels else repeat(None) for task in TASKS
        ]
        sentences = list(map(Sentence, map(list, batch), *columns))
        if confidence:
            by_task = [with_empty_sentences(found.confidences_by_sentence() or []) for found in labels.values()]
            for sentence, *confidences in zip(sentences, *by_task):
                sentence.confidences = dict(zip(labels, confidences))
        return sentences

    def annotate(self, tokens: Tokens, predicates: Predicates | None = None, confidence: bool = False) -> Labels:
        """Each task's labels, as arrays."""
        labels: Labels = {}
        for encoder, heads in self._by_encoder.items():
            with nullcontext() if self.device == "cpu" else explain_gpu_memory():
                labels |= annotate(encoder, heads, tokens, predicates, confidence)
        return {task: labels[task] for task in self.heads}

    def tag_file(self, file: Location, output: Location, **options: Any) -> None:
        """What `wordemb tag` does, with its options as keywords."""
        from wordemb.tagging.tag_files import tag_files

        tag_files(self, [file], output, **options)

    def evaluate(self, source: "LabelledSource", **options: Any) -> dict[str, dict[str, float]]:
        """Precision, recall, F1 and accuracy, in percent, for each task whose labels the source holds."""
        return {task: tally.scores() for task, tally in self.tally(source, **options).items()}

    def tally(self, source: "LabelledSource", **options: Any) -> "dict[str, Tally]":
        """The counts behind `evaluate`: by label, for known and unknown words, and of confusions."""
        from wordemb.tagging.evaluate import tally

        return tally(self, source, **options)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        save_heads(self.heads, folder, overwrite=overwrite)


def _move(heads: Mapping[str, Head], device: str) -> dict[str, Head]:
    from wordemb.tagging.device_runtime import move

    with explain_gpu_memory():
        return move(heads, device)


def _checked_lengths(sentences: list[Sequence[str]], predicates: Predicates | None) -> list[int]:
    if any(map(isinstance, sentences, repeat(str))):
        raise TypeError("expected a list of tokens, not a string; for running text call tagger(text)")
    lengths = list(map(len, sentences))
    if max(lengths, default=0) > MAX_SENTENCE:
        raise InputError(f"a sentence has more than the limit of {MAX_SENTENCE:,} tokens; split it")
    if predicates is not None and (
        len(predicates) != len(sentences)
        or any(not 0 <= place < length for length, some in zip(lengths, predicates) for place in some)
    ):
        raise InputError("predicates must hold, for each sentence, a list of positions in it, counted from 0")
    return lengths


def load_tagger(*folders: str | os.PathLike[str], tasks: Iterable[str] | None = None, device: str = "auto") -> Tagger:
    """Open a tagger, or several as one, or else the built-in English one. `tasks` keeps only some of their heads."""
    device = choose_query_device(device)
    heads: dict[str, Head] = {}
    for folder in folders or [BUILT_IN]:
        for task, head in read_heads(folder).items():
            if heads.setdefault(task, head) is not head:
                raise InputError(f"a second model for {task}; give one model per task", folder)
    wanted = list(heads) if tasks is None else tasks.split(",") if isinstance(tasks, str) else list(tasks)
    if not wanted or not heads.keys() >= set(wanted):
        raise InputError(f"--tasks must be among the model's own: {', '.join(heads)}")
    return Tagger({task: heads[task] for task in wanted}, device)
