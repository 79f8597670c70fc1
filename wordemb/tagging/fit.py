"""The tagger's training loop, on any torch device."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wordemb.corpora.tasks import TAG_TASKS
from wordemb.devices import seed_torch, seeded_torch
from wordemb.errors import InputError
from wordemb.expect import is_within
from wordemb.interrupts import deferred_interrupts
from wordemb.progress import Reporter
from wordemb.runs import HOW_TO_RESUME, Run
from wordemb.tagging.calibration import calibrate
from wordemb.tagging.evaluate import predict
from wordemb.tagging.heads import MAX_WEIGHT, Head
from wordemb.tagging.losses import labelled_loss, unlabelled_loss
from wordemb.tagging.model import Model, as_arrays
from wordemb.tagging.operations import long_mask
from wordemb.tagging.optimizer import Optimizer
from wordemb.tagging.plan import Plan
from wordemb.tagging.schedule import Course, Step, make_courses, rate_share, steps
from wordemb.tagging.scoring import score
from wordemb.tagging.settings import RANKING
from wordemb.threads import one_blas_thread, torch_threads

# The shares of the run after which dev is scored, to the nearest epoch.
_DEV_CHECKS = (0.44, 0.75, 0.94, 1)
_STEPS_BETWEEN_WEIGHT_CHECKS = 200


@dataclass
class Best:
    """The weights with the best mean score on dev so far."""

    weights: dict[str, np.ndarray] = field(default_factory=dict)
    elapsed: float = 1
    mean: float = -1


@dataclass(frozen=True)
class Trainer:
    """How plans are carried out. A run may have several stages, of which its checkpoint holds the latest."""

    run: Run
    seed: int
    threads: int
    device: str
    checkpoint_every: float
    reporter: Reporter

    def fit(self, plan: Plan, stage: str = "training") -> dict[str, Head]:
        with _torch_state(self.seed, self.threads, self.device), one_blas_thread():
            model = Model(plan).to(self.device)
            courses = make_courses(model, self.device)
            best = self._train(model, courses, stage)
            if best.weights:
                _load(model, best.weights)
            heads = model.export()
            for name, head in heads.items():
                epochs = next(course.epochs for course in courses if name in course.tasks)
                head.record |= {"preset": plan.preset, "seed": self.seed, "epochs": epochs}
                head.record |= {"best_epoch": round(best.elapsed * epochs)}
                head.record |= {"model_labelled_sentences": len(plan.model_labelled.get(name, ()))}
                head.record |= calibrate(head, plan.tasks[name].dev)
            return heads

    def _train(self, model: Model, courses: list[Course], stage: str) -> Best:
        parts = [
            (part[task], recipe) for task, recipe in model.recipes.items() for part in (model.encoders, model.heads)
        ]
        optimizer, epochs, total = Optimizer(parts), courses[0].epochs, sum(course.positions for course in courses)
        done, best = self._restore(stage, model, optimizer)
        schedule = list(steps(courses, self.seed))
        elapsed = [step.elapsed for step in schedule]
        checks = set(np.searchsorted(elapsed, [round(share * epochs) / epochs for share in _DEV_CHECKS], "right"))
        positions_before = sum(step.positions for step in schedule[:done])
        with deferred_interrupts() as signals, self.reporter.progress(stage, total, positions_before) as progress:
            deadline = time.monotonic() + self.checkpoint_every
            for number, step in islice(enumerate(schedule, 1), done, None):
                seed_torch(hash((self.seed, number)), self.device)
                course = courses[step.course]
                loss = _loss(model, course, step)
                (loss / course.dataset.batch).backward()
                optimizer.step(rate_share(step.elapsed - course.end * step.positions / course.positions / 2))
                progress.advance(step.positions)
                saving = bool(signals) or time.monotonic() > deadline
                if saving or number in checks or number % _STEPS_BETWEEN_WEIGHT_CHECKS == 0:
                    self._check_weights(model, math.ceil(step.elapsed * epochs))
                if number in checks and (scores := score_on_dev(model)):
                    progress.note(f"epoch {round(step.elapsed * epochs)}/{epochs}, dev {_describe(scores)}")
                    if (mean := sum(scores.values()) / len(scores)) >= best.mean:
                        best = Best(as_arrays(model), step.elapsed, mean)
                if saving:
                    self._save(stage, number, model, optimizer, best)
                    deadline = time.monotonic() + self.checkpoint_every
                if saving and signals:
                    if self.run.resumable:
                        self.reporter.say(HOW_TO_RESUME)
                    break
        return best

    def _check_weights(self, model: Model, epoch: int) -> None:
        """Weights that have diverged must reach neither a checkpoint nor a model."""
        if not all(is_within(weight.detach(), MAX_WEIGHT) for weight in model.parameters()):
            afresh = ", with --overwrite and without --resume" if self.run.load() else ""
            raise InputError(f"training diverged in epoch {epoch}; try another --seed{afresh}")

    def _save(self, stage: str, done: int, model: Model, optimizer: Optimizer, best: Best) -> None:
        parts = {
            "model": as_arrays(model),
            "optimizer": {name: tensor.cpu().numpy() for name, tensor in optimizer.state().items()},
            "best": best.weights,
            "dev": {"best": np.array([best.elapsed, best.mean], np.float64)},
        }
        self.run.save({f"{stage}/{part}/{name}": parts[part][name] for part in parts for name in parts[part]}, done)

    def _restore(self, stage: str, model: Model, optimizer: Optimizer) -> tuple[int, Best]:
        """The number of steps that are done."""
        stored = self.run.load() or {}

        def part(name: str) -> dict[str, np.ndarray]:
            prefix = f"{stage}/{name}/"
            return {key.removeprefix(prefix): array.copy() for key, array in stored.items() if key.startswith(prefix)}

        if not (weights := part("model")):
            return 0, Best()
        try:
            _load(model, weights)
            optimizer.restore({name: torch.from_numpy(array) for name, array in part("optimizer").items()})
            return int(stored["step"][0]), Best(part("best"), *part("dev")["best"].tolist())
        except (LookupError, RuntimeError, ValueError):
            cause = "the checkpoint is of another network; to start afresh pass --overwrite, without --resume"
            raise InputError(cause, self.run.folder) from None


def _loss(model: Model, course: Course, step: Step) -> Tensor:
    dataset, sentences = course.dataset, course.dataset.sentences(step.units)
    encoder: Any = model.encoders[course.tasks[0]]
    heads: Any = model.heads
    if course.tasks == [RANKING]:
        return unlabelled_loss(heads[RANKING], encoder, dataset, sentences)
    ids, edges = dataset.words(sentences)
    hidden = encoder(dataset.inputs(sentences, ids, edges))
    losses = [
        labelled_loss(heads[task], targets, sentences, hidden, edges, model.recipes[task].margin)
        for task, targets in dataset.targets.items()
    ]
    return sum(losses[1:], losses[0])


def score_on_dev(model: Model) -> dict[str, float]:
    tasks = {name: task.dev for name, task in model.plan.tasks.items() if task.dev}
    heads = model.export() if tasks else {}
    return {
        name: score(name, dev, predict({name: heads[name]}, {name: dev})[name].by_sentence()).scores()["f1"]
        for name, dev in tasks.items()
    }


def _describe(scores: Mapping[str, float]) -> str:
    return ", ".join(f"{task} {'accuracy' if task in TAG_TASKS else 'F1'} {f1:.2f}" for task, f1 in scores.items())


def _load(model: Model, weights: Mapping[str, np.ndarray]) -> None:
    model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})


@contextmanager
def _torch_state(seed: int, threads: int, device: str) -> Iterator[None]:
    """Leave the caller's random state and thread count as they were."""
    threads = min(threads, 8) if device == "cpu" else 1  # the products are small: more would only wait for each other
    with seeded_torch(seed, device), torch_threads(threads):
        try:
            yield
        finally:
            long_mask.cache_clear()
