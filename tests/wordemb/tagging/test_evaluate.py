import json
from types import SimpleNamespace

import numpy as np
import pytest

from wordemb import InputError
from wordemb.cli.main import main
from wordemb.corpora.batch import Frames, Tags
from wordemb.corpora.spans import Frame, Span
from wordemb.tagging.evaluate import tally

ROWS = [
    {"tokens": ["Ann", "ran"], "pos": ["NNP", "VBD"], "srl": [["B-A0", "B-V"]], "document": 7},
    {"tokens": ["Bob", "ran", "off"], "pos": ["NNP", "VBD", "RP"], "srl": [["B-A0", "B-V", "O"]], "document": 7},
]


class Guesser:
    """Calls everything NNP, the first token A0, and unless told otherwise the last token the predicate."""

    def __init__(self, heads, device="cpu"):
        self.heads, self.device = heads, device

    def annotate(self, tokens, predicates, confidence):
        assert tokens.documents.tolist() == [0, 0]
        predicates = predicates or [[len(sentence) - 1] for sentence in tokens.by_sentence()]
        frames = [[Frame(at, [Span(0, 1, "A0"), Span(at, at + 1, "V")]) for at in some] for some in predicates]
        tags = Tags(["NNP"], np.zeros(len(tokens.ids), int), tokens.edges)
        return {task: Frames(frames) if task == "srl" else tags for task in self.heads}


def head(*labels):
    return SimpleNamespace(tagset=SimpleNamespace(labels=list(labels)), knows=lambda words: np.isin(words, ["Ann"]))


@pytest.fixture
def tagger(monkeypatch):
    monkeypatch.setattr("wordemb.tagging.evaluate.Tagger", Guesser)
    return Guesser({"pos": head("NOUN"), "xpos": head("NNP", "VBD"), "ner": head("PER"), "srl": head("A0", "V")})


def test_one_reading_scores_the_tasks_that_the_data_can_judge(tagger, caplog):
    tallies = tally(tagger, iter(ROWS))
    assert {task: counts.scores()["f1"] for task, counts in tallies.items()} == {"xpos": 40, "srl": 100}
    assert {kind: part.scores()["f1"] for kind, part in tallies["xpos"].by_words.items()} == {
        "known": 100,
        "unknown": 25,
    }
    assert "its pos labels are not the model's" in caplog.text


def test_detected_predicates(tagger):
    assert tally(tagger, ROWS, predicates="detect")["srl"].scores()["f1"] == 50
    with pytest.raises(InputError, match="detect, given"):
        tally(tagger, ROWS, predicates="gold")


def test_the_command(tagger, write, monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("wordemb.load_tagger", lambda *_, tasks, device: tagger)
    file = str(write("".join(json.dumps(row) + "\n" for row in ROWS)))

    def run(*options):
        assert main(["evaluate", "-m", "one", "-m", "two", file, *options]) == 0
        return capsys.readouterr().out

    assert json.loads(run("--json"))[file]["srl"] == dict.fromkeys(["precision", "recall", "f1", "accuracy"], 100)
    assert json.loads(run("--json", "--details", "--predicates", "detect"))[file]["srl"]["predicates"]["f1"] == 50
    rows = [line.split() for line in run().splitlines()]
    assert ["unknown", "words", "25.00", "25.00", "25.00", "4", "4", "1"] in rows
    assert ["label", "VBD", "NNP", "2"] in rows
