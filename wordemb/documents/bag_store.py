"""A corpus's bags on disk, and the order in which they are trained on.

The file is cut into small pages of whole bags. A step reads pages from all over the corpus, so that a corpus sorted by
subject is still well mixed, and its content depends on the seed and the step's number alone.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from wordemb.atomic import atomic_file
from wordemb.corpora.segments import BOUNDARY
from wordemb.corpora.token_store import TokenStore
from wordemb.documents.features import Bags, Features, choose_terms
from wordemb.model_folder import map_arrays, read_json, write_arrays, write_json
from wordemb.threads import map_ahead

_BLOCK_TOKENS = 1 << 20
_PAGE_ENTRIES = 2048
_PAGES_PER_STEP = 128
# Each thread holds some 150 MB while it makes bags.
_MAX_THREADS = 4


class BagStore:
    """`counts` says how many of the `documents` hold each feature. Documents without a feature are left out."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "bags.bin"
        index = map_arrays(folder / "bags.safetensors")
        self._edges, self.counts, self.documents = index["edges"], index["counts"], int(index["documents"][0])
        self.steps_per_epoch = -(-(len(self._edges) - 1) // _PAGES_PER_STEP)

    def read(self, seed: int, step: int) -> Bags:
        epoch, part = divmod(step, self.steps_per_epoch)
        pages = _page_order(seed, epoch, len(self._edges) - 1)[part :: self.steps_per_epoch]
        chunks = []
        with self._file.open("rb") as file:
            for start, end in zip(self._edges[pages].tolist(), self._edges[pages + 1].tolist()):
                file.seek(4 * start)
                chunks.append(file.read(4 * (end - start)))
        entries = np.frombuffer(b"".join(chunks), np.int32)
        ends = entries == BOUNDARY
        return Bags(np.cumsum(ends)[~ends], entries[~ends].astype(np.int64), int(np.count_nonzero(ends)))


@lru_cache(maxsize=2)
def _page_order(seed: int, epoch: int, pages: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(pages)


def store_bags(
    tokens: TokenStore, folder: Path, *, ngrams: int, min_count: int, most: int, threads: int
) -> tuple[Features, BagStore]:
    """Choose the features and write the bags. What an earlier call has finished is not done again."""

    def choose_words() -> list[str]:
        counts = tokens.count_words(capacity=max(2_000_000, 4 * most))
        return sorted(sorted(counts), key=counts.__getitem__, reverse=True)[:most]

    words = _remember(folder / "words.json", choose_words)
    tokens.encode(words)
    limits = {"ngrams": ngrams, "min_count": min_count, "most": most}
    features = Features(_remember(folder / "terms.json", lambda: choose_terms(words, _blocks(tokens), **limits)))
    if not (folder / "bags.safetensors").exists():
        parts = map_ahead(lambda ids: features.bags(words, ids), _blocks(tokens), min(threads, _MAX_THREADS))
        _write(parts, len(features), folder)
    return features, BagStore(folder)


def _remember(path: Path, make: Callable[[], Any]) -> Any:
    if not path.exists():
        write_json(path, make())
    return read_json(path)


def _blocks(tokens: TokenStore) -> Iterator[np.ndarray]:
    """The ids of whole documents."""
    unfinished: list[np.ndarray] = []
    for start in range(0, len(tokens), _BLOCK_TOKENS):
        ids = tokens.read(start, _BLOCK_TOKENS)
        end = np.flatnonzero(ids == BOUNDARY).max(initial=-1) + 1
        if end:
            yield np.concatenate([*unfinished, ids[:end]])
            unfinished = []
        unfinished.append(ids[end:])
    if any(map(len, unfinished)):  # cut short by --max-words
        yield np.concatenate([*unfinished, [BOUNDARY]])


def _write(parts: Iterable[Bags], features: int, folder: Path) -> None:
    counts, edges, documents, written = np.zeros(features, np.int64), [np.zeros(1, np.int64)], 0, 0
    with atomic_file(folder / "bags.bin") as file:
        for bags in parts:
            lengths = bags.lengths[bags.lengths > 0]
            file.write(np.insert(bags.features.astype(np.int32), np.cumsum(lengths), BOUNDARY).data)
            ends = np.cumsum(lengths + 1)
            edges.append(written + ends[np.diff(ends // _PAGE_ENTRIES, append=-1) != 0])
            counts += np.bincount(bags.features, minlength=features)
            documents, written = documents + len(lengths), written + len(bags.features) + len(lengths)
    index = {"edges": np.concatenate(edges), "counts": counts, "documents": np.array([documents])}
    write_arrays(folder / "bags.safetensors", index)
