"""Embedding training against gensim and fastText."""

import json
import re
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import CORES, ROOT, WORK, Timed, peer, shards, table, training_rate, wordemb
from benchmarks.peers.embed import EPOCHS
from benchmarks.quality import HEADER, cells, quality
from wordemb import load_vectors
from wordemb.corpora.segments import BATCH_CHARACTERS, Cursor, read_batches, tokenize_batch
from wordemb.corpora.sources import find_sources

NAMES = {"gensim": "gensim", "fasttext": "fastText", "cbow": "CBOW", "skipgram": "skip-gram"}
EXAMPLES = ("france", "jesus", "xbox", "reddish", "scratched")


class Result(NamedTuple):
    name: str
    seconds: float
    rate: float
    figures: list[float]

    @property
    def quality(self) -> float:
        return self.figures[HEADER.index("Quality")]

    def row(self) -> list[str]:
        return [self.name, f"{self.seconds:.1f}", f"{self.rate / 1e6:.2f}M", *cells(self.figures)]


@cache
def tokenized(count: int) -> tuple[Path, int]:
    """The shards as our own tokens, an article to a line, for the peers."""
    path, tokens = WORK / f"text{count}.txt", 0
    with path.open("w", encoding="utf-8") as file:
        for batch in read_batches(find_sources(shards(count)), Cursor(), BATCH_CHARACTERS):
            segment = tokenize_batch(batch.documents)
            file.write(" ".join(np.array([*segment.words, "\n"], object)[segment.ids]).replace("\n ", "\n"))
            tokens += int(segment.count_words().sum())
    return path, tokens


def train(model: str, count: int, *options: object) -> Timed:
    return wordemb("train", *shards(count), "-o", model, "--overwrite", "--device", "cpu", *options)


def warm_up(*options: object) -> None:
    """Kernels compile once per machine and size, which is not what is being timed."""
    train("warm", 1, "--max-words", 20_000, "--epochs", 1, *options)


@cache
def ours(epochs: int | None = None) -> Result:
    warm_up("--dim", 64)
    run = train("small", 3, "--dim", 64, *(["--epochs", epochs] if epochs else []))
    name = (
        f"wordemb `--epochs {epochs}`"
        if epochs
        else f"**wordemb** ({load_vectors(WORK / 'small').training['epochs']} epochs)"
    )
    return Result(name, run.seconds, training_rate(run), quality("small"))


@cache
def theirs(library: str, model: str) -> Result:
    text, tokens = tokenized(3)
    run = peer("embed", library, model, text, "peer.bin", 64, CORES)
    rate = tokens * EPOCHS / json.loads(run.output)["training_seconds"]
    return Result(f"{NAMES[library]} {NAMES[model]}", run.seconds, rate, quality("peer.bin"))


def ladder() -> list[Result]:
    return [ours(1), ours(2), ours(3), ours(4), ours()]


def time_to_reach(rival: Result) -> str:
    first = next((result for result in ladder() if result.quality >= rival.quality), None)
    return f"{rival.seconds / first.seconds:.1f}x sooner ({first.name})" if first else "not reached"


def embeddings() -> str:
    cbow, skipgram, default = theirs("gensim", "cbow"), theirs("gensim", "skipgram"), ours()
    results = [cbow, skipgram, *ladder()]
    single = train("small", 3, "--dim", 64, "--threads", 1)
    paper = ("--scorer", "mlp", "--window", 11, "--dim", 50, "--hidden", 100)
    warm_up(*paper)
    mlp = train("mlp", 3, *paper, "--epochs", 1)
    rankings = re.findall(r"held-out ranking ([\d.]+%)", mlp.messages)
    ratios = [
        ["Default command, against gensim skip-gram", f"{skipgram.seconds / default.seconds:.1f}x faster"],
        ["Words/s, against gensim CBOW", f"{default.rate / cbow.rate:.1f}x"],
        ["gensim skip-gram's final quality", time_to_reach(skipgram)],
        [
            f"{CORES} threads against 1",
            f"{single.seconds / default.seconds:.2f}x; words/s {default.rate / training_rate(single):.2f}x",
        ],
        [
            "`--scorer mlp --window 11 --dim 50`, one epoch",
            f"{training_rate(mlp) / 1e6:.2f}M words/s; held-out ranking {rankings[0]}, later {rankings[-1]}",
        ],
    ]
    return (
        table(["System", "Seconds", "Words/s", *HEADER], map(Result.row, results))
        + "\n"
        + table(["", "Result"], ratios)
    )


def fasttext() -> str:
    from matplotlib.figure import Figure

    rivals = [theirs("gensim", "cbow"), theirs("gensim", "skipgram"), theirs("fasttext", "skipgram")]
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel=f"seconds for the whole command, {CORES} cores", ylabel="quality")
    axes.plot([result.seconds for result in ladder()], [result.quality for result in ladder()], "o-", color="#0072b2")
    axes.plot([result.seconds for result in rivals], [result.quality for result in rivals], "s", color="#666666")
    for result in [ours()._replace(name="wordemb, by epochs"), *rivals]:
        axes.annotate(result.name, (result.seconds, result.quality), (0, 8), textcoords="offset points", ha="center")
    axes.set_xticks([10, 30, 100, 300, 1000], ["10", "30", "100", "300", "1,000"])
    axes.margins(0.12)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs" / "quality.png", dpi=130)
    rows = table(["System", "Seconds", "Words/s", *HEADER], [rivals[-1].row()])
    return f"{rows}\nwordemb reaches that quality {time_to_reach(rivals[-1])}.\n"


def full_table() -> None:
    """The table that other parts build on: that of the last run of `full`."""
    if not (WORK / "full").exists():
        train("full", 7)


def full() -> str:
    warm_up()
    run, vectors = train("full", 7), load_vectors(WORK / "full")
    summary = f"{run.seconds:.0f} s, {training_rate(run) / 1e6:.2f}M words/s, peak memory {run.megabytes:,.0f} MB"
    neighbors = [[word, ", ".join(near for near, _ in vectors.most_similar(word))] for word in EXAMPLES]
    return f"{len(vectors):,} words; {summary}.\n\n" + table(["Word", "Ten nearest"], neighbors)


def _full_quality(library: str) -> str:
    """Only quality is reported, so the vectors of an earlier run of the peer are used again."""
    full_table()
    if not (WORK / f"{library}-full.bin").exists():
        peer("embed", library, "skipgram", tokenized(7)[0], "peer.bin", 100, CORES)
        (WORK / "peer.bin").rename(WORK / f"{library}-full.bin")
    models = {"**wordemb**": "full", f"{NAMES[library]} skip-gram": f"{library}-full.bin"}
    return table(["System", *HEADER], [[name, *cells(quality(model))] for name, model in models.items()])


def full_gensim() -> str:
    return _full_quality("gensim")


def full_fasttext() -> str:
    return _full_quality("fasttext")


def scale() -> str:
    warm_up()
    options = ("--epochs", 1, "--max-vocab", 100_000)
    once, tenfold = train("scale", 7, *options), train("scale", 7, *shards(7) * 9, *options)
    rows = [
        [name, f"{run.seconds:.0f}", f"{run.megabytes:,.0f}"]
        for name, run in (("7 shards", once), ("Ten times over", tenfold))
    ]
    ratios = ["Ratio", f"{tenfold.seconds / once.seconds:.1f}", f"{tenfold.megabytes / once.megabytes:.2f}"]
    return table(["Corpus", "Seconds", "Peak MB"], [*rows, ratios])


def distinct() -> str:
    """Made-up text in which every third token is a string that occurs nowhere else."""
    warm_up()
    random, rows = np.random.default_rng(0), []
    common = np.array([f"word{number}" for number in range(50_000)], object)
    with (WORK / "distinct.txt").open("w") as file:
        for million in range(1, 31):
            unique = (f"x{million}y{number}" for number in range(1_000_000))
            first, second = common[random.zipf(1.1, (2, 1_000_000)) % len(common)]
            file.writelines(map("{} {} {}{}".format, first, second, unique, cycle(" " * 99 + "\n")))
            if million in (10, 30):
                file.flush()
                run = wordemb("train", "distinct.txt", "-o", "scale", "--overwrite", "--epochs", 1, "--device", "cpu")
                kept = len(load_vectors(WORK / "scale"))
                rows.append([f"{million}M", f"{3 * million}M", f"{run.megabytes:,.0f}", f"{kept:,}"])
    (WORK / "distinct.txt").unlink()
    return table(["Strings that occur once", "Tokens", "Peak MB", "Words kept, of 50,000 common ones"], rows)
