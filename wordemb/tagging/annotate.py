"""Run an encoder and its heads over a batch of sentences, a part at a time, and put the parts' labels together."""

from collections.abc import Mapping, Sequence

import numpy as np

from wordemb.corpora.batch import Frames, Labels, Predicates, Spans, Tags, Tokens, cut
from wordemb.corpora.spans import Frame
from wordemb.tagging.heads import Head, RoleHead
from wordemb.tagging.packing import predicate_places
from wordemb.tagging.runtime import Encoder


def annotate(
    encoder: Encoder, heads: Mapping[str, Head], tokens: Tokens, predicates: Predicates | None, confidence: bool
) -> Labels:
    """`predicates` are detected if they are None."""
    roles = heads.get("srl")
    parts: dict[str, list[tuple[int, Tags | Spans]]] = {task: [] for task in heads if task != "srl"}
    given = None if predicates is None else predicate_places(tokens.edges, predicates)
    places: list[np.ndarray] = []
    frames: list[tuple[Frame, list[float] | None]] = []
    for start, edges, hidden in encoder.encode(tokens):
        for task, found in parts.items():
            found.append((start, heads[task].label(hidden, edges, confidence)))
        if isinstance(roles, RoleHead):
            here = (
                roles.detect(hidden)
                if given is None
                else given[(given >= start) & (given < start + len(hidden))] - start
            )
            words = [tokens.words[number] for number in tokens.ids[start + here].tolist()]
            frames += roles.find_frames(hidden, edges, here, words, confidence)
            places.append(start + here)
    labels: Labels = {task: _join(found, tokens.edges) for task, found in parts.items()}
    if roles is not None:
        labels["srl"] = _by_sentence(frames, np.concatenate(places), tokens.edges, confidence)
    return labels


def _join(parts: Sequence[tuple[int, Tags | Spans]], edges: np.ndarray) -> Tags | Spans:
    first = parts[0][1]
    if len(parts) == 1:
        return first
    joined = {
        name: np.concatenate([getattr(part, name) + start * (name in ("starts", "ends")) for start, part in parts])
        for name in ("numbers", "starts", "ends", "confidences")
        if getattr(first, name, None) is not None
    }
    return first._replace(edges=edges, **joined)  # type: ignore[arg-type]


def _by_sentence(
    frames: list[tuple[Frame, list[float] | None]], places: np.ndarray, edges: np.ndarray, confidence: bool
) -> Frames:
    cuts = np.sort(places).searchsorted(edges)
    return Frames(
        cut([frame for frame, _ in frames], cuts), cut([some for _, some in frames], cuts) if confidence else None
    )
