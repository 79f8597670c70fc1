"""Read each task's labelled files, and hold some sentences out where there is no dev set."""

from collections.abc import Mapping
from typing import Any

from wordemb.corpora.examples import Example
from wordemb.corpora.label_columns import UPOS
from wordemb.corpora.labelled import LabelledSource, list_sources, read_labelled, source_name
from wordemb.corpora.tasks import TASKS
from wordemb.errors import InputError
from wordemb.progress import Reporter
from wordemb.tagging.heads import Head
from wordemb.tagging.plan import Task
from wordemb.tagging.settings import RANKING
from wordemb.tagging.tagset import TagSet

_HELD_OUT_EVERY, _RUN = 20, 10
# A few sentences could not tell a good epoch from a lucky one, so a smaller set is all used for training.
_FEWEST_TO_HOLD_OUT = 1000


def by_task(train: Any, task: str | None, dev: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The sources of each task, for training and for dev, from either way of naming them."""
    if task is None and not isinstance(train, Mapping):
        raise InputError("name the task, as in --task ner or ner=FILE")
    sources = dict(train) if task is None else {task: train}
    if unknown := [name for name in sources if name not in (*TASKS, RANKING)]:
        raise InputError(f"the task must be one of {', '.join(TASKS)} or {RANKING}, not {unknown[0]!r}")
    labelled = [name for name in sources if name != RANKING]
    if not labelled:
        raise InputError(f"name a task with labels, one of {', '.join(TASKS)}")
    if dev is not None and not isinstance(dev, Mapping):
        if len(labelled) > 1:
            raise InputError(f"with several tasks, say whose each dev set is, as in --dev {labelled[0]}=FILE")
        dev = {labelled[0]: dev}
    if strays := [name for name in dev or {} if name not in labelled]:
        raise InputError(f"there is a dev set for {strays[0]}, but no labelled data to train it on")
    return sources, dict(dev or {})


def read_task(name: str, train: Any, dev: Any, earlier: Head | None, reporter: Reporter, **options: Any) -> Task:
    """`options` are those of `read_labelled`."""
    tagset, names, column_name = TagSet(name, earlier.tagset.labels if earlier else []), [], None

    def read(source: LabelledSource, examples: list[Example]) -> Any:
        labelled = read_labelled(source, name, known_labels=tagset.labels, **options)
        reporter.say(labelled.summary)
        first = examples[-1].document + 1 if examples else 0
        examples += [example._replace(document=first + example.document) for example in labelled.examples]
        return labelled

    examples: list[Example] = []
    for source in (sources := list_sources(train)):
        labelled = read(source, examples)
        tagset, column_name = TagSet.of(name, examples, tagset.labels), labelled.column_name
        names.append(labelled.name)
    if not any(example.labels for example in examples):
        raise InputError("every tag is O, so there is nothing to learn; see --column", source_name(sources[0]))
    held_out: list[Example] = []
    for source in list_sources(dev) if dev is not None else []:
        read(source, held_out)
    if dev is None:
        examples, held_out = _hold_out(examples)

    record: dict[str, object] = {"files": names, "sentences": len(examples)}
    if name == "pos":
        by_labels = "upos" if UPOS.issuperset(tagset.labels) else "xpos"
        record["conllu_column"] = column_name if column_name in ("upos", "xpos") else by_labels
    return Task(tagset, examples, held_out, record, earlier)


def _hold_out(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Every twentieth run of ten sentences. Single ones would have their neighbours in training, and look too easy."""
    if len(examples) < _FEWEST_TO_HOLD_OUT:
        return examples, []
    parts: tuple[list[Example], list[Example]] = [], []
    for number, example in enumerate(examples):
        parts[number // _RUN % _HELD_OUT_EVERY == 0].append(example)
    return parts
