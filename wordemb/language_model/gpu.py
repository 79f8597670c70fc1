"""Training in torch, for a GPU. It runs on any device, which is how it is tested without one.

Threads thin the next stretch of the corpus while the device trains on this one. The device cuts it into shuffled
groups of windows and draws the corruptions. On CUDA an update is one replayed graph, and never waits for the host.
"""

import shutil
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import torch
from torch import Tensor

from wordemb.language_model.scorers import SCORERS, Tensors, adagrad, ranking_loss, word_ids
from wordemb.language_model.settings import Settings
from wordemb.language_model.stream import Stream, Windows
from wordemb.language_model.trainer import cut_evenly
from wordemb.language_model.weights import Weights, matrix_names
from wordemb.threads import map_ahead

MAX_WINDOWS_PER_UPDATE = 1 << 14
# A small corpus takes smaller batches, so that it still gets this many updates.
MIN_UPDATES = 2000


class TorchTrainer:
    def __init__(self, weights: Weights, stream: Stream, settings: Settings, threads: int, device: str) -> None:
        self._stream, self._settings, self._threads = stream, settings, min(threads, 8)
        self._device = torch.device(device)
        self._tensors = {name: torch.from_numpy(array).to(device) for name, array in weights.items()}
        self._matrices = matrix_names(weights)
        self._noise = torch.from_numpy(stream.noise).to(device)
        self._random = torch.Generator(device)
        self._fused = _fused_kernels(self._device)
        recipe = settings.recipe
        windows = min(MAX_WINDOWS_PER_UPDATE, stream.windows_per_step * stream.steps / MIN_UPDATES)
        self._groups = max(1, int(windows) // recipe.batch)
        self.steps, self.windows_per_update = stream.steps, self._groups * recipe.batch
        self._steps_per_job = max(1, min(stream.blocks, round(32 * windows / stream.windows_per_step)))
        # What an update reads, in buffers that stay where a CUDA graph recorded them.
        self._words, self._documents = torch.zeros(
            (2, self._groups, recipe.batch + settings.window - 1), dtype=torch.int32, device=device
        )
        self._corruptions = torch.zeros((self._groups, recipe.corruptions), dtype=torch.int32, device=device)
        self._pace = torch.zeros((), device=device)
        self._update: Callable[[], object] = self._record() if self._device.type == "cuda" else self._update_buffered

    def jobs(self, steps: range) -> Iterator[range]:
        return cut_evenly(steps, self._steps_per_job)

    def train(self, jobs: Iterable[range]) -> Iterator[range]:
        """Train on each range of steps, and yield it when it is queued."""
        for steps, windows in map_ahead(lambda steps: (steps, self._stream.windows(steps)), jobs, self._threads):
            if windows.batches:
                updates = max(1, round(windows.batches / self._groups))
                groups = [part.unflatten(0, (updates, -1)) for part in self._cut(windows, updates * self._groups)]
                for update, (words, documents, corruptions) in enumerate(zip(*groups)):
                    self._words.copy_(words)
                    self._documents.copy_(documents)
                    self._corruptions.copy_(corruptions)
                    self._pace.fill_(self._stream.pace(steps[0] + len(steps) * update / updates))
                    self._update()
            yield steps

    @torch.no_grad()
    def misranked(self, windows: Windows) -> int:
        if not windows.batches:
            return 0
        words, documents, corruptions = self._cut(windows, windows.batches)
        rows = self._gather(word_ids(self._settings.scorer, words, corruptions, self._settings.window // 2))
        true_scores, corrupt_scores = SCORERS[self._settings.scorer](rows, documents)
        return int((corrupt_scores > true_scores.unsqueeze(-1)).sum())

    def weights(self) -> Weights:
        return {name: tensor.cpu().numpy() for name, tensor in self._tensors.items()}

    def live_weights(self) -> Tensors:
        return self._tensors

    def update(self, words: Tensor, documents: Tensor, corruptions: Tensor, pace: Tensor) -> None:
        """One step of row-wise Adagrad on the rows that these groups of windows touch."""
        recipe, scorer = self._settings.recipe, self._settings.scorer
        ids = word_ids(scorer, words, corruptions, self._settings.window // 2)
        if self._fused and scorer == "bilinear":
            gradients = self._fused.bilinear_gradients(self._tensors, words, documents, corruptions, recipe.margin)
        else:
            rows = {name: row.requires_grad_() for name, row in self._gather(ids).items()}
            loss = ranking_loss(*SCORERS[scorer](rows, documents), recipe.margin)
            gradients = dict(zip(rows, torch.autograd.grad(loss, list(rows.values()))))
        step = self._fused.adagrad if self._fused else adagrad
        for name, gradient in gradients.items():
            touched = ids[name].flatten() if name in ids else torch.arange(len(gradient), device=self._device)
            rate = pace * (recipe.rate if name in ids else recipe.dense_rate)
            step(self._tensors[name], self._tensors[f"{name}_squares"], touched, gradient.flatten(0, -2), rate)

    def _gather(self, ids: Tensors) -> Tensors:
        tables = {name: self._tensors[name].detach() for name in self._matrices}
        return {name: table[ids[name]] if name in ids else table for name, table in tables.items()}

    def _cut(self, windows: Windows, groups: int) -> tuple[Tensor, Tensor, Tensor]:
        """The words, documents and corruptions of `groups` batches, in random order."""
        recipe, device, random = self._settings.recipe, self._device, self._random.manual_seed(windows.seed)
        order = torch.randperm(windows.batches, device=device, generator=random)
        order = order[torch.arange(groups, device=device) % windows.batches]
        words, documents = (
            torch.from_numpy(part).to(device, non_blocking=True).unfold(0, self._words.shape[1], recipe.batch)[order]
            for part in windows[:2]
        )
        draws = torch.randint(len(self._noise), (groups, recipe.corruptions), device=device, generator=random)
        return words, documents, self._noise[draws]

    def _update_buffered(self) -> None:
        self.update(self._words, self._documents, self._corruptions, self._pace)

    def _record(self) -> Callable[[], object]:
        # Recording needs a rehearsal. At a rate of zero it changes nothing but Adagrad's sums.
        squares = {name: tensor.clone() for name, tensor in self._tensors.items() if name not in self._matrices}
        graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        matmul = torch.backends.cuda.matmul
        precision, matmul.fp32_precision = matmul.fp32_precision, "tf32"
        try:
            with torch.cuda.stream(side):
                self._update_buffered()
            with torch.cuda.graph(graph, stream=side):
                self._update_buffered()
        finally:
            matmul.fp32_precision = precision
        for name, tensor in squares.items():
            self._tensors[name].copy_(tensor)
        return graph.replay


def _fused_kernels(device: torch.device) -> ModuleType | None:
    """Triton comes with torch on Linux. It needs an Ampere GPU or newer, and a C compiler for its launchers."""
    if device.type != "cuda" or torch.version.hip or torch.cuda.get_device_capability(device) < (8, 0):
        return None
    usable = find_spec("triton") and (shutil.which("gcc") or shutil.which("clang"))
    headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    return import_module("wordemb.language_model.triton_kernels") if usable and headers else None
