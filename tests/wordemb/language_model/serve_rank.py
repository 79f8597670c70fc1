"""A rank for test_cluster.py. Each line in is a call of `train_embeddings`, and each line out is how that ended."""

import json
import os
import signal
import sys
import zlib
from unittest import mock

import torch.distributed as dist

from wordemb import process_group
from wordemb.corpora import token_store
from wordemb.language_model.merging import MergingTrainer
from wordemb.language_model.train import train_embeddings

process_group.SECONDS_BETWEEN_CHECK_INS = 0
token_store.BATCH_CHARACTERS = 20_000
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
real_merge = MergingTrainer._merge


def train(signal_at_merge=(0, 0), nan_at_merge=0, own_group=None, **options):
    merges = 0

    def merge(trainer, share):
        nonlocal merges
        merges += 1
        if merges == signal_at_merge[1]:
            signal.raise_signal(signal_at_merge[0])
        if merges == nan_at_merge:
            trainer.live_weights()["middle"][-1, -1] = float("nan")
        real_merge(trainer, share)

    if own_group:
        dist.init_process_group("gloo", **own_group)
    with mock.patch.object(MergingTrainer, "_merge", merge):
        vectors = train_embeddings(**options)
    if own_group:
        dist.barrier()
        dist.destroy_process_group()
    return {"checksum": zlib.crc32(vectors.vectors.data), "merges": merges}


# A rank that dies is replaced by a fresh fork, which need not import torch again.
while child := os.fork():
    if os.waitpid(child, 0)[1] == 0:
        sys.exit()
    print("null", flush=True)

for line in sys.stdin:
    try:
        outcome = train(**json.loads(line))
    except (Exception, KeyboardInterrupt) as error:
        outcome = f"{type(error).__name__}: {error}"
    print(json.dumps(outcome), flush=True)
