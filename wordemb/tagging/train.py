"""Train a tagger: read the data, make a plan, fit a teacher if there is unlabelled text, fit, and publish."""

import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from wordemb.atomic import real_path
from wordemb.corpora.batch import Tokens
from wordemb.corpora.examples import Example
from wordemb.corpora.files import Location
from wordemb.corpora.labelled import LabelledSource
from wordemb.corpora.sources import Corpus, find_sources
from wordemb.devices import choose_device, explain_gpu_memory
from wordemb.errors import InputError, check_choice, check_range
from wordemb.model_folder import MANIFEST, open_workshop
from wordemb.progress import Reporter
from wordemb.runs import CHECKPOINT_SECONDS, Run
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.tagging.heads import Head
from wordemb.tagging.plan import Plan
from wordemb.tagging.settings import PRESETS, RANKING, SHARING, SRL_DESIGNS, choose_recipe
from wordemb.tagging.store import read_heads, write_heads
from wordemb.tagging.tagger import Tagger, load_tagger
from wordemb.tagging.training_data import by_task, read_task
from wordemb.threads import count_threads, one_blas_thread
from wordemb.vectors.store import as_vectors
from wordemb.vectors.table import Vectors

if TYPE_CHECKING:
    from wordemb.tagging.fit import Trainer

Sources = LabelledSource | Iterable[LabelledSource]
Folder = str | os.PathLike[str]


def train_tagger(
    train: Sources | Mapping[str, Sources],
    task: str | None = None,
    output: Folder | None = None,
    *,
    dev: Sources | Mapping[str, Sources] | None = None,
    embeddings: Vectors | Folder | None = None,
    preset: str | None = None,
    column: int | str | None = None,
    word_column: int | None = None,
    tune_embeddings: bool = False,
    unlabelled: Corpus | None = None,
    max_words: int | None = None,
    gazetteer: Location | Sequence[Location] | None = None,
    share: str = "table",
    srl_design: str | None = None,
    init: Tagger | Folder | None = None,
    epochs: int | None = None,
    seed: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_every: float = CHECKPOINT_SECONDS,
    threads: int | None = None,
    device: str = "auto",
    encoding: str = "utf-8",
    quiet: bool = False,
) -> Tagger:
    """Train a tagger for `pos`, `xpos`, `chunk`, `ner` or `srl`, and save it as `output`, if given.

    `train` is a file, `hf:DATASET` or labelled sentences, or a list of those. For several tasks, `train` and `dev` map
    each task to its own, and the task `lm` to unlabelled text. The weights that do best on `dev` are kept.
    """
    reporter, threads = Reporter(quiet), count_threads(threads)
    sources, dev_sources = by_task(train, task, dev)
    ranked = sources.pop(RANKING, None)
    check_choice("--preset", preset or "fast", PRESETS)
    check_choice("--share", share, SHARING)
    check_choice("--srl-design", srl_design or "deep", SRL_DESIGNS)
    check_range("--epochs", epochs, 1)
    check_range("--max-words", max_words, 1)
    check_range("--seed", seed, 0, 2**63)
    if column is not None and len(sources) > 1:
        raise InputError("--column goes with one task; with several, each task's column is found from its content")

    with open_workshop(output, overwrite, resume) as workshop, explain_gpu_memory():
        earlier = Tagger({}) if init is None else init if isinstance(init, Tagger) else load_tagger(init)
        if head := _head_to_continue(earlier, sources):
            _check_inherited(head, embeddings, preset, srl_design)
        encoder, preset = (head.encoder, _preset_of(head)) if head else (None, preset or "fast")
        vectors = as_vectors(embeddings) if embeddings is not None else encoder.features.vectors if encoder else None
        replaces_them = isinstance(embeddings, str | os.PathLike) and real_path(embeddings) == workshop.target
        if replaces_them and vectors and vectors.network:
            raise InputError("is the --embeddings model, whose network would be lost; choose another -o", output)
        if tune_embeddings and vectors is None:
            raise InputError("--tune-embeddings needs --embeddings")
        files = [gazetteer] if isinstance(gazetteer, str | os.PathLike) else list(gazetteer or ())
        lists = Gazetteer.read(files, encoding, encoder.features.gazetteer if encoder else None)
        columns = {"column": column, "word_column": word_column, "encoding": encoding}
        tasks = {
            name: read_task(name, source, dev_sources.get(name), earlier.heads.get(name), reporter, **columns)
            for name, source in sources.items()
        }
        plan = Plan(
            tasks, vectors, lists, preset, share, tune_embeddings, srl_design == "max-over-time", epochs, encoder
        )
        _report_coverage(plan, reporter)
        recipes = plan.recipes()
        limits = {name: max_words or recipe.unlabelled_tokens for name, recipe in recipes.items()}
        ranking_limit = max_words or choose_recipe(RANKING, preset).positions
        plan = replace(plan, ranking_text=_read_text(ranked, ranking_limit, encoding, threads))
        text = _read_text(unlabelled, max(limits.values()), encoding, threads)

        settings = {"preset": preset, "share": share, "srl_design": srl_design, "epochs": epochs, "seed": seed}
        run = Run(workshop, settings | {"tune_embeddings": tune_embeddings} | _contents(plan, text), resume=resume)

        from wordemb.tagging.fit import Trainer  # torch takes seconds to load, so mistakes are reported first

        trainer = Trainer(run, seed, threads, choose_device(device), checkpoint_every, reporter)
        if text is not None:
            plan = replace(plan, model_labelled=_teach(plan, text, limits, trainer))
        heads = earlier.heads | trainer.fit(plan)
        workshop.publish(lambda folder: write_heads(heads, folder))
    return Tagger(heads)


def _head_to_continue(earlier: Tagger, tasks: Iterable[str]) -> Head | None:
    """One of those to be trained further or, for new tasks, the earlier tagger's first."""
    heads = [earlier.heads[task] for task in tasks if task in earlier.heads]
    if len({head.encoder for head in heads}) > 1:
        raise InputError("these tasks have separate encoders in the --init tagger; train them further one at a time")
    return next(iter(heads or earlier.heads.values()), None)


def _preset_of(head: Head) -> str:
    if (preset := head.record.get("preset")) not in PRESETS:
        raise InputError(f"the --init tagger has the unknown preset {preset!r:.60}; please upgrade")
    return str(preset)


def _check_inherited(head: Head, embeddings: object, preset: str | None, srl_design: str | None) -> None:
    shape = head.encoder.architecture
    conflicts = {
        "embeddings": embeddings is not None,
        "preset": preset not in (None, _preset_of(head)),
        "srl-design": shape.roles and srl_design not in (None, SRL_DESIGNS[shape.max_over_time]),
    }
    for option in compress(conflicts, conflicts.values()):
        raise InputError(f"a tagger given to --init keeps its network and its embeddings; leave out --{option}")


def _report_coverage(plan: Plan, reporter: Reporter) -> None:
    tokens = Tokens.of([example.tokens for task in plan.tasks.values() for example in task.train])
    if plan.vectors is not None:
        missing = (plan.vectors.find_rows(tokens.words) < 0)[tokens.ids].mean()
        reporter.say(f"{missing:.1%} of the tokens have no row of their own in the embeddings")
    sample = tokens.edges[:1000]
    marks = plan.gazetteer.mark(tokens.words, tokens.ids[: sample[-1]], sample)
    for (name, entries), own in zip(plan.gazetteer.lists.items(), np.hsplit(marks, len(plan.gazetteer.lists) or 1)):
        reporter.say(
            f"list {name}: {len(entries):,} entries, which cover about {own.any(axis=1).mean():.1%} of the tokens"
        )


def _read_text(corpus: Corpus | None, limit: int, encoding: str, threads: int) -> Tokens | None:
    if corpus is None:
        return None
    from wordemb.tagging.unlabelled import read_unlabelled

    return read_unlabelled(find_sources(corpus, encoding=encoding, threads=threads), limit)


def _contents(plan: Plan, text: Tokens | None) -> dict[str, int | None]:
    """A checksum of each input, by which a run is recognised when it is resumed."""

    def checksum(*parts: Any) -> int:
        return zlib.crc32(b"".join(part.data if hasattr(part, "dtype") else ascii(part).encode() for part in parts))

    return {
        "data": checksum([(name, task.train, task.dev) for name, task in plan.tasks.items()]),
        "corpus": checksum(*plan.ranking_text) if plan.ranking_text else None,
        "unlabelled": checksum(*text) if text else None,
        "init": checksum(*plan.earlier.weights.values()) if plan.earlier else None,
        "embeddings": zlib.crc32(plan.vectors.vectors.data) if plan.vectors is not None else None,
        "gazetteer": checksum(plan.gazetteer.lists) if plan.gazetteer.lists else None,
    }


def _teach(plan: Plan, text: Tokens, limits: Mapping[str, int], trainer: "Trainer") -> dict[str, list[Example]]:
    """An accurate tagger, trained on the labelled data, labels the text. It is kept for a resumed run."""
    from wordemb.tagging.unlabelled import label_with

    folder = trainer.run.folder / "teacher"
    if (folder / MANIFEST).exists():
        teacher = read_heads(folder)
    else:
        teacher = trainer.fit(replace(plan, preset="accurate", max_over_time=False, ranking_text=None), "teacher")
        if trainer.run.resumable:
            folder.mkdir(exist_ok=True)
            write_heads(teacher, folder)
            trainer.run.workshop.keep = True
    with one_blas_thread():
        return label_with(teacher, text, limits, trainer.threads, trainer.reporter)
