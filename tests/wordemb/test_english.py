"""The built-in model, through the interfaces that default to it."""

import json
import subprocess
import sys

import pytest

import wordemb
from wordemb.cli.main import main
from wordemb.locate import BUILT_IN, locate


def test_it_fits_the_package():
    assert 10e6 < sum(file.stat().st_size for file in locate(BUILT_IN).iterdir()) <= 30e6


def test_a_sentence_gets_every_task():
    (sentence,) = wordemb.load_tagger()("John ate the cake in Paris.")
    assert sentence.pos == ["PROPN", "VERB", "DET", "NOUN", "ADP", "PROPN", "PUNCT"]
    assert sentence.xpos == ["NNP", "VBD", "DT", "NN", "IN", "NNP", "."]
    assert sentence.chunks == [(0, 1, "NP"), (1, 2, "VP"), (2, 4, "NP"), (4, 5, "PP"), (5, 6, "NP")]
    assert sentence.entities == [(0, 1, "PER"), (5, 6, "LOC")]
    (frame,) = sentence.frames
    assert (frame.roleset, frame.arguments) == ("eat.01", [(0, 1, "ARG0"), (2, 4, "ARG1"), (4, 6, "ARGM-LOC")])


def test_the_shell_tags_without_torch():
    script = (
        "import sys; from wordemb.cli.main import main; sys.exit(main(['tag', '--text']) or 'torch' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input="John ate.\n", capture_output=True, text=True, check=True
    )
    assert done.stdout.split("\n")[0] == "John\tPROPN\tB-NP\tB-PER\t-\t(ARG0*)"


def test_its_vectors():
    vectors = wordemb.load_vectors()
    assert vectors.most_similar(["king", "woman"], ["man"])[0][0] == "queen"
    assert "unfriendlinesses" not in vectors
    assert vectors.similarity("unfriendlinesses", "unfriendly") > vectors.similarity("unfriendlinesses", "guitar")


@pytest.mark.parametrize(
    ("file", "task", "figure", "least"),
    [
        ("ud-ewt/en_ewt-ud-dev.conllu", "pos", "accuracy", 95.5),
        ("ner-open/uner-ewt/en_ewt-ud-test.iob2", "ner", "f1", 77),
        ("propbank-ewt/dev.conll", "srl", "f1", 71),
        ("wordsim/EN-MEN-TR-3k.txt", "similarity", "spearman", 0.72),
    ],
)
def test_its_scores(data, capfd, monkeypatch, file, task, figure, least):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["evaluate", str(data / file), "--json"]) == 0
    assert json.loads(capfd.readouterr().out)[str(data / file)][task][figure] > least
