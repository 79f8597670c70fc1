import os
import signal
from pathlib import Path

import numpy as np
import pytest

import wordemb


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell starts its background jobs with Ctrl-C ignored, and some tests press it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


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


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def write(content, name="input.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def topic_lines():
    """Sentences that each draw on one of four topics. A word's first letter is its topic."""
    random = np.random.default_rng(0)
    topics = [[f"{topic}{first}{second}" for first in "mnop" for second in "wxyz"] for topic in "abcd"]
    return [" ".join(random.choice(topics[random.integers(4)], 12)) for _ in range(3000)]


@pytest.fixture(scope="session")
def vectors(topic_lines):
    return wordemb.train_embeddings(topic_lines, dim=16, epochs=5, threads=1, device="cpu", quiet=True)


@pytest.fixture(scope="session")
def labelled_files(tmp_path_factory):
    """A toy language, as `word POS chunk entity` columns and as PropBank columns."""
    random = np.random.default_rng(0)
    people = [
        ["Ann NNP B-NP B-PER", "Lee NNP I-NP I-PER"],
        ["Bob NNP B-NP B-PER"],
        ["the DT B-NP O", "cat NN I-NP O"],
        ["Acme NNP B-NP B-ORG", "Steel NNP I-NP I-ORG", "Works NNP I-NP I-ORG"],
    ]
    columns, roles, rolesets = "", "", {"saw": "see.01", "helped": "help.01"}
    for _ in range(80):
        subject, target = (people[index] for index in random.integers(len(people), size=2))
        verb = random.choice(["saw", "helped"])
        columns += "\n".join([*subject, f"{verb} VBD B-VP O", *target, ". . O O\n\n"])
        for rows, role in ((subject, "ARG0"), ([verb], "V"), (target, "ARG1")):
            for place, row in enumerate(rows):
                bracket = f"({role}" * (place == 0) + "*" + ")" * (place == len(rows) - 1)
                roles += f"{row.split()[0]}\t{rolesets[verb] if role == 'V' else '-'}\t{bracket}\n"
        roles += ".\t-\t*\n\n"
    folder = tmp_path_factory.mktemp("labelled")
    (folder / "columns.txt").write_text(columns)
    (folder / "roles.txt").write_text(roles)
    return {task: folder / ("roles.txt" if task == "srl" else "columns.txt") for task in ("pos", "chunk", "ner", "srl")}


@pytest.fixture(scope="session")
def tagger_folders(labelled_files, vectors, tmp_path_factory):
    folder = tmp_path_factory.mktemp("taggers")
    for task, file in labelled_files.items():
        wordemb.train_tagger(
            file, task, folder / task, embeddings=vectors, epochs=6, threads=1, device="cpu", quiet=True
        )
    return {task: folder / task for task in labelled_files}
