"""From emissions to labels: the best valid path, the rules of semantic roles, and confidences."""

import heapq

import numpy as np

from wordemb.corpora.batch import Spans, Tags
from wordemb.corpora.spans import VERB
from wordemb.tagging.lattice import FLOOR, FORBIDDEN, Steps, forward_backward, viterbi
from wordemb.tagging.packing import Copies
from wordemb.tagging.tagset import TagSet

# Training with a margin makes the scores too sharp: at their own scale most probabilities would round to 1.
TEMPERATURE = 2.0
# The search for a frame without a repeated role is exact until it has split this many times, and then greedy.
_EXACT_SPLITS = 40


class Decoder:
    """With `confidence`, labels come with their probability under the CRF."""

    def __init__(self, tagset: TagSet, transition_table: np.ndarray) -> None:
        self._tagset = tagset
        self._transitions = np.where(tagset.allowed, transition_table.reshape(tagset.allowed.shape), FORBIDDEN)
        self._steps = Steps.of(self._transitions)

    def label(self, emissions: np.ndarray, edges: np.ndarray, confidence: bool) -> Tags | Spans:
        """`emissions` are widened, and may be overwritten."""
        path = self._best_path(emissions, edges, keep=confidence)
        return self._labels(path, emissions, edges, confidence)

    def label_roles(self, emissions: np.ndarray, copies: Copies, confidence: bool) -> Tags | Spans:
        """Each copy has one V span, which starts at its predicate, and no core role twice."""
        verb, edges = self._tagset.numbers[f"B-{VERB}"], copies.edges
        emissions[:, verb] = emissions[copies.anchors] = FORBIDDEN
        emissions[copies.anchors, verb] = 0
        path = self._best_path(emissions, edges, keep=True)
        core = self._tagset.opens_core_role[path]
        roles = np.sort(copies.owners[core] << 16 | path[core])
        for copy in set((roles[1:][roles[1:] == roles[:-1]] >> 16).tolist()):
            start, end = edges[copy : copy + 2].tolist()
            path[start:end] = self._without_repeats(self._on_host(emissions[start:end]), path[start:end])
        return self._labels(path, emissions, edges, confidence)

    def _best_path(self, emissions: np.ndarray, edges: np.ndarray, *, keep: bool) -> np.ndarray:
        return viterbi(emissions.copy() if keep else emissions, self._steps, edges)

    def _on_host(self, emissions: np.ndarray) -> np.ndarray:
        return emissions

    def _without_repeats(self, emissions: np.ndarray, path: np.ndarray) -> np.ndarray:
        """Best-first search. Given a role's two spans, it may open only before the second, or only from there on."""
        edges, places = np.array([0, len(path)]), np.arange(len(path))
        open_cases: list[tuple[float, int, np.ndarray, np.ndarray]] = []
        splits = 0
        while (second := self._second_opening(path)) is not None:
            splits += 1
            if splits > _EXACT_SPLITS:
                open_cases.clear()
            for number, side in enumerate((slice(second), slice(second, None))):
                case = emissions.copy()
                case[side, path[second]] = FORBIDDEN
                best = viterbi(case.copy(), self._steps, edges)
                closed = np.concatenate([[-1], best, [-1]])
                score = case[places, best].sum() + self._transitions[closed[:-1], closed[1:]].sum()
                heapq.heappush(open_cases, (-score, 2 * splits + number, case, best))
            _, _, emissions, path = heapq.heappop(open_cases)
        return path

    def _second_opening(self, path: np.ndarray) -> int | None:
        seen = set()
        for position in self._tagset.opens_core_role[path].nonzero()[0].tolist():
            if path[position] in seen:
                return position
            seen.add(path[position])
        return None

    def _labels(self, path: np.ndarray, emissions: np.ndarray, edges: np.ndarray, confidence: bool) -> Tags | Spans:
        labels = self._tagset.decode(path, edges)
        if not confidence:
            return labels
        return labels._replace(confidences=self._probabilities(labels, path, self._on_host(emissions)))

    def _probabilities(self, labels: Tags | Spans, path: np.ndarray, emissions: np.ndarray) -> np.ndarray:
        """Of each tag, or of each span: its first tag, each step on from there, and its ending where it does."""
        scores = emissions[:, : len(self._tagset.tags)] / np.float32(TEMPERATURE)
        potentials = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), FLOOR))
        steps, places = np.exp(self._transitions / TEMPERATURE), np.arange(len(path))
        _, marginals, alpha, onward = forward_backward(potentials, steps, labels.edges)
        on_path = marginals[places, path].astype(np.float64).clip(min=1e-30)
        if isinstance(labels, Tags):
            return on_path

        def chance_after(at: np.ndarray, tags: np.ndarray) -> np.ndarray:
            return alpha[at, path[at]] * steps[path[at], tags] * onward[(at + 1) % len(path), tags] / on_path[at]

        onwards = np.append(0, np.log(chance_after(places[:-1], path[1:]).clip(min=1e-30)).cumsum())
        chances = on_path[labels.starts] * np.exp(onwards[labels.ends - 1] - onwards[labels.starts])
        if self._tagset.scheme == "iob2":  # no tag says that a span ends; a label's I comes right after its B
            chances *= 1 - chance_after(labels.ends - 1, path[labels.starts] + 1)
        return chances


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = probabilities.clip(1e-6, 1 - 1e-6)
    return np.log(clipped / (1 - clipped))
