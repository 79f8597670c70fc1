"""Guesses at the missing labels, by diffusion along the pairs."""

import numpy as np
from scipy import sparse
from scipy.stats import chisquare

UNLABELLED = -1
_DIFFUSION_STEPS, _DECAY = 100, 0.99
_SMOOTHING_STEPS = 3
_BALANCE = 0.7  # 1 would force the class shares on the guesses, though a few labels give them only roughly
_FOLDS, _FEWEST_TO_JUDGE, _USEFUL_ODDS = 5, 20, 2.5
_TINY = 1e-30


def class_shares(labels: np.ndarray) -> np.ndarray:
    """Equal, unless the labels show beyond chance that they are not."""
    counts = np.bincount(labels[labels != UNLABELLED])
    weights = counts if chisquare(counts[counts > 0]).pvalue < 0.01 else counts > 0
    return weights / weights.sum()


class LabelGraph:
    """`labels` holds a class number or -1 for each row that `pairs` may name."""

    def __init__(self, pairs: np.ndarray, labels: np.ndarray) -> None:
        self._labels, self._known = labels, np.flatnonzero(labels != UNLABELLED)
        self._shares = class_shares(labels)
        links = sparse.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T)), shape=(len(labels),) * 2)
        links = links + links.T
        self._degrees = np.maximum(links.sum(1), 1)[:, None]
        self._mean_of_neighbors = sparse.csr_array(links / self._degrees)
        self._diffused = self._diffuse(self._known)

    def guess(self, probabilities: np.ndarray | None = None) -> np.ndarray:
        """A class for each row, from the graph and from a network's `probabilities`, if it has any yet.

        Without them, rows that no label reaches stay unlabelled.
        """
        beliefs = _normalized(self._diffused)
        if probabilities is None:
            guesses = np.where(self._diffused.any(1), self._balanced(beliefs**4).argmax(1), UNLABELLED)
        else:
            smooth = probabilities[:, : len(self._shares)]
            for _ in range(_SMOOTHING_STEPS):
                smooth = (smooth + self._mean_of_neighbors @ smooth) / 2
            guesses = self._balanced(beliefs * _normalized(smooth) ** 2).argmax(1)
        guesses[self._known] = self._labels[self._known]
        return guesses

    def follows_classes(self) -> bool:
        """False if held-out labels show that neighbours say little about the class.

        Reviews, for one, lie near others of the same product, whatever their sentiment.
        """
        by_class = self._known[np.argsort(self._labels[self._known], kind="stable")]
        truths, hits = [], []
        for fold in range(_FOLDS):
            held_out = by_class[fold::_FOLDS]
            kept = np.setdiff1d(by_class, held_out)
            scores = self._diffuse(kept)[held_out]
            testable = np.isin(self._labels[held_out], self._labels[kept]) & scores.any(1)
            truths.append(self._labels[held_out][testable])
            hits.append(scores[testable].argmax(1) == truths[-1])
        truth, hit = np.concatenate(truths), np.concatenate(hits)
        if len(truth) < _FEWEST_TO_JUDGE:
            return True
        recall = np.mean([hit[truth == label].mean() for label in np.unique(truth)])
        recall += np.sqrt(recall * (1 - recall) / len(truth))  # a standard error's benefit of the doubt
        return bool(recall >= _USEFUL_ODDS * (1 - recall) / (len(self._shares) - 1))

    def _diffuse(self, sources: np.ndarray) -> np.ndarray:
        """Solve `degree * u = decay * (sum of u over neighbours) + source`, where each class has one unit of source."""
        source = np.zeros((len(self._labels), len(self._shares)), np.float32)
        source[sources, self._labels[sources]] = 1
        scores = source = source / np.maximum(source.sum(0), 1) / self._degrees
        for _ in range(_DIFFUSION_STEPS):
            scores = _DECAY * (self._mean_of_neighbors @ scores) + source
        return scores

    def _balanced(self, beliefs: np.ndarray) -> np.ndarray:
        """Sinkhorn's scaling, relaxed, towards the class shares. It keeps one class from swallowing the others."""
        scale = np.ones(len(self._shares))
        for _ in range(30):
            scale = (scale * self._shares / _normalized(beliefs * scale).mean(0)) ** _BALANCE
        return beliefs * scale


def _normalized(scores: np.ndarray) -> np.ndarray:
    positive = scores.astype(np.float64) + _TINY
    return positive / positive.sum(1, keepdims=True)
