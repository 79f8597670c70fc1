"""What an unfinished run of embedding training keeps beside its checkpoint: tokenised text and the vocabulary."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from wordemb.errors import InputError
from wordemb.language_model.vocabulary import Vocabulary
from wordemb.language_model.weights import Weights
from wordemb.model_folder import read_json, write_json
from wordemb.runs import Run


class EmbeddingRun(Run):
    @contextmanager
    def reading(self, *, remote: bool) -> Iterator[None]:
        """Keep what was read if the cause of a stop can pass: an interrupt, or a download that failed."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit, InputError) as stop:
            if remote or not isinstance(stop, InputError):
                self.workshop.keep |= any(self.folder.glob("tokens/*.segment"))
            raise

    def vocabulary(self, choose: Callable[[], Vocabulary]) -> Vocabulary:
        path = self.folder / "vocabulary.json"
        if path.exists():
            words, *counts = read_json(path)
            vocabulary = Vocabulary(words, *map(np.array, counts))
        else:
            vocabulary = choose()
            write_json(path, [vocabulary.words, vocabulary.counts.tolist(), vocabulary.lifetime_counts.tolist()])
        self.workshop.keep = True
        return vocabulary

    def restore(self, weights: Weights) -> int:
        """Load the checkpoint, if there is one, into `weights`. Returns the number of steps done."""
        if (stored := self.load()) is None:
            return 0
        for name, array in weights.items():
            array[:] = stored[name]
        return int(stored["step"][0])
