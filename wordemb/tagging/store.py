"""Taggers in a model folder, which holds their pretrained table too."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from wordemb.corpora.limits import MAX_SENTENCE
from wordemb.corpora.normalize import NORMALIZATION
from wordemb.corpora.spans import VERB
from wordemb.corpora.tasks import TASKS
from wordemb.errors import InputError
from wordemb.expect import expect, is_within, shaped, strings, whole_number
from wordemb.locate import locate
from wordemb.model_folder import (
    explain_damage,
    map_arrays,
    open_workshop,
    read_json,
    read_manifest,
    write_arrays,
    write_json,
    write_manifest,
)
from wordemb.quantize import unpack
from wordemb.tagging.features import SLOTS, Features
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.tagging.heads import MAX_WEIGHT, Head, RoleHead
from wordemb.tagging.rolesets import Rolesets
from wordemb.tagging.runtime import Encoder
from wordemb.tagging.settings import Architecture, Stack
from wordemb.tagging.tagset import TagSet
from wordemb.vectors.store import check_normalization, read_vectors, write_vectors
from wordemb.vectors.table import Vectors

_MAX_WIDTH = 1 << 14


def save_heads(heads: Mapping[str, Head], folder: str | os.PathLike[str], *, overwrite: bool) -> None:
    with open_workshop(folder, overwrite) as workshop:
        workshop.publish(lambda draft: write_heads(heads, draft))


def write_heads(heads: Mapping[str, Head], folder: Path) -> None:
    names = {encoder: f"encoder{n}" for n, encoder in enumerate(dict.fromkeys(head.encoder for head in heads.values()))}
    tables = [encoder.features.vectors for encoder in names if encoder.features.vectors is not None]
    for table in tables[1:]:
        if table.index_to_key != tables[0].index_to_key or not np.array_equal(table.vectors, tables[0].vectors):
            raise InputError("taggers that were trained on different embeddings cannot be saved as one model")
    weights = {name: {**encoder.weights, "whitening": encoder.features.whitening} for encoder, name in names.items()}
    weights |= {task: dict(head.weights) for task, head in heads.items()}
    arrays = {f"{owner}.{name}": array for owner, some in weights.items() for name, array in some.items()}
    write_arrays(folder / "tagger.safetensors", arrays)

    lists: dict[str, Any] = {
        name: {"values": encoder.features.values, "gazetteer": encoder.features.gazetteer.lists}
        for encoder, name in names.items()
    }
    lists |= {task: {"rolesets": head.rolesets.counts} for task, head in heads.items() if isinstance(head, RoleHead)}
    write_json(folder / "features.json", lists)

    encoders = {
        name: {
            "normalization": NORMALIZATION,
            "pretrained": encoder.features.vectors is not None,
            "architecture": asdict(encoder.architecture),
        }
        for encoder, name in names.items()
    }
    tasks = {
        task: {"encoder": names[head.encoder], "labels": head.tagset.labels, "training": head.record}
        for task, head in heads.items()
    }
    vectors = write_vectors(tables[0], folder) if tables else None
    write_manifest(folder, {"tasks": tasks, "encoders": encoders, "vectors": vectors})


class _Weights(dict[str, np.ndarray]):
    """One encoder's or head's. An array that its network never asks for shows that the manifest describes another."""

    def __init__(self) -> None:
        self.used: set[str] = set()

    def __getitem__(self, name: str) -> np.ndarray:
        self.used.add(name)
        return super().__getitem__(name)

    def check_all_used(self) -> None:
        expect(self.used >= self.keys(), f"its network has no place for {', '.join(sorted(self.keys() - self.used))}")


def read_heads(location: str | os.PathLike[str]) -> dict[str, Head]:
    """The kernels check no index, so nothing in the files is taken on trust."""
    folder = locate(location)
    manifest = read_manifest(folder)
    if not manifest.get("tasks"):
        raise InputError("holds word vectors, not a tagger; `wordemb train-tagger --embeddings` builds on them", folder)
    with explain_damage(folder):
        vectors = read_vectors(folder, manifest["vectors"]) if manifest["vectors"] else None
        lists, weights = read_json(folder / "features.json"), _by_owner(map_arrays(folder / "tagger.safetensors"))
        encoders, heads = {}, {}
        for name, record in manifest["encoders"].items():
            check_normalization(record, (NORMALIZATION,), folder)
            features = _read_features(lists[name], vectors if record["pretrained"] else None, weights[name])
            encoders[name] = Encoder(features, _read_architecture(record["architecture"]), weights[name])
            weights[name].check_all_used()
        for task, record in manifest["tasks"].items():
            if task not in TASKS:
                raise InputError(f"unknown task {task!r:.60}; please upgrade", folder)
            _check_training(task, record["training"])
            parts = encoders[record["encoder"]], _read_tagset(task, record["labels"]), weights[task], record["training"]
            heads[task] = RoleHead(*parts, _read_rolesets(lists[task]["rolesets"])) if task == "srl" else Head(*parts)
            weights[task].check_all_used()
        return heads


def _by_owner(arrays: Mapping[str, np.ndarray]) -> dict[str, _Weights]:
    weights: dict[str, _Weights] = {}
    for key, array in unpack(arrays).items():
        owner, _, name = key.partition(".")
        if name == "known_words":
            expect(array.dtype == np.int64 and array.ndim == 1, f"{key} is not a list of checksums")
            weight = array.copy()
        else:
            weight = array.astype(np.float32)
            expect(array.dtype.kind == "f" and is_within(weight, MAX_WEIGHT), f"{key} holds impossible numbers")
        weights.setdefault(owner, _Weights())[name] = weight
    return weights


def _read_features(lists: dict[str, Any], vectors: Vectors | None, weights: _Weights) -> Features:
    values = [strings(some, "the feature values") for some in lists["values"]]
    expect(len(values) == len(SLOTS), f"it has {len(values)} kinds of feature, not {len(SLOTS)}")
    gazetteer = Gazetteer({name: strings(some, "a gazetteer's entries") for name, some in lists["gazetteer"].items()})
    dim = 0 if vectors is None else vectors.vector_size
    whitening = shaped(weights, "whitening", dim, dim)
    del weights["whitening"]
    return Features(values, vectors, whitening, gazetteer)


def _read_architecture(record: dict[str, Any]) -> Architecture:
    def stack(width: Any, pooled: Any, dilations: Any) -> Stack:
        return Stack(
            whole_number(width, "a width", 1, _MAX_WIDTH),
            whole_number(pooled, "a pooled width", 0, _MAX_WIDTH),
            tuple(whole_number(dilation, "a dilation", 1, MAX_SENTENCE) for dilation in dilations),
        )

    whole_number(record["window"], "the window", 1, MAX_SENTENCE)
    roles = None if record["roles"] is None else stack(**record["roles"])
    stacks: dict[str, Any] = {"sentence": stack(**record["sentence"]), "roles": roles}
    return Architecture(**record | stacks)


def _read_tagset(task: str, labels: Any) -> TagSet:
    _check_writable(strings(labels, "the labels"))
    expect(labels and len(set(labels)) == len(labels), f"{task} has no labels, or one of them twice")
    expect(task != "srl" or VERB in labels, f"srl lacks the label {VERB}")
    return TagSet(task, labels)


def _read_rolesets(counts: Any) -> Rolesets:
    expect(all(type(n) is int for some in counts.values() for n in some.values()), "the rolesets are not counted")
    rolesets = Rolesets(counts)
    _check_writable(rolesets.names)
    return rolesets


def _check_writable(labels: list[str]) -> None:
    text = "".join(labels).encode()
    expect(b"\n" not in text and b"\r" not in text, "a label holds a line break")


def _check_training(task: str, record: dict[str, Any]) -> None:
    """The parts of the record that tagging relies on."""
    expect(task != "pos" or record["conllu_column"] in ("upos", "xpos"), "its POS tags belong in no CoNLL-U column")
    if (line := record.get("calibration")) is not None:
        expect(len(line) == 2 and all(abs(number) <= MAX_WEIGHT for number in line), "its calibration is no line")
