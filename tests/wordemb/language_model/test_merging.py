"""The rule that merges the ranks' rows, with threads for ranks."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
import torch
from torch.testing import assert_close

from wordemb.language_model.merging import merge

DIM = 8
START = torch.linspace(-1, 1, DIM)
pytestmark = pytest.mark.parametrize("ranks", [2, 8])


def merged(moves, growths, squares=1.0):
    """The move and the squares of a row, once ranks that moved it and grew its squares by this much have merged."""
    barrier, posted = Barrier(len(moves)), [None] * len(moves)

    def run(rank):
        def add_up(tensor):
            posted[rank] = tensor.clone()
            barrier.wait()
            tensor.copy_(sum(posted))
            barrier.wait()

        own = (START + moves[rank])[None], torch.tensor([squares + growths[rank]])
        common = START[None].clone(), torch.tensor([squares])
        try:
            merge(*own, *common, add_up)
        except Exception:
            barrier.abort()
            raise
        assert all(map(torch.equal, own, common))
        return own[0][0] - START, own[1].item()

    with ThreadPoolExecutor(len(moves)) as pool:
        first, *others = pool.map(run, range(len(moves)))
    assert all(torch.equal(move, first[0]) for move, _ in others)
    return first


def test_a_row_that_one_rank_moved_is_not_diluted(ranks):
    moves = torch.zeros(ranks, DIM)
    assert_close(merged(moves, [0] * ranks), (moves[0], 1.0))
    moves[1] = torch.arange(DIM)
    assert_close(merged(moves, [0, 3] + [0] * (ranks - 2)), (moves[1], 4.0))


def test_a_move_that_every_rank_made_is_made_once(ranks):
    assert_close(merged(torch.ones(ranks, DIM), [0] * ranks)[0], torch.ones(DIM))


def test_unrelated_moves_add_up_and_opposite_ones_cancel(ranks):
    moves = torch.eye(DIM)[:ranks]
    assert_close(merged(moves, [0] * ranks)[0], moves.sum(0))
    moves[1] = -0.5 * moves[0]
    assert_close(merged(moves, [0] * ranks)[0], moves.sum(0))


def test_steps_shrink_as_in_one_run_of_adagrad(ranks):
    steps, squares = 1000, 50.0  # of gradients whose mean square is 1

    def distance(steps):
        return (squares + torch.arange(1, steps + 1)).rsqrt().sum()

    move, after = merged(torch.eye(DIM)[:ranks] * distance(steps), [steps] * ranks, squares)
    assert after == squares + ranks * steps
    assert move.sum().item() == pytest.approx(distance(ranks * steps).item(), rel=0.01)
