"""Run a tagger on labelled data, and count what it gets right."""

import logging
from collections.abc import Collection, Mapping, Sequence
from itertools import compress

from wordemb.corpora.batch import Labels
from wordemb.corpora.examples import Example, label_names, tokens_of
from wordemb.corpora.labelled import Labelled, LabelledSource, read_tasks
from wordemb.corpora.output_formats import PREDICATES
from wordemb.errors import check_choice
from wordemb.tagging.heads import Head
from wordemb.tagging.scoring import Tally, score
from wordemb.tagging.tagger import Tagger


def tally(
    tagger: Tagger,
    source: LabelledSource,
    *,
    predicates: str = "given",
    column: int | str | None = None,
    word_column: int | None = None,
    encoding: str = "utf-8",
) -> dict[str, Tally]:
    """The counts for each of the tagger's tasks that the source has labels for. The source is read once."""
    check_choice("--predicates", predicates, PREDICATES)
    known_labels = {task: head.tagset.labels for task, head in tagger.heads.items()}
    found = read_tasks(source, known_labels, column=column, word_column=word_column, encoding=encoding)
    examples = {task: found[task].examples for task in _comparable(found, known_labels)}

    heads = {task: tagger.heads[task] for task in examples}
    labels = predict(heads, examples, detect=predicates == "detect", device=tagger.device)
    words = list({token for example in next(iter(examples.values())) for token in example.tokens})
    return {
        task: score(task, examples[task], labels[task].by_sentence(), set(compress(words, head.knows(words))))
        for task, head in heads.items()
    }


def predict(
    heads: Mapping[str, Head],
    examples: Mapping[str, list[Example]],
    *,
    detect: bool = False,
    confidence: bool = False,
    device: str = "cpu",
) -> Labels:
    """The heads' labels for sentences that are the same in every task's examples."""
    given = None
    if "srl" in examples and not detect:
        given = [[frame.predicate for frame in example.labels] for example in examples["srl"]]
    return Tagger(heads, device).annotate(tokens_of(next(iter(examples.values()))), given, confidence)


def _comparable(found: dict[str, Labelled], known_labels: dict[str, list[str]]) -> list[str]:
    """Of several tasks, not those labelled in another scheme, as when a UPOS head meets a file of Penn tags."""
    tasks = [task for task in found if _mostly_known(task, found[task].examples, set(known_labels[task]))]
    for task in found:
        if task not in tasks:
            outcome = "it is not scored; to score it, name it alone in --tasks" if tasks else "expect low scores"
            message = "%s: most of its %s labels are not the model's, so %s"
            logging.getLogger("wordemb").warning(message, found[task].name, task, outcome)
    return tasks or list(found)


def _mostly_known(task: str, examples: Sequence[Example], known: Collection[str]) -> bool:
    labels = [label for example in examples for _, label in label_names(task, example.labels)]
    return 2 * sum(label in known for label in labels) >= len(labels)
