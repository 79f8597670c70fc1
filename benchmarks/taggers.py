"""The labelled sets, and taggers trained on them: ours and the peers'. A finished training run is not repeated."""

import json
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import CORES, WORK, Timed, data, peer, shards, wordemb
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.spans import spans_to_tags, tags_to_spans
from wordemb.tagging import scoring

FOLDER = WORK / "taggers"
TABLE = FOLDER / "table"
TABLE_OPTIONS = ("--window", 5, "--sample", 1e-3, "--epochs", 2)


class LabelledSet(NamedTuple):
    title: str
    task: str
    train: str
    dev: str | None
    test: str

    @property
    def name(self) -> str:
        return Path(self.train).parent.name

    def arguments(self) -> list[str]:
        return [f"{self.task}={data(self.train)}", *([f"--dev={self.task}={data(self.dev)}"] if self.dev else [])]

    def scores(self, model: Path | str, *options: str) -> dict[str, Any]:
        arguments = ("-m", model, data(self.test), "--tasks", self.task, "--json", "--details", "--threads", 1)
        return json.loads(wordemb("evaluate", *arguments, *options).output)[str(data(self.test))][self.task]


_EWT = "ud-ewt/en_ewt-ud-{}.conllu"
SETS = {
    "ner": LabelledSet("CoNLL-2003 F1", "ner", *(f"conll2003/{part}.txt" for part in ("train", "dev", "test"))),
    "chunk": LabelledSet("CoNLL-2000 F1", "chunk", "conll2000/train.txt", None, "conll2000/test.txt"),
    "pos": LabelledSet("EWT UPOS", "pos", _EWT.format("train") + ".gz", _EWT.format("dev"), _EWT.format("test")),
    "srl": LabelledSet("EWT SRL F1", "srl", *(f"propbank-ewt/{part}.conll" for part in ("train", "dev", "test"))),
}
WINDOW_SETS = [SETS["ner"], SETS["chunk"], SETS["pos"]]


class Trained(NamedTuple):
    model: Path
    cpu_seconds: float


def _once(name: str, train: Callable[[Path], Timed]) -> Trained:
    model, record = FOLDER / name, FOLDER / f"{name}.seconds"
    if not record.exists():
        FOLDER.mkdir(exist_ok=True)
        record.write_text(str(train(model).cpu_seconds))
    return Trained(model, float(record.read_text()))


def together(jobs: Iterable[Callable[[], Trained]]) -> list[Trained]:
    """Each job takes one core, and is charged its own CPU time."""
    _once(TABLE.name, lambda model: wordemb("train", *shards(7), "-o", model, "--overwrite", *TABLE_OPTIONS))
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(lambda job: job(), jobs))


def job(name: str, *arguments: object, pretrained: bool = True) -> Callable[[], Trained]:
    options = ["--resume", "--overwrite", "--device", "cpu", "--threads", 1, *["--embeddings", TABLE] * pretrained]
    return partial(_once, name, lambda model: wordemb("train-tagger", *arguments, "-o", model, *options))


def ours(labelled: LabelledSet, preset: str, seed: int = 0) -> Callable[[], Trained]:
    return job(f"{labelled.name}-{preset}-{seed}", *labelled.arguments(), "--preset", preset, "--seed", seed)


def theirs(script: str, labelled: LabelledSet) -> Callable[[], Trained]:
    def train(model: Path) -> Timed:
        files = [labelled.train, *([labelled.dev] if script == "spacy_ner" else [])]
        return peer(script, "train", *(_as_json(labelled.task, str(file)) for file in files), model)

    return partial(_once, f"{labelled.name}-{script}", train)


def _as_json(task: str, file: str) -> Path:
    examples, path = read_labelled(data(file), task).examples, FOLDER / f"{file.replace('/', '-')}.json"
    tagged = [(words, labels if task == "pos" else spans_to_tags(labels, len(words))) for words, labels, _ in examples]
    path.write_text(json.dumps(tagged))
    return path


def as_words(sentences: Iterable[list[str]], name: str) -> Path:
    with (WORK / name).open("w", encoding="utf-8") as file:
        file.writelines("\n".join(tokens) + "\n\n" for tokens in sentences)
    return WORK / name


def score_peer(script: str, model: Path, labelled: LabelledSet) -> float:
    task, examples = labelled.task, read_labelled(data(labelled.test), labelled.task).examples
    output = peer(script, "tag", model, as_words([example.tokens for example in examples], "test.txt")).output
    tags = [[line.rpartition("\t")[2] for line in sentence.split("\n")] for sentence in output.split("\n\n")[:-1]]
    return scoring.score(task, examples, tags if task == "pos" else map(tags_to_spans, tags)).scores()["f1"]
