import numpy as np
import pytest
from sklearn.datasets import make_moons


@pytest.fixture
def moons():
    """Two half-moons, and labels only where a straight line through them misleads."""
    points, truth = make_moons(300, noise=0.05, random_state=0)
    labels = np.full(len(truth), -1)
    labels[points[:, 0].argmin()], labels[points[:, 0].argmax()] = 0, 1
    return points.astype(np.float32), labels, truth
