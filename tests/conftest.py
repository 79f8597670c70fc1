import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    if "WORDEMB_DATA" not in os.environ:
        pytest.skip("WORDEMB_DATA does not name the folder of real data")
    return Path(os.environ["WORDEMB_DATA"]).resolve()


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param
