"""Cut running text into sentences of tokens as they were written, with their offsets in characters."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from wordemb.corpora.batch import Tokens, cut, edges_of
from wordemb.corpora.limits import MAX_SENTENCE
from wordemb.corpora.treebank_tokens import EMOTICON, LEADING_ABBREVIATION, shape, split_string

# A longer string without white space is split in slices of this length.
_LONGEST_STRING = 1 << 12
# Text is taken this many characters at a time, however it arrives.
_STEP = 1 << 18
# So many quotes, brackets and further stops may follow a stop. Each stop looks ahead, which a long run would square.
_MOST_CLOSERS = 20
_FULL_STOPS = "。！？।॥؟۔։።"  # of scripts in which they mean nothing else
_STOPS = f".!?…{_FULL_STOPS}"
_CLOSERS = frozenset([*"\"'”’“»«)]）」』", "''"])
_CONTINUERS = frozenset(",;:")
# After an abbreviation, a capital alone proves nothing.
_SENTENCE_STARTER = re.compile(
    "An?|After|And|As|But|He|How|However|I[fnt]?|Please|She|So|That|The|There|These|They|This|We|What|When|You"
)
_NUMBERING = re.compile(r"\d{1,2}")
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])  # U+3000 is the last


class Tokenized(NamedTuple):
    tokens: list[str]
    offsets: list[tuple[int, int]]


class RunningText(NamedTuple):
    """Sentences, and where each token starts and ends in the text."""

    tokens: Tokens
    starts: np.ndarray
    ends: np.ndarray

    @property
    def edges(self) -> np.ndarray:
        return self.tokens.edges

    def part(self, first: int, last: int) -> "RunningText":
        """The sentences from `first` up to `last`, with only their own words."""
        words, ids, edges, documents = self.tokens
        start, end = edges[first], edges[last]
        if end - start < len(ids):
            ids = ids[start:end]
            used = np.bincount(ids, minlength=len(words)) > 0
            words, ids = list(map(words.__getitem__, np.flatnonzero(used).tolist())), (np.cumsum(used) - 1)[ids]
        tokens = Tokens(
            words, ids, edges[first : last + 1] - start, None if documents is None else documents[first:last]
        )
        return RunningText(tokens, self.starts[start:end], self.ends[start:end])

    def sentences(self) -> list[Tokenized]:
        offsets = cut(list(zip(self.starts.tolist(), self.ends.tolist())), self.edges)
        return list(map(Tokenized, self.tokens.by_sentence(), offsets))


def read_text(pieces: Iterable[str]) -> Iterator[RunningText]:
    """The sentences of a text that arrives in pieces, as soon as they are known to have ended. Each is a document."""
    splitter = _Splitter()
    for piece in pieces:
        for start in range(0, len(piece), _STEP):
            yield splitter.take(piece[start : start + _STEP], final=False)
    yield splitter.take("", final=True)


def split_sentences(pieces: Iterable[str]) -> Iterator[list[Tokenized]]:
    """`read_text`, as lists."""
    return map(RunningText.sentences, read_text(pieces))


def split_documents(texts: Sequence[str]) -> RunningText:
    """All of `texts` at once. A sentence's document is its text's place in the list, and offsets count in that text."""
    gap = "\n\n\n"  # a blank line even after a carriage return
    tokens, starts, ends = _Splitter().take(gap.join(texts), final=True)
    text_starts = edges_of([len(text) + len(gap) for text in texts])
    documents = text_starts.searchsorted(starts[tokens.edges[:-1]], "right") - 1
    shifts = np.repeat(text_starts[documents], np.diff(tokens.edges))
    return RunningText(tokens._replace(documents=documents), starts - shifts, ends - shifts)


class _Splitter:
    """Holds back a string that may go on, and the tokens of a sentence that may."""

    def __init__(self) -> None:
        self._rest, self._offset, self._line, self._after_return = "", 0, 0, False
        self._tokens: list[str] = []
        self._places = np.empty((3, 0), np.int64)  # each token's start, end and line

    def take(self, piece: str, final: bool) -> RunningText:
        text = self._rest + piece
        strings = text.split()
        self._rest = ""
        if not final and not text[-1].isspace():
            last = strings.pop()
            whole_slices = len(last) - len(last) % _LONGEST_STRING
            strings += [last[:whole_slices]] if whole_slices else []
            self._rest, text = last[whole_slices:], text[: len(text) - len(last) + whole_slices]
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        is_space = _IS_SPACE.take(codes, mode="clip")
        if len(text) > _LONGEST_STRING and np.diff(np.flatnonzero(np.r_[True, is_space, True])).max() > _LONGEST_STRING:
            strings = [one[at : at + _LONGEST_STRING] for one in strings for at in range(0, len(one), _LONGEST_STRING)]

        numbers: dict[str, int] = defaultdict(count().__next__)
        new_tokens = chain.from_iterable(map(split_string, strings))
        ids = np.fromiter(map(numbers.__getitem__, chain(self._tokens, new_tokens)), np.int64)
        words = list(numbers)
        lengths = np.fromiter(map(len, words), np.int64, len(words))[ids[len(self._tokens) :]]
        places = np.concatenate([self._places, self._locate(codes, is_space, lengths)], axis=1)
        starts, ends, lines = places

        line_breaks = np.append(lines[1:], self._line + 2 * final)[: len(ids)] - lines
        edges = _sentence_edges(words, ids, starts[1:] == ends[:-1], line_breaks)
        self._tokens, self._places = [words[number] for number in ids[edges[-1] :]], places[:, edges[-1] :].copy()
        tokens = Tokens(words, ids, np.array(edges, np.int64), np.arange(len(edges) - 1))
        return RunningText(tokens, starts, ends).part(0, len(edges) - 1)

    def _locate(self, codes: np.ndarray, is_space: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The tokens, laid end to end, are the text without its white space, so their lengths tell their places."""
        solid, edges = np.flatnonzero(~is_space), edges_of(lengths)
        starts = solid[edges[:-1]]
        returns = np.append(self._after_return, codes == ord("\r"))
        line_ends = np.flatnonzero(returns[1:] | ((codes == ord("\n")) & ~returns[:-1]))
        lines = np.bincount(starts.searchsorted(line_ends), minlength=len(starts) + 1)[:-1].cumsum()
        places = np.array([self._offset + starts, self._offset + starts + lengths, self._line + lines])
        self._offset += len(codes)
        self._line += len(line_ends)
        self._after_return = bool(returns[-1])
        return places


def _sentence_edges(words: list[str], ids: np.ndarray, attached: np.ndarray, line_breaks: np.ndarray) -> list[int]:
    """The edges of the sentences that have ended. `attached` and `line_breaks` describe the gap after each token."""
    stops = np.array([word[-1] in _STOPS and _may_end(word) for word in words], bool)
    # Single items come quicker out of memory views than out of arrays.
    numbers, touches, breaks, length = ids.data, attached.data, line_breaks.data, len(ids)
    edges = [0]
    for place in np.flatnonzero(stops[ids] | (line_breaks > 1)).tolist():
        while place >= edges[-1] + MAX_SENTENCE:
            edges.append(edges[-1] + MAX_SENTENCE)
        start, last = edges[-1], place
        if place < start:
            continue
        stop, ended = words[numbers[place]], breaks[place] > 0
        while not ended and last + 1 < length:
            after = words[numbers[last + 1]]
            at_limit = last + 1 == start + MAX_SENTENCE or last - place == _MOST_CLOSERS
            if at_limit or not _closes(stop, touches[last] > 0, after):
                before = words[numbers[place - 1]] if place > start else ""
                numbering = place == start + 1 and _NUMBERING.fullmatch(before)
                ended = not numbering and _ends_within_line(before, stop, last > place, touches[last] > 0, after)
                break
            last += 1
            ended = breaks[last] > 0
        if ended:
            edges.append(last + 1)
    return [*edges, *range(edges[-1] + MAX_SENTENCE, len(ids), MAX_SENTENCE)]


@lru_cache(maxsize=1024)
def _may_end(stop: str) -> bool:
    return not LEADING_ABBREVIATION.fullmatch(shape(stop))


def _closes(stop: str, attached: bool, token: str) -> bool:
    """Whether a token belongs with the stop before it."""
    if attached and (token in _CLOSERS or token[0] in _STOPS):
        # Without spaces, only its form tells an opening quotation mark from a closing one.
        return token != "“" or stop not in _FULL_STOPS
    return token[0] in ":;=<^" and EMOTICON.fullmatch(token) is not None


def _ends_within_line(before: str, stop: str, closed: bool, attached: bool, after: str) -> bool:
    """Whether a sentence ends at `stop`, or at the quotes and brackets that have `closed` it, and `after` is new."""
    if after in _CONTINUERS:
        return False
    if stop in _FULL_STOPS:
        return True
    if stop[0] not in _STOPS:  # an abbreviation
        return _SENTENCE_STARTER.fullmatch(after) is not None
    if attached:
        return after.istitle() and len(after) > 1 and len(before) > 1 and ".." not in stop
    if stop == "…" or stop.endswith(".."):
        return after[0].isupper()
    if stop == "." and not closed:
        # A short word or a number may be an abbreviation or an ordinal, in any language.
        return len(before) > 3 or not (after[0].islower() or (after[0].isdigit() and before.isalpha()))
    return not (closed and after[0].islower())
