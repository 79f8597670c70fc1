"""Queries and evaluation against gensim."""

import numpy as np
import pytest
from gensim.models import KeyedVectors

from wordemb import UnknownWordError, Vectors
from wordemb.vectors import search


@pytest.fixture(scope="module")
def pair():
    random = np.random.default_rng(0)
    words, rows = [f"w{number}" for number in range(3000)], random.normal(size=(3000, 20)).astype("f4")
    reference = KeyedVectors(20)
    reference.add_vectors(words, rows)
    return Vectors(words, rows), reference


def assert_same(found, expected):
    if isinstance(expected, list) and isinstance(expected[0], tuple):
        assert [word for word, _ in found] == [word for word, _ in expected]
        found, expected = ([cosine for _, cosine in some] for some in (found, expected))
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("most_similar", ["w1"]),
        ("most_similar", [["w1", "w2"], ["w3"], 5]),
        ("most_similar", [[("w1", 2.0), np.ones(20, "f4")]]),
        ("most_similar", ["w1", None, None]),
        ("most_similar_cosmul", [["w1", "w2"], ["w3"]]),
        ("similar_by_word", ["w1", 4, 100]),
        ("similar_by_vector", [np.arange(20, dtype="f4")]),
        ("similarity", ["w1", "w2"]),
        ("distance", ["w1", "w2"]),
        ("distances", ["w1", ["w2", "w3"]]),
        ("n_similarity", [["w1", "w2"], ["w3", "w4"]]),
        ("get_mean_vector", [["w1", "w2", "?"]]),
        ("get_vector", ["w1", True]),
        ("get_index", ["w7"]),
        ("doesnt_match", [["w1", "w2", "w3", "w4"]]),
        ("most_similar_to_given", ["w1", ["w2", "w3", "w4"]]),
        ("closer_than", ["w1", "w2"]),
        ("rank", ["w1", "w2"]),
    ],
)
def test_gensims_methods(pair, method, arguments):
    assert_same(*(getattr(vectors, method)(*arguments) for vectors in pair))


def test_batched_and_int8_searches_are_exact(pair, monkeypatch):
    ours, reference = pair
    monkeypatch.setattr(search, "_TILE_SCORES", 5000)
    monkeypatch.setattr(search, "_FLOATS_BEFORE_SKETCH", 0)
    words = ours.index_to_key[::17]
    for word, batched in zip(words, ours.most_similar_batch(words), strict=True):
        assert_same(batched, reference.most_similar(word))
        assert_same(ours.most_similar(word), reference.most_similar(word))


def test_ties_zeros_and_tiny_tables():
    table = Vectors(["a", "b", "c", "zero"], np.array([[1, 0], [1, 0], [2, 0], [0, 0]]))
    assert table.most_similar("a") == table.most_similar_batch(["a"])[0] == [("b", 1), ("c", 1), ("zero", 0)]


def test_spellings_reach_their_row(vectors):
    cased = Vectors(["Apple", "apple", "Café", "("], np.eye(4))
    assert [cased.get_index(word) for word in ("Apple", "APPLE", "Cafe\u0301", "café", "-LRB-")] == [0, 1, 2, 2, 3]
    assert vectors.get_index("AMW") == vectors.get_index("amw")


def test_unknown_words(vectors):
    assert "bmwq" not in vectors
    assert {word[0] for word, _ in vectors.most_similar("bmwq", topn=5)} == {"b"}
    assert vectors.similarity("amw-amx", "amw") > 0.7
    with pytest.raises(UnknownWordError, match=r"did you mean france\?"):
        Vectors(["spain", "france"], np.eye(2))["frnace"]
    with pytest.raises(KeyError):
        vectors["привет"]


def test_evaluation_agrees_with_gensim(pair, write):
    (ours, reference), random = pair, np.random.default_rng(0)
    rows = [(f"W{first}", f"w{second}", random.random()) for first, second in random.integers(3300, size=(200, 2))]
    pairs = write("".join("{}\t{}\t{:.3f}\n".format(*row) for row in rows))
    pearson, spearman, skipped = reference.evaluate_word_pairs(pairs)
    expected = {"pearson": pearson[0], "spearman": spearman[0], "pairs": 200 - 2 * skipped, "skipped": 2 * skipped}
    assert ours.evaluate(pairs)["similarity"] == pytest.approx(expected, abs=1e-5)
    spreadsheet = "Word 1;Word 2;Score\r\n" + "".join("{};{};{:.3f}\r\n".format(*row).replace(".", ",") for row in rows)
    assert ours.evaluate(write(spreadsheet, "sheet.csv")) == ours.evaluate(pairs)

    lines = [": section"]
    for a, b, c in ((f"w{number}" for number in row) for row in random.integers(2500, size=(100, 3))):
        lines.append(f"{a} {b} {c} {reference.most_similar([b, c], [a])[random.integers(2)][0]}")
    analogies = write("\n".join(lines))
    accuracy = reference.evaluate_word_analogies(analogies, restrict_vocab=2000)[0]
    assert 0.2 < accuracy < 0.9
    assert ours.evaluate(analogies, restrict_vocab=2000)["analogy"]["accuracy"] == pytest.approx(100 * accuracy)
