"""The CPU kernel of the paper's scorer: score = v . hardtanh(W [E[word] for word in window] + b).

A batch is consecutive windows that share their corruptions. The context's share of the hidden layer is computed
once for the true word and all corruptions, and only windows with a violator go through the backward products.
"""

from typing import NamedTuple

import numpy as np

from wordemb.language_model.rows import Table, adagrad, clear, concatenate, gather
from wordemb.simd import is_below, kernel, lean_kernel, load, maximum, minimum, store, total, width, zero_rows, zeros


class Weights(NamedTuple):
    lookup: Table  # E
    context: Table  # the rows of W that meet the context
    middle: Table  # those that meet the middle word
    output: Table  # v, then b


class Workspace(NamedTuple):
    word_ids: np.ndarray  # the batch's corruptions, then its words
    inputs: np.ndarray
    input_gradients: np.ndarray
    contexts: np.ndarray  # each window's rows side by side
    context_sums: np.ndarray
    middle_sums: np.ndarray
    middle_sum_gradients: np.ndarray
    active: np.ndarray  # the windows that have a violator
    weight_ids: np.ndarray
    context_gradients: np.ndarray
    middle_gradients: np.ndarray
    output_gradients: np.ndarray


def make_workspace(weights: Weights, batch: int, corruptions: int) -> Workspace:
    dim, hidden = len(weights.middle.rows), weights.middle.rows.itemsize // 4
    positions = len(weights.context.rows) // dim
    words = corruptions + batch + positions
    return Workspace(
        word_ids=np.zeros(words, np.int32),
        inputs=zero_rows(words, dim),
        input_gradients=zero_rows(words, dim),
        contexts=zero_rows(batch * positions, dim),
        context_sums=zero_rows(batch, hidden),
        middle_sums=zero_rows(words, hidden),
        middle_sum_gradients=zero_rows(words, hidden),
        active=np.zeros(batch, np.int64),
        weight_ids=np.arange(positions * dim, dtype=np.int32),
        context_gradients=zero_rows(positions * dim, hidden),
        middle_gradients=zero_rows(dim, hidden),
        output_gradients=zero_rows(2, hidden),
    )


@kernel
def _matrix(rows: np.ndarray, height: int) -> np.ndarray:
    return rows.view(np.float32).reshape(height, len(rows) * width(rows) // height)


@lean_kernel
def _lay_out_window(work: Workspace, documents: np.ndarray, window: int, slot: int) -> None:
    """Words of another document count as zeros."""
    positions = len(work.contexts) // len(work.context_sums)
    half, first_word = positions // 2, len(work.inputs) - len(documents)
    for position in range(positions):
        word = window + position + (position >= half)
        inside = np.float32(documents[word] == documents[window + half])
        store(work.contexts, slot * positions + position, inside * load(work.inputs, first_word + word))


@lean_kernel
def _rank(
    output: np.ndarray, work: Workspace, window: int, truth: int, corruptions: int, margin: np.float32
) -> tuple[int, int]:
    """The hinge's gradient, averaged over the violators, which takes the place of the window's `context_sums`.

    Returns how many corruptions violate the margin, and how many outscore the true word.
    """
    shared = load(work.context_sums, window) + load(output, 1)
    true_score = total(load(output, 0) * maximum(minimum(shared + load(work.middle_sums, truth), 1), -1))
    involved, violators, outscoring = 0, 0, 0
    for corruption in range(corruptions):
        score = total(load(output, 0) * maximum(minimum(shared + load(work.middle_sums, corruption), 1), -1))
        outscoring += score > true_score
        if score > true_score - margin:
            involved |= 1 << corruption
            violators += 1
    if violators:
        store(work.context_sums, window, zeros(output))
        for index in range(corruptions + 1):
            if index == corruptions or involved >> index & 1:
                word = truth if index == corruptions else index
                share = np.float32(-1 if index == corruptions else 1 / violators)
                sums = shared + load(work.middle_sums, word)
                gradient = share * load(output, 0) * is_below(sums * sums, 1)
                store(work.context_sums, window, load(work.context_sums, window) + gradient)
                store(work.middle_sum_gradients, word, load(work.middle_sum_gradients, word) + gradient)
                store(work.output_gradients, 0, load(work.output_gradients, 0) + share * maximum(minimum(sums, 1), -1))
        store(work.output_gradients, 1, load(work.output_gradients, 1) + load(work.context_sums, window))
    return violators, outscoring


@kernel
def _backward(weights: Weights, work: Workspace, documents: np.ndarray, active: int) -> None:
    words, dim = len(work.inputs), width(work.inputs)
    positions = len(weights.context.rows) // dim
    half, first_word = positions // 2, words - len(documents)
    for slot in range(active):
        _lay_out_window(work, documents, work.active[slot], slot)
        store(work.context_sums, slot, load(work.context_sums, work.active[slot]))
    contexts = _matrix(work.contexts[: active * positions], active)
    from_context, from_middle = _matrix(work.context_sums[:active], active), _matrix(work.middle_sum_gradients, words)
    np.dot(contexts.T, from_context, _matrix(work.context_gradients, positions * dim))
    np.dot(_matrix(work.inputs, words).T, from_middle, _matrix(work.middle_gradients, dim))
    np.dot(from_middle, _matrix(weights.middle.rows, dim).T, _matrix(work.input_gradients, words))
    np.dot(from_context, _matrix(weights.context.rows, positions * dim).T, contexts)
    for slot in range(active):
        window = work.active[slot]
        for position in range(positions):
            word = window + position + (position >= half)
            if documents[word] == documents[window + half]:
                gradient = load(work.contexts, slot * positions + position)
                store(work.input_gradients, first_word + word, load(work.input_gradients, first_word + word) + gradient)


@kernel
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
    batch, count, rows, dim = len(work.context_sums), corruptions.shape[1], len(work.inputs), width(work.inputs)
    span = rows - count
    misranked = 0
    for number in range(len(corruptions)):
        start = number * batch
        in_documents = documents[start : start + span]
        concatenate(corruptions[number], words[start : start + span], work.word_ids)
        gather(weights.lookup, work.word_ids, work.inputs)
        for window in range(batch):
            _lay_out_window(work, in_documents, window, window)
        context_weights = _matrix(weights.context.rows, len(weights.context.rows))
        np.dot(_matrix(work.contexts, batch), context_weights, _matrix(work.context_sums, batch))
        np.dot(_matrix(work.inputs, rows), _matrix(weights.middle.rows, dim), _matrix(work.middle_sums, rows))
        clear(work.middle_sum_gradients)
        clear(work.output_gradients)
        active = 0
        for window in range(batch):
            truth = count + (span - batch) // 2 + window
            violators, outscoring = _rank(weights.output.rows, work, window, truth, count, margin)
            misranked += outscoring
            work.active[active] = window
            active += violators > 0
        if rate and active:
            _backward(weights, work, in_documents, active)
            adagrad(weights.lookup, work.word_ids, work.input_gradients, rate)
            adagrad(weights.context, work.weight_ids, work.context_gradients, dense_rate)
            adagrad(weights.middle, work.weight_ids[:dim], work.middle_gradients, dense_rate)
            adagrad(weights.output, work.weight_ids[:2], work.output_gradients, dense_rate)
    return misranked
