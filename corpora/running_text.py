"""Cut running text into sentences of tokens as they were written, with their offsets in characters."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wordemb.corpora.columns import MAX_SENTENCE
from wordemb.corpora.tokenize import split_words

# What treebanks keep whole and the embedding tokeniser would split.
_TITLES = "Mr|Mrs|Ms|Dr|Prof|St|Mt|Sr|Jr|Gen|Gov|Sen|Rep|Rev|Lt|Col|Capt|Sgt|Inc|Corp|Co|Ltd|vs"
_WHOLE = re.compile(
    r"(?<![\w.@+-])(?:(?:https?://|www\.)[^\s<>\"]*[^\s<>\".,;:!?)\]']"
    r"|[\w.+-]{1,64}@\w[\w.-]*\w"
    rf"|(?:{_TITLES}|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|[A-HJ-Z])\.(?=\s)"
    r"|\d{1,4}/\d\d?(?:/\d{1,4})?\b)"
    r"|[!?]{2,}|[*=_+]{2,}|[:;]-?[()](?!\S)"
)
_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n")
_SAME_LENGTH = str.maketrans({"’": "'", "İ": "i", "\n": " "})
_LONGEST_WORD = 1 << 16
_STOP = re.compile(r"[.!?…。！？।؟]+")
_CLOSERS = frozenset("\"'”’»)]」』")


class Tokenized(NamedTuple):
    tokens: list[str]
    offsets: list[tuple[int, int]]


def split_sentences(pieces: Iterable[str]) -> Iterator[list[Tokenized]]:
    """The sentences of a text that arrives in pieces. A blank line always ends a sentence."""
    text, start = "", 0
    for piece in pieces:
        text += piece
        # The piece may end inside a word, and its last sentence may go on.
        done = max(text.rfind(" "), text.rfind("\n")) + 1
        done = done if len(text) - done < _LONGEST_WORD else len(text)
        sentences = _split(text[:done], start)
        if sentences and not _PARAGRAPH_END.search(text, sentences[-1].offsets[-1][1] - start):
            done = sentences.pop().offsets[0][0] - start
        text, start = text[done:], start + done
        yield sentences
    yield _split(text, start)


def _split(text: str, start: int) -> list[Tokenized]:
    sentences: list[Tokenized] = []
    ending, previous_end = False, 0
    for left, right in _token_offsets(text):
        token, gap = text[left:right], text[previous_end:left]
        attached = ending and not gap and (token in _CLOSERS or text[left - 1] == ".")
        starts = (ending and not attached and not token[0].islower()) or ("\n" in gap and _PARAGRAPH_END.search(gap))
        if starts or not sentences or len(sentences[-1].tokens) == MAX_SENTENCE:
            sentences.append(Tokenized([], []))
        sentences[-1].tokens.append(token)
        sentences[-1].offsets.append((start + left, start + right))
        ending, previous_end = bool(_STOP.fullmatch(token)) or (attached and token in _CLOSERS), right
    return sentences


def _token_offsets(text: str) -> Iterator[tuple[int, int]]:
    plain = text.translate(_SAME_LENGTH).lower()
    wholes = [match.span() for match in _WHOLE.finditer(text)] + [(len(text), len(text))]
    between = [plain[after:before] for (_, after), (before, _) in zip([(0, 0), *wholes], wholes)]
    at = 0
    for words, whole in zip(split_words(between), wholes):
        for word in words:
            at = plain.index(word, at) + len(word)
            yield at - len(word), at
        at = whole[1]
        if whole[0] < at:
            yield whole
