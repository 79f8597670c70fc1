import random
import unicodedata

import pytest

from wordemb.corpora import tokenize
from wordemb.corpora.normalize import normalize
from wordemb.corpora.running_text import split_sentences
from wordemb.corpora.segments import tokenize_batch
from wordemb.corpora.tokenize import split_words

ALPHABET = [*"abnst'’.,-3 \n\tÉİß(中か", "\u00a0", "\u0301", "n't", "\u200b", "कि", "\r\n", "Mr.", "\x1c"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t, John's 'sample'.", "do n't , john 's ' sample ' ."),
        ("The U.S. well-known 3.5 1,000...", "the u.s. well - known 3.5 1,000 ..."),
        ("-LRB- ``a'' “b” -RRB-", '( " a " " b " )'),
        (unicodedata.normalize("NFD", "Café l’été"), "café l' été"),
        ("हिन्दी भाषा।", "हिन्दी भाषा ।"),
        ("中文とテスト ดี", "中 文 と テスト ดี"),
        ("İstanbul soft\u00adhyphen new_york", "istanbul softhyphen new_york"),
    ],
)
def test_words(text, words):
    assert split_words([normalize(text)]) == [words.split()]


def test_long_texts_are_split_a_slice_at_a_time(monkeypatch):
    texts = ["the u.s. doesn't", "", "中文" * 20, "well-known"]
    whole = split_words(texts)
    monkeypatch.setattr(tokenize, "_CHARACTERS_AT_ONCE", 12)
    assert split_words(texts) == whole


def words_of(segment):
    return [[*segment.words, "|"][index] for index in segment.ids]


def test_a_batch_gives_what_tokenising_each_document_gives():
    generator = random.Random(0)
    for _ in range(200):
        documents = ["".join(generator.choices(ALPHABET, k=generator.randrange(12))) for _ in range(3)]
        expected = split_words([normalize(document).replace("\n", " ") for document in documents])
        found = " ".join(words_of(tokenize_batch(documents))).split()
        assert found == [word for words in expected if words for word in [*words, "|"]], documents


def test_given_tokens_are_normalised_and_not_split():
    assert words_of(tokenize_batch([["Well-known", "New York"], [], ["-LRB-", ""]])) == [
        *["well-known", "new_york", "|"],
        *["(", "|"],
    ]


def sentences(pieces):
    return [sentence for some in split_sentences(pieces) for sentence in some]


def test_running_text_keeps_its_spelling():
    found = sentences(['Dr. Lee didn’t go. "Why?" See www.a.org/b, now\n\nTitle'])
    expected = ["Dr. Lee did n’t go .", '" Why ? "', "See www.a.org/b , now", "Title"]
    assert [" ".join(sentence.tokens) for sentence in found] == expected


def test_offsets_point_at_their_tokens_however_the_text_arrives():
    generator = random.Random(0)
    for _ in range(300):
        text = "".join(generator.choices(ALPHABET, k=30))
        cut = generator.randrange(len(text))
        found = sentences([text])
        assert found == sentences([text[:cut], text[cut:]]), (text, cut)
        assert all(text[start:end] == token for one in found for token, (start, end) in zip(*one))
        assert "".join(token for one in found for token in one.tokens) == "".join(text.split())
