"""What training in parallel gains in time and costs in quality: several ranks, and the GPU's large updates."""

import os
import sys
from functools import cache

from benchmarks.embeddings import train, warm_up
from benchmarks.harness import Timed, python, shards, table, training_rate
from benchmarks.quality import HEADER, cells, quality

_OPTIONS = ("--dim", 64, "--threads", 1)
_QUALITY = HEADER.index("Quality")
# The command picks the torch trainer only for a GPU.
_ON_CPU_TENSORS = """import sys, torch
from wordemb.cli.main import main
from wordemb.language_model import gpu, train
def make_trainer(*arguments):
    trainer = gpu.TorchTrainer(*arguments)
    print(trainer.windows_per_update)
    return trainer
torch.set_num_threads(1)
train._make_trainer = make_trainer
sys.exit(main())"""


def _train_arguments(model: str, count: int) -> list[object]:
    return ["train", *shards(count), "-o", model, "--overwrite", "--device", "cpu", *_OPTIONS]


def _torchrun(ranks: int, model: str, count: int) -> Timed:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    loopback = ("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1")
    launcher = ("-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *loopback)
    return python(*launcher, "-m", "wordemb", *_train_arguments(model, count))


def two_ranks() -> str:
    warm_up(*_OPTIONS)
    two, one = _torchrun(2, "two-ranks", 3), train("one-rank", 3, *_OPTIONS)
    alone, together = quality("one-rank"), quality("two-ranks")
    rows = [
        [ranks, f"{run.seconds:.1f}", f"{training_rate(run) / 1e6:.2f}M", *cells(figures)]
        for ranks, run, figures in ((1, one, alone), (2, two, together))
    ]
    summary = (
        f"Two ranks are {one.seconds / two.seconds:.2f}x as fast, and {training_rate(two) / training_rate(one):.2f}x"
        f" in the training loop. Quality changes by {together[_QUALITY] - alone[_QUALITY]:+.3f}.\n"
    )
    return table(["Ranks", "Seconds", "Words/s", *HEADER], rows) + "\n" + summary


@cache
def _one_shard() -> list[str]:
    train("one-shard", 1, *_OPTIONS)
    return cells(quality("one-shard"))


def many_ranks() -> str:
    _torchrun(8, "eight-ranks", 1)
    return table(["Ranks", *HEADER], [[1, *_one_shard()], [8, *cells(quality("eight-ranks"))]])


def large_updates() -> str:
    windows = int(python("-c", _ON_CPU_TENSORS, *_train_arguments("large-updates", 1)).output)
    rows = [["CPU kernel", 64, *_one_shard()], ["torch, CPU tensors", f"{windows:,}", *cells(quality("large-updates"))]]
    return table(["Trainer", "Windows per update", *HEADER], rows)
