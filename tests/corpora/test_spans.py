import random
from itertools import pairwise

import pytest
from seqeval.metrics.sequence_labeling import get_entities

from wordemb.corpora.spans import SCHEMES, Span, brackets_to_spans, spans_to_brackets, spans_to_tags, tags_to_spans


def test_spans_survive_every_scheme():
    generator = random.Random(0)
    for _ in range(300):
        cuts = sorted(generator.sample(range(13), 6))
        spans = [Span(*ends, generator.choice(["A", "R-B"])) for ends in pairwise(cuts) if generator.random() < 0.7]
        for scheme in SCHEMES:
            assert tags_to_spans(spans_to_tags(spans, 12, scheme)) == spans
        assert brackets_to_spans(spans_to_brackets(spans, 12)) == spans


def test_any_tag_sequence_is_read_as_seqeval_reads_it():
    generator = random.Random(0)
    for _ in range(1000):
        tags = generator.choices(["O", *(f"{prefix}-{label}" for prefix in "BIES" for label in "XY")], k=6)
        assert tags_to_spans(tags) == [(start, last + 1, label) for label, start, last in get_entities(tags)]


@pytest.mark.parametrize("tags", ["X X X O", "I-X I-X I-X O", "B-X M-X E-X O", "B-X I-X L-X O"])
def test_other_spellings(tags):
    assert tags_to_spans(tags.split()) == [(0, 3, "X")]


def test_iob1_marks_only_a_span_that_touches_its_like():
    assert spans_to_tags([Span(0, 1, "X"), Span(1, 2, "X"), Span(2, 3, "Y")], 3, "iob1") == ["I-X", "B-X", "I-Y"]
