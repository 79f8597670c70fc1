"""The labelled sets that a shipped model may learn from, brought to one layout and one set of labels."""

import lzma
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from builtin.chunks import find_chunks, parse
from wordemb.corpora.examples import Example
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.spans import spans_to_tags

_ENTITY_TYPES = {
    "PER": "PER person politician writer musicalartist scientist researcher",
    "LOC": "LOC location country",
    "ORG": "ORG organisation politicalparty band university magazine academicjournal corporation group",
}
_COARSE = {fine: coarse for coarse, some in _ENTITY_TYPES.items() for fine in some.split()}
# WikiGold has no split of its own. A document goes by its number, from 0, modulo 5.
_WIKIGOLD = {"train": (0, 2, 3), "dev": (1,), "test": (4,)}


def read_entities(file: Path) -> list[Example]:
    """Only persons, locations and organisations are kept: the sets agree on nothing else."""
    return [coarsen(example) for example in read_labelled(file, "ner").examples]


def coarsen(example: Example) -> Example:
    spans = [span._replace(label=_COARSE[span.label]) for span in example.labels if span.label in _COARSE]
    return example._replace(labels=spans)


def wikigold(data: Path, split: str) -> list[Example]:
    examples = read_entities(data / "ner-open/wikigold/wikigold.conll.txt")
    return [example for example in examples if (example.document - examples[0].document) % 5 in _WIKIGOLD[split]]


def universal_ner(data: Path, split: str) -> list[Example]:
    return read_entities(next((data / "ner-open/uner-ewt").glob(f"*{split}.iob2*")))


def syntax(data: Path, task: str, split: str, work: Path) -> Path:
    """The file with a task's labels. That of chunks is written into `work`."""
    if task == "chunk":
        return write_spans(chunks(data, split), work / f"chunks-{split}.txt", documents=False)
    return data / f"propbank-ewt/{split}.conll" if task == "srl" else next(data.glob(f"ud-ewt/*-{split}.conllu*"))


def chunks(data: Path, split: str) -> Iterator[Example]:
    with lzma.open(data / f"propbank-ewt/full/{split}.gold_conll.xz", "rt", encoding="utf-8") as file:
        sentences = [list(lines) for filled, lines in groupby(file, key=lambda line: line != "\n") if filled]
    for number, lines in enumerate(sentences):
        tokens, tags, brackets = zip(*(line.rstrip("\n").split("\t")[3:6] for line in lines))
        yield Example(list(tokens), find_chunks(parse(tags, brackets)), number)


def write_spans(examples: Iterable[Example], file: Path, *, documents: bool = True) -> Path:
    with file.open("w", encoding="utf-8") as output:
        for _, document in groupby(examples, key=lambda example: example.document):
            output.write("-DOCSTART-\tO\n\n" * documents)
            for tokens, spans, _ in document:
                output.writelines(f"{token}\t{tag}\n" for token, tag in zip(tokens, spans_to_tags(spans, len(tokens))))
                output.write("\n")
    return file
