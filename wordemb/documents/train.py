"""Train a document model: tokenise the corpus, store its bags, run the stages, publish the encoder."""

import math
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import chain, takewhile
from typing import Any

from wordemb.corpora.files import Location
from wordemb.corpora.sources import Corpus, Source, describe_sources, find_sources
from wordemb.corpora.token_store import TokenStore
from wordemb.devices import choose_device, explain_gpu_memory
from wordemb.documents.bag_store import BagStore, store_bags
from wordemb.documents.batches import Corrupter
from wordemb.documents.encoder import DocumentEncoder
from wordemb.documents.features import Bags, Features, tokenize_each
from wordemb.documents.labelled import Labelled, read_labelled_documents
from wordemb.documents.network import Network
from wordemb.documents.reading import batches_of
from wordemb.documents.settings import Settings, default_epochs, default_min_count
from wordemb.documents.stages import FineTuning, FirstLayer, Stage, Training, UpperLayer
from wordemb.documents.weights import encoding_weights, initial_weights
from wordemb.errors import InputError
from wordemb.interrupts import deferred_interrupts
from wordemb.model_folder import open_workshop
from wordemb.progress import Progress, Reporter
from wordemb.runs import CHECKPOINT_SECONDS, HOW_TO_RESUME, Run
from wordemb.threads import count_threads, map_ahead, one_blas_thread, torch_threads


def train_documents(
    corpus: Corpus,
    output: str | os.PathLike[str] | None = None,
    *,
    labelled: Location | Iterable[Any] | None = None,
    label_field: str = "label",
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_every: float = CHECKPOINT_SECONDS,
    threads: int | None = None,
    device: str = "auto",
    encoding: str = "utf-8",
    quiet: bool = False,
    **options: Any,
) -> DocumentEncoder:
    """Train document vectors. `options` are the fields of `Settings`: `dim`, `layers`, `epochs`, `noise`, ...

    `corpus` is as for `train_embeddings`. `labelled` is a file of records, or `(document, label)` pairs, on which the
    model is then fine-tuned. With `output`, the model is saved there, and an interrupted run can be resumed.
    """
    reporter, threads, settings = Reporter(quiet), count_threads(threads), Settings(**options)
    device = choose_device(device)
    sources = find_sources(corpus, encoding=encoding, threads=threads)
    examples = None if labelled is None else read_labelled_documents(labelled, label_field, encoding)
    labels = examples.labels if examples else []
    identity = {
        **asdict(settings),
        "corpus": [source.fingerprint for source in sources],
        "encoding": encoding,
        "data": examples and examples.checksum(),
    }
    with open_workshop(output, overwrite, resume) as workshop, explain_gpu_memory():
        run = Run(workshop, identity, resume=resume)
        tokens = _tokenize(run, sources, settings, threads, reporter)
        settings = replace(settings, min_count=settings.min_count or default_min_count(tokens.tokens))
        features, store = _store_bags(run, tokens, settings, threads)
        settings = replace(settings, epochs=settings.epochs or default_epochs(store.documents))
        epochs = f"{settings.epochs} epoch{'s' * (settings.epochs != 1)}"
        reporter.say(f"{store.documents:,} documents, {len(features):,} features, {epochs} on the {device}")

        network, step = _restore(run, store, settings, len(labels), device)
        corrupter = Corrupter(store.counts, store.documents, settings.samples)
        training = Training(network, store, corrupter, settings)
        first = FirstLayer(training, tokens.tokens, threads, use_kernels=device == "cpu")
        stages: list[Stage] = [first, *(UpperLayer(training, n, first) for n in range(2, settings.layers + 1))]
        if examples:
            stages.append(_fine_tuning(training, features, examples, run))
        _run_stages(stages, network, run, step, threads, checkpoint_every, reporter)

        record = asdict(settings) | {"corpus": describe_sources(sources), "tokens": tokens.tokens}
        record |= {"documents": store.documents, "labelled": examples and len(examples.documents)}
        weights = encoding_weights(network.weights()) | {"idf": corrupter.idf}
        for array in weights.values():  # no loss has seen the last update
            _check_finite(array.sum(), run)
        encoder = DocumentEncoder(features, weights, settings.layers, labels, record)
        workshop.publish(encoder.write)
    return encoder


def _tokenize(run: Run, sources: Sequence[Source], settings: Settings, threads: int, reporter: Reporter) -> TokenStore:
    tokens = TokenStore(run.folder / "tokens")
    with run.reading(remote=any(source.remote for source in sources)), reporter.progress("reading") as progress:
        tokens.fill(sources, settings.max_words, threads, progress.advance)
    if not tokens.tokens:
        raise InputError("holds no text", describe_sources(sources))
    return tokens


def _store_bags(run: Run, tokens: TokenStore, settings: Settings, threads: int) -> tuple[Features, BagStore]:
    run.workshop.keep = True
    limits = {"ngrams": settings.ngrams, "min_count": settings.min_count or 1, "most": settings.max_vocab}
    features, store = store_bags(tokens, run.folder, threads=threads, **limits)
    if store.documents < 2 or len(features) < 2:
        run.workshop.keep = False  # resuming could not help
        if len(features) < 2:
            cause = f"fewer than two words are in --min-count {settings.min_count} documents"
            raise InputError(f"{cause}; give more documents (in plain text, each line is one)")
        raise InputError("the corpus is a single document; give many (in plain text, each line is one)")
    return features, store


def _restore(run: Run, store: BagStore, settings: Settings, labels: int, device: str) -> tuple[Network, int]:
    """The network as the checkpoint has it, if there is one, and the number of steps done."""
    weights, stored = initial_weights(settings, store.counts, store.documents, labels), run.load()
    if stored:
        for name, array in weights.items():
            array[:] = stored[name]
    return Network(weights, device), int(stored["step"][0]) if stored else 0


def _fine_tuning(training: Training, features: Features, examples: Labelled, run: Run) -> Stage:
    parts, tokens = [], 0
    for words, ids in map(tokenize_each, batches_of(examples.documents)):
        parts.append(features.bags(words, ids))
        tokens += len(ids) - parts[-1].size
    bags = Bags.join(parts)
    if not len(bags.features):
        run.workshop.keep = False
        raise InputError("no word of the labelled documents is in the corpus's vocabulary; add them to the corpus")
    return FineTuning(training, bags, examples.targets, tokens)


def _run_stages(
    stages: Sequence[Stage],
    network: Network,
    run: Run,
    done: int,
    threads: int,
    checkpoint_every: float,
    reporter: Reporter,
) -> None:
    """Steps are counted through all stages, and `done` of them need not be run."""
    start, deadline = 0, time.monotonic() + checkpoint_every
    with deferred_interrupts() as signals:
        for stage in stages:
            if 0 <= (step := done - start) < stage.steps and not signals:
                network.start_training(stage.rates, afresh=step == 0)
                progress = reporter.progress(stage.title, stage.words, stage.words_before(step))
                with progress, torch_threads(threads // stage.workers), one_blas_thread():
                    while step < stage.steps and not signals:
                        step = _run_steps(stage, step, run, progress, signals, deadline)
                        done = start + step
                        if signals or time.monotonic() > deadline:
                            run.save(network.weights(), done)
                            deadline = time.monotonic() + checkpoint_every
            start += stage.steps
        if signals and run.resumable:
            reporter.say(HOW_TO_RESUME)


def _run_steps(stage: Stage, step: int, run: Run, progress: Progress, signals: list[int], deadline: float) -> int:
    """Run `step`, and those after it until a signal or the deadline. Returns the first that was not run."""
    later = takewhile(lambda _: not signals and time.monotonic() <= deadline, range(step + 1, stage.steps))
    for loss in map_ahead(stage.run, chain([step], later), stage.workers):
        _check_finite(loss, run)
        progress.note(f"loss {loss:.4g}")
        progress.advance(stage.words_before(step + 1) - stage.words_before(step))
        step += 1
    if step == stage.steps:
        stage.finish()
    return step


def _check_finite(number: float, run: Run) -> None:
    if not math.isfinite(number):
        run.workshop.keep = False  # resuming would diverge again
        raise InputError("training diverged, and nothing was saved; try another --seed, or more --samples")
