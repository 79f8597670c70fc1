"""A rank for test_cluster.py. Each line in is a call of `train_embeddings`, and each line out is how that ended."""

import json
import signal
import sys
import zlib
from unittest import mock

import torch.distributed as dist

import wordemb
from wordemb import process_group
from wordemb.corpora import token_store
from wordemb.language_model.merging import MergingTrainer

process_group.SECONDS_BETWEEN_CHECK_INS = 0
token_store.BATCH_CHARACTERS = 20_000
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
real_merge = MergingTrainer._merge


def train(signal_at_merge=(0, 0), own_group=None, **options):
    merges = 0

    def merge(*arguments):
        nonlocal merges
        merges += 1
        if merges == signal_at_merge[1]:
            signal.raise_signal(signal_at_merge[0])
        real_merge(*arguments)

    if own_group:
        dist.init_process_group("gloo", **own_group)
    with mock.patch.object(MergingTrainer, "_merge", merge):
        vectors = wordemb.train_embeddings(**options)
    if own_group:
        dist.barrier()
        dist.destroy_process_group()
    return {"checksum": zlib.crc32(vectors.vectors.data), "merges": merges}


for line in sys.stdin:
    try:
        outcome = train(**json.loads(line))
    except (Exception, KeyboardInterrupt) as error:
        outcome = f"{type(error).__name__}: {error}"
    print(json.dumps(outcome), flush=True)
