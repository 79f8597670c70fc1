import random
import sys
import unicodedata
from pathlib import Path

import pytest

from wordemb.corpora import running_text
from wordemb.corpora.running_text import read_text, split_documents, split_sentences


def sentences(pieces):
    return [sentence for some in split_sentences(pieces) for sentence in some]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can't, cannot; John’s 'sample'.", "I ca n't , can not ; John ’s ' sample ' ."),
        (
            "A well-known e-mail cost $3.50 (1,000%) at 10:30am",
            "A well - known e-mail cost $ 3.50 ( 1,000 % ) at 10:30 am",
        ),
        ("Ask a@b.org or http://b.org/c?d=1. Now!!", "Ask a@b.org or http://b.org/c?d=1 . | Now !!"),
        (
            "Mr. J. O'Neil left the U.S. Army. He left the U.S. The end",
            "Mr. J. O'Neil left the U.S. Army . | He left the U.S. | The end",
        ),
        ('"Why?" he asked. "So." Fine... ok. :) Bye', '" Why ? " he asked . | " So . " | Fine ... ok . :) | Bye'),
        ("1. Take one\nof them.\nthen\r\n\r\nstop", "1 . Take one of them . | then | stop"),
        ("L'eau dont il parle, im Haus usw. und п'ять", "L' eau dont il parle , im Haus usw . und п'ять"),
        (unicodedata.normalize("NFD", "Café été"), unicodedata.normalize("NFD", "Café été")),
        ("हिन्दी भाषा। यह है", "हिन्दी भाषा । | यह है"),
        ("中文。“テスト！”ดี", "中 文 。 | “ テスト ！ ” | ดี"),
        ("می\u200cخواهم 👩🏽\u200d💻🇫🇷🇩🇪", "می\u200cخواهم 👩🏽\u200d💻 🇫🇷 🇩🇪"),
    ],
)
def test_tokens_and_sentences(text, expected):
    assert " | ".join(" ".join(sentence.tokens) for sentence in sentences([text])) == expected


def test_the_result_does_not_depend_on_how_the_text_arrives(monkeypatch):
    monkeypatch.setattr(running_text, "MAX_SENTENCE", 5)
    monkeypatch.setattr(running_text, "_LONGEST_STRING", 8)
    alphabet = [*'aB1..!")   \n\r。中\u3000\u0301\x1c\ud800', "n't", "Mr.", "U.S.", " The", " :)", "word"]
    generator = random.Random(0)
    for _ in range(300):
        text, size = "".join(generator.choices(alphabet, k=40)), generator.choice([1, 3, 11])
        found = sentences([text])
        assert found == sentences(text[at : at + size] for at in range(0, len(text), size)), text
        assert all(0 < len(one.tokens) <= 5 for one in found)
        assert all(text[start:end] == token for one in found for token, (start, end) in zip(*one))
        assert "".join(token for one in found for token in one.tokens) == "".join(text.split())


@pytest.mark.parametrize(
    ("line", "answered"),
    [
        ("It is.\n", True),
        ('"Is it?" \r\n', True),
        ("好。\n", True),
        ("Hi\n\n", True),
        ("Hi\n", False),
        ("Mr.\n", False),
    ],
)
def test_a_finished_line_is_answered_at_once(line, answered):
    assert bool(next(read_text([line])).sentences()) == answered


def test_documents_at_once():
    texts = ["One. Two", "", " a b\r", "\nOne"]
    found = split_documents(texts)
    assert found.sentences() == [sentence for text in texts for sentence in sentences([text])]
    assert found.tokens.documents.tolist() == [0, 0, 2, 3]
    assert found.part(2, 4).tokens.words == ["One", "a", "b"]
    assert split_documents([]).sentences() == []


def test_against_the_treebank(data, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2]), *sys.path])
    from benchmarks.running_text import scores

    token_f1, sentence_f1 = scores(data / "ud-ewt" / "en_ewt-ud-dev.conllu")
    assert token_f1 > 98.5
    assert sentence_f1 > 84
