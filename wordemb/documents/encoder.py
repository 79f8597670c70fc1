"""A finished document model. It needs numpy and scipy, and never imports torch."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wordemb.corpora.documents import Document
from wordemb.corpora.files import Location
from wordemb.corpora.normalize import NORMALIZATION
from wordemb.documents.features import Bags, Features, tokenize_each
from wordemb.documents.reading import Batches, batches_of, batches_of_sources, file_sources
from wordemb.documents.search import Encoded, Match, nearest, parts_of_codes
from wordemb.documents.settings import MAX_DIM, MAX_LAYERS
from wordemb.documents.weights import Weights, upper_layers
from wordemb.errors import InputError, check_range
from wordemb.expect import expect, shaped, strings, whole_number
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
from wordemb.threads import count_threads, map_ahead
from wordemb.vectors.search import unit
from wordemb.vectors.store import check_normalization

# The reader cannot feed more than this many.
_MAX_THREADS = 8


class DocumentEncoder:
    """A document is a string or a list of tokens. Its code has length 1, or is zero if none of its words is known."""

    def __init__(
        self, features: Features, weights: Weights, layers: int, labels: Sequence[str | int], training: dict[str, Any]
    ) -> None:
        self.features, self.weights, self.layers = features, weights, layers
        self.labels, self.training = list(labels), training
        self.dim: int = weights["encoder"].shape[1]

    def __repr__(self) -> str:
        return f"<DocumentEncoder: {len(self.features):,} features, {self.dim} dimensions>"

    def encode(self, documents: str | Iterable[Document], *, threads: int | None = None) -> np.ndarray:
        """A row for each document, or one vector for one string."""
        if isinstance(documents, str):
            return self.encode([documents], threads=1)[0]
        return self._join(self.stream(batches_of(documents), threads))

    def encode_files(
        self, files: Location | Iterable[Location], *, encoding: str = "utf-8", threads: int | None = None
    ) -> np.ndarray:
        """A row for each document of some files, folders, globs, URLs or Hub data sets."""
        sources = file_sources(files, encoding, count_threads(threads))
        return self._join(self.stream(batches_of_sources(sources), threads))

    def most_similar(self, query: Document, among: np.ndarray | Iterable[Document], topn: int = 10) -> list[Match]:
        """The `(row, cosine, document)` nearest to `query`, among documents or, much faster, among their codes."""
        check_range("topn", topn, 1)
        if isinstance(among, np.ndarray) and among.dtype.kind not in "OUT":
            return nearest(self.encode_queries([query]), parts_of_codes(among, self.dim), topn)[0]
        return nearest(self.encode_queries([query]), self.stream(batches_of(among)), topn)[0]

    def predict(self, documents: Iterable[Document]) -> list[str | int]:
        """The likeliest label of each document, for a model that was fine-tuned."""
        return [label for labels in self.stream_labels(batches_of(documents)) for label in labels]

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        with open_workshop(folder, overwrite) as workshop:
            workshop.publish(self.write)

    def write(self, folder: Path) -> None:
        write_arrays(folder / "documents.safetensors", self.weights)
        write_json(folder / "words.json", self.features.terms)
        shape = {"features": len(self.features), "dim": self.dim, "layers": self.layers, "labels": self.labels}
        write_manifest(folder, {"documents": shape | {"normalization": NORMALIZATION, "training": self.training}})

    def encode_queries(self, queries: Sequence[Document]) -> np.ndarray:
        codes = self.encode(queries, threads=1)
        for query, code in zip(queries, codes):
            if not code.any():
                raise InputError(f"the model knows no word of the query {query!r:.80}")
        return codes

    def stream(
        self, batches: Batches, threads: int | None = None, advance: Callable[[int], object] = lambda words: None
    ) -> Generator[Encoded, None, None]:
        """Each batch with its codes, in order. `advance` hears how many words it held."""
        for documents, bags, codes in self._run(batches, threads, advance):
            codes[bags.lengths == 0] = 0
            yield Encoded(unit(codes), documents)

    def stream_labels(self, batches: Batches, threads: int | None = None) -> Generator[list[str | int], None, None]:
        if not self.labels:
            raise InputError("this model has no labels; train one with --labelled")
        for _, _, codes in self._run(batches, threads, lambda words: None):
            logits = codes @ self.weights["classifier"].T + self.weights["classifier_bias"]
            yield [self.labels[best] for best in logits.argmax(axis=1)]

    def _run(
        self, batches: Batches, threads: int | None, advance: Callable[[int], object]
    ) -> Generator[tuple[list[Document], Bags, np.ndarray], None, None]:
        def run(documents: list[Document]) -> tuple[int, list[Document], Bags, np.ndarray]:
            words, ids = tokenize_each(documents)
            bags = self.features.bags(words, ids)
            return len(ids) - len(documents), documents, bags, self._codes(bags)

        with closing(batches), closing(map_ahead(run, batches, min(count_threads(threads), _MAX_THREADS))) as results:
            for words, documents, bags, codes in results:
                advance(words)
                yield documents, bags, codes

    def _codes(self, bags: Bags) -> np.ndarray:
        """As `Network.codes`."""
        weights, starts = self.weights, np.concatenate([[0], np.cumsum(bags.lengths)])
        inputs = csr_array((bags.inputs(weights["idf"]), bags.features, starts), (bags.size, len(self.features)))
        codes = (inputs @ weights["encoder"] - weights["mean"]) / weights["deviation"]
        if not np.isfinite(codes).all():
            raise InputError("the model is damaged (encoder is not finite)")
        for layer in upper_layers(self.layers):
            codes = np.tanh(codes @ weights[layer].T + weights[f"{layer}_bias"])
        return codes

    def _join(self, parts: Iterable[Encoded]) -> np.ndarray:
        return np.concatenate([np.zeros((0, self.dim), np.float32), *(part.codes for part in parts)])


def load_document_encoder(location: str | os.PathLike[str]) -> DocumentEncoder:
    """Open a model folder or Hub id that `train-documents` made."""
    folder = locate(location)
    advice = "not a document model; `wordemb train-documents` makes one"
    if folder.is_file():
        raise InputError(f"is a file, {advice}", folder)
    manifest = read_manifest(folder, accept_documents=True)
    if "documents" not in manifest:
        raise InputError(f"holds {'a tagger' if manifest.get('tasks') else 'word vectors'}, {advice}", folder)
    with explain_damage(folder):
        check_normalization(manifest["documents"], (NORMALIZATION,), folder)
        return _read_model(folder, manifest["documents"])


def _read_model(folder: Path, record: dict[str, Any]) -> DocumentEncoder:
    """The encoder's table stays unread, since a query needs few of its rows. `_codes` checks those."""
    features = Features(strings(read_json(folder / "words.json"), "the features"))
    weights, dim = map_arrays(folder / "documents.safetensors"), whole_number(record["dim"], "dim", 1, MAX_DIM)
    layers, labels = whole_number(record["layers"], "layers", 1, MAX_LAYERS), record["labels"]
    expect(isinstance(labels, list) and all(isinstance(label, str | int) for label in labels), "a label is no name")

    shapes = {"encoder": (len(features), dim), "idf": (len(features),), "mean": (dim,), "deviation": (dim,)}
    for name, rows in [*((layer, dim) for layer in upper_layers(layers)), ("classifier", len(labels))]:
        shapes |= {name: (rows, dim), f"{name}_bias": (1, rows)} if rows else {}
    expect(weights.keys() == shapes.keys(), "its weights do not fit its layers and labels")
    for name, shape in shapes.items():
        expect(shaped(weights, name, *shape).dtype == np.float32, f"{name} holds no 32-bit floats")
        expect(name == "encoder" or np.isfinite(weights[name]).all(), f"{name} is not finite")
    expect(weights["idf"].min() > 0 and weights["deviation"].min() > 0, "idf or deviation is not positive")
    return DocumentEncoder(features, weights, layers, labels, record["training"])
