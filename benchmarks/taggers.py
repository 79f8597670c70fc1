"""The fast taggers against python-crfsuite and spaCy."""

import json
from functools import cache
from itertools import islice
from pathlib import Path

from benchmarks.embeddings import full_table
from benchmarks.harness import WORK, Timed, data, peer, score, shards, table, wordemb
from wordemb import load_vectors
from wordemb.corpora.documents import read_documents
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.running_text import split_sentences
from wordemb.corpora.spans import spans_to_tags, tags_to_spans
from wordemb.tagging import scoring

# task: title, train, dev, test
SETS = {
    "ner": ("CoNLL-2003 F1", "conll2003/train.txt", "conll2003/dev.txt", "conll2003/test.txt"),
    "chunk": ("CoNLL-2000 F1", "conll2000/train.txt", None, "conll2000/test.txt"),
    "pos": (
        "EWT UPOS",
        "ud-ewt/en_ewt-ud-train.conllu.gz",
        "ud-ewt/en_ewt-ud-dev.conllu",
        "ud-ewt/en_ewt-ud-test.conllu",
    ),
    "srl": ("EWT SRL F1", "propbank-ewt/train.conll", "propbank-ewt/dev.conll", "propbank-ewt/test.conll"),
}
_ARTICLES = 700


def train(task: str, model: str, *options: object) -> Timed:
    _, train_file, dev_file, _ = SETS[task]
    dev = ["--dev", data(dev_file)] if dev_file else []
    return wordemb("train-tagger", data(train_file), "--task", task, *dev, "-o", model, "--overwrite", *options)


@cache
def ours(task: str, pretrained: bool = True) -> tuple[float, float]:
    """The test score, and the seconds of training."""
    if pretrained:
        full_table()
    model = task if pretrained else "bare"
    run = train(task, model, "--device", "cpu", *(["--embeddings", "full"] if pretrained else []))
    return score(model, data(SETS[task][3]), task), run.seconds


def as_json(task: str, file: str) -> Path:
    examples, path = read_labelled(data(file), task).examples, WORK / f"{task}-{Path(file).name}.json"
    tagged = [
        (tokens, labels if task == "pos" else spans_to_tags(labels, len(tokens))) for tokens, labels, _ in examples
    ]
    path.write_text(json.dumps(tagged))
    return path


def as_words(sentences: list[list[str]], name: str) -> Path:
    (WORK / name).write_text("".join("\n".join(tokens) + "\n\n" for tokens in sentences), "utf-8")
    return WORK / name


def score_peer(script: str, model: str, task: str) -> float:
    examples = read_labelled(data(SETS[task][3]), task).examples
    output = peer(script, "tag", model, as_words([example.tokens for example in examples], "test.txt")).output
    tags = [[line.rpartition("\t")[2] for line in sentence.split("\n")] for sentence in output.split("\n\n")[:-1]]
    return scoring.score(task, examples, tags if task == "pos" else map(tags_to_spans, tags)).scores()["f1"]


@cache
def wikipedia_words() -> tuple[Path, int]:
    articles = (f"{text}\n\n" for text in islice(read_documents(shards(7)[-1], "utf-8", 1, 0), _ARTICLES))
    sentences = [sentence.tokens for some in split_sentences(articles) for sentence in some]
    return as_words(sentences, "wikipedia.txt"), sum(map(len, sentences))


def race_tagging(name: str, script: str, model: str) -> str:
    """Whole commands, NER, one core each."""
    if not (WORK / "ner").exists():
        ours("ner")
    path, tokens = wikipedia_words()
    mine, other = wordemb("tag", "-m", "ner", path, "--threads", 1), peer(script, "tag", model, path)
    rates = f"wordemb {tokens / mine.seconds / 1e3:,.0f}k tokens/s, {name} {tokens / other.seconds / 1e3:,.0f}k"
    return f"Tagging {tokens:,} tokens of Wikipedia for entities: {rates}, **{other.seconds / mine.seconds:.1f}x**.\n"


def _unknown_share(task: str) -> str:
    vectors, examples = load_vectors(WORK / "full"), read_labelled(data(SETS[task][3]), task).examples
    tokens = [token for example in examples for token in example.tokens]
    return f"{sum(token not in vectors for token in tokens) / len(tokens):.1%}"


def taggers() -> str:
    wordemb("train-tagger", data(SETS["ner"][2]), "--task", "ner", "--epochs", 1, "-o", "warm-tagger", "--overwrite")
    rows = []
    for task in ("ner", "chunk", "pos"):
        seconds = peer("crf", "train", as_json(task, SETS[task][1]), f"{task}.crf").seconds
        results = [ours(task), (score_peer("crf", f"{task}.crf", task), seconds)]
        rows.append([SETS[task][0], *("{:.2f} ({:.0f} s)".format(*result) for result in results), _unknown_share(task)])
    header = ["Test set", "wordemb", "python-crfsuite", "Tokens without a row"]
    return table(header, rows) + "\n" + race_tagging("python-crfsuite", "crf", "ner.crf")


def srl() -> str:
    return table(["Test set", "wordemb"], [[SETS["srl"][0], "{:.2f} ({:.0f} s)".format(*ours("srl"))]])


def without_table() -> str:
    return table(["Test set", "wordemb"], [[SETS[task][0], f"{ours(task, False)[0]:.2f}"] for task in SETS])


def spacy() -> str:
    peer("spacy_ner", "train", *(as_json("ner", str(file)) for file in SETS["ner"][1:3]), "spacy")
    rows = [["spaCy CNN", f"{score_peer('spacy_ner', 'spacy', 'ner'):.2f}"]]
    return table(["System", SETS["ner"][0]], rows) + "\n" + race_tagging("spaCy", "spacy_ner", "spacy")
