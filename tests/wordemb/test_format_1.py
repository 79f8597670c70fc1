"""Models that were saved in format 1 keep opening, and keep their answers.

`format_1/` holds a tiny model of each kind, trained on made-up sentences, and `NAME.json` what the code that saved it
answered. Never make them anew: a failure here means that users' models have changed too. A new kind gets a new folder.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import wordemb

MODELS = Path(__file__).parent / "format_1"
TAGGERS = ["pos", "chunk", "ner", "srl-deep", "srl-max-over-time", "shared", "packed"]
SCORERS = ["bilinear", "mlp"]
# Known and unknown words, of every shape that the features tell apart.
DOCUMENT = [
    "Zoë O’Neil visited New York in 1999 .",
    "the old sailor painted Vell and O’Neil sold 3.5 well-known boats .",
    "Mr Vell mailed a cafe\u0301 to ACME -LRB- 東京 -RRB- and the painters walked in Port Sudan .",
]
WORDS = ["SAILOR", "zoe\u0308", "O’Neil", "1999", "painters", "old-sailors"]


def tagger_answers(tagger):
    sentences = tagger.tag_document([line.split() for line in DOCUMENT], confidence=True)
    labels = [[found.pos, found.xpos, found.chunks, found.entities, found.frames] for found in sentences]
    chances = [np.hstack([[], *some]) for found in sentences for some in found.confidences.values()]
    return {
        "labels": json.loads(json.dumps(labels)),
        "confidences": np.hstack(chances).tolist(),
        "known": {task: head.knows(WORDS).tolist() for task, head in tagger.heads.items()},
    }


def vector_answers(vectors):
    neighbors = [[word for word, _ in vectors.most_similar(query, topn=3)] for query in WORDS]
    return {"vectors": vectors[WORDS].tolist(), "neighbors": neighbors}


def window_scores(vectors, weights):
    """Of each window of the commonest words, with its own middle word and with two others."""
    import torch

    from wordemb.language_model import scorers

    scorer, words = vectors.training["scorer"], torch.arange(12)[None]
    ids = scorers.word_ids(scorer, words, torch.tensor([[20, 21]]), vectors.training["window"] // 2)
    rows = {name: torch.tensor(array).float()[ids.get(name, ...)] for name, array in weights.items()}
    return torch.cat([part.flatten() for part in scorers.SCORERS[scorer](rows, torch.zeros_like(words))]).tolist()


def expected(name):
    return json.loads((MODELS / f"{name}.json").read_bytes())


def check_tagger(tagger, name):
    found, wanted = tagger_answers(tagger), expected(name)
    assert (found["labels"], found["known"]) == (wanted["labels"], wanted["known"])
    np.testing.assert_allclose(found["confidences"], wanted["confidences"], atol=2e-3)


@pytest.mark.parametrize("name", TAGGERS)
def test_taggers(name, tmp_path):
    tagger = wordemb.load_tagger(MODELS / name)
    check_tagger(tagger, name)
    tagger.save(tmp_path / "again")
    check_tagger(wordemb.load_tagger(tmp_path / "again"), name)


@pytest.mark.parametrize("name", [*SCORERS, "packed"])
def test_vectors(name):
    found, wanted = vector_answers(wordemb.load_vectors(MODELS / name)), expected(name)
    assert found["neighbors"] == wanted["neighbors"]
    np.testing.assert_allclose(found["vectors"], wanted["vectors"], atol=1e-4)


@pytest.mark.parametrize("name", SCORERS)
def test_further_training_starts_from_the_stored_network(name, monkeypatch):
    from wordemb.language_model import train

    starts, inherit, earlier = [], train.inherit, wordemb.load_vectors(MODELS / name)

    def record(weights, *others):
        inherit(weights, *others)
        starts.append(window_scores(earlier, weights))

    monkeypatch.setattr(train, "inherit", record)
    # With each word once more, the vocabulary keeps its order.
    later = wordemb.train_embeddings([list(earlier)], init=MODELS / name, epochs=1, threads=1, device="cpu", quiet=True)
    assert list(later) == list(earlier)
    np.testing.assert_allclose(starts, [expected(name)["scores"]], atol=1e-4)


def test_further_training_of_a_tagger():
    more = [(["Ann", "visited", "Zeus", "."], ["B-PER", "O", "B-GOD", "O"])] * 30
    tagger = wordemb.train_tagger(more, "ner", init=MODELS / "ner", epochs=4, threads=1, device="cpu", quiet=True)
    assert tagger.tag(more[0][0]).entities == [(0, 1, "PER"), (2, 3, "GOD")]
    assert tagger.tag(["Bob", "visited", "New", "York", "."]).entities == [(0, 1, "PER"), (2, 4, "LOC")]
