"""From emissions to labels: the decoding rules, for training and for the runtime alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wordemb.corpora.spans import Frame
from wordemb.tagging.lattice import viterbi
from wordemb.tagging.packing import Copies
from wordemb.tagging.tagset import TagSet

Predicates = Sequence[Sequence[int]]


def decode(
    emissions: np.ndarray,
    transitions: np.ndarray,
    tagset: TagSet,
    edges: np.ndarray,
    copies: Copies | None,
    predicates: Predicates,
) -> list[list[Any]]:
    """Each sentence's tags, spans or frames. Overwrites `emissions`."""
    if copies is None:
        return tagset.decode(viterbi(emissions, transitions, edges), edges)
    tagset.pin_predicates(emissions, np.flatnonzero(copies.distances == 0))
    spans = iter(tagset.decode(viterbi(emissions, transitions, copies.edges), copies.edges))
    return [[Frame(predicate, next(spans)) for predicate in some] for some in predicates]
