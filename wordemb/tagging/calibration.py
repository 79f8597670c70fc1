"""Make a head's confidences mean what they say, by Platt scaling on dev."""

from typing import Any

import numpy as np

from wordemb.corpora.examples import Example
from wordemb.corpora.spans import VERB
from wordemb.corpora.tasks import TAG_TASKS
from wordemb.tagging.decode import log_odds
from wordemb.tagging.evaluate import predict
from wordemb.tagging.heads import UNCALIBRATED, Head
from wordemb.tagging.scoring import score


def calibrate(head: Head, dev: list[Example]) -> dict[str, Any]:
    """What the record of an uncalibrated head gains from `dev`: its score, and its calibration."""
    if not dev:
        return {"dev_f1": None, "calibration": None}
    task = head.tagset.task
    labels = predict({task: head}, {task: dev}, confidence=True)[task]
    found = labels.by_sentence()
    confidences, right = outcomes(task, dev, found, labels.confidences_by_sentence() or [])
    f1 = score(task, dev, found).scores()["f1"]
    return {"dev_f1": round(f1, 2), "calibration": _logistic_regression(log_odds(confidences), right)}


def outcomes(
    task: str, examples: list[Example], found: list[Any], confidences: list[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """The confidence of each tag or span that was found, and whether it is right. Predicates must be the given ones."""
    rows: list[tuple[float, bool]] = []
    for example, labels, sure in zip(examples, found, confidences):
        if task in TAG_TASKS:
            rows += zip(sure, map(str.__eq__, labels, example.labels))
        elif task == "srl":
            for true, frame, numbers in zip(example.labels, labels, sure):
                rows += [(p, span in true.spans) for p, span in zip(numbers, frame.spans) if span.label != VERB]
        else:
            rows += zip(sure, [span in example.labels for span in labels])
    confidence, right = np.array(rows, np.float64).reshape(-1, 2).T
    return confidence, right


def _logistic_regression(odds: np.ndarray, right: np.ndarray) -> list[float]:
    """The slope and the intercept. A prior on leaving the odds as they are keeps a few examples from deciding."""
    from scipy.optimize import minimize

    def loss(line: np.ndarray) -> float:
        scaled = line[0] * odds + line[1]
        return np.sum(np.logaddexp(0, scaled) - right * scaled) + np.sum((line - UNCALIBRATED) ** 2)

    return minimize(loss, UNCALIBRATED).x.round(4).tolist()
