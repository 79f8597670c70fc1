"""How many cores to use, and ordered parallel work that holds a bounded number of results."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Generic, Self, TypeVar

from wordemb.errors import check_range

Item = TypeVar("Item")
Result = TypeVar("Result")

_ONE_BLAS_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def count_threads(threads: int | None) -> int:
    """`threads`, or by default every core that the process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    check_range("--threads", threads, 1, 1024)
    return threads


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Generator[Result, None, None]:
    """Like `map`, on threads. `items` is consumed on the caller's thread, at most `threads + 1` ahead."""
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class OrderedJobs(Generic[Result]):
    """Runs jobs on threads, and hands their results to `deliver` in order, on the caller's thread.

    Unlike `map_ahead`, it lets a caller that is about to wait for input deliver what is pending first.
    """

    def __init__(self, threads: int, deliver: Callable[[Result], None]) -> None:
        self._deliver, self._most_pending = deliver, 2 * threads
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None
        self.pending: deque[Future[Result]] = deque()

    def add(self, job: Callable[[], Result]) -> None:
        if self._pool is None:
            self._deliver(job())
            return
        self.pending.append(self._pool.submit(job))
        while len(self.pending) > self._most_pending:
            self.deliver_next()

    def deliver_next(self) -> None:
        try:
            self._deliver(self.pending[0].result())
        except BaseException:
            self.pending.clear()  # nothing may follow a gap
            raise
        self.pending.popleft()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        """What came before a fault in the input is still delivered, as on one thread. An interrupt drops it."""
        try:
            while self.pending and (error is None or isinstance(error, Exception)):
                self.deliver_next()
        finally:
            if self._pool is not None:
                self._pool.shutdown(cancel_futures=True)


def start_blas_with_one_thread() -> None:
    """For a command that has not imported numpy yet. BLAS then starts no threads, and needs no limiting later."""
    if "numpy" not in sys.modules:
        os.environ.update(_ONE_BLAS_THREAD)


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def one_blas_thread() -> AbstractContextManager[Any]:
    """While each of our threads has a core, BLAS's own threads would only compete with them."""
    if all(os.environ.get(name) == value for name, value in _ONE_BLAS_THREAD.items()):
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")
