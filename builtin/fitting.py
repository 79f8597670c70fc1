"""Train with recipes that no preset offers, and keep the result so that a later build skips the stage."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wordemb import Tagger, load_tagger
from wordemb.model_folder import open_workshop
from wordemb.progress import Reporter
from wordemb.runs import CHECKPOINT_SECONDS, Run
from wordemb.tagging.fit import Trainer
from wordemb.tagging.plan import Plan
from wordemb.tagging.settings import Recipe
from wordemb.tagging.store import write_heads


@dataclass(frozen=True)
class OwnPlan(Plan):
    own_recipes: Mapping[str, Recipe] = field(default_factory=dict)

    def recipes(self) -> dict[str, Recipe]:
        return dict(self.own_recipes)


def fit_once(make_plan: Callable[[], Plan], output: Path) -> Tagger:
    """On one thread, which gives the same weights every time."""
    if not output.exists():
        with open_workshop(output, overwrite=False, resume=True) as workshop:
            trainer = Trainer(Run(workshop, {}, resume=True), 0, 1, "cpu", CHECKPOINT_SECONDS, Reporter(False))
            heads = trainer.fit(make_plan(), output.name)
            workshop.publish(lambda folder: write_heads(heads, folder))
    return load_tagger(output)
