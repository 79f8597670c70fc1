"""Train embeddings: tokenise the corpus, choose the vocabulary, run the schedule, publish the vectors."""

import os
import shutil
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import Any, Protocol

from wordemb.corpora.normalize import NORMALIZATION
from wordemb.corpora.sources import Corpus, Source, find_sources
from wordemb.corpora.token_store import TokenStore
from wordemb.devices import choose_device, explain_gpu_memory
from wordemb.errors import InputError
from wordemb.interrupts import deferred_interrupts
from wordemb.language_model.cpu import CpuTrainer
from wordemb.language_model.publish import inherit, stored_network, word_vectors
from wordemb.language_model.run import EmbeddingRun
from wordemb.language_model.settings import Settings
from wordemb.language_model.stream import Stream, Windows
from wordemb.language_model.vocabulary import choose_vocabulary
from wordemb.language_model.weights import Weights, initial_weights
from wordemb.model_folder import open_workshop
from wordemb.progress import Reporter
from wordemb.runs import CHECKPOINT_SECONDS, HOW_TO_RESUME
from wordemb.threads import count_threads
from wordemb.vectors.store import as_vectors, write_model
from wordemb.vectors.table import Vectors

_SECONDS_BETWEEN_RANKINGS = 5


class Trainer(Protocol):
    steps_per_job: int

    def train(self, jobs: Iterator[range]) -> Iterator[range]: ...
    def misranked(self, windows: Windows) -> int: ...
    def weights(self) -> Weights: ...


def train_embeddings(
    corpus: Corpus,
    output: str | os.PathLike[str] | None = None,
    *,
    init: Vectors | str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_every: float = CHECKPOINT_SECONDS,
    threads: int | None = None,
    device: str = "auto",
    encoding: str = "utf-8",
    quiet: bool = False,
    **options: Any,
) -> Vectors:
    """Train word vectors. `options` are the fields of `Settings`: `dim`, `window`, `epochs`, `min_count`, ...

    `corpus` is a file, folder, glob, URL, `wikipedia:LANG` or `hf:DATASET`, a list of those, or an iterable of
    strings or token lists. With `output`, the model is saved there, and an interrupted run can be resumed.
    """
    reporter, threads = Reporter(quiet), count_threads(threads)
    earlier = as_vectors(init) if init is not None else None
    settings = Settings(**_inherited_options(earlier, options))
    if resume and output is None:
        raise InputError("resume needs the output of the run to continue")
    device = choose_device(device)
    sources = find_sources(corpus, encoding=encoding, threads=threads)
    identity = {
        **asdict(settings),
        "corpus": [source.fingerprint for source in sources],
        "encoding": encoding,
        "init": zlib.crc32(earlier.vectors.data) if earlier is not None else None,
    }
    with open_workshop(output, overwrite, resume) as workshop, explain_gpu_memory():
        run = EmbeddingRun(workshop, identity, resume=resume)
        store = _tokenize(run, sources, settings, threads, reporter)
        settings = settings.adapted(store.tokens)
        words, counts, lifetime_counts = run.vocabulary(lambda: choose_vocabulary(store, settings, earlier))
        store.encode(words)
        epochs = f"{settings.epochs} epoch{'s' * (settings.epochs != 1)}"
        reporter.say(f"{store.tokens:,} tokens, {len(words):,} words in the vocabulary, {epochs} on the {device}")

        weights = initial_weights(settings, len(words))
        if earlier is not None:
            inherit(weights, words, earlier, settings)
        step = run.restore(weights)
        stream = Stream(store, counts, settings)
        trainer = _make_trainer(weights, stream, settings, threads, device)
        ranking = _train(trainer, stream, run, step, store.tokens, settings, checkpoint_every, reporter)

        weights = trainer.weights()
        table, subwords = word_vectors(weights, words, lifetime_counts, settings, threads)
        training = {
            **asdict(settings),
            "corpus": _describe(sources),
            "tokens": store.tokens,
            "held_out_ranking": ranking,
        }
        vectors = Vectors(
            words,
            table,
            counts=lifetime_counts,
            normalization=NORMALIZATION,
            subwords=subwords,
            network=stored_network(weights),
            training=training,
        )
        workshop.publish(lambda folder: write_model(vectors, folder))
    return vectors


def _inherited_options(earlier: Vectors | None, options: dict[str, Any]) -> dict[str, Any]:
    """Further training keeps the network's shape."""
    if earlier is None:
        return options
    shape = {name: earlier.training[name] for name in ("window", "scorer", "hidden") if earlier.network}
    shape["dim"] = earlier.vector_size
    for name, value in shape.items():
        if options.get(name, value) != value:
            raise InputError(f"--{name} is {options[name]}, but the model given to --init has {value}")
    return options | shape


def _describe(sources: Sequence[Source]) -> str:
    """The corpus by name, without the folders or a URL's credentials: models get shared."""
    first = Path(sources[0].name.partition("?")[0]).name
    return first + (f" and {len(sources) - 1:,} more" if len(sources) > 1 else "")


def _tokenize(
    run: EmbeddingRun, sources: Sequence[Source], settings: Settings, threads: int, reporter: Reporter
) -> TokenStore:
    store = TokenStore(run.folder / "tokens")
    if not store.tokens:
        tokens = sum(source.text_bytes or 0 for source in sources) // 5 or settings.max_words or 0
        tokens = min(tokens, settings.max_words or tokens)
        need = f"about {max(1, round(4.6e-6 * tokens)):,} MB" if tokens else "about 5 MB per million words"
        free = shutil.disk_usage(run.folder).free // 10**6
        reporter.say(f"tokenised text will take {need} in {run.folder.name} until training ends ({free:,} MB free)")
    with reporter.progress("reading") as progress, run.reading(remote=any(source.remote for source in sources)):
        store.fill(sources, settings.max_words, threads, progress.advance)
        if not store.tokens:
            raise InputError("holds no text", sources[0].name if len(sources) == 1 else _describe(sources))
    return store


def _make_trainer(weights: Weights, stream: Stream, settings: Settings, threads: int, device: str) -> Trainer:
    if device == "cpu":
        return CpuTrainer(weights, stream, settings, threads)
    from wordemb.language_model.gpu import TorchTrainer

    return TorchTrainer(weights, stream, settings, threads, device)


def _train(
    trainer: Trainer,
    stream: Stream,
    run: EmbeddingRun,
    step: int,
    tokens: int,
    settings: Settings,
    checkpoint_every: float,
    reporter: Reporter,
) -> float | None:
    """Run the schedule from `step`. Returns the percentage of held-out corruptions ranked below the true word."""
    held_out = stream.held_out()
    pairs = held_out.batches * settings.recipe.batch * settings.recipe.corruptions

    def words_before(step: int) -> int:
        return tokens * step // stream.blocks

    def rank() -> float | None:
        ranking = round(100 - 100 * trainer.misranked(held_out) / pairs, 2) if pairs else None
        progress.note(f"held-out ranking {ranking:.1f}%" if pairs else "")
        return ranking

    trainer.misranked(held_out)  # compiles, or loads, the kernel before the clock starts
    with (
        deferred_interrupts() as signals,
        reporter.progress("training", words_before(stream.steps), words_before(step)) as progress,
    ):
        next_ranking = 0.0
        while step < stream.steps and not signals:
            deadline, size = time.monotonic() + checkpoint_every, trainer.steps_per_job
            jobs = (range(start, min(start + size, stream.steps)) for start in range(step, stream.steps, size))
            first = step
            for done in trainer.train(
                takewhile(lambda job: job.start == first or not (signals or time.monotonic() > deadline), jobs)  # noqa: B023
            ):
                step = done.stop
                progress.advance(words_before(done.stop) - words_before(done.start))
                if time.monotonic() > next_ranking:
                    rank()
                    next_ranking = time.monotonic() + _SECONDS_BETWEEN_RANKINGS
            if step < stream.steps or signals:
                run.save(trainer.weights(), step)
        ranking = rank()
        if signals and run.resumable:
            reporter.say(HOW_TO_RESUME)
    return ranking
