"""What a run of tagger training is to learn, and with which network: all that is settled before torch is loaded."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from wordemb.corpora.batch import Tokens
from wordemb.corpora.examples import Example
from wordemb.tagging.features import Features
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.tagging.heads import Head, RoleHead
from wordemb.tagging.rolesets import Rolesets
from wordemb.tagging.runtime import Encoder
from wordemb.tagging.settings import MAX_OVER_TIME, RANKING, Recipe, choose_recipe, share_encoder
from wordemb.tagging.tagset import TagSet
from wordemb.vectors.table import Vectors

# Of the words that only model-labelled text has, so many of the commonest get a row.
_MODEL_LABELLED_WORDS = 20_000


@dataclass
class Task:
    """A task's labelled data."""

    tagset: TagSet
    train: list[Example]
    dev: list[Example]
    record: dict[str, object]  # what the model is to say about it
    earlier: Head | None = None
    rolesets: Rolesets = field(init=False)

    def __post_init__(self) -> None:
        inherited = self.earlier.rolesets if isinstance(self.earlier, RoleHead) else None
        self.rolesets = Rolesets.learn(self.train if self.tagset.task == "srl" else [], inherited)

    @property
    def has_documents(self) -> bool:
        return len({example.document for example in self.train}) < len(self.train)


@dataclass(frozen=True)
class Plan:
    tasks: dict[str, Task]
    vectors: Vectors | None
    gazetteer: Gazetteer
    preset: str
    share: str = "table"
    tuned: bool = False
    max_over_time: bool = False
    epochs: int | None = None
    earlier: Encoder | None = None  # to go on from
    ranking_text: Tokens | None = None
    model_labelled: Mapping[str, list[Example]] = field(default_factory=dict)

    def recipes(self) -> dict[str, Recipe]:
        recipes = {task: self._own_recipe(task) for task in [*self.tasks, *[RANKING] * (self.ranking_text is not None)]}
        if self.earlier is not None:
            shape = self.earlier.architecture
            if "srl" in recipes and shape.roles is None:
                shape = replace(shape, roles=recipes["srl"].architecture.roles, max_over_time=self.max_over_time)
            shape = replace(shape, tuned=shape.tuned or self.tuned)
            return {task: recipe.for_further_training(shape) for task, recipe in recipes.items()}
        return share_encoder(recipes) if self.share == "encoder" else recipes

    def _own_recipe(self, task: str) -> Recipe:
        recipe = choose_recipe(task, self.preset)
        if task != RANKING:
            recipe = recipe.for_size(sum(len(example.tokens) for example in self.tasks[task].train))
        shape = MAX_OVER_TIME if task == "srl" and self.max_over_time else recipe.architecture
        mentions = shape.mentions and self.tasks[task].has_documents
        return replace(recipe, architecture=replace(shape, mentions=mentions, tuned=self.tuned))

    @property
    def shares_encoder(self) -> bool:
        return self.share == "encoder" or self.earlier is not None

    def features(self, min_count: int) -> Features:
        tokens: Counter[str] = Counter()
        for task in self.tasks.values():
            tokens |= Counter(token for example in task.train for token in example.tokens)
        for examples in list(self.model_labelled.values())[:1]:
            counts = Counter(token for example in examples for token in example.tokens).most_common()
            more = [token for token, count in counts if tokens[token] < min_count <= count / 2]
            tokens.update(dict.fromkeys(more[:_MODEL_LABELLED_WORDS], min_count))
        earlier = self.earlier.features if self.earlier is not None else None
        return Features.learn(tokens, min_count, self.vectors, self.gazetteer, earlier)
