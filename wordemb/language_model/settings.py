"""Every default of embedding training, for the command line and for Python alike."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from wordemb.errors import InputError, check_choice, check_range


class Recipe(NamedTuple):
    """How a scorer is optimised."""

    batch: int  # consecutive windows that share their corruptions
    corruptions: int
    margin: float
    rate: float  # for rows of words
    dense_rate: float  # for the weights that every window uses
    initial_scale: float


RECIPES = {
    "bilinear": Recipe(batch=64, corruptions=64, margin=0.3, rate=0.18, dense_rate=0.01, initial_scale=0.02),
    "mlp": Recipe(batch=128, corruptions=16, margin=0.1, rate=0.3, dense_rate=0.02, initial_scale=0.02),
}


@dataclass(frozen=True)
class Settings:
    """None means that the value follows from the size of the corpus."""

    dim: int = 100
    window: int = 9
    epochs: int | None = None
    min_count: int | None = None
    max_vocab: int = 500_000
    max_words: int | None = None
    scorer: str = "bilinear"
    hidden: int = 100
    sample: float | None = None
    subwords: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("dim", "window", "epochs", "min_count", "max_vocab", "max_words", "hidden", "seed"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, int(value))  # callers write 1e6, or pass numpy's integers
        check_choice("--scorer", self.scorer, RECIPES)
        check_range("--dim", self.dim, 2, 2048)
        check_range("--window", self.window, 3, 101)
        check_range("--hidden", self.hidden, 1, 2048)
        check_range("--epochs", self.epochs, 1)
        check_range("--min-count", self.min_count, 1)
        check_range("--max-vocab", self.max_vocab, 2)
        check_range("--max-words", self.max_words, 1)
        check_range("--sample", self.sample, 0, 1)
        check_range("--seed", self.seed, 0, 2**63)
        if self.window % 2 == 0:
            raise InputError(f"--window is the whole window's width and must be odd, such as {self.window + 1}")

    @property
    def recipe(self) -> Recipe:
        """Many passes over the same text do best with smaller steps."""
        recipe = RECIPES[self.scorer]
        return recipe._replace(rate=recipe.rate * min(1, 6 / (self.epochs or 1)) ** 0.7)

    def adapted(self, tokens: int) -> "Settings":
        """A small corpus gets more passes, keeps rarer words, and loses fewer of its frequent ones."""
        epochs = min(100, max(1, round(6 * (36e6 / tokens) ** 0.3)))
        min_count = 1 if tokens < 2e4 else 2 if tokens < 1e6 else 3 if tokens < 1e7 else 5
        return replace(
            self,
            epochs=self.epochs or epochs,
            min_count=self.min_count or min_count,
            sample=max(3e-5, 3e-5 * (36e6 / tokens) ** 0.4) if self.sample is None else self.sample,
        )
