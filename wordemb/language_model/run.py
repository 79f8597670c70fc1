"""What an unfinished run of embedding training keeps beside its checkpoint: tokenised text and the vocabulary.

The writer's folder holds all that a run needs to go on. Any other rank's holds only its part of the text, which it
can tokenise again, so the ranks need no file system in common.
"""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from wordemb.atomic import real_path
from wordemb.corpora.token_store import TokenStore
from wordemb.errors import InputError
from wordemb.language_model.vocabulary import Vocabulary
from wordemb.language_model.weights import Weights
from wordemb.model_folder import CHECKPOINT, Workshop, open_workshop, read_json, write_json
from wordemb.ranks import Ranks
from wordemb.runs import Run

_NAME = "name.json"


class EmbeddingRun(Run):
    def __init__(self, workshop: Workshop, identity: dict[str, Any], ranks: Ranks, *, resume: bool) -> None:
        super().__init__(workshop, identity, resume=resume)
        self.resumable &= ranks.writes
        self._ranks = ranks

    def token_store(self) -> TokenStore:
        """The part of the text changes with the number of ranks, and is then read anew."""
        name = "tokens" if self._ranks.size == 1 else f"tokens-of-{self._ranks.size}-ranks"
        for folder in list(self.folder.glob("tokens*")):
            if folder.name != name:
                shutil.rmtree(folder)
        return TokenStore(self.folder / name)

    def vocabulary(self, choose: Callable[[], Vocabulary]) -> Vocabulary:
        path, writes = self.folder / "vocabulary.json", self._ranks.writes
        if stored := self._ranks.broadcast(read_json(path) if writes and path.exists() else None):
            words, *counts = stored
            vocabulary = Vocabulary(words, *map(np.array, counts))
        else:
            vocabulary = choose()
            if writes:
                write_json(path, [vocabulary.words, vocabulary.counts.tolist(), vocabulary.lifetime_counts.tolist()])
        self.workshop.keep = True
        self._ranks.wait_for_all()  # encoding discards the counts, so no rank may start before the vocabulary is saved
        return vocabulary

    def restore(self, weights: Weights) -> tuple[int, int]:
        """Load the writer's checkpoint, if any, into `weights`. Returns the steps done, and out of how many."""
        stored = self.load()
        if stored is not None:
            for name, array in weights.items():
                array[:] = stored[name]
        step, steps = self._ranks.broadcast((int(stored["step"][0]), int(stored["steps"][0])) if stored else (0, 1))
        if step:
            self._ranks.broadcast_arrays(weights.values())
        return step, steps

    def checkpoint(self, weights: Weights, step: int, steps: int) -> None:
        self.save({**weights, "steps": np.array([steps])}, step)


@contextmanager
def open_run(
    output: str | os.PathLike[str] | None, identity: dict[str, Any], ranks: Ranks, *, resume: bool, overwrite: bool
) -> Iterator[EmbeddingRun]:
    """The writer works in `MODEL.partial`, and rank N in `MODEL.rankN.partial`."""
    target = real_path(output) if output is not None else None
    holders = ranks.gather(resume and Path(f"{target}.partial", CHECKPOINT).exists())
    if any(holders) and not holders[0]:
        cause = f"the checkpoint is on the machine of rank {holders.index(1)}; copy this folder to that of rank 0"
        raise InputError(cause, f"{target}.partial")
    if ranks.writes:
        with open_workshop(output, overwrite, resume) as workshop:
            run = EmbeddingRun(workshop, identity, ranks, resume=resume)
            if ranks.size > 1:
                ranks.broadcast(_name_of(workshop))
            yield run
    else:
        writers_name = ranks.broadcast(None)
        with open_workshop(target and f"{target}.rank{ranks.rank}", overwrite=True) as workshop:
            # Text that another run left here is numbered by another vocabulary.
            run = EmbeddingRun(workshop, {}, ranks, resume=_name_of(workshop) == writers_name)
            write_json(workshop.folder / _NAME, writers_name)
            yield run


def _name_of(workshop: Workshop) -> str:
    """What tells this run from any other, even one with the same settings."""
    path = workshop.folder / _NAME
    if not path.exists():
        write_json(path, uuid.uuid4().hex)
    return read_json(path)
