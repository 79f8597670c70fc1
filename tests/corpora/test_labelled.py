import pytest

from wordemb import InputError
from wordemb.corpora import columns
from wordemb.corpora.columns import read_live
from wordemb.corpora.files import TextStream
from wordemb.corpora.labelled import read_labelled

SENTENCES = [
    [("Ann", "NNP", "B-PER"), ("Lee", "NNP", "I-PER"), ("won", "VBD", "O")],
    [("#", "#", "O"), ("1", "CD", "O")],
]
EXPECTED = [(["Ann", "Lee", "won"], [(0, 2, "PER")]), (["#", "1"], [])]


def pairs(labelled):
    return [example[:2] for example in labelled.examples]


def render(row, start="", opening="", gap="\n"):
    blocks = ["".join(row.format(*fields, index=at) + "\n" for at, fields in enumerate(rows, 1)) for rows in SENTENCES]
    return start + gap.join(opening + block for block in blocks)


LAYOUTS = {
    "spaces": render("{0} {1} {2}"),
    "tabs": render("{0}\t{1}\t{2}"),
    "aligned": render("  {0:8}{1:6}{2:9}"),
    "trailing blanks": render("{0} {2}\t ", gap=" \t\n\n\n"),
    "header": render("{0}\t{1}\t{2}", start="Word\tPOS\tTag\n"),
    "comments": render("{0} {1} x {2}", opening="# sent_id = 1\n"),
    "source lines": render("{0}\t{2}", opening="#\thttp://example.org\n"),
    "index": render("{index}\t{0}\t{2}\t-\t-", opening="#\tsource\t[2009]\n"),
    "document name": render("doc7 0 {index} {0} {1} {2}"),
    "offsets": render("{0}\t{index}0\t{index}5\t{2}"),
    "token names": render("s1.t{index}\t{0}\t{2}"),
    "empty cells": render("{0}\t\t{1}\t{2}"),
    "an empty layer first": render("{0} O {2}"),
    "ten columns": render("{index}\t{0}" + "\t_" * 7 + "\t{2}"),
    "sentence names": "sentence_id\twords\tlabels\n7\tAnn\tB-PER\n7\tLee\tI-PER\n7\twon\tO\n8\t#\tO\n8\t1\tO\n",
    "label first": render("{2}\t{0}"),
    "chunks before": render("{0} {1} I-NP {2}", opening="-DOCSTART- -X- O O\n"),
    "conllu": render(
        "{index}\t{0}\t_\tX\t{1}\t_\t0\troot\t_\tSpaceAfter=No|NER={2}", opening="1-2\tab" + "\t_" * 8 + "\n"
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_columns_are_found_without_flags(write, layout):
    assert pairs(read_labelled(write(LAYOUTS[layout]), "ner")) == EXPECTED


def test_choosing_a_column(write):
    penn = [["NNP", "NNP", "VBD"], ["#", "CD"]]
    for layout, column in [
        ("spaces", None),
        ("document name", None),
        ("header", "pos"),
        ("conllu", "xpos"),
        ("tabs", 2),
    ]:
        assert [labels for _, labels, _ in read_labelled(write(LAYOUTS[layout]), "pos", column=column).examples] == penn
    assert read_labelled(write(LAYOUTS["conllu"]), "pos").examples[1].labels == ["X", "X"]
    assert read_labelled(write(LAYOUTS["conllu"]), "pos", known_labels=["NNP", "VBD", "CD"]).column_name == "xpos"


def test_xpos_prefers_tags_that_are_not_universal(write):
    for content in (LAYOUTS["conllu"], render("{0} X {1}"), LAYOUTS["spaces"]):
        assert read_labelled(write(content), "xpos").examples[0].labels == ["NNP", "NNP", "VBD"]


def test_examples_know_their_document(write):
    path = write("-DOCSTART- O\n\na B-X\n\nb O\n\n-DOCSTART- O\n\nc O\n")
    first, second, third = (example.document for example in read_labelled(path, "ner").examples)
    assert first == second < third


@pytest.mark.parametrize(
    ("content", "tokens", "tags"),
    [
        ("राम\tराम\tPROPN\nकिताबें\tकिताब\tNOUN\n", ["राम", "किताबें"], ["PROPN", "NOUN"]),
        ("DT the\nNN cat\n# #\n", ["the", "cat", "#"], ["DT", "NN", "#"]),
        ("no DT B-NP\nno RB I-NP\nno UH O\n", ["no"] * 3, ["DT", "RB", "UH"]),
        ("a/b\t0\t0\tHello\tUH\t(TOP*)\t-\t-\n", ["Hello"], ["UH"]),
    ],
)
def test_small_samples(write, content, tokens, tags):
    assert pairs(read_labelled(write(content), "pos")) == [(tokens, tags)]


def test_tokens_may_hold_or_be_spaces(write):
    tokens = ["New York", "\u00a0", " ", "a\u00a0b", "#tag"]
    assert read_labelled(write("".join(f"{token}\tB-X\n" for token in tokens)), "ner").examples[0].tokens == tokens


def test_semantic_roles(write):
    path = write("He - (A0*) *\nleft leave (V*) *\nto - (A1* *\neat eat *) (V*)\n\n# -\n! -\n")
    assert pairs(read_labelled(path, "srl")) == [
        (["He", "left", "to", "eat"], [(1, [(0, 1, "A0"), (1, 2, "V"), (2, 4, "A1")], None), (3, [(3, 4, "V")], None)]),
        (["#", "!"], []),
    ]


@pytest.mark.parametrize(
    ("content", "task", "message"),
    [
        ("\n\n", "ner", ": holds no sentences"),
        ("a\nb\n", "ner", ": found no ner labels"),
        ("a X O\nb X B-PER\nc O\n", "ner", ":3: expected 3 columns"),
        ("a B-PER\nb I-PER\nc 0\n" + "d O\n" * 20, "ner", ":3: expected O or a tag"),
        ("a PER-B\nb O\nc O\n", "ner", ":1: expected O or a tag"),
        ("a - (A0*\nb b (V*)\n", "srl", r":2: \(V opens inside"),
        ("b b (V*)\na - (A0*\n", "srl", r":2: \(A0 is never closed"),
    ],
)
def test_faults_are_named_with_their_line(write, content, task, message):
    with pytest.raises(InputError, match=f"input.txt{message}"):
        read_labelled(write(content), task)


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_passages_keep_every_line_and_cut_endless_sentences(monkeypatch, size):
    monkeypatch.setattr(columns, "MAX_SENTENCE", 4)
    content = b"-DOCSTART- O\n\n" + b"a O\n" * 10 + b"\n# id = 2\nb O\n"
    passages = list(read_live(TextStream((content[at : at + size] for at in range(0, len(content), size)), "pipe")))
    assert [line for passage in passages for line in passage.lines] == content.decode().splitlines()
    found = [rows.line_numbers for passage in passages for rows in passage.sentences()]
    assert found == [[3, 4, 5, 6], [7, 8, 9, 10], [11, 12], [15]]


@pytest.mark.parametrize(
    ("file", "task", "sentences", "labels", "first"),
    [
        ("conll2003/dev.txt", "ner", 3250, 5942, "CRICKET"),
        ("conll2000/test.txt", "chunk", 2012, 23852, "Rockwell"),
        ("conll2000/test.txt", "pos", 2012, 47377, "Rockwell"),
        ("ud-ewt/en_ewt-ud-dev.conllu", "pos", 2001, None, "From"),
        ("propbank-ewt/dev.conll", "srl", None, 4977, "From"),
        ("propbank-ewt/full/dev.gold_conll.xz", "srl", None, 4977, "From"),
        ("ner-open/uner-ewt/en_ewt-ud-dev.iob2", "ner", 2001, 966, "where"),
        ("ner-open/wnut17/emerging.test.annotated", "ner", 1287, 1079, "&"),
        ("ner-open/btc/btc.dev", "ner", 1001, None, "RT"),
    ],
)
def test_real_sets_are_read_whole(data, file, task, sentences, labels, first):
    examples = read_labelled(data / file, task).examples
    assert examples[0].tokens[0] == first
    assert sentences in (None, len(examples))
    assert labels in (None, sum(len(example.labels) for example in examples))
