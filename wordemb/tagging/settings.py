"""Every default of tagger training, for the command line and for Python alike."""

from dataclasses import dataclass

from wordemb.errors import InputError

TASKS = ("pos", "chunk", "ner", "srl")
PRESETS = ("fast",)


@dataclass(frozen=True)
class Architecture:
    window: int = 5
    hidden: int = 192
    feature_dim: int = 48
    dilations: tuple[int, ...] = ()  # a residual convolution of width 3 for each
    max_distance: int = 0  # to the predicate; 0 for tasks that have none
    tuned: bool = False  # whether the pretrained rows of the training words are adjusted


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture
    positions: int = 2_100_000  # tokens to train on, a sentence counting once per predicate; sets the epochs
    batch: int = 800
    rate: float = 5e-3
    table_rate: float = 6e-2
    muon_rate: float = 0  # for the convolutions; 0 leaves them to AdamW
    weight_decay: float = 0.15
    input_dropout: float = 0.25
    hidden_dropout: float = 0.15
    word_dropout: float = 0.3
    min_count: int = 2  # rarer words and affixes have no row

    def epochs(self, positions: int) -> int:
        return min(40, max(5, round(self.positions / positions)))


_WINDOW = Recipe(Architecture())
# Muon's extra products are worth a point or two of F1 to this deeper network, and nothing to the others.
_ROLES = Recipe(
    Architecture(hidden=128, dilations=(1, 2, 4, 1), max_distance=24),
    positions=5_000_000,
    batch=2000,
    table_rate=2e-2,
    muon_rate=0.04,
    weight_decay=0.1,
    input_dropout=0.15,
    hidden_dropout=0.05,
)
_RECIPES = {"fast": {"pos": _WINDOW, "chunk": _WINDOW, "ner": _WINDOW, "srl": _ROLES}}


def choose_recipe(task: str, preset: str) -> Recipe:
    if preset not in _RECIPES:
        raise InputError(f"--preset must be {' or '.join(_RECIPES)}, not {preset!r}")
    if task not in _RECIPES[preset]:
        raise InputError(f"--task must be one of {', '.join(_RECIPES[preset])}, not {task!r}")
    return _RECIPES[preset][task]
