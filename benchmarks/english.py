"""The built-in English model: its scores on text that it never saw, and its speed."""

import json
from pathlib import Path
from statistics import median

from benchmarks.harness import CORES, WORK, data, peer, python, shards, table, wordemb
from benchmarks.taggers import SETS, theirs, together
from builtin import sets
from wordemb.corpora.segments import Cursor, read_batches
from wordemb.corpora.sources import find_sources

_CHARACTERS, _PEER_CHARACTERS = 26_000_000, 2_600_000


def _score(file: Path, task: str, *options: str) -> str:
    scores = json.loads(wordemb("evaluate", file, "--tasks", task, "--json", *options).output)
    return f"{scores[str(file)][task]['f1']:.1f}"


def english() -> str:
    folder, rows = data(""), []
    for title, examples in [
        ("Universal NER, EWT test", sets.universal_ner(folder, "test")),
        ("WikiGold, every fifth document", sets.wikigold(folder, "test")),
    ]:
        whole, alone = (
            _score(sets.write_spans(examples, WORK / "entities.txt", documents=marked), "ner")
            for marked in (True, False)
        )
        rows.append(["Entities, F1", title, f"{whole}; each sentence alone {alone}"])
    tests = {task: sets.syntax(folder, task, "test", WORK) for task in ("pos", "xpos", "chunk", "srl")}
    roles = _score(tests["srl"], "srl"), _score(tests["srl"], "srl", "--predicates", "detect")
    rows += [
        ["UPOS, accuracy", "UD EWT test", _score(tests["pos"], "pos")],
        ["Penn tags, accuracy", "UD EWT test", _score(tests["xpos"], "xpos")],
        ["Chunks, F1", "EWT test, derived from its trees", _score(tests["chunk"], "chunk")],
        ["Chunks, F1", "CoNLL-2000 test: news, and other conventions", _score(data(SETS["chunk"].test), "chunk")],
        ["Roles, F1", "PropBank EWT test", "{}; predicates detected {}".format(*roles)],
    ]
    return table(["", "Test set", "Score"], rows)


def _articles(characters: int) -> Path:
    batch = next(read_batches(find_sources(shards(7)[-1]), Cursor(), characters))
    (file := WORK / f"articles-{characters}.txt").write_text("\n\n".join(map(str, batch.documents)), "utf-8")
    return file


def english_speed() -> str:
    (spacy,) = together([theirs("spacy_ner", SETS["ner"])])
    (WORK / "sentence.txt").write_text("John ate the apple in the garden.\n")
    wordemb("tag", "--text", _articles(10_000))  # compiles

    def tokens_in(output: str) -> int:
        return sum(map(bool, output.split("\n")))

    one, every = (wordemb("tag", "--text", _articles(_CHARACTERS), "--threads", threads) for threads in (1, CORES))
    other = peer("spacy_ner", "text", spacy.model, _articles(_PEER_CHARACTERS))
    rate, peer_rate = (tokens_in(run.output) / run.seconds for run in (one, other))
    cold = [
        (
            wordemb("tag", "--text", "sentence.txt").seconds,
            peer("spacy_ner", "text", spacy.model, "sentence.txt").seconds,
        )
        for _ in range(5)
    ]
    ours, theirs_cold = map(median, zip(*cold))
    helping = median(wordemb("--help").seconds for _ in range(5))
    bare = median(python("-c", "").seconds for _ in range(5))
    rows = [
        ["Tokens/s, one core", f"{rate / 1e3:.0f}k", f"{peer_rate / 1e3:.0f}k", f"**{rate / peer_rate:.1f}x**"],
        ["One sentence, cold process", f"{ours:.2f} s", f"{theirs_cold:.2f} s", f"{theirs_cold / ours:.1f}x"],
        [f"{CORES} cores against 1", f"{one.seconds / every.seconds:.2f}x", "", ""],
        [f"Peak memory, {CORES} cores", f"{every.megabytes:.0f} MB", "", ""],
        ["`--help`", f"{helping:.2f} s, of which Python's start is {bare:.2f} s", "", ""],
    ]
    return table(["Running text", "wordemb, all tasks", "spaCy, entities", "Ratio"], rows)
