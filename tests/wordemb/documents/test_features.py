from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from wordemb.corpora.sources import find_sources
from wordemb.corpora.token_store import TokenStore
from wordemb.documents import bag_store
from wordemb.documents.features import Features, tokenize_each


def spell(bags, features):
    return [sorted(features.terms[row] for row in bags.features[bags.documents == n]) for n in range(bags.size)]


def test_a_bag_holds_each_known_word_and_pair_once():
    features = Features(["good", "not", "not good", "a", "good a", "new_york"])
    texts = ["NOT good, not good", "", "not very good", "not", "good", " \n", "a"]
    assert spell(features.bags(*tokenize_each(texts)), features) == [
        *[["good", "not", "not good"], [], ["good", "not"], ["not"], ["good"], [], ["a"]]
    ]
    assert spell(features.bags(*tokenize_each([[], ["New York"], [""]])), features) == [[], ["new_york"], []]


@pytest.mark.parametrize(("ngrams", "min_count", "most"), [(1, 1, 1000), (2, 3, 1000), (2, 1, 60)])
def test_an_epoch_holds_the_bags_that_counting_by_hand_gives(ngrams, min_count, most, tmp_path, monkeypatch):
    for name, value in {"_BLOCK_TOKENS": 50, "_PAGE_ENTRIES": 16, "_PAGES_PER_STEP": 8}.items():
        monkeypatch.setattr(bag_store, name, value)
    random = np.random.default_rng(0)
    documents = [[f"w{n}" for n in random.zipf(1.5, length) % 30] for length in [*random.integers(0, 20, 150), 200]]
    held = [{*words, *(map(" ".join, pairwise(words)) if ngrams == 2 else ())} for words in documents]
    counts = Counter(term for terms in held for term in terms)

    tokens = TokenStore(tmp_path / "tokens")
    tokens.fill(find_sources(documents), None, 1, lambda words: None)
    features, store = bag_store.store_bags(tokens, tmp_path, ngrams=ngrams, min_count=min_count, most=most, threads=2)

    commonest = [count for _, count in counts.most_common(most) if count >= min_count]
    assert [counts[term] for term in features.terms] == commonest == store.counts.tolist()
    expected = sorted(filter(None, (sorted(terms.intersection(features.terms)) for terms in held)))
    steps = range(store.steps_per_epoch)
    first, second = (
        [bag for step in steps for bag in spell(store.read(0, epoch * len(steps) + step), features)] for epoch in (0, 1)
    )
    assert first != second
    assert sorted(first) == sorted(second) == expected
