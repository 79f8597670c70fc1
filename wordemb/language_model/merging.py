"""Training on several ranks: each trains its own copy of the weights for a round, and then the copies are merged."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise
from math import ceil, isqrt, log2

import torch
from torch import Tensor
from torch.linalg import vector_norm

from wordemb.language_model.stream import Windows
from wordemb.language_model.trainer import Trainer
from wordemb.language_model.weights import WORD_TABLES, Weights, matrix_names
from wordemb.process_group import ProcessGroup

# Most rounds merge only the commonest words, whose rows drift apart soonest. They are the first rows of a table.
COMMON_SHARE = 1 / 16
ROUNDS_PER_FULL_MERGE = 8
# More ranks drift further apart in the same share of the run.
FULL_MERGES_PER_DOUBLING = 4
# A checkpoint or an interrupt waits for the end of the round.
MAX_STEPS_PER_ROUND = 256


def merge(
    rows: Tensor, squares: Tensor, common_rows: Tensor, common_squares: Tensor, add_up: Callable[[Tensor], None]
) -> None:
    """Bring a rank's `rows` and Adagrad `squares`, and the common ones that the round began with, to their new value.

    With d[r] the move of a row on rank r, and S, S[r] and S' its squares before, on that rank, and after:

        e[r] = d[r] * (sqrt(S) + sqrt(S[r])) / (sqrt(S) + sqrt(S'))
        row += sum(e) * min(1, sum(|e[r]|^2) / |sum(e)|^2)

    The first line gives the steps the size that Adagrad would have, had it seen every rank's gradients. By the second,
    unrelated moves add up, and moves that repeat each other are averaged. The move of one rank alone is kept whole.
    """
    root = common_squares.sqrt()
    moves = rows.sub_(common_rows).mul_((root + squares.sqrt()).unsqueeze(1))
    sums = torch.stack([squares - common_squares, vector_norm(moves, dim=1).square()])
    add_up(sums)
    add_up(moves)
    growth, separate_lengths = sums
    common_squares += growth
    novelty = (separate_lengths / vector_norm(moves, dim=1).square().clamp(min=1e-30)).clamp(max=1)
    common_rows.addcmul_(moves, (novelty / (root + common_squares.sqrt())).unsqueeze(1))
    rows.copy_(common_rows)
    squares.copy_(common_squares)


def count_rounds(ranks: int, most_steps: int) -> int:
    for_quality = ceil(FULL_MERGES_PER_DOUBLING * log2(ranks)) * ROUNDS_PER_FULL_MERGE
    return max(for_quality, ceil(2 * most_steps / MAX_STEPS_PER_ROUND))  # the last is twice the mean


class MergingTrainer:
    """Its jobs are rounds. In each, every rank goes through the same share of its own trainer's steps.

    Adagrad moves a row about as far as the root of the steps taken. So round n ends at step n^2, and the copies drift
    apart no further in the first rounds than in the last.
    """

    def __init__(self, own: Trainer, scorer: str, group: ProcessGroup) -> None:
        self._own, self._word_tables, self._group = own, WORD_TABLES[scorer], group
        self._tensors = {name: torch.as_tensor(array) for name, array in own.live_weights().items()}
        self._common = {name: tensor.clone() for name, tensor in self._tensors.items()}
        self.steps = count_rounds(group.size, max(group.gather(own.steps))) ** 2

    def jobs(self, steps: range) -> Iterator[range]:
        squares = (number**2 for number in range(isqrt(steps.start) + 1, isqrt(steps.stop - 1) + 1))
        return (range(start, stop) for start, stop in pairwise([steps.start, *squares, steps.stop]))

    def train(self, jobs: Iterator[range]) -> Iterator[range]:
        """Stops on all ranks when the jobs run out on one, and leaves them all with the same weights."""
        job = next(jobs, None)
        while job is not None:
            start, stop = (self._own.steps * edge // self.steps for edge in (job.start, job.stop))
            deque(self._own.train(self._own.jobs(range(start, stop))), maxlen=0)
            following = next(jobs, None)
            going_on = all(self._group.gather(following is not None))
            self._merge(COMMON_SHARE if going_on and isqrt(job.stop) % ROUNDS_PER_FULL_MERGE else 1)
            yield job
            job = following if going_on else None

    def misranked(self, windows: Windows) -> int:
        return self._own.misranked(windows)

    def weights(self) -> Weights:
        return self._own.weights()

    def live_weights(self) -> dict[str, Tensor]:
        return self._tensors

    def _merge(self, share_of_words: float) -> None:
        with self._group.exchange():
            for name in matrix_names(self._tensors):
                rows = ceil(len(self._tensors[name]) * (share_of_words if name in self._word_tables else 1))
                own, common = (
                    (tensors[name][:rows], tensors[f"{name}_squares"][:rows])
                    for tensors in (self._tensors, self._common)
                )
                merge(*own, *common, self._group.add_up)
