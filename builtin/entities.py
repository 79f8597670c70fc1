"""The entity tagger, on true and model-labelled text together. Its second stage adds lists of names.

The lists come from model-labelled text, on which the network would learn to trust them blindly. So that stage sees only
the half of the openings that gave nothing to the lists.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path

from builtin import sets
from builtin.fitting import OwnPlan
from wordemb import Tagger, Vectors
from wordemb.corpora.examples import Example
from wordemb.tagging.calibration import calibrate
from wordemb.tagging.gazetteer import Gazetteer, entry_key
from wordemb.tagging.heads import Head
from wordemb.tagging.plan import Task
from wordemb.tagging.settings import choose_recipe
from wordemb.tagging.tagset import TagSet

_RECIPE = replace(choose_recipe("ner", "accurate"), batch=1200, muon_rate=0.01)


def plan_first_stage(data: Path, vectors: Vectors, model_labelled: Sequence[Example]) -> OwnPlan:
    train = _true_labels(data)
    return OwnPlan(
        {"ner": Task(TagSet.of("ner", train), train, [], {})},
        vectors,
        Gazetteer({}),
        "accurate",
        epochs=4,
        model_labelled={"ner": _two_passes(model_labelled)},
        own_recipes={"ner": _RECIPE},
    )


def plan_second_stage(data: Path, first: Tagger, openings: Sequence[Example], names: Sequence[Example]) -> OwnPlan:
    listed, unlisted = ([example for example in openings if example.document % 2 == side] for side in (1, 0))
    head, dev = first.heads["ner"], _split_dev(data)[0]
    train = join(_true_labels(data), dev, dev)
    return OwnPlan(
        {"ner": Task(head.tagset, train, [], {"sentences": len(train)}, head)},
        head.encoder.features.vectors,
        _list_names([*listed, *names]),
        "accurate",
        epochs=3,
        earlier=head.encoder,
        model_labelled={"ner": _two_passes(unlisted)},
        own_recipes={"ner": _RECIPE.for_further_training(head.encoder.architecture)},
    )


def calibrate_entities(data: Path, head: Head) -> None:
    head.record |= calibrate(head, _split_dev(data)[1])


def _split_dev(data: Path) -> tuple[list[Example], list[Example]]:
    """Every fourth document of the dev sets calibrates the confidences; the rest are learned."""
    dev = join(sets.universal_ner(data, "dev"), sets.wikigold(data, "dev"))
    learned = [example for example in dev if example.document % 4]
    return learned, [example for example in dev if not example.document % 4]


def _two_passes(model_labelled: Iterable[Example]) -> list[Example]:
    coarse = list(map(sets.coarsen, model_labelled))
    return join(coarse, coarse, _in_lower_case(coarse, 0.2))


def join(*parts: Iterable[Example]) -> list[Example]:
    """With the documents numbered anew."""
    documents = enumerate(chain.from_iterable(map(_documents, parts)))
    return [example._replace(document=number) for number, document in documents for example in document]


def _documents(examples: Iterable[Example]) -> Iterator[list[Example]]:
    return (list(document) for _, document in groupby(examples, attrgetter("document")))


def _true_labels(data: Path) -> list[Example]:
    def read(pattern: str) -> list[Example]:
        return join(*map(sets.read_entities, sorted(data.glob(f"ner-open/{pattern}"))))

    web, wikigold, crossner = sets.universal_ner(data, "train"), sets.wikigold(data, "train"), read("crossner/*/*.txt")
    tweets = join(read("btc/btc.*"), read("wnut17/*.[ca]*"))
    return join(web, wikigold, wikigold, crossner, tweets, _in_lower_case(web, 0.3), _in_lower_case(crossner, 0.2))


def _in_lower_case(examples: Iterable[Example], share: float) -> list[Example]:
    """A share of the documents, as people often type."""
    draw = random.Random(0)
    chosen = chain.from_iterable(document for document in _documents(examples) if draw.random() < share)
    return [example._replace(tokens=list(map(str.lower, example.tokens))) for example in chosen]


def _list_names(examples: Iterable[Example]) -> Gazetteer:
    """Each name under its commonest label. The teacher's MISC is a list too: of names that are none of ours."""
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tokens, spans, _ in examples:
        for start, end, label in spans:
            votes[entry_key("".join(tokens[start:end]))][label] += 1
    lists = defaultdict(list)
    for name in sorted(name for name in votes if len(name) > 1):
        lists[votes[name].most_common(1)[0][0]].append(name)
    return Gazetteer(dict(lists))
