"""The quality of a table: the mean of three similarity correlations and the analogy accuracy, after centring."""

from pathlib import Path

import wordemb
from benchmarks.harness import WORK, data

TESTS = ("EN-WS-353-ALL.txt", "EN-SIMLEX-999.txt", "EN-MEN-TR-3k.txt", "questions-words.txt")
HEADER = ("WS-353", "SimLex", "MEN", "Analogy", "Quality", "Odd rows")


def quality(model: str) -> list[float]:
    """A figure for each of `HEADER`. Defaults were tuned on the even rows, so the odd rows are a check."""
    loaded = wordemb.load_vectors(WORK / model)
    centred = wordemb.Vectors(loaded.index_to_key, loaded.vectors - loaded.vectors.mean(axis=0))

    def measure(file: Path) -> float:
        if file.name == TESTS[-1]:
            return centred.evaluate(file, restrict_vocab=30_000)["analogy"]["accuracy"] / 100
        return centred.evaluate(file)["similarity"]["spearman"]

    for name in TESTS:
        rows = [line for line in data(f"wordsim/{name}").read_text().splitlines() if not line.startswith(":")]
        (WORK / name).write_text("\n".join(rows[1::2]))
    whole, odd = ([measure(folder / name) for name in TESTS] for folder in (data("wordsim"), WORK))
    return [*whole, sum(whole) / len(whole), sum(odd) / len(odd)]


def cells(figures: list[float]) -> list[str]:
    return [f"{figure:.3f}" for figure in figures]
