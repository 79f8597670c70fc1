"""A GPU beside two threads of the same machine's CPU, and beside plain eager PyTorch on that GPU."""

from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.harness import WORK, data, shards, table, training_rate, wordemb
from benchmarks.peers import eager
from benchmarks.quality import HEADER, quality
from benchmarks.taggers import SETS
from wordemb import load_tagger, load_vectors
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.sources import find_sources
from wordemb.tagging.settings import choose_recipe
from wordemb.tagging.unlabelled import read_unlabelled

GPU = "cuda"
_MOST_F1_APART = 0.3
Row = list[str]


def _millions(rate: float) -> str:
    return f"{rate / 1e6:.2f}M"


def _train(model: str, device: str, *options: object) -> float:
    threads = ("--threads", 2) if device == "cpu" else ()
    return training_rate(
        wordemb("train", *shards(1), "-o", model, "--overwrite", "--device", device, *threads, *options)
    )


def _embeddings() -> Iterator[Row]:
    rates = [_train(model, device, "--dim", 64) for model, device in (("on-cpu", "cpu"), ("on-gpu", GPU))]
    qualities = [quality(model)[HEADER.index("Quality")] for model in ("on-cpu", "on-gpu")]
    yield ["One shard, `--dim 64`: quality", *(f"{figure:.3f}" for figure in qualities), ""]
    yield ["The same: words/s", *map(_millions, rates), ""]
    for scorer, dim in (("bilinear", 64), ("mlp", 50)):
        options = ("--scorer", scorer, "--dim", dim, "--window", 11, "--sample", 0, "--epochs")
        rates = [_train("timed", device, *options, epochs) for device, epochs in (("cpu", 1), (GPU, 20))]
        rates.append(eager.embedding_rate(scorer, dim, GPU))
        yield [f"`--scorer {scorer} --dim {dim} --sample 0`: windows/s", *map(_millions, rates)]


def _search() -> Iterator[Row]:
    vectors = load_vectors(WORK / "on-gpu")
    queries, found, rates = vectors.index_to_key[:5000], {}, []
    for device in ("cpu", GPU):

        def search(device: str = device) -> int:
            found[device] = [some[0][1] for some in vectors.most_similar_batch(queries, device=device)]
            return len(queries)

        rates.append(f"{eager.rate(search, device):,.0f}")
    np.testing.assert_allclose(found[GPU], found["cpu"], atol=1e-4)
    yield ["Batched neighbours: queries/s", *rates, ""]


def _tagger(task: str) -> Iterator[Row]:
    labelled, recipe = SETS[task], choose_recipe(task, "accurate")
    options = ("--preset", "accurate", "--embeddings", "on-gpu", "--device", GPU)
    run = wordemb("train-tagger", *labelled.arguments(), "-o", task, "--overwrite", *options)
    examples = read_labelled(data(labelled.train), task).examples
    lengths = [len(tokens) for tokens, labels, _ in examples for _ in (labels if task == "srl" else [0])]
    taggers = [load_tagger(WORK / task, device=device) for device in ("cpu", GPU)]
    head, stack = taggers[0].heads[task], recipe.architecture.roles or recipe.architecture.sentence
    plain = eager.Tagger(stack.width, 1 + len(stack.dilations), len(head.tagset.tags))
    plain_rate = eager.tagger_rate(plain, lengths, recipe.batch, GPU, training=True)
    yield [f"Training accurate {task}: whole command", "", f"{run.seconds:.0f} s", ""]
    yield ["The same: positions/s", "", _millions(training_rate(run)), _millions(plain_rate)]

    scores = [tagger.evaluate(data(str(labelled.dev)))[task]["f1"] for tagger in taggers]
    if abs(scores[0] - scores[1]) > _MOST_F1_APART:
        raise SystemExit(f"the CPU and the GPU disagree on {task}: F1 {scores}")
    yield ["Its F1 on dev, tagged there", *(f"{score:.2f}" for score in scores), ""]
    tokens = read_unlabelled(find_sources(shards(1)), 50_000 if task == "srl" else 500_000)
    rates = [eager.rate(lambda some=some: len(some.annotate(tokens)) * len(tokens.ids), GPU) for some in taggers]
    plain_cell = ""
    if task != "srl":
        plain_cell = _millions(eager.tagger_rate(plain, np.diff(tokens.edges).tolist(), 50_000, GPU, training=False))
    yield ["Tagging with it from token ids: tokens/s", *map(_millions, rates), plain_cell]


def gpu() -> str:
    if not torch.cuda.is_available():
        raise SystemExit("no GPU was found")
    rows = [*_embeddings(), *_search(), *_tagger("ner"), *_tagger("srl")]
    return table(["", "CPU", torch.cuda.get_device_name(), "Eager PyTorch there"], rows)
