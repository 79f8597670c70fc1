"""Training on a GPU beside two threads of the same machine's CPU."""

import torch

from benchmarks.harness import shards, table, training_rate, wordemb
from benchmarks.quality import HEADER, quality
from benchmarks.taggers import SETS

_CPU, _GPU = ("--device", "cpu", "--threads", 2), ("--device", "cuda")
_PAPER = ("--scorer", "mlp", "--window", 11, "--dim", 50)


def _train(model: str, *options: object) -> float:
    return training_rate(wordemb("train", *shards(1), "-o", model, "--overwrite", *options))


def gpu() -> str:
    rows = []
    rates = [_train(model, "--dim", 64, *device) for model, device in (("on-cpu", _CPU), ("on-gpu", _GPU))]
    qualities = [quality(model)[HEADER.index("Quality")] for model in ("on-cpu", "on-gpu")]
    rows.append(["One shard, `--dim 64`: quality", *(f"{figure:.3f}" for figure in qualities)])
    rows.append(["The same: words/s", *(f"{rate / 1e6:.1f}M" for rate in rates)])
    rows.append(
        ["The same with `--epochs 100`", "", f"{_train('long', '--dim', 64, '--epochs', 100, *_GPU) / 1e6:.1f}M"]
    )
    rates = [_train("mlp", *_PAPER, "--epochs", epochs, *device) for epochs, device in ((1, _CPU), (10, _GPU))]
    rows.append(["`--scorer mlp --window 11 --dim 50`: words/s", *(f"{rate / 1e6:.1f}M" for rate in rates)])
    cells = []
    for device in (_CPU, _GPU):
        run = wordemb(
            "train-tagger", *SETS["ner"].arguments(), "--embeddings", "on-gpu", "-o", "ner", "--overwrite", *device
        )
        cells.append(f"{SETS['ner'].scores('ner')['f1']:.2f} ({run.seconds:.0f} s)")
    rows.append(["CoNLL-2003 F1 on that small table", *cells])
    return table(["", "CPU, 2 threads", torch.cuda.get_device_name()], rows)
