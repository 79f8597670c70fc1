"""The CPU kernel of the bilinear scorer: score = (sum over positions p of D[p] * E[word at p]) . U[middle word].

A batch is consecutive windows that share their corruptions. Consecutive windows overlap, so each word's row is
read and updated once for all of them. Few corruptions violate the margin, and the gradient visits those alone.
"""

from typing import NamedTuple

import numpy as np

from wordemb.language_model.rows import Table, adagrad, clear, concatenate, gather, prefetch_row, transpose
from wordemb.simd import (
    aligned_zeros,
    as_rows,
    bits_above,
    count_bits,
    get,
    lean_kernel,
    load,
    lowest_bit,
    store,
    total,
    width,
    zero_rows,
    zeros,
)

# The scores of two windows against this many corruptions fill half of AVX2's registers.
_PANEL = 32


class Weights(NamedTuple):
    lookup: Table  # E
    middle: Table  # U
    positions: Table  # D


class Workspace(NamedTuple):
    inputs: np.ndarray
    input_gradients: np.ndarray
    contexts: np.ndarray
    context_gradients: np.ndarray
    candidate_ids: np.ndarray  # the batch's corruptions, then its true middle words
    candidates: np.ndarray
    candidate_gradients: np.ndarray
    panel: np.ndarray  # _PANEL corruptions, transposed
    scores: np.ndarray
    score_panels: np.ndarray  # the same memory, _PANEL scores to a row
    position_ids: np.ndarray
    position_gradients: np.ndarray


def make_workspace(weights: Weights, batch: int, corruptions: int) -> Workspace:
    dim, positions = weights.lookup.rows.itemsize // 4, len(weights.positions.rows)
    scores = aligned_zeros(batch, corruptions)
    return Workspace(
        inputs=zero_rows(batch + positions, dim),
        input_gradients=zero_rows(batch + positions, dim),
        contexts=zero_rows(batch, dim),
        context_gradients=zero_rows(batch, dim),
        candidate_ids=np.zeros(corruptions + batch, np.int32),
        candidates=zero_rows(corruptions + batch, dim),
        candidate_gradients=zero_rows(corruptions + batch, dim),
        panel=zero_rows(dim, _PANEL),
        scores=as_rows(scores),
        score_panels=as_rows(scores.reshape(-1, _PANEL)),
        position_ids=np.arange(positions, dtype=np.int32),
        position_gradients=zero_rows(positions, dim),
    )


@lean_kernel
def _sum_contexts(positions: np.ndarray, documents: np.ndarray, work: Workspace) -> None:
    """context[i] = sum over p of D[p] * input[i + p], within the middle word's document."""
    half = len(positions) // 2
    for window in range(len(work.contexts)):
        context = zeros(positions)
        for position in range(2 * half):
            word = window + position + (position >= half)
            if documents[word] == documents[window + half]:
                context += load(positions, position) * load(work.inputs, word)
        store(work.contexts, window, context)


@lean_kernel
def _score_corruptions(work: Workspace) -> None:
    """score[i, k] = context[i] . U[corruption k]."""
    panels = width(work.scores) // _PANEL
    for panel in range(panels):
        transpose(work.candidates[panel * _PANEL :], work.panel)
        for window in range(0, len(work.contexts), 2):
            first = second = zeros(work.panel)
            for column in range(width(work.contexts)):
                corruptions = load(work.panel, column)
                first += get(work.contexts, window, column) * corruptions
                second += get(work.contexts, window + 1, column) * corruptions
            store(work.score_panels, window * panels + panel, first)
            store(work.score_panels, (window + 1) * panels + panel, second)


@lean_kernel
def _rank(work: Workspace, window: int, margin: np.float32) -> int:
    """The hinge's gradient, averaged over the violators. Returns how many corruptions outscore the true word."""
    scores = load(work.scores, window)
    truth = width(work.scores) + window
    true_score = total(load(work.contexts, window) * load(work.candidates, truth))
    violators = bits_above(scores, true_score - margin)
    outscoring = count_bits(bits_above(scores, true_score))
    if violators:
        share = np.float32(1) / np.float32(count_bits(violators))
        pushed = zeros(work.contexts)
        while violators:
            violator = lowest_bit(violators)
            violators &= violators - 1
            pushed += load(work.candidates, violator)
            gradient = load(work.candidate_gradients, violator) + share * load(work.contexts, window)
            store(work.candidate_gradients, violator, gradient)
        store(work.context_gradients, window, share * pushed - load(work.candidates, truth))
        store(work.candidate_gradients, truth, -1 * load(work.contexts, window))
    return outscoring


@lean_kernel
def _input_gradients(positions: np.ndarray, documents: np.ndarray, work: Workspace) -> None:
    """d input[j] = sum over p of D[p] * d context[j - p]."""
    half = len(positions) // 2
    for word in range(len(work.inputs)):
        gradient = zeros(positions)
        for position in range(2 * half):
            window = word - position - (position >= half)
            if 0 <= window < len(work.contexts) and documents[word] == documents[window + half]:
                gradient += load(positions, position) * load(work.context_gradients, window)
        store(work.input_gradients, word, gradient)


@lean_kernel
def _position_gradients(documents: np.ndarray, work: Workspace) -> None:
    """d D[p] = sum over i of input[i + p] * d context[i]."""
    half = len(work.position_gradients) // 2
    for position in range(2 * half):
        gradient = zeros(work.inputs)
        for window in range(len(work.contexts)):
            word = window + position + (position >= half)
            if documents[word] == documents[window + half]:
                gradient += load(work.inputs, word) * load(work.context_gradients, window)
        store(work.position_gradients, position, gradient)


@lean_kernel
def train_batches(
    weights: Weights,
    work: Workspace,
    words: np.ndarray,
    documents: np.ndarray,
    corruptions: np.ndarray,
    margin: np.float32,
    rate: np.float32,
    dense_rate: np.float32,
) -> int:
    """Train on a batch per row of `corruptions`, or only rank if `rate` is 0. Returns the misranked pairs."""
    batch, span = len(work.contexts), len(work.inputs)
    half = (span - batch) // 2
    misranked = 0
    for number in range(len(corruptions)):
        start = number * batch
        ids, in_documents = words[start : start + span], documents[start : start + span]
        concatenate(corruptions[number], ids[half : half + batch], work.candidate_ids)
        gather(weights.lookup, ids, work.inputs)
        gather(weights.middle, work.candidate_ids, work.candidates)
        clear(work.candidate_gradients)
        clear(work.context_gradients)
        _sum_contexts(weights.positions.rows, in_documents, work)
        _score_corruptions(work)
        next_corruptions = corruptions[min(number + 1, len(corruptions) - 1)]
        for window in range(batch):
            prefetch_row(weights.lookup, words, start + span + window)
            prefetch_row(weights.middle, words, start + batch + half + window)
            prefetch_row(weights.middle, next_corruptions, window)
            misranked += _rank(work, window, margin)
        if rate:
            _input_gradients(weights.positions.rows, in_documents, work)
            _position_gradients(in_documents, work)
            adagrad(weights.lookup, ids, work.input_gradients, rate)
            adagrad(weights.middle, work.candidate_ids, work.candidate_gradients, rate)
            adagrad(weights.positions, work.position_ids, work.position_gradients, dense_rate)
    return misranked
