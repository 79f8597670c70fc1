"""The passages of Wikipedia that are worth the teacher's time: those with many names, or with new ones."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import pyarrow.parquet

from wordemb.corpora.running_text import split_documents

Passage = list[list[str]]

_TOKENS_AN_OPENING, _LONGEST_SENTENCE, _LEAST_CAPITALISED = 100, 70, 0.2
_COMMON_NAMES = 60_000
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w-]+(?: (?:of |of the |for |& )?[A-Z][\w-]+)*")
_SHORT_SENTENCE = re.compile(r"(?<=[a-z]{3}\. )[A-Z][^.\n]{30,200}\.(?=\s)")
# A sentence is taken for having a new name in so many characters. Each pass is content with fewer.
_CHARACTERS_A_NAME = (30, 50, 80)


def _articles(shards: Sequence[Path]) -> Iterator[str]:
    for shard in shards:
        for batch in pyarrow.parquet.ParquetFile(shard).iter_batches(256, columns=["text"]):
            yield from batch["text"].to_pylist()


def openings(shards: Sequence[Path]) -> Iterator[Passage]:
    """The first sentences of each article that has enough names in them."""
    for text in _articles(shards):
        sentences = split_documents([text[:2000]]).tokens.by_sentence()[:-1]
        whole = [tokens for tokens in sentences if 5 < len(tokens) <= _LONGEST_SENTENCE and tokens[-1] == "."]
        kept = whole[: sum(total <= _TOKENS_AN_OPENING for total in accumulate(map(len, whole)))]
        capitals = [token[0].isupper() for tokens in kept for token in tokens[1:]]
        if capitals and sum(capitals) >= _LEAST_CAPITALISED * len(capitals):
            yield kept


def common_names(shards: Sequence[Path]) -> Iterator[Passage]:
    """Single sentences that between them hold the names which the most articles mention."""
    counts: Counter[str] = Counter()
    sentences = []
    for text in _articles(shards):
        counts.update(dict.fromkeys(_NAME.findall(text), 1))
        sentences += [(some, names) for some in _SHORT_SENTENCE.findall(text) if (names := _NAME.findall(some))]
    wanted = {name for name, _ in counts.most_common(_COMMON_NAMES)}
    for characters in _CHARACTERS_A_NAME:
        for sentence, names in sentences:
            if len(wanted.intersection(names)) * characters >= len(sentence):
                wanted.difference_update(names)
                yield split_documents([sentence]).tokens.by_sentence()
