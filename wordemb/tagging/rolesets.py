"""Which rolesets a predicate may have. The network chooses among them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, takewhile
from typing import Any

import numpy as np

from wordemb.corpora.batch import edges_of
from wordemb.corpora.examples import Example
from wordemb.corpora.normalize import normalize

_ENDING = 5


class Rolesets:
    """`counts` says how often training had each word with each roleset."""

    def __init__(self, counts: Mapping[str, Mapping[str, int]]) -> None:
        self.counts = counts
        self.names = sorted({name for some in counts.values() for name in some})
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self._senses = defaultdict(list)
        for name in self.names:
            self._senses[_lemma(name)].append(self.numbers[name])
        self.candidates = lru_cache(1 << 15)(self._find_candidates)
        self._invent = lru_cache(1 << 15)(self._invent_name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rolesets, (self.counts,)

    @classmethod
    def learn(cls, examples: Iterable[Example], earlier: "Rolesets | None" = None) -> "Rolesets":
        counts = defaultdict(Counter, {word: Counter(some) for word, some in earlier.counts.items()} if earlier else {})
        for example in examples:
            for frame in example.labels:
                if frame.roleset:
                    counts[normalize(example.tokens[frame.predicate])][frame.roleset] += 1
        return cls({word: dict(some) for word, some in counts.items()})

    def _find_candidates(self, token: str) -> list[int]:
        """The senses of the lemmas that the word had in training, or else of the one it seems to be a form of."""
        word = normalize(token)
        lemmas = dict.fromkeys(map(_lemma, self.counts[word])) if word in self.counts else [self._guess_lemma(word)]
        return [number for lemma in lemmas for number in self._senses.get(lemma, ())]

    def choose(self, tokens: Sequence[str], hidden: np.ndarray, table: np.ndarray) -> list[str | None]:
        """For each predicate, the candidate whose row of `table` best fits its row of `hidden`."""
        if not self.names:
            return [None] * len(tokens)
        candidates = list(map(self.candidates, tokens))
        numbers = np.fromiter(chain.from_iterable(candidates), np.int64)
        edges = edges_of(list(map(len, candidates)))
        owners = np.repeat(np.arange(len(tokens)), np.diff(edges))
        ranked = numbers[np.lexsort((-np.einsum("ij,ij->i", table[numbers], hidden[owners]), owners))].tolist()
        return [
            self.names[ranked[first]] if some else self._invent(token)
            for token, some, first in zip(tokens, candidates, edges.tolist())
        ]

    def _invent_name(self, token: str) -> str:
        return f"{'_'.join(self._guess_lemma(normalize(token)).split())}.{self._commonest_sense}"

    def _guess_lemma(self, word: str) -> str:
        """Change the word as the training words with the most similar ending change, if possible to a known lemma."""
        endings = dict.fromkeys(word[-length:] for length in range(_ENDING, 0, -1))
        lemmas = [word[: len(word) - cut] + added for ending in endings for cut, added in self._changes.get(ending, ())]
        return next((lemma for lemma in [word, *lemmas] if lemma in self._senses), next(filter(None, lemmas), word))

    @cached_property
    def _changes(self) -> dict[str, list[tuple[int, str]]]:
        """For each ending, the commonest ways from a word to its lemma: how many letters to cut, and which to add."""
        changes: defaultdict[str, Counter[tuple[int, str]]] = defaultdict(Counter)
        for word, some in self.counts.items():
            for lemma in dict.fromkeys(map(_lemma, some)):
                stem = sum(takewhile(bool, map(str.__eq__, word, lemma)))
                for length in range(max(1, len(word) - stem), min(_ENDING, len(word) - 1) + 1) if stem > 1 else ():
                    changes[word[-length:]][len(word) - stem, lemma[stem:]] += 1
        return {ending: [change for change, _ in some.most_common(6)] for ending, some in changes.items()}

    @cached_property
    def _commonest_sense(self) -> str:
        return Counter(name.rpartition(".")[2] for name in self.names).most_common(1)[0][0]


def _lemma(roleset: str) -> str:
    return roleset.rpartition(".")[0] or roleset
