import json

import pytest

from wordemb import InputError, Vectors, load_vectors
from wordemb.model_folder import open_workshop


@pytest.fixture
def model(vectors, tmp_path):
    vectors.save(tmp_path / "model")
    return tmp_path / "model"


def test_a_saved_model_is_whole(vectors, model):
    loaded = load_vectors(model)
    loaded.save(model, overwrite=True)  # over the very files that it reads lazily
    for copy in (loaded, load_vectors(model)):
        assert copy.most_similar("amwq") == vectors.most_similar("amwq")
        assert copy.training == vectors.training
        assert copy.network["lookup"].tolist() == vectors.network["lookup"].tolist()


def test_nothing_of_the_users_is_replaced(vectors, model, write, tmp_path):
    with pytest.raises(InputError, match="--overwrite"):
        vectors.save(model)
    files = [write("mine", name) for name in ("model/notes.txt", "folder/a.txt", "file", "other.partial/a.txt")]
    for target in ("model", "folder", "file", "other"):
        with pytest.raises(InputError):
            vectors.save(tmp_path / target, overwrite=True)
    assert [file.read_text() for file in files] == ["mine"] * 4


def test_a_failed_save_keeps_the_old_model(model, tmp_path):
    unsaveable = Vectors(["a"], [[1.0]], training={"not JSON": object()})
    with pytest.raises(TypeError):
        unsaveable.save(model, overwrite=True)
    assert len(load_vectors(model)) == 64
    assert list(tmp_path.iterdir()) == [model]


def test_two_runs_cannot_share_an_output(vectors, tmp_path):
    with open_workshop(tmp_path / "model", overwrite=False), pytest.raises(InputError, match="another run"):
        vectors.save(tmp_path / "model")


@pytest.mark.parametrize("name", ["wordemb.json", "words.json", "vectors.safetensors"])
def test_a_truncated_model(model, name):
    (model / name).write_bytes((model / name).read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{name}: missing or damaged"):
        load_vectors(model)


def test_a_newer_model(model):
    (model / "wordemb.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="newer wordemb"):
        load_vectors(model)
