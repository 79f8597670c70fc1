"""Viterbi and forward-backward over sequences laid end to end.

A path's score is the sum of emissions[t, y[t]] + transitions[y[t-1], y[t]]. `transitions` has one more row and
column than there are tags, which stand for the sequence's start and end. `edges` marks where sequences meet.
"""

from typing import NamedTuple

import numpy as np

from wordemb.simd import (
    LANES,
    bits_above,
    kernel,
    lanes,
    lean_kernel,
    lowest_bit,
    maximum,
    set_lanes,
    widen,
    zero_lanes,
)

FORBIDDEN = -1e9
# No tag counts as less likely than e^-25 times the best, so float32 cannot underflow on every valid path.
FLOOR = -25.0


class Steps(NamedTuple):
    """Transitions, arranged so that Viterbi takes time in proportion to the tags and not to their square.

    A tag that continues a span has two possible predecessors. Any other may follow every tag that can end a span.
    Of those, only the few that are close enough behind the leader can be on the best path.
    """

    transitions: np.ndarray  # widened
    may_end: np.ndarray  # (1, tags): 0 for tags that can end a span, and FORBIDDEN for the rest
    slack: np.ndarray  # [a, b]: how far b may be behind a, and still lead to a better score for some next tag
    inner: np.ndarray  # rows of (tag that continues a span, its two predecessors)

    @classmethod
    def of(cls, transitions: np.ndarray) -> "Steps":
        allowed = transitions > FORBIDDEN / 2
        opens, may_end = allowed[-1], np.where(allowed[:-1, -1], 0, FORBIDDEN)
        onward = transitions[:-1, opens]
        slack = np.array([(onward - row).max(axis=1) for row in onward])
        inner = [(tag, *np.flatnonzero(allowed[:, tag])[[0, -1]]) for tag in np.flatnonzero(~opens)]
        return cls(
            widen(transitions, FORBIDDEN),
            widen(may_end[None], FORBIDDEN),
            widen(slack, FORBIDDEN),
            np.array(inner, np.int64).reshape(-1, 3),
        )


def viterbi(emissions: np.ndarray, steps: Steps, edges: np.ndarray) -> np.ndarray:
    """The best path. `emissions` are widened, and are overwritten with the best score of a path to each tag."""
    path = np.empty(len(emissions), np.int64)
    _viterbi(emissions, *steps, edges, np.empty_like(steps.may_end), path)
    return path


@lean_kernel
def _viterbi(
    scores: np.ndarray,
    transitions: np.ndarray,
    may_end: np.ndarray,
    slack: np.ndarray,
    inner: np.ndarray,
    edges: np.ndarray,
    best: np.ndarray,
    path: np.ndarray,
) -> None:
    tags, columns = len(slack), range(0, scores.shape[1], LANES)
    for sequence in range(len(edges) - 1):
        start, end = edges[sequence], edges[sequence + 1]
        for column in columns:
            set_lanes(scores, start, column, lanes(scores, start, column) + lanes(transitions, tags, column))
        for at in range(start, end - 1):
            leader, lead = 0, scores[at, 0]
            for tag in range(1, tags):
                if scores[at, tag] + may_end[0, tag] > lead:
                    leader, lead = tag, scores[at, tag] + may_end[0, tag]
            path[at] = leader
            # Scores are kept relative to the leader's, so that long sequences lose no precision.
            for column in columns:
                set_lanes(best, 0, column, lanes(transitions, leader, column))
            for first in columns:
                reach = lanes(scores, at, first) - lead + lanes(slack, leader, first) + lanes(may_end, 0, first)
                rivals = bits_above(reach, 0)
                while rivals:
                    rival, rivals = first + lowest_bit(rivals), rivals & (rivals - 1)
                    path[at] = -1
                    for column in columns:
                        through = lanes(transitions, rival, column) + (scores[at, rival] - lead)
                        set_lanes(best, 0, column, maximum(lanes(best, 0, column), through))
            for row in range(len(inner)):
                tag, one, other = inner[row, 0], inner[row, 1], inner[row, 2]
                through_one = scores[at, one] + transitions[one, tag]
                best[0, tag] = max(through_one, scores[at, other] + transitions[other, tag]) - lead
            for column in columns:
                set_lanes(scores, at + 1, column, lanes(scores, at + 1, column) + lanes(best, 0, column))
        following, path[end - 1] = tags, -1
        for at in range(end - 1, start - 1, -1):
            # A leader without rivals precedes any tag that the start of a sequence may precede.
            if path[at] < 0 or transitions[tags, following] < FORBIDDEN / 2:
                path[at], lead = 0, scores[at, 0] + transitions[0, following]
                for tag in range(1, tags):
                    if scores[at, tag] + transitions[tag, following] > lead:
                        path[at], lead = tag, scores[at, tag] + transitions[tag, following]
            following = path[at]


@lean_kernel
def _propagate(source: np.ndarray, row: int, steps: np.ndarray, out: np.ndarray, out_row: int) -> None:
    """out[b] = sum over a of source[a] * steps[a, b]."""
    for column in range(0, out.shape[1], LANES):
        even = odd = zero_lanes()
        for tag in range(0, len(steps), 2):
            even += lanes(steps, tag, column) * source[row, tag]
            odd += lanes(steps, tag + 1, column) * source[row, tag + 1]
        set_lanes(out, out_row, column, even + odd)


def forward_backward(
    potentials: np.ndarray, steps: np.ndarray, edges: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """log Z, the marginals, `alpha` and `onward`, given the exponentials of the emissions and the transitions.

    P(y[t-1] = a, y[t] = b) = alpha[t-1, a] * steps[a, b] * onward[t, b], and `onward` is 0 at a sequence's start.
    """
    tags = potentials.shape[1]
    within = np.zeros((tags + tags % 2,) * 2, np.float32)
    within[:tags, :tags] = steps[:tags, :tags]
    ends = widen(np.stack([steps[tags, :tags], steps[:tags, tags]]), 0)
    log_partition, *arrays = _forward_backward(widen(potentials, 0), widen(within, 0), widen(within.T, 0), ends, edges)
    return log_partition, *(array[:, :tags] for array in arrays)


@kernel
def _forward_backward(
    potentials: np.ndarray, forwards: np.ndarray, backwards: np.ndarray, ends: np.ndarray, edges: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Each alpha is scaled to sum to 1, which needs no logarithms in the inner loops."""
    tags = potentials.shape[1]
    alpha, marginals, onward = np.empty_like(potentials), np.empty_like(potentials), np.zeros_like(potentials)
    scales, beta = np.empty(len(potentials), np.float32), np.empty((1, tags), np.float32)
    log_partition = 0.0
    for sequence in range(len(edges) - 1):
        start, end = edges[sequence], edges[sequence + 1]
        for at in range(start, end):
            if at > start:
                _propagate(alpha, at - 1, forwards, alpha, at)
            reached = np.float32(0)
            for tag in range(tags):
                alpha[at, tag] = potentials[at, tag] * (alpha[at, tag] if at > start else ends[0, tag])
                reached += alpha[at, tag]
            scales[at] = 1 / reached
            log_partition += np.log(reached)
            for tag in range(tags):
                alpha[at, tag] *= scales[at]
        ending = np.float32(0)
        for tag in range(tags):
            ending += alpha[end - 1, tag] * ends[1, tag]
        log_partition += np.log(ending)
        for tag in range(tags):
            beta[0, tag] = ends[1, tag] / ending
        for at in range(end - 1, start - 1, -1):
            for tag in range(tags):
                marginals[at, tag] = alpha[at, tag] * beta[0, tag]
            if at > start:
                for tag in range(tags):
                    onward[at, tag] = potentials[at, tag] * beta[0, tag] * scales[at]
                _propagate(onward, at, backwards, beta, 0)
    return log_partition, marginals, alpha, onward
