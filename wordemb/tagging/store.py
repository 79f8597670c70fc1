"""Taggers in a model folder, which holds their pretrained table too."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from wordemb.corpora.normalize import NORMALIZATION
from wordemb.errors import InputError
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
from wordemb.tagging.runtime import Head
from wordemb.tagging.settings import Architecture
from wordemb.tagging.tagset import TagSet
from wordemb.vectors.store import read_vectors, write_vectors


def save_heads(heads: Mapping[str, Head], folder: str | os.PathLike[str], *, overwrite: bool) -> None:
    with open_workshop(folder, overwrite) as workshop:
        workshop.publish(lambda draft: write_heads(heads, draft))


def write_heads(heads: Mapping[str, Head], folder: Path) -> None:
    tables = [head.features.vectors for head in heads.values() if head.features.vectors is not None]
    for table in tables[1:]:
        if table.index_to_key != tables[0].index_to_key or not np.array_equal(table.vectors, tables[0].vectors):
            raise InputError("taggers that were trained on different embeddings cannot be saved as one model")
    arrays = {f"{task}.{name}": array for task, head in heads.items() for name, array in head.weights.items()}
    write_arrays(folder / "tagger.safetensors", arrays)
    write_json(folder / "features.json", {task: head.features.values for task, head in heads.items()})
    tasks = {
        task: {
            "labels": head.tagset.labels,
            "normalization": NORMALIZATION,
            "pretrained": head.features.vectors is not None,
            "architecture": asdict(head.architecture),
            "training": head.record,
        }
        for task, head in heads.items()
    }
    write_manifest(folder, {"tasks": tasks, "vectors": write_vectors(tables[0], folder) if tables else None})


def read_heads(location: str | os.PathLike[str]) -> dict[str, Head]:
    folder = Path(location).expanduser()
    manifest = read_manifest(folder)
    if not manifest.get("tasks"):
        raise InputError("holds word vectors, not a tagger; `wordemb train-tagger --embeddings` builds on them", folder)
    with explain_damage(folder):
        vectors = read_vectors(folder, manifest["vectors"]) if manifest["vectors"] else None
        arrays, values = map_arrays(folder / "tagger.safetensors"), read_json(folder / "features.json")
        heads = {}
        for task, record in manifest["tasks"].items():
            names = [name for name in arrays if name.startswith(f"{task}.")]
            heads[task] = head = Head(
                TagSet(task, record["labels"]),
                Features(values[task], vectors if record["pretrained"] else None),
                Architecture(**record["architecture"]),
                {name.removeprefix(f"{task}."): arrays[name].astype(np.float32) for name in names},
                record["training"],
            )
            if len(head.weights["feature_table"]) != head.features.rows:
                raise ValueError("features.json does not fit the weights")
        return heads
