from collections import Counter

import numpy as np
import pytest

from wordemb import InputError
from wordemb.corpora import token_store
from wordemb.corpora.sources import find_sources
from wordemb.corpora.token_store import TokenStore


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(token_store, "BATCH_CHARACTERS", 2000)


@pytest.fixture
def lines():
    return [" ".join(f"w{number}" for number in row) for row in np.random.default_rng(0).zipf(1.3, (400, 10))]


def fill(folder, corpus, max_words=None, threads=2, advance=lambda tokens: None):
    store = TokenStore(folder)
    store.fill(find_sources(corpus), max_words, threads, advance)
    return store


def text_of(store):
    words = list(store.count_words(10**6))
    store.encode(words)
    return " ".join([*words, "?", "|"][index] for index in store.read(0, len(store)))


def test_ids_spell_the_corpus(tmp_path, lines):
    assert text_of(fill(tmp_path / "all", lines)) == " | ".join(lines) + " |"
    assert (
        text_of(fill(tmp_path / "some", lines, max_words=1234)).replace("|", "").split()
        == " ".join(lines).split()[:1234]
    )


def test_pruning_keeps_exact_counts_of_common_words(tmp_path, lines):
    counts, truth = fill(tmp_path / "store", lines).count_words(capacity=200), Counter(" ".join(lines).split())
    assert len(counts) <= 200 < len(truth)
    assert counts.items() <= truth.items()
    assert counts.keys() >= dict(truth.most_common(20)).keys()


def test_reading_resumes_twice_without_tokenising_again(tmp_path, write, lines):
    files = [write("\n".join(lines[:150]), "a.txt"), write("\n".join(lines[150:]), "b.txt")]
    heard = []

    def interrupt(tokens):
        heard.append(tokens)
        if len(heard) in (2, 7):
            raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            fill(tmp_path / "store", files, advance=interrupt)
    assert text_of(fill(tmp_path / "store", files, advance=interrupt)) == " | ".join(lines) + " |"
    assert sum(heard) == 4000


def test_a_stream_must_be_the_same_to_resume(tmp_path, lines):
    fill(tmp_path / "store", lines)
    assert fill(tmp_path / "store", lines).tokens == 4000
    for other in (lines[::-1], lines[:100], lines * 2):
        with pytest.raises(InputError, match="cannot resume"):
            fill(tmp_path / "store", other)
