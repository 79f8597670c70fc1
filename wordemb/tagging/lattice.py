"""Viterbi and forward-backward over sequences laid end to end.

A path's score is the sum of emissions[t, y[t]] + transitions[y[t-1], y[t]]. `transitions` has one more row and
column than there are tags, which stand for the sequence's start and end. `edges` marks where sequences meet.
"""

import numpy as np

from wordemb.simd import kernel, lean_kernel


@kernel
def viterbi(emissions: np.ndarray, transitions: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The best path. Overwrites `emissions` with the best score of a path to each tag."""
    tags = emissions.shape[1]
    path, best = np.empty(len(emissions), np.int64), np.empty(tags, np.float32)
    for sequence in range(len(edges) - 1):
        start, end = edges[sequence], edges[sequence + 1]
        for at in range(start, end):
            leader = _argmax(emissions, at - 1, transitions, -1) if at > start else tags
            for tag in range(tags):
                best[tag] = transitions[leader, tag]
            for before in range(tags if at > start else 0):
                # Scores are kept relative to the leader's, so that long sequences lose no precision.
                behind = emissions[at - 1, before] - emissions[at - 1, leader]
                for tag in range(tags):
                    best[tag] = max(best[tag], behind + transitions[before, tag])
            for tag in range(tags):
                emissions[at, tag] += best[tag]
        following = tags
        for at in range(end - 1, start - 1, -1):
            path[at] = following = _argmax(emissions, at, transitions, following)
    return path


@lean_kernel
def _argmax(scores: np.ndarray, at: int, transitions: np.ndarray, following: int) -> int:
    """The best tag at a position, given the one `following` it, or by itself if that is -1."""
    best, best_score = 0, np.float32(-3e38)
    for tag in range(scores.shape[1]):
        score = scores[at, tag] + (transitions[tag, following] if following >= 0 else np.float32(0))
        if score > best_score:
            best, best_score = tag, score
    return best


@lean_kernel
def _propagate(source: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    """out[b] = sum over a of source[a] * steps[b, a]."""
    for tag in range(len(out)):
        reached = np.float32(0)
        for other in range(len(source)):
            reached += source[other] * steps[tag, other]
        out[tag] = reached


@kernel
def forward_backward(
    potentials: np.ndarray, steps: np.ndarray, edges: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """log Z, the marginals, `alpha` and `onward`, given the exponentials of the emissions and the transitions.

    P(y[t-1] = a, y[t] = b) = alpha[t-1, a] * steps[a, b] * onward[t, b], and `onward` is 0 at a sequence's start.
    Each alpha is scaled to sum to 1, which needs no logarithms in the inner loops.
    """
    tags = potentials.shape[1]
    alpha, marginals, onward = np.empty_like(potentials), np.empty_like(potentials), np.zeros_like(potentials)
    scales, beta = np.empty(len(potentials), np.float32), np.empty(tags, np.float32)
    backwards = steps.T.copy()
    log_partition = 0.0
    for sequence in range(len(edges) - 1):
        start, end = edges[sequence], edges[sequence + 1]
        for at in range(start, end):
            if at > start:
                _propagate(alpha[at - 1], backwards, alpha[at])
            reached = np.float32(0)
            for tag in range(tags):
                alpha[at, tag] = potentials[at, tag] * (alpha[at, tag] if at > start else steps[tags, tag])
                reached += alpha[at, tag]
            scales[at] = 1 / reached
            log_partition += np.log(reached)
            for tag in range(tags):
                alpha[at, tag] *= scales[at]
        ending = np.sum(alpha[end - 1] * backwards[tags, :tags])
        log_partition += np.log(ending)
        for tag in range(tags):
            beta[tag] = backwards[tags, tag] / ending
        for at in range(end - 1, start - 1, -1):
            for tag in range(tags):
                marginals[at, tag] = alpha[at, tag] * beta[tag]
            if at > start:
                for tag in range(tags):
                    onward[at, tag] = potentials[at, tag] * beta[tag] * scales[at]
                _propagate(onward[at], steps, beta)
    return log_partition, marginals, alpha, onward
