import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import wordemb
from wordemb.errors import InputError
from wordemb.semisupervised import EmbeddingClassifier, sequence_pairs


def hidden(truth, each):
    """Keep the first labels of each class."""
    labels = np.full(len(truth), -1)
    for label in np.unique(truth):
        labels[np.flatnonzero(truth == label)[:each]] = label
    return labels


@pytest.fixture
def blobs():
    points, truth = make_blobs(90, n_features=5, random_state=0)
    return points, hidden(truth, 3), truth


def test_unlabelled_rows_help_on_digits():
    pixels, truth = load_digits(return_X_y=True)
    labels = hidden(truth, 5)
    plain = EmbeddingClassifier(weight=0, guess_weight=0).fit(pixels, labels).score(pixels, truth)
    embedded = EmbeddingClassifier().fit(pixels, labels).score(pixels, truth)
    assert embedded > max(0.88, plain + 0.05)


def test_fifty_labelled_newsgroup_posts(data):
    with np.load(data / "ssl" / "text.npz") as arrays:
        truth, known = np.unique(arrays["y"], return_inverse=True)[1], arrays["idx_labelled"][0]
    posts, labels = sparse.load_npz(data / "ssl" / "text.npz"), np.full(len(truth), -1)
    labels[known] = truth[known]
    assert EmbeddingClassifier().fit(posts, labels).score(posts, truth) > 0.92


@pytest.mark.parametrize("vectorizer", [TfidfVectorizer(), CountVectorizer(), HashingVectorizer()])
def test_text_pipeline_with_named_classes(topic_lines, vectorizer):
    names = np.array([line[0] for line in topic_lines[:300]])
    labels = [name if known >= 0 else -1 for name, known in zip(names, hidden(np.unique(names, False, True)[1], 2))]
    pipeline = make_pipeline(vectorizer, EmbeddingClassifier(steps=40, components=20)).fit(topic_lines[:300], labels)
    assert pipeline.predict(topic_lines[300:400]).tolist() == [line[0] for line in topic_lines[300:400]]


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    reason = "-1 means unlabelled"
    check_estimator(
        EmbeddingClassifier(steps=12, hidden_size=32, learning_rate=0.05, guess_weight=0, device="cpu"),
        expected_failed_checks={"check_classifiers_classes": reason},
    )


@pytest.mark.parametrize("scaling", ["documents", "range", "none"])
def test_sparse_dense_and_saved_agree(blobs, scaling, tmp_path):
    points, labels, _ = blobs
    names = [f"class {label}" if label >= 0 else -1 for label in labels]
    dense, sparse_fit = (
        EmbeddingClassifier(steps=10, scaling=scaling).fit(rows, names) for rows in (points, sparse.coo_matrix(points))
    )
    dense.save(tmp_path / "model")
    loaded = EmbeddingClassifier.load(tmp_path / "model")
    assert loaded.get_params() == dense.get_params()
    for other in (sparse_fit, loaded, pickle.loads(pickle.dumps(dense))):
        np.testing.assert_allclose(other.predict_proba(points), dense.predict_proba(points), atol=1e-4)
        assert other.predict(points).tolist() == dense.predict(points).tolist()


@pytest.mark.parametrize(("scaling", "expected"), [("documents", 0.711644), ("range", 0.635756)])
def test_format_1_still_opens(scaling, expected):
    classifier = EmbeddingClassifier.load(Path(__file__).parent / "format_1" / scaling)
    assert classifier.predict_proba([[1, 2, 0, 0, 1, 0]])[0, 1] == pytest.approx(expected, abs=1e-4)


def test_wrong_and_damaged_folders(blobs, tmp_path):
    folder = tmp_path / "model"
    classifier = EmbeddingClassifier(steps=2).fit(*blobs[:2])
    classifier.save(folder)
    with pytest.raises(InputError, match="overwrite"):
        classifier.save(folder)
    classifier.save(folder, overwrite=True)
    with pytest.raises(InputError):
        wordemb.load_vectors(folder)
    manifest = json.loads((folder / "wordemb.json").read_text())
    manifest["classifier"]["classes"].pop()
    (folder / "wordemb.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="damaged"):
        EmbeddingClassifier.load(folder)
    (folder / "wordemb.json").write_text('{"format": 1}')
    with pytest.raises(InputError, match="not an EmbeddingClassifier"):
        EmbeddingClassifier.load(folder)


def test_units_of_a_column_do_not_matter(blobs):
    points, labels, _ = blobs
    first, second = (
        EmbeddingClassifier(steps=10).fit(rows, labels).predict_proba(rows)
        for rows in (points, points * [1e6, 1, 1e-3, 1, 1] + 50)
    )
    np.testing.assert_allclose(first, second, atol=1e-3)


def test_given_pairs_replace_the_graph():
    """Four blobs in a row. Only the pairs say that the first goes with the third."""
    random = np.random.default_rng(0)
    blob = np.concatenate([np.tile([0, 2], 20), np.tile([1, 3], 20)])
    points, truth = np.eye(4)[blob] + random.normal(0, 0.05, (80, 4)), blob % 2
    classifier = EmbeddingClassifier(steps=60).fit(points, hidden(truth, 1), pairs=sequence_pairs([40, 40]))
    assert classifier.score(points, truth) == 1


def test_misleading_neighbors_are_not_trained_on():
    random = np.random.default_rng(0)
    points, truth = random.normal(size=(400, 4)), random.integers(2, size=400)
    labels = hidden(truth, 60)
    with pytest.warns(UserWarning, match="seldom share a class"):
        guarded = EmbeddingClassifier(steps=10).fit(points, labels)
    plain = EmbeddingClassifier(steps=10, weight=0, guess_weight=0).fit(points, labels)
    np.testing.assert_allclose(guarded.predict_proba(points), plain.predict_proba(points), atol=1e-6)


def test_cross_validation_scores_the_labelled_rows(blobs):
    points, _, truth = blobs
    scores = cross_val_score(EmbeddingClassifier(steps=30, max_unlabelled=20), points, hidden(truth, 6), cv=2)
    assert scores.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (["good", "bad"], [0, 1], "TfidfVectorizer"),
        (np.eye(3), [0, 1], "a -1 for each unlabelled row"),
        (np.eye(3), [-1, -1, -1], "no labelled row"),
        (np.eye(3), [-1, 1, 1], "-1 means unlabelled"),
        (np.eye(3), [0, 1, None], "mark unlabelled rows"),
        (np.eye(3), [0, 1, np.nan], "mark unlabelled rows"),
        (np.eye(3), ["spam", "ham", ""], "mark unlabelled rows"),
        (np.eye(3), [0.5, 1.5, 2.2], "continuous"),
        (np.full((3, 2), np.inf), [0, 1, -1], "infinity"),
    ],
)
def test_bad_data(rows, labels, message):
    with pytest.raises(InputError, match=message):
        EmbeddingClassifier().fit(rows, labels)


@pytest.mark.parametrize(
    "settings", [{"neighbors": 0}, {"steps": 1.5}, {"noise": -1}, {"scaling": "log"}, {"weight": -1}]
)
def test_bad_settings(blobs, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        EmbeddingClassifier(**settings).fit(*blobs[:2])
