"""The entity tagger: first on true and model-labelled text together, then on true labels with lists of names.

The lists hold every name of the model-labelled text, so on that text the network would learn to trust them blindly.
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
from wordemb.tagging.gazetteer import Gazetteer, entry_key
from wordemb.tagging.plan import Task
from wordemb.tagging.settings import Architecture, Stack, choose_recipe
from wordemb.tagging.tagset import TagSet

_RECIPE = replace(
    choose_recipe("ner", "accurate"),
    architecture=Architecture(Stack(256, 128, (1, 2)), mentions=True),
    batch=1600,
    muon_rate=0.01,
    layer_dropout=0.2,
)
_FIRST_EPOCHS, _MODEL_LABELLED_PASSES, _SECOND_EPOCHS = 5, 3, 3


def plan_first_stage(data: Path, vectors: Vectors, model_labelled: Sequence[Example]) -> OwnPlan:
    coarse, train = list(map(sets.coarsen, model_labelled)), _true_labels(data)
    return OwnPlan(
        {"ner": Task(TagSet.of("ner", train), train, [], {})},
        vectors,
        Gazetteer({}),
        "accurate",
        epochs=_FIRST_EPOCHS,
        model_labelled={"ner": join(*[coarse] * _MODEL_LABELLED_PASSES, _in_lower_case(coarse, 0.2))},
        own_recipes={"ner": _RECIPE},
    )


def plan_second_stage(data: Path, first: Tagger, model_labelled: Sequence[Example]) -> OwnPlan:
    head, train = first.heads["ner"], _true_labels(data)
    return OwnPlan(
        {"ner": Task(head.tagset, train, sets.universal_ner(data, "dev"), {"sentences": len(train)}, head)},
        head.encoder.features.vectors,
        _list_names(model_labelled),
        "accurate",
        epochs=_SECOND_EPOCHS,
        earlier=head.encoder,
        own_recipes={"ner": _RECIPE.for_further_training(head.encoder.architecture)},
    )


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
