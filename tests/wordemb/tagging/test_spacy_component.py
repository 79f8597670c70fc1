from types import SimpleNamespace

import pytest

from wordemb.corpora.spans import Frame, Span

spacy = pytest.importorskip("spacy")
component = pytest.importorskip("wordemb.tagging.spacy_component")


class FirstTwo:
    """A tagger that labels each sentence's first two tokens, and takes its third for the predicate."""

    tasks = ("pos", "xpos", "chunk", "ner", "srl")

    def pipe(self, sentences):
        for tokens in sentences:
            tags = {"pos": ["NOUN"] * len(tokens), "xpos": ["NN"] * len(tokens)}
            frame = Frame(2, [Span(0, 2, "ARG0"), Span(2, 3, "V")], "see.01")
            yield SimpleNamespace(**tags, chunks=[Span(0, 1, "NP")], entities=[Span(0, 2, "PER")], frames=[frame])


@pytest.mark.parametrize("sentencizer", [False, True])
def test_labels_reach_the_doc_past_white_space_and_survive_saving(sentencizer):
    nlp = spacy.blank("en")
    if sentencizer:
        nlp.add_pipe("sentencizer")
    docs = nlp.pipe(["", " Ann\nLee saw it.  Bo Li saw it.", " "])
    empty, doc, _ = component.Component(FirstTwo()).pipe(docs, batch_size=2)
    doc = spacy.tokens.Doc(nlp.vocab).from_bytes(doc.to_bytes())
    assert {(token.pos_, token.tag_) for token in doc if not token.is_space} == {("NOUN", "NN")}
    assert [(span.text, span.label_) for span in doc.ents] == [("Ann\nLee", "PER"), ("Bo Li", "PER")]
    assert [span.text for span in doc.spans["chunks"]] == ["Ann", "Bo"]
    predicate, roleset, (argument,) = doc._.frames[1]
    assert (predicate.text, roleset, argument.text, argument.label_) == ("saw", "see.01", "Bo Li", "ARG0")
    assert empty._.frames == []


def test_add_pipe(tagger_folders):
    nlp = spacy.blank("en")
    nlp.add_pipe("wordemb", config={"model": [str(tagger_folders[task]) for task in ("pos", "ner")]})
    doc = nlp("Ann Lee saw Bob.")
    assert [span.text for span in doc.ents] == ["Ann Lee", "Bob"]
    assert (doc[2].tag_, doc[2].pos_) == ("VBD", "")
