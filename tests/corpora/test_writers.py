import json
import random
import re
from html.parser import HTMLParser
from itertools import pairwise

import numpy as np
import pytest

from wordemb.corpora import views, writers
from wordemb.corpora.batch import Frames, Spans, Tags, Tokens
from wordemb.corpora.columns import read_live
from wordemb.corpora.files import TextStream
from wordemb.corpora.spans import SCHEMES, Frame, Span, spans_to_tags

WORDS = ["Ann", "Lee", "ate", "pie"]
TOKENS = Tokens.of([WORDS])
LABELS = {
    "pos": Tags(["PROPN", "VERB", "NOUN"], np.array([0, 0, 1, 2]), TOKENS.edges, np.array([0.5, 1, 0.25, 0.123456])),
    "xpos": Tags(["NNP", "VBD", "NN"], np.array([0, 0, 1, 2]), TOKENS.edges, np.ones(4)),
    "ner": Spans(["PER"], np.array([0]), np.array([0]), np.array([2]), TOKENS.edges, np.array([0.75])),
    "srl": Frames(
        [[Frame(2, [Span(0, 2, "ARG0"), Span(2, 3, "V")], "eat.01"), Frame(3, [Span(0, 1, "A1"), Span(3, 4, "V")])]],
        [[[0.5, 1.0], [0.25, 1.0]]],
    ),
}


def rows(data):
    return [line.replace("\t", " ") for line in data.decode().split("\n")[:-1]]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_batch_of_spans_is_spelt_as_each_sentences_are(scheme):
    generator, names = random.Random(0), ["X", "Y-Z", ""]
    sentences = [generator.choices(['"', "\\", "é\x01", "a b", ""], k=generator.randrange(1, 9)) for _ in range(200)]
    tokens, spans, expected = Tokens.of(sentences), [], []
    for words, offset in zip(sentences, tokens.edges):
        cuts = sorted({generator.randrange(len(words) + 1) for _ in range(5)})
        some = [(a, b, generator.choice(names)) for a, b in pairwise(cuts) if generator.random() < 0.7]
        spans += [(names.index(label), offset + a, offset + b) for a, b, label in some]
        expected.append({"tokens": words, "ner": spans_to_tags(some, len(words), scheme)})
    found = writers.json_lines(tokens, {"ner": Spans(names, *np.array(spans).T, tokens.edges)}, scheme, None, False)
    assert found.decode() == "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in expected)


def test_json_lines_with_offsets_rolesets_and_confidences():
    offsets = np.array([0, 4, 8, 100]), np.array([3, 7, 11, 103])
    record = json.loads(writers.json_lines(TOKENS, LABELS, "iob2", offsets, True))
    assert list(record) == ["tokens", "offsets", "pos", "xpos", "ner", "srl", "confidence"]
    assert record["offsets"] == [[0, 3], [4, 7], [8, 11], [100, 103]]
    assert record["srl"] == [
        {"predicate": 2, "roleset": "eat.01", "tags": ["B-ARG0", "I-ARG0", "B-V", "O"]},
        {"predicate": 3, "tags": ["B-A1", "O", "O", "B-V"]},
    ]
    assert record["confidence"] == {
        "pos": [0.5, 1, 0.25, 0.1235],
        "xpos": [1, 1, 1, 1],
        "ner": [[0, 2, "PER", 0.75]],
        "srl": [[[0, 2, "ARG0", 0.5], [2, 3, "V", 1]], [[0, 1, "A1", 0.25], [3, 4, "V", 1]]],
    }


def test_senna_props_and_new_columns():
    assert rows(writers.senna(TOKENS, LABELS)) == [
        *["Ann NNP B-PER - B-ARG0 S-A1", "Lee NNP E-PER - E-ARG0 O", "ate VBD O ate S-V O", "pie NN O pie O S-V", ""]
    ]
    assert rows(writers.props(TOKENS, LABELS["srl"])) == ["- (ARG0* (A1*)", "- *) *", "eat (V*) *", "pie * (V*)", ""]
    assert rows(writers.new_columns(TOKENS, LABELS, "iob2"))[2:] == [
        *["ate VERB VBD O eat.01 (V*) *", "pie NOUN NN O pie * (V*)", ""]
    ]


def passage_of(content):
    (passage,) = read_live(TextStream([content.encode()], "input"))
    return passage


def test_a_header_gets_the_tasks_names():
    passage = passage_of("word\ttag\n" + "".join(f"{word}\tO \n" for word in WORDS) + "\n")
    found = writers.append_columns(passage, TOKENS, {task: LABELS[task] for task in ("pos", "ner")}, "bilou")
    assert rows(found)[:3] == ["word tag pos ner", "Ann O PROPN B-PER", "Lee O PROPN L-PER"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_conllu_is_filled_and_filled_again(newline):
    def conllu(*cells):
        lines = [f"{at}\t{word}\t_\t{{}}\t{{}}\t_\t0\tdep\t_\t{{}}" for at, word in enumerate(WORDS, 1)]
        lines = [line.format(*some.split()) for line, some in zip(lines, cells)]
        return newline.join(["# text = é", *lines[:2], "2.1\tx" + "\t_" * 8, *lines[2:], "", ""])

    before = conllu("_ _ _", "X Y A=b", "_ _ SRL=9:B-V|C=d", "_ _ NER=B-OLD")
    after = conllu(
        "PROPN NNP NER=B-PER|SRL=3:B-ARG0,4:B-A1",
        "PROPN NNP A=b|NER=I-PER|SRL=3:I-ARG0",
        "VERB VBD C=d|NER=O|SRL=3:B-V:eat.01",
        "NOUN NN NER=O|SRL=4:B-V",
    )
    for content in (before, after):
        assert writers.fill_conllu(passage_of(content), TOKENS, LABELS, "iob2", "upos").decode() == after


def test_the_page_is_well_formed_and_words_stay_text():
    class Page(HTMLParser):
        def __init__(self):
            super().__init__()
            self.open, self.texts = [], []

        def handle_starttag(self, tag, attributes):
            self.open += [] if tag == "meta" else [(tag, dict(attributes).get("data-label"))]

        def handle_endtag(self, tag):
            assert self.open.pop()[0] == tag

        def handle_data(self, text):
            self.texts += [(*self.open[-1], text)] if text.strip() else []

    page, tokens = Page(), Tokens.of([["<script>", "&amp;", "ate", "</p>"]])
    labels = LABELS | {"ner": LABELS["ner"]._replace(names=['"><b>'])}
    page.feed((views.PAGE_START + views.html_sections(tokens, labels, None) + views.PAGE_END).decode())
    assert not page.open
    assert page.texts[2:7] == [
        *[("mark", '"><b>', "<script> &amp;"), ("p", None, " ate </p>"), ("dt", None, "eat.01")],
        *[("mark", "ARG0", "<script> &amp;"), ("mark", "V", "ate")],
    ]


def test_the_terminal_view_is_aligned_folded_and_harmless():
    tokens, labels = Tokens.of([["中文字", "\x1b[2J", "ate", "pie"]]), {task: LABELS[task] for task in ("pos", "ner")}
    plain = views.terminal_view(tokens, labels, 26, False).decode()
    assert plain.split("\n") == [
        *[r"     中文字 \x1b[2J ate", "pos  PROPN  PROPN   VERB", "ner  PER───────────", ""],
        *["     pie", "pos  NOUN", "", ""],
    ]
    coloured = views.terminal_view(tokens, labels, 26, True).decode()
    assert coloured != plain == re.sub(r"\x1b\[\d+m", "", coloured)
