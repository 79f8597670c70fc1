"""The rule that merges the ranks' rows, with threads for ranks, and the rounds in which it is applied."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Barrier
from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close

from wordemb.language_model.merging import MergingTrainer, merge
from wordemb.language_model.settings import Settings
from wordemb.language_model.weights import initial_weights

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


def rounds(ranks, own_steps, words=160, done=0.0):
    """For each round from the share `done` of the run on, the steps that a rank trains and the bytes that it merges."""
    trained, merged_bytes = [], []

    def train(jobs):
        trained.append([step for job in jobs for step in job])
        merged_bytes.append(0)
        return ()

    def add_up(tensor):
        merged_bytes[-1] += tensor.nbytes

    weights = initial_weights(Settings(dim=DIM), words)
    own = SimpleNamespace(steps=own_steps, jobs=lambda steps: [steps], train=train, live_weights=lambda: weights)
    group = SimpleNamespace(size=ranks, gather=lambda count: [count], exchange=nullcontext, add_up=add_up)
    trainer = MergingTrainer(own, "bilinear", group)
    list(trainer.train(trainer.jobs(range(int(done * trainer.steps), trainer.steps))))
    return trained, merged_bytes


@pytest.mark.parametrize(("own_steps", "done"), [(3, 0), (1000, 0), (1000, 0.5), (20_000, 0)])
def test_rounds_take_every_step_once(ranks, own_steps, done):
    trained, _ = rounds(ranks, own_steps, done=done)
    assert [step for steps in trained for step in steps] == list(range(int(done * own_steps), own_steps))
    assert max(map(len, trained)) <= 256


def test_traffic_is_as_documented(ranks):
    trained, merged_bytes = rounds(ranks, 2500, words=160)
    full, short = (4 * (DIM + 2) * (2 * words + Settings.window - 1) for words in (160, 10))
    assert merged_bytes == ([short] * 7 + [full]) * {2: 4, 8: 12}[ranks]
    assert len(trained[0]) < len(trained[-1]) / 20
