"""How fast tagging is, beside python-crfsuite and spaCy."""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median

from benchmarks.harness import CORES, WORK, Timed, peer, shards, table, wordemb
from benchmarks.taggers import SETS, WINDOW_SETS, as_words, ours, score_peer, theirs, together
from wordemb import load_tagger
from wordemb.corpora.sources import find_sources
from wordemb.tagging.unlabelled import read_unlabelled
from wordemb.threads import one_blas_thread

_MANY, _FEWER = 5_000_000, 1_000_000


@cache
def wikipedia(tokens: int) -> Path:
    return as_words(read_unlabelled(find_sources(shards(7)[-1]), tokens).by_sentence(), f"wikipedia-{tokens}.txt")


@cache
def tag(model: Path, file: Path, threads: int = 1) -> Timed:
    """The first run on a machine compiles, which is not what is being timed."""
    wordemb("tag", "-m", model, as_words([["It", "works", ",", "it", "does"]], "warm.txt"))
    return wordemb("tag", "-m", model, file, "-o", "tagged.txt", "--threads", threads)


def _rate(model: Path, tokens: int) -> float:
    return tokens / tag(model, wikipedia(tokens)).seconds


def _peer_rate(script: str, model: Path) -> float:
    return _FEWER / peer(script, "tag", model, wikipedia(_FEWER)).seconds


def _thousands(rate: float) -> str:
    return f"{rate / 1e3:,.0f}k"


def tagging() -> str:
    runs = together(way for labelled in WINDOW_SETS for way in (ours(labelled, "fast"), theirs("crf", labelled)))
    rows = []
    for labelled, mine, other in zip(WINDOW_SETS, runs[::2], runs[1::2]):
        rate, peer_rate = _rate(mine.model, _MANY), _peer_rate("crf", other.model)
        peer_score = f"{labelled.title} {score_peer('crf', other.model, labelled):.2f}"
        rows.append(
            [labelled.task, _thousands(rate), _thousands(peer_rate), f"**{rate / peer_rate:.1f}x**", peer_score]
        )
    return table(["Tokens/s", "wordemb, fast", "python-crfsuite", "Ratio", "python-crfsuite's accuracy"], rows)


def tagging_deep() -> str:
    (spacy,) = together([theirs("spacy_ner", SETS["ner"])])
    peer_rate, peer_score = _peer_rate("spacy_ner", spacy.model), score_peer("spacy_ner", spacy.model, SETS["ner"])
    rows = [[f"spaCy's CNN, ner (CoNLL-2003 F1 {peer_score:.2f})", _thousands(peer_rate), ""]]
    for labelled, preset in [*((some, "accurate") for some in SETS.values()), (SETS["srl"], "fast")]:
        rate = _rate(together([ours(labelled, preset)])[0].model, _FEWER)
        rows.append([f"{labelled.task}, {preset}", _thousands(rate), f"{rate / peer_rate:.1f}x"])
    return table(["", "Tokens/s", "Against spaCy"], rows)


def _microseconds(function: Callable[[list[str]], object], sentences: list[list[str]]) -> float:
    times = []
    for sentence in sentences * 2:
        start = time.perf_counter()
        function(sentence)
        times.append(time.perf_counter() - start)
    return 1e6 * median(times[len(sentences) :])


def tagging_limits() -> str:
    import pycrfsuite

    from benchmarks.peers.crf import features

    mine, other = together([ours(SETS["ner"], "fast"), theirs("crf", SETS["ner"])])
    one, every = tag(mine.model, wikipedia(_MANY)), tag(mine.model, wikipedia(_MANY), CORES)
    text = wikipedia(_MANY).read_text("utf-8")
    (WORK / "tenfold.txt").write_text(text * 10, "utf-8")
    tenfold = tag(mine.model, WORK / "tenfold.txt", CORES)

    sentences, tagger, crf = (
        [lines.split("\n") for lines in text.split("\n\n")[:-1]],
        load_tagger(mine.model),
        pycrfsuite.Tagger(),
    )
    crf.open(str(other.model))
    with one_blas_thread():
        tagger.tag(sentences[0])
        start = time.perf_counter()
        piped = sum(len(sentence.tokens) for sentence in tagger.pipe(sentences)) / (time.perf_counter() - start)
        some = [sentence for sentence in sentences if len(sentence) == 25][:500]
        alone = _microseconds(tagger.tag, some), _microseconds(lambda words: crf.tag(features(words)), some)
    cold = median(wordemb("tag", "-m", mine.model, "warm.txt").seconds for _ in range(5))
    rows = [
        [f"{CORES} cores against 1", f"{one.seconds / every.seconds:.2f}x"],
        ["`tagger.pipe`, against the command", f"{piped * one.seconds / _MANY:.0%}"],
        ["One sentence of 25 tokens, warm", "{:.0f} µs; python-crfsuite {:.0f} µs".format(*alone)],
        ["One sentence, cold process", f"{cold:.2f} s"],
        ["Peak memory, 5M and 50M tokens", f"{every.megabytes:.0f} MB, {tenfold.megabytes:.0f} MB"],
    ]
    return table(["fast ner", "Result"], rows)
