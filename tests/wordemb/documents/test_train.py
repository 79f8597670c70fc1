import json
import signal
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wordemb
from wordemb import InputError
from wordemb.documents import stages
from wordemb.documents.batches import Corrupter
from wordemb.documents.features import tokenize_each
from wordemb.documents.labelled import read_labelled_documents
from wordemb.documents.network import Network


def train(corpus, output=None, **options):
    defaults = {"dim": 8, "epochs": 10, "samples": 16, "threads": 1, "device": "cpu", "quiet": True}
    return wordemb.train_documents(corpus, output, **defaults | options)


def topic_accuracy(encoder):
    """How often a word's nearest other word is of its topic. No two share a feature, so this must be learned."""
    words = [term for term in encoder.features.terms if " " not in term]
    codes = encoder.encode(words)
    nearest = (codes @ codes.T - 2 * np.eye(len(words))).argmax(1)
    return np.mean([word[0] == words[other][0] for word, other in zip(words, nearest)])


@pytest.mark.parametrize("options", [{}, {"samples": 0}, {"layers": 3}, {"ngrams": 1, "noise": 0}], ids=str)
def test_words_of_one_topic_get_near_codes(topic_lines, options, device):
    assert topic_accuracy(train(topic_lines[:600], device=device, **options)) > 0.95


def test_several_threads_learn_too(topic_lines, monkeypatch):
    monkeypatch.setattr("wordemb.documents.bag_store._PAGES_PER_STEP", 2)
    assert topic_accuracy(train(topic_lines[:600], threads=2)) > 0.95


def test_one_label_a_topic_is_enough_after_pretraining(topic_lines, device):
    labelled = [(f"{topic}mw {topic}nx", topic) for topic in "abcd"]
    encoder = train(topic_lines[:600], labelled=labelled, layers=2, device=device)
    assert encoder.predict([f"{topic}oy {topic}pz" for topic in "dcba"]) == list("dcba")


def test_an_upper_layer_learns_to_denoise(topic_lines, monkeypatch):
    losses, run = [], stages.UpperLayer.run
    monkeypatch.setattr(stages.UpperLayer, "run", lambda *arguments: losses.append(run(*arguments)) or losses[-1])
    train(topic_lines[:600], layers=2)
    assert losses[-1] < 0.9 * losses[0]


def test_encoding_without_torch_gives_the_network_s_codes(topic_lines):
    encoder, texts = train(topic_lines[:200], layers=2), topic_lines[200:220]
    corrupter = Corrupter(np.ones(len(encoder.features)), 1, 0)
    corrupter.idf = encoder.weights["idf"]
    batch = corrupter.batch(encoder.features.bags(*tokenize_each(texts)), 0, np.random.default_rng(0))
    codes = Network(encoder.weights, "cpu").codes(batch, ["layer2"]).numpy()
    np.testing.assert_allclose(encoder.encode(texts), codes / np.linalg.norm(codes, axis=1)[:, None], atol=1e-5)


@pytest.mark.parametrize("stop_at", [3, 10, 14, 25], ids=["first layer", "between stages", "upper layer", "labels"])
def test_a_resumed_run_gives_the_same_model(topic_lines, tmp_path, monkeypatch, stop_at):
    monkeypatch.setattr(stages, "tuning_epochs", lambda documents: 10)
    corpus, options = topic_lines[:100], {"layers": 2, "labelled": [(line, line[0]) for line in topic_lines[:20]]}
    whole, calls, run = train(corpus, **options), count(1), stages.Stage.run

    def interrupt(*arguments):
        if next(calls) == stop_at:
            signal.raise_signal(signal.SIGINT)
        return run(*arguments)

    monkeypatch.setattr(stages.Stage, "run", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(corpus, tmp_path / "model", **options)
    with pytest.raises(InputError, match="had --dim 8"):
        train(corpus, tmp_path / "model", resume=True, dim=9, **options)
    resumed = train(corpus, tmp_path / "model", resume=True, **options)
    assert next(calls) == 31  # no step ran twice
    np.testing.assert_equal(resumed.weights, whole.weights)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("epochs", [1, 10], ids=["in the last update", "midway"])
def test_a_diverging_run_is_an_error_and_keeps_the_old_model(topic_lines, tmp_path, monkeypatch, epochs):
    old = train(topic_lines[:50], tmp_path / "model")
    monkeypatch.setitem(stages.FirstLayer.rates, "encoder", float("inf"))
    with pytest.raises(InputError, match="diverged"):
        train(topic_lines[:50], tmp_path / "model", overwrite=True, epochs=epochs, checkpoint_every=0)
    np.testing.assert_equal(wordemb.load_document_encoder(tmp_path / "model").weights, old.weights)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("corpus", [["red fox", "blue jay"], ["the same"] * 5, ["猫が好き", "", "犬が好き"]])
def test_tiny_corpora_train(corpus):
    assert np.isfinite(train(corpus, dim=256, samples=512).encode(corpus)).all()


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([], {}, "empty"),
        (["", " "], {}, "holds no text"),
        (["one long document"], {}, "single document"),
        (["red fox", "blue jay"], {"min_count": 2}, "--min-count 2"),
        (["red fox", None], {}, "item 2"),
        (["red fox", "blue jay"], {"noise": float("nan")}, "--noise"),
        (["red fox", "blue jay"], {"dim": 10**9}, "--dim"),
        (["red fox", "blue jay"], {"labelled": [("red", 1), ("blue", 1)]}, "different labels, not 1"),
        (["red fox", "blue jay"], {"labelled": [("red", 1), ("blue", 0.5)]}, ":2: a label is"),
        (["red fox", "blue jay"], {"labelled": ["red", "blue"]}, ":1: expected a"),
        (["red fox", "blue jay"], {"labelled": [{"text": "red", "stars": 1}]}, "among: text, stars"),
        (["red fox", "blue jay"], {"labelled": [("xx", 0), ("yy", 1)]}, "no word of the labelled"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(corpus, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(corpus, tmp_path / "model", **options)
    assert not list(tmp_path.iterdir())


def test_labels_read_alike_from_every_format(write, tmp_path):
    rows = [{"Text": "good, very", "label": "up"}, {"Text": "who knows", "label": None}, {"Text": "bad", "label": "no"}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    for source in [
        rows,
        [(row["Text"], row["label"] or float("nan")) for row in rows],
        tmp_path / "a.parquet",
        write("\n".join(map(json.dumps, rows)), "a.jsonl"),
        write('\ufeffText,label\r\n"good, very",up \r\nwho knows,\r\nbad,no\r\n,\r\n', "a.csv"),
        write("label\tText\nup\tgood, very\n\twho knows\nno\tbad".encode("utf-16"), "a.tsv"),
    ]:
        documents, targets, labels = read_labelled_documents(source, "label", "utf-8")
        assert (documents, targets.tolist(), labels) == (["good, very", "bad"], [1, 0], ["no", "up"])
