"""Training sentences as arrays, and the batches that are cut from them."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from wordemb.corpora.batch import Tokens, edges_of
from wordemb.corpora.examples import Example
from wordemb.tagging.features import Features, fold_case
from wordemb.tagging.network import Inputs
from wordemb.tagging.operations import to_tensor
from wordemb.tagging.packing import Copies, copy_per_predicate, cut_batches, document_edges, find_mentions, ranges
from wordemb.tagging.rolesets import Rolesets
from wordemb.tagging.sequences import Sequences
from wordemb.tagging.tagset import TagSet

# A small set takes smaller batches, so that an epoch still has this many.
_MIN_BATCHES = 20


class TagTargets:
    """The true tag numbers of each sentence; for SRL, of each of its copies."""

    def __init__(self, tagset: TagSet, examples: Sequence[Example]) -> None:
        encoded = list(map(tagset.encode, examples))
        self.sizes = np.array(list(map(len, encoded)))
        self._tags, self._starts = np.fromiter(chain.from_iterable(encoded), np.int16), edges_of(self.sizes)

    def tags(self, sentences: np.ndarray) -> np.ndarray:
        return self._tags[ranges(self._starts[sentences], self.sizes[sentences])[0]].astype(np.int64)


class Senses(NamedTuple):
    """For the predicates that could have several rolesets: their copies, and their rolesets, the true one first."""

    copies: np.ndarray
    choices: np.ndarray  # filled up with -1


class RoleTargets(TagTargets):
    def __init__(self, tagset: TagSet, examples: Sequence[Example], rolesets: Rolesets) -> None:
        super().__init__(tagset, examples)
        self._counts = np.array([len(example.labels) for example in examples])
        self._firsts = edges_of(self._counts)
        frames = [(example.tokens[frame.predicate], frame) for example in examples for frame in example.labels]
        self._predicates = np.array([frame.predicate for _, frame in frames], np.int64)
        choices = [
            list(dict.fromkeys([rolesets.numbers[frame.roleset], *rolesets.candidates(word)]))
            if frame.roleset in rolesets.numbers
            else []
            for word, frame in frames
        ]
        self._choices = np.full((len(frames), max(map(len, [[0, 0], *choices]))), -1, np.int32)
        for row, some in zip(self._choices, choices):
            row[: len(some)] = some

    def frames(self, sentences: np.ndarray, edges: np.ndarray) -> tuple[Copies, Senses]:
        frames = ranges(self._firsts[sentences], self._counts[sentences])[0]
        places = np.repeat(edges[:-1], self._counts[sentences]) + self._predicates[frames]
        ambiguous = np.flatnonzero(self._choices[frames, 1] >= 0)
        return copy_per_predicate(edges, places), Senses(ambiguous, self._choices[frames[ambiguous]].astype(np.int64))


class Dataset:
    """Sentences, and their targets for some tasks. The features of distinct tokens are kept on the device.

    A batch has about `batch` positions, in units: documents where the encoder looks at `mentions`, or else sentences.
    """

    def __init__(
        self,
        tokens: Tokens,
        targets: Mapping[str, TagTargets],
        features: Features,
        mentions: bool,
        batch: int,
        device: str,
    ) -> None:
        self.tokens, self.targets, self._features = tokens, targets, features
        self._pretrained, self._rows = (torch.from_numpy(part).to(device) for part in features.encode(tokens.words))
        self._folded = fold_case(tokens.words) if mentions else None
        self._lengths = np.diff(tokens.edges)
        sizes = np.max([self._lengths, *(some.sizes for some in targets.values())], axis=0)
        self.batch = min(batch, int(sizes.sum()) // _MIN_BATCHES + 1)
        self._units = _cut_long(document_edges(len(sizes), tokens.documents if mentions else None), sizes, self.batch)
        self.unit_sizes = np.add.reduceat(sizes, self._units[:-1])
        # The CPU's work follows a batch's positions, but a GPU takes a step for each token of its longest sentence.
        self.buckets = not Sequences(tokens.edges, self._rows.device).on_host
        self.longest_sentences = np.maximum.reduceat(self._lengths, self._units[:-1])

    def sentences(self, units: np.ndarray) -> np.ndarray:
        return ranges(self._units[units], self._units[units + 1] - self._units[units])[0]

    def words(self, sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sentences' word numbers, and their edges."""
        places, edges = ranges(self.tokens.edges[sentences], self._lengths[sentences])
        return self.tokens.ids[places], edges

    def inputs(self, sentences: np.ndarray, ids: np.ndarray, edges: np.ndarray) -> Inputs:
        mentions = None
        if self._folded is not None:
            mentions = find_mentions(self._folded[ids], edges, self._units.searchsorted(sentences, "right"))
        marks, on_device = self._features.gazetteer.mark(self.tokens.words, ids, edges), to_tensor(ids, self._rows)
        pretrained, rows = self._pretrained.index_select(0, on_device), self._rows.index_select(0, on_device)
        return Inputs(pretrained, rows, to_tensor(marks, rows), Sequences(edges, rows.device), mentions)


def _cut_long(units: np.ndarray, sizes: np.ndarray, batch: int) -> np.ndarray:
    """The edges of the units, and more inside those that are much longer than a batch."""
    long = np.flatnonzero(np.add.reduceat(sizes, units[:-1]) > 2 * batch)
    cuts = [units[at] + part.start for at in long for part in cut_batches(sizes[units[at] : units[at + 1]], batch)]
    return np.union1d(units, np.array(cuts, np.int64))
