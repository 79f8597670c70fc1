"""Taggers in a model folder, which holds their pretrained table too."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from wordemb.corpora.normalize import NORMALIZATION
from wordemb.errors import InputError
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
from wordemb.tagging.features import Features
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.tagging.heads import Head, RoleHead
from wordemb.tagging.rolesets import Rolesets
from wordemb.tagging.runtime import Encoder
from wordemb.tagging.settings import Architecture, Stack
from wordemb.tagging.tagset import TagSet
from wordemb.vectors.store import read_vectors, write_vectors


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


def read_heads(location: str | os.PathLike[str]) -> dict[str, Head]:
    folder = locate(location)
    manifest = read_manifest(folder)
    if not manifest.get("tasks"):
        raise InputError("holds word vectors, not a tagger; `wordemb train-tagger --embeddings` builds on them", folder)
    with explain_damage(folder):
        vectors = read_vectors(folder, manifest["vectors"]) if manifest["vectors"] else None
        lists, weights = read_json(folder / "features.json"), _by_owner(map_arrays(folder / "tagger.safetensors"))
        encoders = {}
        for name, record in manifest["encoders"].items():
            if record["normalization"] != NORMALIZATION:
                raise InputError(f"unknown text normalisation {record['normalization']!r}; please upgrade", folder)
            table, gazetteer = vectors if record["pretrained"] else None, Gazetteer(lists[name]["gazetteer"])
            features = Features(lists[name]["values"], table, weights[name].pop("whitening"), gazetteer)
            encoders[name] = Encoder(features, _read_architecture(record["architecture"]), weights[name])
        heads: dict[str, Head] = {}
        for task, record in manifest["tasks"].items():
            if task == "pos" and record["training"]["conllu_column"] not in ("upos", "xpos"):
                raise ValueError("its POS tags belong in no CoNLL-U column")
            parts = encoders[record["encoder"]], TagSet(task, record["labels"]), weights[task], record["training"]
            heads[task] = RoleHead(*parts, Rolesets(lists[task]["rolesets"])) if task == "srl" else Head(*parts)
        return heads


def _by_owner(arrays: Mapping[str, np.ndarray]) -> dict[str, dict[str, np.ndarray]]:
    weights: dict[str, dict[str, np.ndarray]] = {}
    for key, array in arrays.items():
        owner, _, name = key.partition(".")
        weights.setdefault(owner, {})[name] = array.astype(np.int64 if name == "known_words" else np.float32)
    return weights


def _read_architecture(record: dict[str, Any]) -> Architecture:
    stacks: dict[str, Any] = {
        name: Stack(**stack | {"dilations": tuple(stack["dilations"])})
        for name in ("sentence", "roles")
        if (stack := record[name])
    }
    return Architecture(**record | stacks)
