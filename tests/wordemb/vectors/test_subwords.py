import numpy as np

from wordemb.vectors import fit_subwords
from wordemb.vectors.subwords import hash_ngrams

WORDS = ["walk", "walked", "talk", "talked", "a", "stalk", "żółw", "żółty"]


def ngrams(word):
    marked = f"<{word}>"
    return [marked[at : at + n] for at in range(len(marked)) for n in (3, 4, 5, 6) if at + n <= len(marked)]


def test_equal_ngrams_and_only_those_share_a_key():
    keys, owners = hash_ngrams(WORDS)
    spelt = [(owner, ngram) for owner, word in enumerate(WORDS) for ngram in ngrams(word)]
    assert owners.tolist() == [owner for owner, _ in spelt]
    assert len(set(keys)) == len({ngram for _, ngram in spelt}) == len(set(zip(keys, (ngram for _, ngram in spelt))))


def test_the_fit_is_ridge_regression(monkeypatch):
    monkeypatch.setattr(fit_subwords, "STEPS", 30)
    random = np.random.default_rng(0)
    vectors, counts = random.normal(size=(len(WORDS), 20)).astype("f4"), random.integers(1, 100, len(WORDS))
    every = [ngram for word in WORDS for ngram in ngrams(word)]
    shared = sorted({ngram for ngram in every if every.count(ngram) > 1})
    features = np.array(
        [[ngrams(word).count(one) / len(ngrams(word)) ** 0.5 for one in shared] for word in [*WORDS, "stalked"]]
    )
    trust, known = (counts / (counts + fit_subwords.HALF_TRUSTED))[:, None], features[:-1]
    solution = np.linalg.solve(
        known.T @ (trust * known) + fit_subwords.RIDGE * np.eye(len(shared)), known.T @ (trust * vectors)
    )
    blended = vectors.copy()
    subwords = fit_subwords.blend_with_subwords(blended, WORDS, counts, threads=2)
    np.testing.assert_allclose(blended, trust * vectors + known @ solution, atol=1e-3)
    np.testing.assert_allclose(subwords.embed(["stalked", "qqq"]), [features[-1] @ solution, np.zeros(20)], atol=1e-3)
