"""What an unfinished run keeps in `MODEL.partial`, and the rules for continuing it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from wordemb.errors import InputError
from wordemb.language_model.vocabulary import Vocabulary
from wordemb.language_model.weights import Weights
from wordemb.model_folder import CHECKPOINT, Workshop, map_arrays, read_json, write_arrays, write_json


class Run:
    """`identity` holds all that the result depends on. A run with another identity is not continued."""

    def __init__(self, workshop: Workshop, identity: dict[str, Any], *, resume: bool) -> None:
        self._workshop, self.folder = workshop, workshop.folder
        self.resumable = workshop.target is not None
        self._checkpoint = self.folder / CHECKPOINT
        record = self.folder / "run.json"
        if resume and record.exists():
            _check_same(read_json(record), identity)
            return
        workshop.clear()
        write_json(record, identity)

    @contextmanager
    def reading(self, *, remote: bool) -> Iterator[None]:
        """Keep what was read if the cause of a stop can pass: an interrupt, or a download that failed."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit, InputError) as stop:
            if remote or not isinstance(stop, InputError):
                self._workshop.keep |= any(self.folder.glob("tokens/*.segment"))
            raise

    def vocabulary(self, choose: Callable[[], Vocabulary]) -> Vocabulary:
        path = self.folder / "vocabulary.json"
        if path.exists():
            words, *counts = read_json(path)
            vocabulary = Vocabulary(words, *map(np.array, counts))
        else:
            vocabulary = choose()
            write_json(path, [vocabulary.words, vocabulary.counts.tolist(), vocabulary.lifetime_counts.tolist()])
        self._workshop.keep = True
        return vocabulary

    def restore(self, weights: Weights) -> int:
        """Load the checkpoint, if there is one, into `weights`. Returns the number of steps done."""
        if not self._checkpoint.exists():
            return 0
        stored = map_arrays(self._checkpoint)
        for name, array in weights.items():
            array[:] = stored[name]
        return int(stored["step"][0])

    def save(self, weights: Weights, step: int) -> None:
        if self.resumable:
            write_arrays(self._checkpoint, {**weights, "step": np.array([step])})


def _check_same(before: dict[str, Any], now: dict[str, Any]) -> None:
    for name, value in now.items():
        if before.get(name) != value:
            option, earlier = "--" + name.replace("_", "-"), before.get(name)
            if name in ("corpus", "init"):
                difference = "read another corpus" if name == "corpus" else "had another --init"
            else:
                difference = f"had no {option}" if earlier is None else f"had {option} {earlier}"
            raise InputError(f"cannot resume: the unfinished run {difference}")
