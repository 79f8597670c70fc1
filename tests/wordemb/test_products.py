import numpy as np
import pytest

from wordemb import products
from wordemb.simd import widen


@pytest.mark.parametrize("in_integers", [True, False])
@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(0, 16, 16), (1, 3, 1), (13, 150, 17), (40, 1024, 48)])
def test_products_are_within_the_stated_error(monkeypatch, in_integers, rows, inputs, outputs):
    monkeypatch.setattr(products, "_IN_INTEGERS", in_integers)
    random = np.random.default_rng(0)
    matrix = random.normal(size=(inputs, outputs)) * random.lognormal(0, 3, outputs)
    values = random.normal(size=(rows, inputs)) * random.lognormal(0, 3, (rows, 1))
    values[:1], values[1:2] = matrix[:, 0], 0  # the largest sum there can be, and the smallest
    biases, owners = random.normal(size=(3, outputs)), random.integers(3, size=rows)
    found = products.Factor(matrix).multiply(widen(values, 0), widen(biases, 0), owners)
    allowed = products.error(inputs) * np.outer(np.linalg.norm(values, axis=1), np.linalg.norm(matrix, axis=0))
    assert (abs(found[:, :outputs] - values @ matrix - biases[owners]) <= allowed + 1e-6).all()
    assert not found[:, outputs:].any()


@pytest.mark.parametrize("in_integers", [True, False])
def test_results_in_integers_are_rounded(monkeypatch, in_integers):
    monkeypatch.setattr(products, "_IN_INTEGERS", in_integers)
    found = products.Factor(np.eye(16)).multiply(widen(np.array([[-2.7, -0.2, 0.7, 30.2]]), 0), dtype=np.int16)
    assert found.dtype == np.int16
    assert found[0, :4].tolist() == [-3, 0, 1, 30]
