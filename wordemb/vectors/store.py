"""Vectors in a model folder."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from wordemb.corpora.normalize import NORMALIZATION
from wordemb.errors import InputError
from wordemb.expect import expect, shaped, strings, whole_number
from wordemb.locate import BUILT_IN, SENNA_FILES, check_contained, locate
from wordemb.model_folder import (
    MANIFEST,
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
from wordemb.vectors.subwords import Subwords
from wordemb.vectors.table import SENNA, Vectors


def load_vectors(location: str | os.PathLike[str] = BUILT_IN, *, encoding: str = "utf-8") -> Vectors:
    """Open a model folder or Hub id, a word2vec, GloVe or fastText `.vec` file, or a SENNA folder."""
    path = locate(location)
    if path.is_dir() and not (path / MANIFEST).exists() and (path / SENNA_FILES[0]).exists():
        from wordemb.vectors.formats import read_senna

        check_contained(path, SENNA_FILES)
        return read_senna(path, encoding)
    if location == "-" or "://" in str(location) or (path.exists() and not path.is_dir()):
        from wordemb.vectors.formats import read_vector_file

        return read_vector_file(path if path.exists() else location, encoding)
    manifest = read_manifest(path)
    if manifest.get("vectors") is None:
        reason = "this tagger was trained without embeddings, so it" if manifest.get("tasks") else "this model"
        raise InputError(f"{reason} has no vectors", path)
    vectors = read_vectors(path, manifest["vectors"])
    with explain_damage(path):
        expect(vectors.is_finite(), "some vectors are not finite")
    return vectors


def as_vectors(vectors: Vectors | str | os.PathLike[str]) -> Vectors:
    """A table to build on. It is read as UTF-8, since a command's --encoding is that of its text."""
    try:
        return vectors if isinstance(vectors, Vectors) else load_vectors(vectors)
    except InputError as error:
        raise InputError(
            str(error).replace("as in --encoding", "and convert it: wordemb export FILE -o NEW --encoding")
        ) from None


def save_vectors(vectors: Vectors, folder: str | os.PathLike[str], *, overwrite: bool) -> None:
    with open_workshop(folder, overwrite) as workshop:
        workshop.publish(lambda draft: write_model(vectors, draft))


def write_model(vectors: Vectors, folder: Path) -> None:
    if vectors.network:
        write_arrays(folder / "network.safetensors", vectors.network)
    write_manifest(folder, {"vectors": write_vectors(vectors, folder) | {"network": bool(vectors.network)}})


def write_vectors(vectors: Vectors, folder: Path) -> dict[str, Any]:
    """Write the table's files, and return its part of the manifest."""
    arrays = {"vectors": vectors.vectors}
    if vectors.counts is not None:
        arrays["counts"] = vectors.counts
    if vectors.subwords is not None:
        arrays["ngram_keys"], arrays["ngram_vectors"] = vectors.subwords
    write_arrays(folder / "vectors.safetensors", arrays)
    write_json(folder / "words.json", vectors.index_to_key)
    shape = {"words": len(vectors), "dim": vectors.vector_size}
    return shape | {"normalization": vectors.normalization, "training": vectors.training}


def read_vectors(folder: Path, record: dict[str, Any]) -> Vectors:
    """The tables' own numbers stay unread, since a tagger needs few of them. `Vectors.embed` checks those."""
    with explain_damage(folder):
        check_normalization(record, (None, SENNA, NORMALIZATION), folder)
        arrays = unpack(map_arrays(folder / "vectors.safetensors"))
        words = strings(read_json(folder / "words.json"), "the words")
        expect(words, "it has no words")
        expect(len(words) == record["words"], f"words.json has {len(words):,} words, not as many as {MANIFEST} says")
        table = _table(arrays, "vectors", len(words), whole_number(record["dim"], "dim", 1, 2**31))
        counts = shaped(arrays, "counts", len(words)) if "counts" in arrays else None
        expect(counts is None or 0 <= counts.min() <= counts.max() < 2**62, "some counts are out of range")
        expect(isinstance(record["training"], dict), "the record of its training is no JSON object")
        return Vectors(
            words,
            table,
            counts=counts,
            normalization=record["normalization"],
            subwords=_read_subwords(arrays, table.shape[1]),
            network=_read_network(folder, record["training"]) if record.get("network") else None,
            training=record["training"],
        )


def check_normalization(record: dict[str, Any], known: tuple[str | None, ...], folder: Path) -> None:
    if record["normalization"] not in known:
        raise InputError(f"unknown text normalisation {record['normalization']!r:.60}; please upgrade", folder)


def _table(arrays: dict[str, np.ndarray], name: str, rows: int, dim: int) -> np.ndarray:
    expect(arrays[name].dtype in (np.float16, np.float32), f"{name} holds no 16-bit or 32-bit floats")
    return shaped(arrays, name, rows, dim)


def _read_subwords(arrays: dict[str, np.ndarray], dim: int) -> Subwords | None:
    if arrays.keys().isdisjoint(["ngram_keys", "ngram_vectors"]):
        return None
    keys = arrays["ngram_keys"]
    is_list = keys.dtype == np.uint64 and keys.ndim == 1 and len(keys)
    expect(is_list and (keys[1:] > keys[:-1]).all(), "ngram_keys are not a sorted list of 64-bit keys")
    return Subwords(keys, _table(arrays, "ngram_vectors", len(keys), dim))


def _read_network(folder: Path, training: dict[str, Any]) -> dict[str, np.ndarray]:
    """Only further training uses the arrays, and checks them against these settings."""
    expect(isinstance(training["scorer"], str), "its scorer has no name")
    for name in ("window", "hidden"):
        whole_number(training[name], name, 1, 2**31)
    return map_arrays(folder / "network.safetensors")
