"""The network's element-wise steps as CPU kernels. `operations` defines them in torch, and tests hold these to it.

Sequences lie end to end and meet at `edges`. Widths are multiples of `LANES`, and no index is checked.
"""

import numpy as np

from wordemb.simd import LANES, is_below, lanes, lean_kernel, maximum, minimum, prefetch, set_lanes, total, zero_lanes

# A shift moves each group of LANES channels by these multiples of the dilation, in turn.
SHIFTS = (0, -1, 0, 1)
# The maximum over time looks no farther, so that a very long sentence does not cost its length squared.
_REACH = 100
_TOKENS_AHEAD = 3


@lean_kernel
def add_window(
    cached: np.ndarray,
    others: np.ndarray,
    slots: np.ndarray,
    edges: np.ndarray,
    step: np.float32,
    bias: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[t] = bias + step * sum over window positions p of what the token at p gives from there.

    A token's row holds that for every p. It is `cached[slot]`, or for a negative slot `others[-1 - slot]`.
    """
    width = out.shape[1]
    half = cached.shape[1] // width // 2
    for sequence in range(len(edges) - 1):
        start, end = edges[sequence], edges[sequence + 1]
        for at in range(start, end):
            upcoming = max(0, slots[min(at + _TOKENS_AHEAD, len(slots) - 1)])
            for column in range(0, cached.shape[1], 2 * LANES):
                prefetch(cached[upcoming], column)
            for column in range(0, width, LANES):
                set_lanes(out, at, column, lanes(bias, 0, column))
            for neighbour in range(max(start, at - half), min(end, at + half + 1)):
                table, slot = (cached, slots[neighbour]) if slots[neighbour] >= 0 else (others, -1 - slots[neighbour])
                place = (neighbour - at + half) * width
                for column in range(0, width, LANES):
                    set_lanes(out, at, column, lanes(out, at, column) + lanes(table, slot, place + column) * step)


@lean_kernel
def add_rows(table: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """out[t] += sum of table[rows[t]], in as many columns as the table has."""
    for at in range(len(rows)):
        for column in range(0, table.shape[1], LANES):
            summed = lanes(out, at, column)
            for place in range(rows.shape[1]):
                summed += lanes(table, rows[at, place], column)
            set_lanes(out, at, column, summed)


@lean_kernel
def normalize(values: np.ndarray, out: np.ndarray) -> None:
    """Each row at mean 0 and variance 1."""
    columns, share = range(0, values.shape[1], LANES), np.float32(1 / values.shape[1])
    for at in range(len(values)):
        sums = squares = zero_lanes()
        for column in columns:
            sums += lanes(values, at, column)
        mean = total(sums) * share
        for column in columns:
            centred = lanes(values, at, column) - mean
            squares += centred * centred
        scale = 1 / np.sqrt(total(squares) * share + np.float32(1e-5))
        for column in columns:
            set_lanes(out, at, column, (lanes(values, at, column) - mean) * scale)


@lean_kernel
def shift(values: np.ndarray, edges: np.ndarray, dilation: int, out: np.ndarray) -> None:
    """Each group of channels is taken from its own neighbour, or is 0 if that lies outside the sequence."""
    for sequence in range(len(edges) - 1):
        start, end = edges[sequence], edges[sequence + 1]
        for at in range(start, end):
            for group in range(values.shape[1] // LANES):
                source, column = at + SHIFTS[group % len(SHIFTS)] * dilation, group * LANES
                set_lanes(out, at, column, lanes(values, source, column) if start <= source < end else zero_lanes())


@lean_kernel
def _sigmoid(values):  # type: ignore[no-untyped-def]
    """By tanh's (7, 6) Padé approximant, which is good to 1e-4 and needs no exponential."""
    x = minimum(maximum(values * 0.5, -4.97), 4.97)
    square = x * x
    numerator = x * (135135 + square * (17325 + square * (378 + square)))
    return 0.5 + 0.5 * numerator / (135135 + square * (62370 + square * (3150 + square * 28)))


@lean_kernel
def activate(values: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    """relu, then gated pooling: out[t] = gate[t] * out[t-1] + (1 - gate[t]) * relu[t].

    The columns of `values` beyond those of `out` are the gates of the first channels. Half of those pool from the
    left, and half from the right.
    """
    width = out.shape[1]
    pooled = values.shape[1] - width
    for sequence in range(len(edges) - 1):
        start, end = edges[sequence], edges[sequence + 1]
        for at in range(start, end):
            for column in range(pooled, width, LANES):
                set_lanes(out, at, column, maximum(lanes(values, at, column), 0))
        for column in range(0, pooled, LANES):
            state = zero_lanes()
            for at in range(start, end) if 2 * column < pooled else range(end - 1, start - 1, -1):
                fresh = maximum(lanes(values, at, column), 0)
                state = fresh + _sigmoid(lanes(values, at, width + column)) * (state - fresh)
                set_lanes(out, at, column, state)


@lean_kernel
def activation_gradient(
    values: np.ndarray, activated: np.ndarray, gradient: np.ndarray, edges: np.ndarray, out: np.ndarray
) -> None:
    """The gradient of `activate`'s values, given that of its result."""
    width = activated.shape[1]
    pooled = values.shape[1] - width
    for sequence in range(len(edges) - 1):
        start, end = edges[sequence], edges[sequence + 1]
        for at in range(start, end):
            for column in range(pooled, width, LANES):
                set_lanes(out, at, column, lanes(gradient, at, column) * is_below(0, lanes(values, at, column)))
        for column in range(0, pooled, LANES):
            carried = zero_lanes()
            for at in range(end - 1, start - 1, -1) if 2 * column < pooled else range(start, end):
                value, reaching = lanes(values, at, column), lanes(gradient, at, column) + carried
                carried = reaching * _sigmoid(lanes(values, at, width + column))
                direct = reaching - carried
                set_lanes(out, at, column, direct * is_below(0, value))
                set_lanes(out, at, width + column, direct * (lanes(activated, at, column) - maximum(value, 0)))


@lean_kernel
def average_others(values: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> None:
    """For rows in consecutive groups of these sizes, the mean of the other rows of the group."""
    end = 0
    for size in sizes:
        start, end = end, end + size
        for column in range(0, values.shape[1], LANES):
            summed = zero_lanes()
            for at in range(start, end):
                summed += lanes(values, at, column)
            for at in range(start, end):
                set_lanes(out, at, column, (summed - lanes(values, at, column)) * (1 / (size - 1)))


def find_winners(values: np.ndarray, table: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each position t and channel, the u with the largest values[u] + table[u - t], and its row of `table`."""
    offsets, limit = np.empty_like(values), len(table) // 2
    _find_offsets(values, table, edges, offsets)
    distances = offsets.astype(np.int64)
    return distances + np.arange(len(values))[:, None], distances.clip(-limit, limit) + limit


@lean_kernel
def _find_offsets(values: np.ndarray, table: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    limit = len(table) // 2
    for sequence in range(len(edges) - 1):
        start, end = edges[sequence], edges[sequence + 1]
        for at in range(start, end):
            for column in range(0, values.shape[1], LANES):
                best, winner = zero_lanes() - 1e30, zero_lanes()
                for offset in range(max(start - at, -_REACH), min(end - at, _REACH + 1)):
                    row = min(max(offset, -limit), limit) + limit
                    rival = lanes(values, at + offset, column) + lanes(table, row, column)
                    best, winner = maximum(best, rival), winner + (offset - winner) * is_below(best, rival)
                set_lanes(out, at, column, winner)
