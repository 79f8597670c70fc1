"""The processes that train one model together. A process that torchrun did not start is alone, and needs no torch."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from wordemb.threads import count_threads


class Ranks:
    """One process alone, and the calls that `ProcessGroup` answers for several. Every rank makes the same calls."""

    rank, size = 0, 1
    ranks_on_this_machine = 1

    @property
    def writes(self) -> bool:
        return self.rank == 0

    def count_threads(self, threads: int | None) -> int:
        """`threads`, or by default an equal share of the machine's cores."""
        return max(1, count_threads(threads) // (self.ranks_on_this_machine if threads is None else 1))

    def claim_gpu(self) -> None:
        """Make "cuda" mean this rank's GPU."""

    def gather(self, count: int) -> list[int]:
        """Every rank's `count`, which is not negative."""
        return [count]

    def wait_for_all(self) -> None:
        self.gather(0)

    def broadcast(self, value: Any, source: int = 0) -> Any:
        """The `value` of rank `source`, which JSON must be able to hold."""
        return value

    def broadcast_arrays(self, arrays: Iterable[np.ndarray], source: int = 0) -> None:
        """Overwrite `arrays` with those of rank `source`."""

    def check_in(self) -> None:
        """Call this often in long work, as often as each rank likes: it learns of failures, and stops timeouts."""


ALONE = Ranks()


def launched_rank() -> int | None:
    """This process's rank, if torchrun or a launcher like it started several."""
    launched = all(name in os.environ for name in ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"))
    return int(os.environ["RANK"]) if launched and int(os.environ["WORLD_SIZE"]) > 1 else None


@contextmanager
def join_ranks(distributed: bool) -> Iterator[Ranks]:
    """The block ends on all ranks together, and if it raises on one it raises on all."""
    if not distributed or launched_rank() is None:
        yield ALONE
        return
    from wordemb.process_group import open_process_group

    with open_process_group() as group:
        yield group
