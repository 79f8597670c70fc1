"""Training on the CPU: each thread runs the scorer's kernel on the shared weights, without locks."""

from collections.abc import Iterable, Iterator
from importlib import import_module

import numpy as np
from threadpoolctl import threadpool_limits

from wordemb.language_model.rows import Table
from wordemb.language_model.settings import Settings
from wordemb.language_model.stream import Stream, Windows
from wordemb.language_model.trainer import cut_evenly
from wordemb.language_model.weights import Weights, matrix_names
from wordemb.simd import as_rows
from wordemb.threads import map_ahead


class CpuTrainer:
    def __init__(self, weights: Weights, stream: Stream, settings: Settings, threads: int) -> None:
        self._weights, self._stream, self._recipe, self._threads = weights, stream, settings.recipe, threads
        self.steps = stream.steps
        self._kernel = import_module(f"wordemb.language_model.{settings.scorer}")
        tables = {name: Table(as_rows(weights[name]), weights[f"{name}_squares"]) for name in matrix_names(weights)}
        self._tables = self._kernel.Weights(**tables)

    def jobs(self, steps: range) -> Iterator[range]:
        return cut_evenly(steps, 1)

    def train(self, jobs: Iterable[range]) -> Iterator[range]:
        """Train on each range of steps, and yield it when it is done."""

        def run(steps: range) -> range:
            self.run_kernel(self._stream.windows(steps), self._stream.pace(steps[0]))
            return steps

        with threadpool_limits(1):  # the threads are ours; BLAS must not add its own
            yield from map_ahead(run, jobs, self._threads)

    def misranked(self, windows: Windows) -> int:
        return self.run_kernel(windows, 0)

    def weights(self) -> Weights:
        return self._weights

    live_weights = weights

    def run_kernel(self, windows: Windows, pace: float) -> int:
        recipe, noise = self._recipe, self._stream.noise
        draws = np.random.default_rng(windows.seed).integers(len(noise), size=(windows.batches, recipe.corruptions))
        workspace = self._kernel.make_workspace(self._tables, recipe.batch, recipe.corruptions)
        scalars = np.array([recipe.margin, recipe.rate * pace, recipe.dense_rate * pace], np.float32)
        return self._kernel.train_batches(self._tables, workspace, *windows[:2], noise.take(draws), *scalars)
