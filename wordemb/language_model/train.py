"""Train embeddings: tokenise the corpus, choose the vocabulary, run the schedule, publish the vectors."""

import json
import os
import shutil
import time
import zlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import takewhile
from math import ceil
from typing import Any, cast

from wordemb.corpora.normalize import NORMALIZATION
from wordemb.corpora.parts import take_part
from wordemb.corpora.sources import Corpus, Source, describe_sources, find_sources
from wordemb.corpora.token_store import TokenStore
from wordemb.devices import choose_device, explain_gpu_memory
from wordemb.errors import InputError
from wordemb.interrupts import deferred_interrupts
from wordemb.language_model.cpu import CpuTrainer
from wordemb.language_model.publish import inherit, stored_network, word_vectors
from wordemb.language_model.run import EmbeddingRun, open_run
from wordemb.language_model.settings import Settings
from wordemb.language_model.stream import Stream
from wordemb.language_model.trainer import Trainer
from wordemb.language_model.vocabulary import choose_vocabulary
from wordemb.language_model.weights import Weights, has_diverged, initial_weights
from wordemb.progress import Reporter
from wordemb.ranks import Ranks, join_ranks
from wordemb.runs import CHECKPOINT_SECONDS, HOW_TO_RESUME, find_difference
from wordemb.vectors.store import as_vectors, write_model
from wordemb.vectors.table import Vectors

_SECONDS_BETWEEN_RANKINGS = 5
# The commonest words meet all others, so a divergence soon reaches their rows, which are cheap to watch.
_WATCHED_ROWS = 1000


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
    distributed: bool = True,
    encoding: str = "utf-8",
    quiet: bool = False,
    **options: Any,
) -> Vectors:
    """Train word vectors. `options` are the fields of `Settings`: `dim`, `window`, `epochs`, `min_count`, ...

    `corpus` is a file, folder, glob, URL, `wikipedia:LANG` or `hf:DATASET`, a list of those, or an iterable of
    strings or token lists. With `output`, the model is saved there, and an interrupted run can be resumed.
    Under torchrun every rank makes this same call and gets the same vectors, unless `distributed` is False.
    """
    with join_ranks(distributed) as ranks, explain_gpu_memory():
        reporter, threads = Reporter(quiet or not ranks.writes), ranks.count_threads(threads)
        earlier = as_vectors(init) if init is not None else None
        settings = Settings(**_inherited_options(earlier, options))
        device = choose_device(device)
        if device == "cuda":
            ranks.claim_gpu()
        sources = find_sources(corpus, encoding=encoding, threads=threads)
        identity = _identify(settings, sources, encoding, earlier, ranks)
        _check_agreement(identity, sources, device, ranks)
        with open_run(output, identity, ranks, resume=resume, overwrite=overwrite) as run:
            store, tokens = _tokenize(run, sources, settings, threads, ranks, reporter)
            settings = settings.adapted(tokens)
            words, counts, lifetime_counts = run.vocabulary(lambda: choose_vocabulary(store, settings, earlier, ranks))
            store.encode(words)
            epochs = f"{settings.epochs} epoch{'s' * (settings.epochs != 1)} on the {device}"
            epochs += f", in {ranks.size} ranks" * (ranks.size > 1)
            reporter.say(f"{tokens:,} tokens, {len(words):,} words in the vocabulary, {epochs}")

            weights = initial_weights(settings, len(words))
            if earlier is not None:
                inherit(weights, words, earlier, settings)
            done, out_of = run.restore(weights)
            stream = Stream(store, counts, replace(settings, seed=settings.seed ^ ranks.rank), store.tokens / tokens)
            trainer = _merge_among(ranks, _make_trainer(weights, stream, settings, threads, device), settings)
            step = trainer.steps * done // out_of  # another number of ranks counts its steps differently
            misranked, pairs = _train(trainer, stream, run, step, tokens, settings, checkpoint_every, reporter)

            training = {
                **asdict(settings),
                "corpus": describe_sources(sources),
                "tokens": tokens,
                "held_out_ranking": _ranking(sum(ranks.gather(misranked)), sum(ranks.gather(pairs))),
            }
            weights = trainer.weights()
            del trainer  # and with it the copy of the weights that merging needs
            table, subwords = word_vectors(weights, words, lifetime_counts, settings, threads, ranks)
            vectors = Vectors(
                words,
                table,
                counts=lifetime_counts,
                normalization=NORMALIZATION,
                subwords=subwords,
                network=stored_network(weights),
                training=training,
            )
            if ranks.writes:
                run.workshop.publish(lambda folder: write_model(vectors, folder))
    return vectors


def _identify(
    settings: Settings, sources: Sequence[Source], encoding: str, earlier: Vectors | None, ranks: Ranks
) -> dict[str, Any]:
    fingerprints = [source.fingerprint for source in sources]
    return {
        **asdict(settings),
        "corpus": fingerprints,
        "encoding": encoding,
        "init": zlib.crc32(earlier.vectors.data) if earlier is not None else None,
        # Divided otherwise, --max-words would pick other text, and an iterable could not be compared with the old one.
        "ranks": ranks.size if settings.max_words or None in fingerprints else None,
    }


def _check_agreement(identity: dict[str, Any], sources: Sequence[Source], device: str, ranks: Ranks) -> None:
    if ranks.size > 1:
        corpus = [source.fingerprint or zlib.crc32(json.dumps(source.opening).encode()) for source in sources]
        own = identity | {"corpus": corpus, "device": device}
        if difference := find_difference(ranks.broadcast(own), own):
            raise InputError(f"every rank needs the same options and the whole corpus, but rank 0 {difference}")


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


def _tokenize(
    run: EmbeddingRun, sources: Sequence[Source], settings: Settings, threads: int, ranks: Ranks, reporter: Reporter
) -> tuple[TokenStore, int]:
    """This rank's part of the corpus, and the number of tokens in all parts."""
    store, part = run.token_store(), take_part(sources, ranks.rank, ranks.size)
    max_words = settings.max_words and max(1, (settings.max_words + ranks.rank) // ranks.size)
    if not store.tokens:
        tokens = sum(source.text_bytes or 0 for source in part) // 5 or max_words or 0
        tokens = min(tokens, max_words or tokens)
        need = f"about {max(1, round(4.6e-6 * tokens)):,} MB" if tokens else "about 5 MB per million words"
        free = shutil.disk_usage(run.folder).free // 10**6
        reporter.say(f"tokenised text will take {need} in {run.folder.name} until training ends ({free:,} MB free)")

    def advance(tokens: int) -> None:
        progress.advance(tokens)
        ranks.check_in()

    title = "reading" if ranks.size == 1 else f"reading part 1 of {ranks.size}"
    with reporter.progress(title) as progress, run.reading(remote=any(source.remote for source in sources)):
        store.fill(part, max_words, threads, advance)
        parts = ranks.gather(store.tokens)
        if not any(parts):
            raise InputError("holds no text", sources[0].name if len(sources) == 1 else describe_sources(sources))
        if not all(parts):
            raise InputError(f"too few documents for {ranks.size} ranks; use fewer ranks", describe_sources(sources))
    return store, sum(parts)


def _make_trainer(weights: Weights, stream: Stream, settings: Settings, threads: int, device: str) -> Trainer:
    if device == "cpu":
        return CpuTrainer(weights, stream, settings, threads)
    from wordemb.language_model.gpu import TorchTrainer

    return TorchTrainer(weights, stream, settings, threads, device)


def _merge_among(ranks: Ranks, trainer: Trainer, settings: Settings) -> Trainer:
    if ranks.size == 1:
        return trainer
    from wordemb.language_model.merging import MergingTrainer
    from wordemb.process_group import ProcessGroup

    return MergingTrainer(trainer, settings.scorer, cast(ProcessGroup, ranks))


def _ranking(misranked: int, pairs: int) -> float | None:
    """The percentage of corruptions that are ranked below the true word."""
    return round(100 - 100 * misranked / pairs, 2) if pairs else None


def _train(
    trainer: Trainer,
    stream: Stream,
    run: EmbeddingRun,
    step: int,
    tokens: int,
    settings: Settings,
    checkpoint_every: float,
    reporter: Reporter,
) -> tuple[int, int]:
    """Run the schedule from `step`. Returns how many held-out corruptions outscore the true word, out of how many."""
    held_out, steps = stream.held_out(), trainer.steps
    pairs = held_out.batches * settings.recipe.batch * settings.recipe.corruptions

    def words_before(step: int) -> int:
        return tokens * (settings.epochs or 1) * step // steps

    def rank() -> int:
        misranked = trainer.misranked(held_out)
        progress.note(f"held-out ranking {_ranking(misranked, pairs):.1f}%" if pairs else "")
        return misranked

    def check_weights(rows: int | None = None) -> None:
        if has_diverged(trainer.live_weights(), rows):
            cause = f"training diverged within the first {ceil(100 * step / steps)}% of the run, so no model was saved"
            raise InputError(f"{cause}; start over with --overwrite and another --seed")

    trainer.misranked(held_out)  # compiles, or loads, the kernel before the clock starts
    with (
        deferred_interrupts() as signals,
        reporter.progress("training", words_before(steps), words_before(step)) as progress,
    ):
        next_ranking = 0.0
        while step < steps and not signals:
            deadline, first = time.monotonic() + checkpoint_every, step
            jobs = trainer.jobs(range(step, steps))
            for done in trainer.train(
                takewhile(lambda job: job.start == first or not (signals or time.monotonic() > deadline), jobs)  # noqa: B023
            ):
                step = done.stop
                progress.advance(words_before(done.stop) - words_before(done.start))
                if time.monotonic() > next_ranking:
                    check_weights(_WATCHED_ROWS)
                    rank()
                    next_ranking = time.monotonic() + _SECONDS_BETWEEN_RANKINGS
            check_weights()
            if step < steps or signals:
                run.checkpoint(trainer.weights(), step, steps)
        misranked = rank()
        if signals and run.resumable:
            reporter.say(HOW_TO_RESUME)
    return misranked, pairs
