"""spaCy's CNN entity recogniser: `train TRAIN.json DEV.json MODEL`, `tag MODEL COLUMNS` or `text MODEL FILE`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

import spacy
from spacy.tokens import Doc, DocBin

STEPS = 4000


def train(train_file: str, dev_file: str, model: str) -> None:
    from spacy.cli.init_config import init_config
    from spacy.cli.train import train as run_training

    vocab = spacy.blank("en").vocab
    for file in (train_file, dev_file):
        docs = (Doc(vocab, words, ents=tags) for words, tags in json.loads(Path(file).read_bytes()))
        DocBin(docs=docs).to_disk(f"{file}.spacy")
    init_config(lang="en", pipeline=["ner"], optimize="efficiency").to_disk("spacy.cfg")
    settings = {"paths.train": f"{train_file}.spacy", "paths.dev": f"{dev_file}.spacy", "training.max_steps": STEPS}
    run_training("spacy.cfg", model, overrides=settings | {"training.eval_frequency": 500})


def tag(model: str, columns: str) -> None:
    nlp = spacy.load(Path(model, "model-best"))
    sentences = filter(None, Path(columns).read_text("utf-8").split("\n\n"))
    _write(nlp.pipe((Doc(nlp.vocab, sentence.split("\n")) for sentence in sentences), batch_size=256))


def text(model: str, file: str) -> None:
    paragraphs = filter(None, Path(file).read_text("utf-8").split("\n"))
    _write(spacy.load(Path(model, "model-best")).pipe(paragraphs, batch_size=64))


def _write(docs: Iterable[Doc]) -> None:
    for doc in docs:
        sys.stdout.write("".join(f"{t.text}\t{t.ent_iob_}{t.ent_type_ and '-' + t.ent_type_}\n" for t in doc) + "\n")


if __name__ == "__main__":
    {"train": train, "tag": tag, "text": text}[sys.argv[1]](*sys.argv[2:])
