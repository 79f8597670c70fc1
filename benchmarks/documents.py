"""Document vectors on Amazon reviews: what reconstruction sampling saves, and how well codes carry across domains."""

import json
import lzma
import time
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.sparse import csr_array
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from benchmarks.harness import WORK, data, table, wordemb
from wordemb import DocumentEncoder, load_document_encoder, train_documents
from wordemb.documents.features import Bags, tokenize_each
from wordemb.documents.reading import batches_of
from wordemb.documents.stages import FirstLayer

FOLDER = WORK / "documents"
DOMAINS = ("books", "dvd", "electronics", "kitchen")
PENALTIES = (0.1, 0.3, 1, 3, 10, 30, 100)  # scikit-learn's C
PER_LABEL = 1000


class Reviews(NamedTuple):
    """`dev` and `test` hold the same number of rows for each of `DOMAINS`, as (domains, rows)."""

    texts: np.ndarray
    labels: np.ndarray
    dev: np.ndarray
    test: np.ndarray


class Trained(NamedTuple):
    encoder: DocumentEncoder
    loop_seconds: float  # CPU time of the first layer's steps, with reading and corrupting their batches
    seconds: float


def _corpus() -> Path:
    return data("sentiment/amazon_reviews.jsonl.xz")


@cache
def _reviews() -> Reviews:
    with lzma.open(_corpus()) as file:
        records = list(map(json.loads, file))
    texts, labels, domains, splits = (
        np.array([record[field] for record in records], object) for field in ("text", "label", "domain", "split")
    )
    random = np.random.default_rng(0)

    def draw(split: str) -> np.ndarray:
        groups = ((splits == split) & (domains == name) & (labels == label) for name in DOMAINS for label in (0, 1))
        rows = [random.permutation(np.flatnonzero(group))[:PER_LABEL] for group in groups]
        return np.reshape(rows, (len(DOMAINS), -1))

    return Reviews(texts, labels == 1, draw("extra"), draw("benchmark"))


def _compile_kernels() -> None:
    train_documents(["red fox", "blue jay"], device="cpu", quiet=True)


def _train(name: str, **options: Any) -> Trained:
    """On one thread. A finished run is kept, and not repeated."""
    model, record = FOLDER / name, FOLDER / f"{name}.json"
    if not record.exists():
        steps, run = [], FirstLayer.run

        def timed(stage: FirstLayer, step: int) -> float:
            start, loss = time.process_time(), run(stage, step)
            steps.append(time.process_time() - start)
            return loss

        start = time.process_time()
        with patch.object(FirstLayer, "run", timed):
            train_documents(_corpus(), model, overwrite=True, threads=1, device="cpu", **options)
        record.write_text(json.dumps([sum(steps), time.process_time() - start]))
    return Trained(load_document_encoder(model), *json.loads(record.read_text()))


def _bags_of_words(encoder: DocumentEncoder) -> tuple[csr_array, csr_array]:
    """The encoder's own features, as zeros and ones and with the weights that the encoder sees."""
    bags = Bags.join([encoder.features.bags(*tokenize_each(batch)) for batch in batches_of(_reviews().texts)])
    places = bags.documents.astype(np.int32), bags.features.astype(np.int32)
    weighted = csr_array((bags.inputs(encoder.weights["idf"]), places), (bags.size, len(encoder.features)))
    return weighted.sign(), weighted


def _mean_accuracy(features: Any, rows: np.ndarray, penalty: float) -> float:
    """The mean, in percent, over every way to train in one domain and test in another."""
    labels = _reviews().labels
    fitted = [LogisticRegression(C=penalty, max_iter=1000).fit(features[some], labels[some]) for some in rows]
    pairs = permutations(range(len(rows)), 2)
    return 100 * float(np.mean([fitted[a].score(features[rows[b]], labels[rows[b]]) for a, b in pairs]))


def _cross_domain(features: Any) -> tuple[float, float]:
    """On dev with its best penalty, and on test with the same."""
    reviews = _reviews()
    dev, penalty = max((_mean_accuracy(features, reviews.dev, penalty), penalty) for penalty in PENALTIES)
    return dev, _mean_accuracy(features, reviews.test, penalty)


def _fine_tuned(weighted: csr_array) -> str:
    texts, labels, dev, test = _reviews()
    taught, held_out, asked = dev[:, ::2].ravel(), dev[:, 1::2].ravel(), test.ravel()
    encoder = _train("fine-tuned", labelled=zip(texts[taught], labels[taught])).encoder
    fitted = (LogisticRegression(C=penalty).fit(weighted[taught], labels[taught]) for penalty in PENALTIES)
    linear = max(fitted, key=lambda model: model.score(weighted[held_out], labels[held_out]))
    rows = [
        [
            "Logistic regression on the weighted bag of words",
            f"{100 * linear.score(weighted[asked], labels[asked]):.2f}",
        ],
        ["wordemb `--labelled`", f"{100 * np.mean(encoder.predict(texts[asked]) == labels[asked]):.2f}"],
    ]
    return table([f"{len(taught):,} labels from all four domains", "Test accuracy"], rows)


def documents() -> str:
    _compile_kernels()
    sampled, dense = _train("sampled"), _train("dense", samples=0)
    binary, weighted = _bags_of_words(sampled.encoder)
    start = time.process_time()
    lsa = normalize(TruncatedSVD(sampled.encoder.dim, random_state=0).fit_transform(weighted))
    lsa_seconds = time.process_time() - start

    def row(name: str, features: Any, *seconds: float) -> list[str]:
        times = [f"{some:.1f}" for some in seconds]
        return [name, *map("{:.2f}".format, _cross_domain(features)), *times, *[""] * (2 - len(times))]

    rows = [row("Bag of words, binary", binary), row("Bag of words, weighted", weighted), row("LSA", lsa, lsa_seconds)]
    for name, (encoder, *seconds) in [
        ("wordemb `--samples 0`: dense, in torch", dense),
        ("**wordemb**", sampled),
        *((f"wordemb `--seed {seed}`", _train(f"seed-{seed}", seed=seed)) for seed in (1, 2)),
        ("wordemb `--layers 2`", _train("stacked", layers=2)),
    ]:
        rows.append(row(name, encoder.encode(_reviews().texts, threads=1), *seconds))
    loop, whole = dense.loop_seconds / sampled.loop_seconds, dense.seconds / sampled.seconds
    gain = f"Sampling makes the training loop {loop:.1f}x faster, and the whole run {whole:.1f}x."
    header = ["Across domains", "Dev", "Test", "CPU seconds, training", "With reading"]
    return f"{table(header, rows)}\n{gain}\n\n{_fine_tuned(weighted)}"


def document_commands() -> str:
    model, codes, query = FOLDER / "command", FOLDER / "codes.npy", "the battery died after a week"
    _compile_kernels()
    runs = {
        "`train-documents`": wordemb("train-documents", _corpus(), "-o", model, "--overwrite", "--device", "cpu"),
        "`encode`": wordemb("encode", "-m", model, _corpus(), "-o", codes),
        "`similar`, among stored codes": wordemb("similar", "-m", model, codes, "-q", query),
    }
    rows = [[name, f"{run.seconds:.1f}", f"{run.megabytes:.0f}"] for name, run in runs.items()]
    return table(["Command", "Seconds", "Peak MB"], rows)
