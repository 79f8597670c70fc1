"""Neighbour queries, vector files and XML dumps, against gensim."""

import bz2
import time
from collections.abc import Callable
from statistics import median

import numpy as np
from gensim.models import KeyedVectors

from benchmarks.embeddings import full_table
from benchmarks.harness import CORES, WORK, data, python, table, wordemb
from wordemb import Vectors, load_vectors

_WORDS = 200_000
_HEADER = ["", "wordemb", "gensim", "Ratio"]


def _row(title: str, ours: float, theirs: float) -> list[str]:
    times = [f"{seconds:.2f} s" if seconds > 0.1 else f"{1e3 * seconds:.2f} ms" for seconds in (ours, theirs)]
    return [title, *times, f"{theirs / ours:.1f}x"]


def _clock(work: Callable[[], list]) -> tuple[float, list]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def queries() -> str:
    full_table()
    real, random = load_vectors(WORK / "full"), np.random.default_rng(0)
    extra = max(0, _WORDS - len(real))
    words = [*real.index_to_key[:_WORDS], *(f"filler{number}" for number in range(extra))]
    rows = np.concatenate([real.vectors[:_WORDS], random.normal(0, 0.1, (extra, real.vector_size))])
    Vectors(words, rows, subwords=real.subwords).save(WORK / "queried", overwrite=True)
    ours, theirs = load_vectors(WORK / "queried"), KeyedVectors(real.vector_size)
    theirs.add_vectors(words, ours.vectors)
    theirs.save(str(WORK / "queried.kv"))

    script = "from gensim.models import KeyedVectors as K; print(K.load('queried.kv', mmap='r').most_similar('france'))"
    cold = [(wordemb("neighbors", "-m", "queried", "france").seconds, python("-c", script).seconds) for _ in range(7)]
    asked = [words[row] for row in random.integers(30_000, size=1000)]
    for word in asked[:200]:
        ours.most_similar(word), theirs.most_similar(word)
    single, answers = _clock(lambda: [ours.most_similar(word) for word in asked])
    batched, batch_answers = _clock(lambda: ours.most_similar_batch(asked))
    reference, expected = _clock(lambda: [theirs.most_similar(word) for word in asked])
    for found in (answers, batch_answers):
        cosines = [[[cosine for _, cosine in near] for near in some] for some in (found, expected)]
        np.testing.assert_allclose(*cosines, atol=1e-5)
    rows = [
        _row("`neighbors`, cold process (median of 7)", *map(median, zip(*cold))),
        _row("One warm query", single / len(asked), reference / len(asked)),
        _row("1,000 queries, batched", batched, reference),
    ]
    return table(_HEADER, rows)


def dump() -> str:
    xml = bz2.decompress(data("wikipedia-raw/enwiki-pages-articles-shortened.xml.bz2").read_bytes())
    start, end = xml.index(b"<page>"), xml.rindex(b"</mediawiki>")
    pages = bz2.compress(xml[start:end])
    (WORK / "dump.xml.bz2").write_bytes(bz2.compress(xml[:start]) + pages * 10 + bz2.compress(xml[end:]))
    ours = f"""import pathlib, sys, tempfile
from wordemb.corpora.sources import find_sources
from wordemb.corpora.token_store import TokenStore
with tempfile.TemporaryDirectory() as folder:
    store = TokenStore(pathlib.Path(folder))
    store.fill(find_sources(sys.argv[1], threads={CORES}), None, {CORES}, print)
    store.encode(list(store.count_words(10**6)))"""
    theirs = f"""from gensim.corpora import WikiCorpus
print(sum(map(len, WikiCorpus("dump.xml.bz2", processes={CORES}, dictionary={{}}).get_texts())))"""
    python("-c", ours, data("wikipedia-raw/enwiki-table-markup.xml.bz2"))  # compiles the kernels
    title = f"{10 * (end - start) / 1e6:.0f} MB of XML: to token ids, against WikiCorpus to tokens"
    return table(_HEADER, [_row(title, python("-c", ours, "dump.xml.bz2").seconds, python("-c", theirs).seconds)])


def loading() -> str:
    rows = np.random.default_rng(0).normal(0, 0.1, (1000, 300))
    lines = [" ".join(f"{number:.4f}" for number in row) for row in rows]
    with (WORK / "large.vec").open("w") as file:
        file.write("1000000 300\n")
        file.writelines(f"word{number} {lines[number % len(lines)]}\n" for number in range(1_000_000))
    ours = python("-c", "import wordemb; wordemb.load_vectors('large.vec')")
    theirs = python("-c", "from gensim.models import KeyedVectors as K; K.load_word2vec_format('large.vec')")
    (WORK / "large.vec").unlink()
    return table(_HEADER, [_row("Loading 1,000,000 x 300 as text", ours.seconds, theirs.seconds)])
