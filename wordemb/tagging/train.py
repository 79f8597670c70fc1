"""Train a tagger: read the labelled files, hold some out, fit, and publish."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wordemb.corpora.files import Location, display_name
from wordemb.corpora.labelled import Example, read_labelled
from wordemb.devices import choose_device, explain_gpu_memory
from wordemb.errors import InputError, check_range
from wordemb.model_folder import open_workshop
from wordemb.progress import Reporter
from wordemb.tagging.features import Features
from wordemb.tagging.runtime import Head
from wordemb.tagging.settings import choose_recipe
from wordemb.tagging.store import write_heads
from wordemb.tagging.tagger import Tagger
from wordemb.tagging.tagset import TagSet
from wordemb.threads import count_threads
from wordemb.vectors.store import as_vectors
from wordemb.vectors.table import Vectors

_HELD_OUT_EVERY = 20
_UPOS = set("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split())  # noqa: SIM905


def train_tagger(
    train: Location | Sequence[Location],
    task: str,
    output: str | os.PathLike[str] | None = None,
    *,
    dev: Location | None = None,
    embeddings: Vectors | str | os.PathLike[str] | None = None,
    preset: str = "fast",
    column: int | str | None = None,
    word_column: int | None = None,
    tune_embeddings: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    threads: int | None = None,
    device: str = "auto",
    encoding: str = "utf-8",
    quiet: bool = False,
) -> Tagger:
    """Train a tagger for `pos`, `chunk`, `ner` or `srl` on column files or CoNLL-U, and save it as `output`, if given.

    The weights that do best on `dev` are kept. Without `dev`, every twentieth sentence is held out for that.
    """
    recipe, reporter, threads = choose_recipe(task, preset), Reporter(quiet), count_threads(threads)
    check_range("--epochs", epochs, 1)
    check_range("--seed", seed, 0, 2**63)
    if tune_embeddings and embeddings is None:
        raise InputError("--tune-embeddings needs --embeddings")
    recipe = replace(recipe, architecture=replace(recipe.architecture, tuned=tune_embeddings))
    files = [train] if isinstance(train, str | os.PathLike) else list(train)
    if not files:
        raise InputError("no file to train on")

    with open_workshop(output, overwrite) as workshop, explain_gpu_memory():
        examples: list[Example] = []
        known_labels: list[str] = []

        def read(file: Location) -> tuple[list[Example], str | None]:
            labelled = read_labelled(
                file, task, column=column, word_column=word_column, known_labels=known_labels, encoding=encoding
            )
            reporter.say(labelled.summary)
            return [example for example in labelled.examples if example.labels or task != "srl"], labelled.column_name

        for file in files:
            more, column_name = read(file)
            examples += more
            tagset = TagSet.of(task, examples)
            known_labels = tagset.labels
        if not known_labels:
            raise InputError("every tag is O, so there is nothing to learn; see --column", display_name(files[0]))
        examples, held_out = (examples, read(dev)[0]) if dev is not None else _hold_out(examples)

        vectors = as_vectors(embeddings) if embeddings is not None else None
        tokens = Counter(token for example in examples for token in example.tokens)
        if vectors is not None:
            missing = sum(count for token, count in tokens.items() if token not in vectors) / tokens.total()
            reporter.say(f"{missing:.1%} of the tokens have no row of their own in the embeddings")
        features = Features.learn(tokens, vectors, recipe.min_count)

        from wordemb.tagging.fit import fit  # torch takes seconds to load, so mistakes are reported first

        device = choose_device(device)
        fitted = fit(
            examples,
            held_out,
            features,
            tagset,
            recipe,
            epochs=epochs,
            seed=seed,
            threads=threads,
            device=device,
            reporter=reporter,
        )
        record = {
            "files": [Path(display_name(file).partition("?")[0]).name for file in files],
            "sentences": len(examples),
            "preset": preset,
            "seed": seed,
            "epochs": fitted.epochs,
            "best_epoch": fitted.best_epoch,
            "dev_f1": round(fitted.dev_f1, 2) if held_out else None,
        }
        if task == "pos":
            by_labels = "upos" if _UPOS.issuperset(tagset.labels) else "xpos"
            record["conllu_column"] = column_name if column_name in ("upos", "xpos") else by_labels
        heads = {task: Head(tagset, features, recipe.architecture, fitted.weights, record)}
        workshop.publish(lambda folder: write_heads(heads, folder))
    return Tagger(heads)


def _hold_out(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """A few sentences could not tell a good epoch from a lucky one, so a small set is all used for training."""
    if len(examples) < 50 * _HELD_OUT_EVERY:
        return examples, []
    return [example for index, example in enumerate(examples) if index % _HELD_OUT_EVERY], examples[::_HELD_OUT_EVERY]
