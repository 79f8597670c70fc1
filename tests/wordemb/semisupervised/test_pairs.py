import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from wordemb.errors import InputError
from wordemb.semisupervised import knn_pairs, sequence_pairs
from wordemb.semisupervised.pairs import check_pairs
from wordemb.semisupervised.propagation import LabelGraph, class_shares


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, lambda rows: rows.reshape(-1, 2, 3)])
def test_knn_matches_brute_force(metric, layout):
    rows = np.random.default_rng(0).normal(size=(40, 6))
    expected = [[row, other] for row, gaps in enumerate(cdist(rows, rows, metric)) for other in gaps.argsort()[1:4]]
    assert knn_pairs(layout(rows), 3, metric=metric).tolist() == expected


def test_a_row_is_not_its_own_neighbor_among_few_duplicates():
    assert sorted(knn_pairs(np.zeros((3, 2))).tolist()) == [[0, 1], [0, 2], [1, 0], [1, 2], [2, 0], [2, 1]]


def test_pairs_stay_within_a_sequence():
    assert sequence_pairs(3).tolist() == [[0, 1], [1, 2]]
    assert sorted(sequence_pairs([3, 0, 1, 2], window=9).tolist()) == [[0, 1], [0, 2], [1, 2], [4, 5]]


@pytest.mark.parametrize("lengths", [[], [1, 1], [3, -1], [2.5], [[2, 2]]])
def test_bad_lengths(lengths):
    with pytest.raises(InputError, match="lengths"):
        sequence_pairs(lengths)


@pytest.mark.parametrize("pairs", [[], [0, 1], [[0, 1, 2]], [[0.0, 1.0]], [[0, 3]], [[-1, 0]], [[0, 1], [2]]])
def test_bad_pairs(pairs):
    with pytest.raises(InputError, match="pairs"):
        check_pairs(pairs, 3)


def test_labels_spread_only_along_pairs():
    labels = np.array([2, -1, -1, -1, -1, 0, -1, -1])
    assert LabelGraph(sequence_pairs([3, 3, 2]), labels).guess().tolist() == [2, 2, 2, 0, 0, 0, -1, -1]


def test_class_shares_are_equal_unless_clearly_not():
    assert class_shares(np.repeat([0, 1, -1], [6, 4, 90])).tolist() == [0.5, 0.5]
    assert class_shares(np.repeat([0, 1], [45, 5])).tolist() == [0.9, 0.1]
