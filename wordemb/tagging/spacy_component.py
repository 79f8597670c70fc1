"""A spaCy pipeline component: `nlp.add_pipe("wordemb", config={"model": folder})`."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc, Span, Token

import wordemb
from wordemb.corpora.limits import MAX_SENTENCE

if TYPE_CHECKING:  # spaCy imports this module for every pipeline, whether it has the component or not
    from wordemb.tagging.tagger import Sentence, Tagger

_STORED_FRAMES = "wordemb.frames"


class DocFrame(NamedTuple):
    predicate: Token
    roleset: str | None
    arguments: list[Span]


def _frames(doc: Doc) -> list[DocFrame]:
    """A Doc stores only numbers and strings, so that it can be saved and sent between processes."""
    return [
        DocFrame(doc[predicate], roleset, [Span(doc, *argument) for argument in arguments])
        for predicate, roleset, arguments in doc.user_data.get(_STORED_FRAMES, ())
    ]


Doc.set_extension("frames", getter=_frames, force=True)


class Component:
    """Sets what the tagger has tasks for: `pos_` and `tag_`, `ents`, `spans["chunks"]` and `_.frames`."""

    def __init__(self, tagger: "Tagger") -> None:
        self.tagger = tagger

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        docs = iter(docs)
        while batch := list(islice(docs, batch_size)):
            sentences = list(map(_sentences, batch))
            tagged = self.tagger.pipe([token.text for token in tokens] for tokens in chain.from_iterable(sentences))
            for doc, some in zip(batch, sentences):
                self._annotate(doc, list(zip(some, tagged)))
                yield doc

    def _annotate(self, doc: Doc, sentences: list[tuple[list[Token], "Sentence"]]) -> None:
        entities, chunks, frames = [], [], []
        for tokens, sentence in sentences:
            for token, tag in zip(tokens, sentence.pos or ()):
                if tag in UNIVERSAL_TAGS:  # `pos_` takes nothing else
                    token.pos_ = tag
            for token, tag in zip(tokens, sentence.xpos or sentence.pos or ()):
                token.tag_ = tag
            entities += _in_doc(tokens, sentence.entities or ())
            chunks += _in_doc(tokens, sentence.chunks or ())
            for frame in sentence.frames or ():
                frames.append((tokens[frame.predicate].i, frame.roleset, _in_doc(tokens, frame.arguments)))
        if "ner" in self.tagger.tasks:
            doc.set_ents([Span(doc, *entity) for entity in entities])
        if "chunk" in self.tagger.tasks:
            doc.spans["chunks"] = [Span(doc, *chunk) for chunk in chunks]
        if "srl" in self.tagger.tasks:
            doc.user_data[_STORED_FRAMES] = frames


def _in_doc(tokens: list[Token], spans: Iterable[tuple[int, int, str]]) -> list[Any]:
    return [(tokens[start].i, tokens[end - 1].i + 1, label) for start, end, label in spans]


def _sentences(doc: Doc) -> list[list[Token]]:
    """The Doc's own sentences, or else ours, without its white-space tokens."""
    from wordemb.corpora.running_text import split_documents

    tokens = [token for token in doc if not token.is_space]
    if doc.has_annotation("SENT_START"):
        starts = [sentence.start_char for sentence in doc.sents]
    else:
        text = split_documents([doc.text])
        starts = text.starts[text.edges[:-1]].tolist()
    offsets = [token.idx for token in tokens]
    edges = [*(bisect_left(offsets, start) for start in starts), len(tokens)]
    return [
        tokens[at : min(at + MAX_SENTENCE, end)]
        for start, end in pairwise(edges)
        for at in range(start, end, MAX_SENTENCE)
    ]


@Language.factory("wordemb", default_config={"model": None, "tasks": None})
def make_component(nlp: Language, name: str, model: str | list[str] | None, tasks: list[str] | None) -> Component:
    """`model` and `tasks` are as for `load_tagger`."""
    folders = [model] if isinstance(model, str) else model or []
    return Component(wordemb.load_tagger(*folders, tasks=tasks))
