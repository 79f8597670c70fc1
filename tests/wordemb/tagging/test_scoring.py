import random

import pytest
from seqeval import metrics

from wordemb.corpora.labelled import Example
from wordemb.corpora.spans import Frame, Span, tags_to_spans
from wordemb.tagging.scoring import score, score_file


def test_the_official_scorers_report(data):
    folder = data / "conll2000"
    assert score_file(folder / "output.txt").report() == (folder / "output.expected.txt").read_text()


def test_span_scores_are_seqevals():
    generator = random.Random(0)
    gold, found = ([generator.choices(["O", "B-X", "I-X", "B-Y"], k=5) for _ in range(200)] for _ in range(2))
    scores = score("ner", [Example(tags, tags_to_spans(tags)) for tags in gold], map(tags_to_spans, found)).scores()
    for name in ("precision", "recall", "f1"):
        assert scores[name] == pytest.approx(100 * getattr(metrics, f"{name}_score")(gold, found))


def test_roles_leave_out_the_verb_and_join_continued_arguments():
    spans = [Span(0, 1, "A1"), Span(1, 2, "A0"), Span(2, 3, "V"), Span(3, 4, "C-A1"), Span(4, 5, "C-V")]
    tally = score("srl", [Example(list("abcde"), [Frame(2, spans)])], [[Frame(2, spans[:3])]])
    assert (tally.gold, tally.found, tally.right) == ({"A0": 1, "A1": 1}, {"A0": 1, "A1": 1}, {"A0": 1})
