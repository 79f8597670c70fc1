"""Every command on a usual input, and on ten times as much."""

import lzma
from itertools import islice

import numpy as np

from benchmarks.harness import WORK, data, table, wordemb
from wordemb import Vectors

_WORDS, _REVIEWS = 100_000, 5_000
_COMMANDS = {
    "200,000 labelled tokens": [
        "train-tagger columns.txt --task ner --epochs 1 --device cpu -o tenfold-ner --overwrite",
        "tag -m tenfold-ner columns.txt -o tagged.txt",
        "score tagged.txt",
        "evaluate -m tenfold-ner columns.txt",
        "info columns.txt",
    ],
    f"{_WORDS:,} vectors of 100": [
        "neighbors -m tenfold-table w1",
        "analogy -m tenfold-table w1 w2 w3",
        "plot -m tenfold-table w1 w2 -o map.png",
        "export tenfold-table -o vectors.txt",
    ],
    f"{_REVIEWS:,} reviews": [
        "train reviews.jsonl --epochs 1 --device cpu -o tenfold-words --overwrite",
        "train-documents reviews.jsonl --epochs 1 --labelled rated.jsonl --device cpu -o tenfold-codes --overwrite",
        "encode -m tenfold-codes reviews.jsonl -o codes.npy",
        "similar -m tenfold-codes codes.npy -q battery",
        "classify -m tenfold-codes reviews.jsonl",
    ],
}


def _write_inputs(times: float) -> None:
    sentences = data("conll2003/train.txt").read_text("utf-8").split("\n\n")
    (WORK / "columns.txt").write_text("\n\n".join((sentences * 10)[: int(times * len(sentences))]), "utf-8")
    rows = np.random.default_rng(0).standard_normal((int(times * _WORDS), 100), np.float32)
    Vectors([f"w{row}" for row in range(len(rows))], rows).save(WORK / "tenfold-table", overwrite=True)
    with lzma.open(next(data("sentiment").glob("*.jsonl.xz"))) as file:
        reviews = list(islice(file, 10 * _REVIEWS))
    (WORK / "reviews.jsonl").write_bytes(b"".join(reviews[:: round(10 / times)]))
    (WORK / "rated.jsonl").write_bytes(b"".join(reviews[::100]))


def tenfold() -> str:
    rows = {command: [f"`{command.split()[0]}`", usual] for usual, some in _COMMANDS.items() for command in some}
    for times in (0.1, 1, 10):
        _write_inputs(times)
        for command, row in rows.items():
            run = wordemb(*command.split())
            if times >= 1:  # the first round only compiles
                row.append(f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB")
    return table(["Command", "Usual input", "Once", "Ten times"], rows.values())
