"""Run the benchmarks, whole or by part, and rewrite their tables in docs/benchmarks.md."""

import argparse
from importlib import import_module

from benchmarks.harness import WORK, publish

DEFAULT = {
    "embeddings": "embeddings",
    "full": "embeddings",
    "queries": "queries",
    "dump": "queries",
    "tagging": "tagging",
    "running_text": "running_text",
    "english": "english",
    "document_commands": "documents",
    "classifier": "semisupervised",
}
LONG = {
    "fasttext": "embeddings",
    "full_gensim": "embeddings",
    "full_fasttext": "embeddings",
    "scale": "embeddings",
    "distinct": "embeddings",
    "loading": "queries",
    "unknown_words": "unknown_words",
    "accuracy": "accuracy",
    "srl": "accuracy",
    "pretraining": "accuracy",
    "few_labels": "accuracy",
    "unlabelled": "accuracy",
    "sharing": "accuracy",
    "tagging_deep": "tagging",
    "tagging_limits": "tagging",
    "english_speed": "english",
    "documents": "documents",
    "digits": "semisupervised",
    "digit_losses": "semisupervised",
    "video": "semisupervised",
    "tenfold": "tenfold",
    "two_ranks": "distributed",
    "many_ranks": "distributed",
    "large_updates": "distributed",
    "gpu": "gpu",
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"default: {' '.join(DEFAULT)}; also: {' '.join(LONG)}")
modules = DEFAULT | LONG
parts = parser.parse_args().parts or list(DEFAULT)
if unknown := set(parts) - set(modules):
    parser.error(f"no such part: {', '.join(unknown)}")
WORK.mkdir(parents=True, exist_ok=True)
for part in parts:
    publish(part, getattr(import_module(f"benchmarks.{modules[part]}"), part)())
