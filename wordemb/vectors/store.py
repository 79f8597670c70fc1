"""Vectors in a model folder."""

import os
from pathlib import Path
from typing import Any

from wordemb.corpora.normalize import NORMALIZATION
from wordemb.errors import InputError
from wordemb.locate import BUILT_IN, locate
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
    if path.is_dir() and not (path / MANIFEST).exists() and (path / "hash" / "words.lst").exists():
        from wordemb.vectors.formats import read_senna

        return read_senna(path, encoding)
    if location == "-" or "://" in str(location) or (path.exists() and not path.is_dir()):
        from wordemb.vectors.formats import read_vector_file

        return read_vector_file(path if path.exists() else location, encoding)
    manifest = read_manifest(path)
    if manifest.get("vectors") is None:
        raise InputError("this tagger was trained without embeddings, so it has no vectors", path)
    return read_vectors(path, manifest["vectors"])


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
    with explain_damage(folder):
        if record["normalization"] not in (None, SENNA, NORMALIZATION):
            raise InputError(f"unknown text normalisation {record['normalization']!r}; please upgrade", folder)
        arrays = unpack(map_arrays(folder / "vectors.safetensors"))
        return Vectors(
            read_json(folder / "words.json"),
            arrays["vectors"],
            counts=arrays.get("counts"),
            normalization=record["normalization"],
            subwords=Subwords(arrays["ngram_keys"], arrays["ngram_vectors"]) if "ngram_keys" in arrays else None,
            network=map_arrays(folder / "network.safetensors") if record.get("network") else None,
            training=record["training"],
        )
