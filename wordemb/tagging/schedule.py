"""Which batch is trained on when. It depends on the seed alone, so a checkpoint needs only a count of steps."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wordemb.corpora.batch import Tokens
from wordemb.corpora.examples import Example, tokens_of
from wordemb.tagging.dataset import Dataset, RoleTargets, TagTargets
from wordemb.tagging.model import Model
from wordemb.tagging.packing import cut_batches
from wordemb.tagging.settings import RANKING

_WARM_UP = 0.05
_BLUR = 0.25
# Unlabelled text is over by this share of the run, so that the last steps see true labels alone.
_UNLABELLED_END = 0.9


@dataclass(frozen=True)
class Course:
    """Some passes over one data set, spread evenly over the run up to `end`, for tasks that share an encoder."""

    tasks: list[str]
    dataset: Dataset
    epochs: int
    end: float

    @property
    def positions(self) -> int:
        return self.epochs * int(self.dataset.unit_sizes.sum())


class Step(NamedTuple):
    elapsed: float  # the share of the run that is done after it
    course: int
    units: np.ndarray
    positions: int


def rate_share(elapsed: float) -> float:
    """The rates rise briefly, and then fall to nothing."""
    return min(elapsed / _WARM_UP, (1 - elapsed) / (1 - _WARM_UP))


def make_courses(model: Model, device: str) -> list[Course]:
    plan, courses = model.plan, []

    def add(tasks: list[str], tokens: Tokens, targets: Mapping[str, TagTargets], labelled: bool) -> None:
        recipe = max((model.recipes[task] for task in tasks), key=lambda recipe: recipe.positions)
        batch = recipe.batch if labelled else 2 * recipe.batch
        dataset = Dataset(tokens, targets, model.features, recipe.architecture.mentions, batch, device)
        epochs = plan.epochs or recipe.epochs(int(dataset.unit_sizes.sum()))
        courses.append(Course(tasks, dataset, epochs, 1) if labelled else Course(tasks, dataset, 1, _UNLABELLED_END))

    true_labels = {name: task.train for name, task in plan.tasks.items()}
    for examples in (true_labels, plan.model_labelled):
        for tasks in _same_sentences(examples) if plan.shares_encoder else [[name] for name in examples]:
            targets = {
                name: RoleTargets(task.tagset, examples[name], task.rolesets)
                if name == "srl"
                else TagTargets(task.tagset, examples[name])
                for name, task in plan.tasks.items()
                if name in tasks
            }
            add(tasks, tokens_of(examples[tasks[0]]), targets, examples is true_labels)
    if plan.ranking_text is not None:
        add([RANKING], plan.ranking_text, {}, False)
    return courses


def _same_sentences(examples: Mapping[str, Sequence[Example]]) -> list[list[str]]:
    """Tasks that label the same text need only one pass through their encoder."""
    groups: list[tuple[list[list[str]], list[str]]] = []
    for task, some in examples.items():
        sentences = [example.tokens for example in some]
        if not (tasks := next((tasks for other, tasks in groups if other == sentences), [])):
            groups.append((sentences, tasks))
        tasks.append(task)
    return [tasks for _, tasks in groups]


def steps(courses: Sequence[Course], seed: int) -> Iterator[Step]:
    def of_course(number: int, course: Course) -> Iterator[Step]:
        random, total, done = np.random.default_rng([seed, number]), course.positions, 0
        for _ in range(course.epochs):
            for units in _batches(course.dataset, random):
                done += (positions := int(course.dataset.unit_sizes[units].sum()))
                yield Step(course.end * done / total, number, units, positions)

    return heapq.merge(*map(of_course, range(len(courses)), courses), key=lambda step: step.elapsed)


def _batches(dataset: Dataset, random: np.random.Generator) -> list[np.ndarray]:
    """An epoch's batches. Buckets of like length are blurred, so that they differ from one epoch to the next."""
    order = random.permutation(len(dataset.unit_sizes))
    if dataset.buckets:
        order = np.argsort(dataset.longest_sentences * random.lognormal(0, _BLUR, len(order)))
    batches = [order[batch] for batch in cut_batches(dataset.unit_sizes[order], dataset.batch)]
    return [batches[number] for number in random.permutation(len(batches))] if dataset.buckets else batches
