"""An unfinished run's checkpoint in `MODEL.partial`, and the rule for continuing it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from wordemb.errors import InputError
from wordemb.model_folder import CHECKPOINT, RUN_RECORD, Workshop, map_arrays, read_json, write_arrays, write_json

CHECKPOINT_SECONDS = 300.0
HOW_TO_RESUME = "interrupted; the same command with --resume goes on from here"
# The parts of an identity that are checksums or flags, whose values would mean nothing in a message.
_CONTENTS = {
    "corpus": "read another corpus",
    "data": "read other labelled data",
    "ranks": "had another number of ranks",
    "subwords": "differed in --no-subwords",
    "tune_embeddings": "differed in --tune-embeddings",
    **{name: f"had another --{name}" for name in ("init", "embeddings", "gazetteer", "unlabelled")},
}


class Run:
    """`identity` holds all that the result depends on. A run with another identity is not continued."""

    def __init__(self, workshop: Workshop, identity: dict[str, Any], *, resume: bool) -> None:
        self.workshop, self.folder = workshop, workshop.folder
        self.resumable = workshop.target is not None
        self._checkpoint = self.folder / CHECKPOINT
        record = self.folder / RUN_RECORD
        if resume and record.exists():
            if difference := find_difference(read_json(record), identity):
                raise InputError(f"cannot resume: the unfinished run {difference}")
            return
        workshop.clear()
        write_json(record, identity)

    @contextmanager
    def reading(self, *, remote: bool) -> Iterator[None]:
        """Keep what was read if the cause of a stop can pass: an interrupt, a full disk, a lost rank or download."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit, OSError, InputError) as stop:
            if remote or not isinstance(stop, InputError):
                self.workshop.keep |= any(self.folder.glob("tokens*/*.segment"))
            raise

    def load(self) -> dict[str, np.ndarray] | None:
        return map_arrays(self._checkpoint) if self._checkpoint.exists() else None

    def save(self, arrays: Mapping[str, np.ndarray], step: int) -> None:
        if self.resumable:
            write_arrays(self._checkpoint, {**arrays, "step": np.array([step])})
            self.workshop.keep = True


def find_difference(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    """How a run whose identity was read from JSON differs from this one, as in "had --dim 50"."""
    for name, value in json.loads(json.dumps(now)).items():
        if before.get(name) != value:
            option, earlier = "--" + name.replace("_", "-"), before.get(name)
            return f"had no {option}" if earlier is None else _CONTENTS.get(name, f"had {option} {earlier}")
    return None
