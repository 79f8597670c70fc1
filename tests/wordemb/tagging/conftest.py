import pytest
import torch

from wordemb.tagging import sequences

# A name that torch takes for the CPU and wordemb for another device.
STAND_IN = "cpu:0"


def use(device, monkeypatch):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    if device == STAND_IN:
        monkeypatch.setattr(sequences, "uses_kernels", lambda _: False)
    return device


@pytest.fixture(params=[STAND_IN, "cuda"])
def gpu(request, monkeypatch):
    """The GPU's code, on CPU tensors and on a GPU."""
    return use(request.param, monkeypatch)


@pytest.fixture(params=["cpu", STAND_IN, "cuda"])
def any_path(request, monkeypatch):
    return use(request.param, monkeypatch)
