"""How running text is cut into tokens and sentences, against the English Web Treebank."""

import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import data, table
from wordemb.corpora.files import open_text
from wordemb.corpora.running_text import split_documents

Extent = tuple[int, int, int]  # a text's number, and a start and an end in it


class Gold(NamedTuple):
    text: str
    words: list[tuple[int, int]]
    opens_paragraph: bool


def read_treebank(file: Path) -> Iterator[Gold]:
    """Each `# text` line, with the places of its syntactic words."""
    with open_text(file) as stream:
        blocks = "".join(block.text for block in stream.blocks()).strip("\n").split("\n\n")
    for block in blocks:
        lines = block.split("\n")
        text = next(line.removeprefix("# text = ") for line in lines if line.startswith("# text = "))
        words, end = [], 0
        for index, form, *_ in (line.split("\t") for line in lines if not line.startswith("#")):
            if index.isdigit():
                start = text.index(form, end)
                end = start + len(form)
                words.append((start, end))
        yield Gold(text, words, any(line.startswith(("# newpar", "# newdoc")) for line in lines))


def f1(gold: set[Extent], found: set[Extent]) -> float:
    return 200 * len(gold & found) / (len(gold) + len(found))


def split(texts: list[str]) -> tuple[set[Extent], set[Extent]]:
    """The tokens and the sentences."""
    found = split_documents(texts)
    starts, ends, tokens, sentences = found.starts.tolist(), found.ends.tolist(), set(), set()
    for number, (first, last) in zip(found.tokens.documents.tolist(), pairwise(found.edges.tolist())):
        tokens.update((number, starts[place], ends[place]) for place in range(first, last))
        sentences.add((number, starts[first], ends[last - 1]))
    return tokens, sentences


def scores(file: Path) -> tuple[float, float]:
    """Token F1 on each sentence's text, and sentence F1 on each paragraph's sentences joined by spaces."""
    treebank = list(read_treebank(file))
    words = {(number, *word) for number, sentence in enumerate(treebank) for word in sentence.words}
    paragraphs: list[str] = []
    sentences = set()
    for text, _, opens_paragraph in treebank:
        if opens_paragraph or not paragraphs:
            paragraphs.append("")
        sentences.add((len(paragraphs) - 1, len(paragraphs[-1]), len(paragraphs[-1]) + len(text)))
        paragraphs[-1] += f"{text} "
    return f1(words, split([sentence.text for sentence in treebank])[0]), f1(sentences, split(paragraphs)[1])


def running_text() -> str:
    texts = [sentence.text for sentence in read_treebank(data("ud-ewt/en_ewt-ud-train.conllu.gz"))]
    start = time.process_time()
    rate = len(split_documents(texts).starts) / (time.process_time() - start)
    rows = [
        [part, *(f"{score:.2f}" for score in scores(data(f"ud-ewt/en_ewt-ud-{part}.conllu")))]
        for part in ("dev", "test")
    ]
    speed = f"\nThe training set's text is split at {rate:,.0f} tokens a second, on one core.\n"
    return table(["UD English EWT", "Token F1", "Sentence F1"], rows) + speed
