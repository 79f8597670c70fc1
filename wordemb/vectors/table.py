"""A table of word vectors, with gensim's query methods under gensim's names."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import repeat
from typing import Any

import numpy as np

from wordemb.corpora.normalize import NORMALIZATION, normalize
from wordemb.devices import choose_query_device, explain_gpu_memory
from wordemb.errors import InputError, UnknownWordError, check_range
from wordemb.vectors.search import Searcher, unit
from wordemb.vectors.subwords import Subwords

Key = str | np.ndarray
Keys = Key | Iterable[Key | tuple[Key, float]] | None
Neighbors = list[tuple[str, float]]

SENNA = "senna"
# The first look-ups scan the list, since indexing it takes longer than a whole query.
_SCANS = 8
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)*")


class Vectors:
    """`normalization` names the spelling of `words`. Without one they are taken as they are, cased or not."""

    def __init__(
        self,
        words: Sequence[str],
        vectors: np.ndarray,
        *,
        counts: np.ndarray | None = None,
        normalization: str | None = None,
        subwords: Subwords | None = None,
        network: Mapping[str, np.ndarray] | None = None,
        training: Mapping[str, Any] | None = None,
    ) -> None:
        self.index_to_key = list(words)
        self.vectors = np.ascontiguousarray(vectors, np.float32)
        if self.vectors.ndim != 2 or len(self.vectors) != len(words):
            raise ValueError(f"{len(words)} words do not fit vectors of shape {self.vectors.shape}")
        self.counts = counts
        self.normalization = normalization
        self.subwords = subwords
        self.network = network or {}
        self.training = dict(training or {})
        self._searcher = Searcher(self.vectors)
        self._scans_left = _SCANS

    @cached_property
    def key_to_index(self) -> dict[str, int]:
        return dict(zip(self.index_to_key, range(len(self))))

    @property
    def vector_size(self) -> int:
        return self.vectors.shape[1]

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index_to_key)

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, {self.vector_size} dimensions>"

    def __contains__(self, word: str) -> bool:
        """Whether the word has a row of its own. Others may still get a vector from their subwords."""
        return self.find_row(word, -1) >= 0

    def __getitem__(self, words: str | int | Iterable[str]) -> np.ndarray:
        if isinstance(words, int | np.integer):
            return self.vectors[words].copy()
        return self.get_vector(words) if isinstance(words, str) else np.stack(list(map(self.get_vector, words)))

    def is_finite(self) -> bool:
        return self._searcher.is_finite()

    def find_row(self, word: str, default: int) -> int:
        """The row of the word as it is spelt, or else of its normalised spelling."""
        if self._scans_left > 0 and self.normalization == NORMALIZATION:
            self._scans_left -= 1
            with suppress(ValueError):
                return self.index_to_key.index(normalize(word))
        rows = self.key_to_index
        row = rows.get(word)
        if row is None and self.normalization is None:
            row = rows.get(unicodedata.normalize("NFC", word))
        if row is None:
            plain = normalize(word).replace(" ", "_")
            row = rows.get(_NUMBER.sub("0", plain) if self.normalization == SENNA else plain)
        if row is None and self.normalization is None:
            row = self._normalized_rows.get(plain)
        return default if row is None else row

    @cached_property
    def _normalized_rows(self) -> dict[str, int]:
        """For a cased table: `france` finds `France` if it has no row itself."""
        return {normalize(word).replace(" ", "_"): row for row, word in reversed(list(enumerate(self)))}

    def has_index_for(self, key: str) -> bool:
        return key in self

    def get_index(self, key: str, default: int | None = None) -> int:
        row = self.find_row(key, -1)
        if row < 0 and default is None:
            raise UnknownWordError(key, self.suggest(key))
        return row if row >= 0 or default is None else default

    def get_vector(self, key: str, norm: bool = False) -> np.ndarray:
        row = self.find_row(key, -1)
        vector = self.vectors[row].copy() if row >= 0 else self.embed([key])[0]
        if row < 0 and not vector.any():
            raise UnknownWordError(key, self.suggest(key))
        return unit(vector) if norm else vector

    def find_rows(self, tokens: Sequence[str]) -> np.ndarray:
        """`find_row` for many tokens at once, with -1 for those that have none."""
        if self.normalization == NORMALIZATION and len(tokens) > _SCANS:
            plain = normalize("\n".join(tokens)).replace(" ", "_").split("\n")
            if len(plain) == len(tokens):
                rows = self.key_to_index
                return np.array(list(map(rows.get, tokens, map(rows.get, plain, repeat(-1)))), np.int64)
        return np.array([self.find_row(token, -1) for token in tokens], np.int64)

    def embed(self, tokens: Sequence[str], rows: np.ndarray | None = None) -> np.ndarray:
        """A vector for every token: its row, or a guess from its parts and subwords, or zeros."""
        rows = self.find_rows(tokens) if rows is None else rows
        result = self.vectors[rows] if len(self) else np.zeros((len(tokens), self.vector_size), np.float32)
        if len(unknown := np.flatnonzero(rows < 0)):
            from wordemb.vectors.unknown import guess_vectors

            result[unknown] = guess_vectors(self, [tokens[index] for index in unknown.tolist()])
        if not np.isfinite(result).all():
            raise InputError("the model is damaged (some vectors are not finite)")
        return result

    def suggest(self, word: str, count: int = 3) -> list[str]:
        """Words of the table that are spelt most like `word`."""
        from wordemb.vectors.unknown import similar_spellings

        return similar_spellings(word, self.index_to_key, count)

    def most_similar(
        self, positive: Keys = None, negative: Keys = None, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """(word, cosine) pairs nearest to the sum of `positive` less `negative`, which are themselves left out.

        With `topn=None`, the cosine of every word as an array.
        """
        query, own_rows = self._combine(positive, negative)
        limit = self._limit(restrict_vocab)
        if topn is None:
            return self._searcher.cosines(query, slice(limit))
        if topn < 1:
            return []
        return self._name(*self._searcher.nearest(query, topn + len(own_rows), limit), own_rows, topn)

    def most_similar_batch(
        self, queries: Iterable[Keys], topn: int = 10, restrict_vocab: int | None = None, *, device: str = "auto"
    ) -> list[Neighbors]:
        """`most_similar(query)` for each query, much faster than one by one."""
        check_range("topn", topn, 1)
        device = choose_query_device(device)
        combined = [self._combine(query, None) for query in ([queries] if isinstance(queries, str) else queries)]
        if not combined:
            return []
        vectors, own_rows = zip(*combined)
        count = topn + max(map(len, own_rows))
        search = (
            self._searcher.nearest_many if device == "cpu" else partial(self._searcher.nearest_on_device, device=device)
        )
        with explain_gpu_memory():
            rows, cosines = search(np.stack(vectors), count, self._limit(restrict_vocab))
        return [self._name(*found, topn) for found in zip(rows, cosines, own_rows)]

    def most_similar_cosmul(
        self, positive: Keys = None, negative: Keys = None, topn: int = 10, restrict_vocab: int | None = None
    ) -> Neighbors:
        """Levy and Goldberg's multiplicative combination, often better for analogies."""

        def product(keys: Keys) -> Any:
            return np.prod([(1 + self.most_similar(key, None, None, restrict_vocab)) / 2 for key, _ in _weigh(keys)], 0)

        own_rows = self._combine(positive, negative)[1]
        scores = product(positive) / (product(negative) + 1e-6)
        rows = np.argsort(-scores)[: topn + len(own_rows)]
        return self._name(rows, scores[rows], own_rows, topn)

    def similar_by_word(self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.most_similar(word, None, topn, restrict_vocab)

    def similar_by_vector(self, vector: np.ndarray, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.most_similar(np.asarray(vector), None, topn, restrict_vocab)

    similar_by_key = similar_by_word

    def similarity(self, w1: str, w2: str) -> float:
        return float(self.get_vector(w1, norm=True) @ self.get_vector(w2, norm=True))

    def distance(self, w1: str, w2: str) -> float:
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Key, other_words: Iterable[str] = ()) -> np.ndarray:
        """Cosine distances to `other_words`, or to every word."""
        query, others = self._combine(word_or_vector, None)[0], list(other_words)
        return 1 - (unit(self[others]) @ query if others else self._searcher.cosines(query, slice(None)))

    def n_similarity(self, ws1: Iterable[str], ws2: Iterable[str]) -> float:
        first, second = (unit(self.get_mean_vector(words, pre_normalize=False)) for words in (ws1, ws2))
        return float(first @ second)

    def get_mean_vector(
        self,
        keys: Iterable[str],
        weights: Sequence[float] | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
    ) -> np.ndarray:
        """The mean over the keys that have a vector."""
        vectors = self.embed(list(keys))
        if not len(vectors):
            raise InputError("cannot take the mean of no words")
        shares = np.asarray(np.ones(len(vectors)) if weights is None else weights, np.float32) * vectors.any(axis=1)
        mean = shares @ (unit(vectors) if pre_normalize else vectors) / (np.abs(shares).sum() or 1)
        return unit(mean) if post_normalize else mean

    def doesnt_match(self, words: Iterable[str]) -> str:
        """The word furthest from the mean of `words`."""
        words = list(words)
        vectors = unit(self.embed(words))
        if not vectors.any():
            raise InputError("none of the words has a vector")
        return words[int(np.argmin(np.where(vectors.any(axis=1), vectors @ vectors.sum(axis=0), np.inf)))]

    def most_similar_to_given(self, key1: str, keys_list: Sequence[str]) -> str:
        return keys_list[int(np.argmin(self.distances(key1, keys_list)))]

    def closer_than(self, key1: str, key2: str) -> list[str]:
        distances, own_row = self.distances(key1), self.find_row(key1, -1)
        closer = np.flatnonzero(distances < distances[self.get_index(key2)])
        return [self.index_to_key[row] for row in closer if row != own_row]

    def rank(self, key1: str, key2: str) -> int:
        return len(self.closer_than(key1, key2)) + 1

    def evaluate(self, file: str | os.PathLike[str], **options: Any) -> dict[str, dict[str, Any]]:
        """Scores on a similarity or analogy file. The options are `restrict_vocab` and `encoding`."""
        from wordemb.vectors.evaluate import evaluate_vectors

        return evaluate_vectors(self, file, **options)

    def plot(self, words: Sequence[str], file: str | os.PathLike[str], topn: int = 10) -> None:
        """Draw the words and their neighbours as a PNG, SVG, PDF or HTML file."""
        from wordemb.vectors.plot import plot_neighbors

        plot_neighbors(self, [words] if isinstance(words, str) else words, file, topn)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        from wordemb.vectors.store import save_vectors

        save_vectors(self, folder, overwrite=overwrite)

    def export(self, file: str | os.PathLike[str], format: str | None = None) -> None:
        """Write `word2vec`, `word2vec-binary`, `glove` or `projector`. By default the file's name decides."""
        from wordemb.vectors.export import export_vectors

        export_vectors(self, file, format)

    def save_word2vec_format(self, fname: str | os.PathLike[str], *, binary: bool = False) -> None:
        self.export(fname, "word2vec-binary" if binary else "word2vec")

    def _combine(self, positive: Keys, negative: Keys) -> tuple[np.ndarray, set[int]]:
        """The unit query, and the rows of the words in it."""
        terms = _weigh(positive) + _weigh(negative, -1)
        if not terms:
            raise InputError("a query needs at least one word or vector")
        query = sum(
            weight * (self.get_vector(key, norm=True) if isinstance(key, str) else key) for key, weight in terms
        )
        if np.shape(query) != (self.vector_size,) or not np.isfinite(query).all():
            raise InputError(f"a query vector must be {self.vector_size} finite numbers")
        return unit(np.asarray(query, np.float32)), {self.find_row(key, -1) for key, _ in terms if isinstance(key, str)}

    def _limit(self, restrict_vocab: int | None) -> int:
        check_range("restrict_vocab", restrict_vocab, 0)
        return min(len(self), restrict_vocab or len(self))

    def _name(self, rows: np.ndarray, scores: np.ndarray, own_rows: set[int], topn: int) -> Neighbors:
        pairs = zip(rows.tolist(), scores.tolist())
        return [(self.index_to_key[row], score) for row, score in pairs if row not in own_rows][:topn]


def _weigh(keys: Keys, weight: float = 1) -> list[tuple[Key, float]]:
    if keys is None:
        return []
    if isinstance(keys, str) or (isinstance(keys, np.ndarray) and keys.ndim == 1 and keys.dtype.kind in "fiu"):
        return [(keys, weight)]
    return [key if isinstance(key, tuple) else (key, weight) for key in keys]
