"""One encoder for both kinds of POS tag, chunks and roles, all learned from the English Web Treebank."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from builtin import sets
from builtin.fitting import OwnPlan
from wordemb import Vectors
from wordemb.corpora.examples import Example, label_names
from wordemb.progress import Reporter
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.tagging.plan import Task
from wordemb.tagging.settings import Architecture, Stack, choose_recipe
from wordemb.tagging.tagset import TagSet
from wordemb.tagging.training_data import read_task

# Roles cost their layers once per predicate, so the depth is put in the encoder, which runs once per sentence.
_ROLES = replace(
    choose_recipe("srl", "accurate"),
    architecture=Architecture(Stack(192, 64, (1, 2)), Stack(96, 64, (1, 2, 1, 2, 1, 2))),
    shape_dropout=0.1,
)
_TAGS = replace(_ROLES, positions=2_500_000, batch=1500, margin=2)
# A rarer role is next to never found, yet costs as much to score as a common one.
_FEWEST_OF_A_ROLE = 25


def plan_syntax(data: Path, vectors: Vectors, work: Path) -> OwnPlan:
    tasks = {}
    for task in ("srl", "chunk", "pos", "xpos"):
        train, dev = (sets.syntax(data, task, split, work) for split in ("train", "dev"))
        tasks[task] = read_task(task, train, dev, None, Reporter(False))
    tasks["srl"] = _without_rare_roles(tasks["srl"])
    recipes = {task: _ROLES if task == "srl" else _TAGS for task in tasks}
    return OwnPlan(tasks, vectors, Gazetteer({}), "fast", "encoder", own_recipes=recipes)


def _without_rare_roles(task: Task) -> Task:
    counts = Counter(label for example in task.train for _, label in label_names("srl", example.labels))

    def keep_common(example: Example) -> Example:
        frames = [
            frame._replace(spans=[span for span in frame.spans if counts[span.label] >= _FEWEST_OF_A_ROLE])
            for frame in example.labels
        ]
        return example._replace(labels=frames)

    train = list(map(keep_common, task.train))
    return Task(TagSet.of("srl", train), train, task.dev, task.record)
