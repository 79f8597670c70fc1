"""Every default of tagger training, for the command line and for Python alike."""

import math
from dataclasses import dataclass, replace

PRESETS = ("fast", "accurate")
SHARING = ("table", "encoder")
SRL_DESIGNS = ("deep", "max-over-time")
RANKING = "lm"  # the task that is trained on unlabelled text, with the ranking loss

_FURTHER_RATE = 0.3
FEATURE_DIM = 48
MAX_DISTANCE = 24  # from a predicate; farther tokens count as this far


@dataclass(frozen=True)
class Stack:
    """A residual layer per dilation. `pooled` of the `width` channels also gather from farther along the sentence."""

    width: int
    pooled: int
    dilations: tuple[int, ...] = ()


@dataclass(frozen=True)
class Architecture:
    """`sentence` follows the window's convolution. `roles` then runs once per predicate."""

    sentence: Stack
    roles: Stack | None = None
    window: int = 3
    mentions: bool = False  # whether a token sees the other occurrences of its word in the document
    max_over_time: bool = False  # roles as in Collobert and Weston (2008), in place of the layers of `roles`
    tuned: bool = False  # whether the pretrained rows of the training words are adjusted


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture
    positions: int = 2_100_000  # tokens to train on, a sentence counting once per predicate; sets the epochs
    unlabelled_tokens: int = 8_000_000  # the most that --unlabelled reads
    batch: int = 800
    rate: float = 5e-3
    table_rate: float = 6e-2
    muon_rate: float = 0  # for the hidden matrices; 0 leaves them to AdamW
    weight_decay: float = 0.15
    margin: float = 2  # by which each true tag should win
    input_dropout: float = 0.25
    hidden_dropout: float = 0.15
    layer_dropout: float = 0.15
    word_dropout: float = 0.3  # of a word's own learned row
    shape_dropout: float = 0  # of its capitalisation, which users often get wrong
    vector_dropout: float = 0  # of its pretrained vector
    min_count: int = 2  # rarer words and affixes have no row

    def epochs(self, positions: int) -> int:
        return min(40, max(5, round(self.positions / positions)))

    def for_size(self, tokens: int) -> "Recipe":
        """With few labels, more is dropped, so that the network leans on the pretrained vectors."""
        scarcity = min(1, max(0, math.log(100_000 / tokens, 20)))
        extra = {"word_dropout": 0.4, "input_dropout": 0.15, "hidden_dropout": 0.15}
        return replace(self, **{name: getattr(self, name) + scarcity * more for name, more in extra.items()})

    def for_further_training(self, architecture: Architecture) -> "Recipe":
        """Smaller steps and no decay, so that less of what was learned is lost."""
        rates = {name: getattr(self, name) * _FURTHER_RATE for name in ("rate", "table_rate", "muon_rate")}
        return replace(self, architecture=architecture, weight_decay=0, **rates)


_WINDOW = Recipe(Architecture(Stack(192, 64)))
_DEEP = Recipe(
    Architecture(Stack(160, 64, (1, 2, 1))),
    positions=3_000_000,
    batch=1600,
    muon_rate=0.01,
    input_dropout=0.3,
    hidden_dropout=0.2,
    layer_dropout=0.2,
)
_DEEP_POS = replace(_DEEP, architecture=Architecture(Stack(192, 64, (1,))), batch=1000, muon_rate=0, shape_dropout=0.15)
_ENTITIES = Recipe(Architecture(Stack(192, 128)), margin=3)
_DEEP_ENTITIES = Recipe(
    Architecture(Stack(192, 128, (1,)), mentions=True),
    positions=5_000_000,
    margin=4,
    input_dropout=0.3,
    hidden_dropout=0.25,
    vector_dropout=0.05,
)
_ROLES = Recipe(
    Architecture(Stack(128, 64), Stack(96, 64, (1, 2, 1, 2))),
    positions=6_000_000,
    unlabelled_tokens=1_000_000,
    batch=1500,
    table_rate=2e-2,
    muon_rate=0.02,
    weight_decay=0.1,
    margin=1,
    input_dropout=0.15,
    hidden_dropout=0.05,
    layer_dropout=0,
)
_DEEP_ROLES = replace(
    _ROLES,
    architecture=Architecture(Stack(192, 64, (1,)), Stack(128, 96, (1, 2, 1, 2, 1, 2, 1))),
    positions=18_000_000,
    batch=3000,
    input_dropout=0.25,
    hidden_dropout=0.1,
    layer_dropout=0.1,
)
MAX_OVER_TIME = Architecture(Stack(128, 0), Stack(192, 0), max_over_time=True)
_RECIPES = {
    "fast": {"pos": replace(_WINDOW, shape_dropout=0.15), "chunk": _WINDOW, "ner": _ENTITIES, "srl": _ROLES},
    "accurate": {"pos": _DEEP_POS, "chunk": _DEEP, "ner": _DEEP_ENTITIES, "srl": _DEEP_ROLES},
}


def choose_recipe(task: str, preset: str) -> Recipe:
    return _WINDOW if task == RANKING else _RECIPES[preset]["pos" if task == "xpos" else task]


def share_encoder(recipes: dict[str, Recipe]) -> dict[str, Recipe]:
    """The recipes with one architecture: the deepest of their encoders, and whatever any of them adds to it."""
    shapes = [recipe.architecture for recipe in recipes.values()]
    deepest = max(shapes, key=lambda shape: (len(shape.sentence.dilations), shape.sentence.width))
    shared = replace(
        next((shape for shape in shapes if shape.roles), deepest),
        sentence=deepest.sentence,
        mentions=any(shape.mentions for shape in shapes),
    )
    return {task: replace(recipe, architecture=shared) for task, recipe in recipes.items()}
