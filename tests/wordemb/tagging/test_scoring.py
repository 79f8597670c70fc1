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
    scores = score("ner", [Example(tags, tags_to_spans(tags), 0) for tags in gold], map(tags_to_spans, found)).scores()
    for name in ("precision", "recall", "f1"):
        assert scores[name] == pytest.approx(100 * getattr(metrics, f"{name}_score")(gold, found))


def test_roles_leave_out_the_verb_and_join_continued_arguments():
    spans = [Span(0, 1, "A1"), Span(1, 2, "A0"), Span(2, 3, "V"), Span(3, 4, "C-A1"), Span(4, 5, "C-V")]
    tally = score("srl", [Example(list("abcde"), [Frame(2, spans)], 0)], [[Frame(2, spans[:3])]])
    assert (tally.gold, tally.found, tally.right) == ({"A0": 1, "A1": 1}, {"A0": 1, "A1": 1}, {"A0": 1})


def test_labels_words_and_confusions_add_up():
    generator = random.Random(1)
    gold, found = ([generator.choices(["O", "B-X", "I-X", "B-Y"], k=5) for _ in range(200)] for _ in range(2))
    examples = [Example(generator.choices("abcd", k=5), tags_to_spans(tags), 0) for tags in gold]
    tally = score("ner", examples, map(tags_to_spans, found), set("abc"))
    details, expected = tally.details(), metrics.classification_report(gold, found, output_dict=True)
    for label in "XY":
        assert details["labels"][label]["f1"] == pytest.approx(100 * expected[label]["f1-score"])
    for count in ("gold", "found", "right"):
        assert details["known"][count] + details["unknown"][count] == details[count]
    assert details["unknown"]["gold"] == sum("d" in tokens[a:b] for tokens, spans, _ in examples for a, b, _ in spans)
    assert sum(count for one, count in tally.confusions.items() if one.gold) == details["gold"] - details["right"]


def test_kinds_of_confusion():
    gold = tags_to_spans(["B-A", "B-B", "I-B", "B-C", "I-C", "B-D", "O", "B-F"])
    found = tags_to_spans(["B-X", "B-X", "B-B", "B-X", "O", "O", "B-E", "B-F"])
    assert score("ner", [Example(list("abcdefgh"), gold, 0)], [found]).confusions == {
        ("label", "A", "X"): 1,
        ("boundary", "B", "B"): 1,
        ("label and boundary", "C", "X"): 1,
        ("missed", "D", None): 1,
        ("spurious", None, "E"): 1,
    }


def test_tags_of_known_and_unknown_words():
    details = score("xpos", [Example(list("abc"), list("NVN"), 0)], [list("NNN")], {"a"}).details()
    assert (details["known"]["accuracy"], details["unknown"]["accuracy"]) == (100, 50)
    assert details["confusions"] == [{"kind": "label", "gold": "V", "found": "N", "count": 1}]


def test_detected_predicates():
    def frame(predicate, roleset):
        return Frame(predicate, [Span(0, 1, "A0"), Span(predicate, predicate + 1, "V")], roleset)

    gold = [frame(1, "a.01"), frame(2, "b.01"), frame(3, None), frame(4, "d.01")]
    found = [frame(1, "a.01"), frame(2, "b.02"), frame(3, "c.01"), frame(5, "e.01"), frame(6, "f.01")]
    details = score("srl", [Example(list("abcdefg"), gold, 0)], [found]).details()
    for part in (details, details["predicates"]):
        assert (part["precision"], part["recall"]) == (60, 75)
    assert details["rolesets"] == {"accuracy": 50, "compared": 2}
    assert [(one["kind"], one["count"]) for one in details["confusions"]] == [("spurious", 2), ("missed", 1)]


def test_a_part_of_speech_called_m_does_not_make_spans(write):
    scores = score_file(write("a M M\nb NN NN\nc NN VV\nd NN NN\n")).scores()
    assert scores["f1"] == scores["accuracy"] == 75
