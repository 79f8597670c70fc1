"""A stranger's model, or a damaged one, gets a one-line error. Whatever opens also runs."""

import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import wordemb
from wordemb import InputError
from wordemb.model_folder import map_arrays, write_arrays

MODELS = Path(__file__).parent / "format_1"
SAMPLE = None if "WORDEMB_EXHAUSTIVE" in os.environ else 30
GONE = object()
WRONG_VALUES = [GONE, None, True, -1, 0, 1.5, 10**30, float("nan"), "", "x\n\ud800", [], [[]], {}, {"x": None}]
WRONG_ARRAYS = {
    "a row less": lambda array: array[1:],
    "no rows": lambda array: array[:0],
    "one row": lambda array: array[:1],
    "transposed": lambda array: array.T,
    "flat": lambda array: array.ravel(),
    "an axis more": lambda array: array[..., None],
    "scalar": lambda array: np.zeros((), array.dtype),
    "huge and empty": lambda array: np.zeros((0, 10**12), array.dtype),
    "bytes": lambda array: array.astype(np.uint8),
    "NaN": lambda array: np.full(array.shape, np.nan, np.float32),
    "enormous": lambda array: np.full(array.shape, 1e300),
    "gone": lambda array: GONE,
}
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(MODELS / name, tmp_path / name)


@pytest.fixture
def use(write, tmp_path):
    """Open a model, and give what it answers or else the error."""
    text = write("Zoë O'Neil painted the old sailors in New York and O'Neil sold Vell.")

    def use(folder):
        try:
            if folder.name in ("bilinear", "mlp"):
                vectors = wordemb.load_vectors(folder)
                vectors.export(os.devnull, "word2vec-binary")
                return [vectors.most_similar(word) for word in ("sailor", "painters")]
            tagger = wordemb.load_tagger(folder)
            tagger.tag_file(text, os.devnull, text=True, format="jsonl", confidence=True, threads=1)
            return tagger(text.read_text("utf-8"))
        except InputError as error:
            assert str(error).isprintable()
            assert len(str(error)) < len(str(tmp_path)) + 300
            return error

    return use


def sample(cases):
    return random.Random(0).sample(cases, min(len(cases), SAMPLE or len(cases)))


def places(value):
    """The way to each part of a JSON value. Of a long list or a long object, the ends will do."""
    yield ()
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys if len(keys) < (16 if isinstance(value, dict) else 3) else (keys[0], keys[-1]):
        yield from ((key, *rest) for rest in places(value[key]))


def replaced(value, place, new):
    if not place:
        return new
    value = value.copy()
    value[place[0]] = replaced(value[place[0]], place[1:], new)
    if value[place[0]] is GONE:
        del value[place[0]]
    return value


def edit_json(path, place, new):
    path.write_text(json.dumps(replaced(json.loads(path.read_bytes()), place, new)))


def edit_array(path, name, change):
    arrays = load_file(path)
    arrays = replaced(arrays, [name], change(arrays[name]))
    save_file({name: np.asarray(array, order="C") for name, array in arrays.items()}, path)


KINDS = ["bilinear", "pos", "chunk", "ner", "srl-deep", "srl-max-over-time", "shared", "packed"]


@pytest.mark.parametrize("kind", KINDS)
def test_no_value_in_the_json_files_causes_a_traceback(copy, use, kind):
    folder, errors = copy(kind), 0
    parts = [(file, place) for file in sorted(folder.glob("*.json")) for place in places(json.loads(file.read_bytes()))]
    for file, place, value in sample([(*part, new) for part in parts for new in WRONG_VALUES[not part[1] :]]):
        edit_json(file, place, value)
        errors += isinstance(use(folder), InputError)
        shutil.copy(MODELS / kind / file.name, file)
    assert errors


@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_array_is_an_error_or_changes_nothing(copy, use, kind):
    folder = copy(kind)
    whole = use(folder)
    assert not isinstance(whole, InputError)
    arrays = [(file, name) for file in sorted(folder.glob("*.safetensors")) for name in sorted(load_file(file))]
    for file, name, change in sample([(*array, change) for array in arrays for change in WRONG_ARRAYS]):
        stored = load_file(file)[name]
        if change == "transposed" and stored.shape == stored.T.shape:
            continue
        edit_array(file, name, WRONG_ARRAYS[change])
        found = use(folder)
        assert isinstance(found, InputError) or found == whole, (name, change)
        shutil.copy(MODELS / kind / file.name, file)


SHAPE = ("encoders", "encoder0", "architecture")


@pytest.mark.parametrize(
    ("kind", "file", "place", "value", "cause"),
    [
        ("pos", "wordemb", ["format"], 2, "newer wordemb"),
        ("pos", "wordemb", ["format"], True, "no format version"),
        ("pos", "wordemb", [*SHAPE, "window"], -1, "the window"),
        ("pos", "wordemb", [*SHAPE, "sentence", "width"], 10**12, "a width"),
        ("pos", "wordemb", ["tasks", "pos", "labels", 0], "VERB", "twice"),
        ("pos", "wordemb", ["tasks", "pos", "labels", 0], "A\nB", "line break"),
        ("chunk", "wordemb", [*SHAPE, "sentence", "dilations"], [1], "no place for layers.1"),
        ("chunk", "wordemb", [*SHAPE, "sentence", "dilations", 0], 2**63, "a dilation"),
        ("ner", "wordemb", [*SHAPE, "mentions"], False, "no place for mention"),
        ("ner", "wordemb", ["tasks", "ner", "training", "calibration"], ["1", 0], "damaged"),
        ("ner", "features", ["encoder0", "gazetteer", "place"], "york", "gazetteer"),
        ("srl-deep", "wordemb", ["tasks", "srl", "labels", -1], "W", "lacks the label V"),
        ("mlp", "words", [3], 7, "not a list of strings"),
        ("mlp", "words", [3], GONE, "not as many"),
        ("mlp", "wordemb", ["vectors", "training", "hidden"], "21", "hidden"),
    ],
)
def test_files_that_do_not_fit_together(copy, use, kind, file, place, value, cause):
    folder = copy(kind)
    edit_json(folder / f"{file}.json", place, value)
    assert cause in str(use(folder))


@pytest.mark.parametrize("kind", ["shared", "srl-max-over-time"])
def test_scores_that_would_lead_viterbi_out_of_its_tables(copy, use, kind):
    file = copy(kind) / "tagger.safetensors"
    save_file({name: a if "known" in name else a.clip(-9, 9) * 1000 for name, a in load_file(file).items()}, file)
    assert "scores are out of range" in str(use(file.parent))


@pytest.mark.parametrize("change", ["one row", "an axis more", "bytes", "NaN", "gone"])
@pytest.mark.parametrize("name", ["lookup", "context"])
def test_further_training_of_a_damaged_network(copy, name, change):
    folder = copy("mlp")
    edit_array(folder / "network.safetensors", name, WRONG_ARRAYS[change])
    with pytest.raises(InputError, match=f"network's {name}"):
        wordemb.train_embeddings(["the old sailor"], init=folder, quiet=True, device="cpu")


def test_a_file_that_is_cut_short_or_missing_is_named(copy, use):
    folder = copy("ner")
    for file in sorted(folder.iterdir()):
        content = file.read_bytes()
        for length in (0, 5, len(content) // 2, len(content) - 2):
            file.write_bytes(content[:length])
            assert f"{file.name}: missing or damaged" in str(use(folder))
        file.unlink()
        assert file.name in str(use(folder))
        file.write_bytes(content)


def safetensors_bytes(header, data, padding=0):
    text = json.dumps(header).encode() + b" " * padding
    return len(text).to_bytes(8, "little") + text + data


def entry(dtype, shape, size):
    return {"dtype": dtype, "shape": shape, "data_offsets": [0, size]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xff" * 8 + b"{}", "damaged"),
        (safetensors_bytes({"a": entry("F32", [2**40], 2**42)}, bytes(4)), "damaged"),
        (safetensors_bytes({"a": entry("F32", [0, 2**62, 2**62], 0)}, b""), "damaged"),
        (safetensors_bytes({"a": entry("F32", [1], 4), "b": entry("F32", [1], 4)}, bytes(4)), "damaged"),
        (safetensors_bytes({"a": ["F32", [1], [0, 4]]}, bytes(4)), "damaged"),
        (safetensors_bytes({"a": entry("BF16", [2], 4)}, bytes(4)), "BF16"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
    ],
    ids=["header size", "array size", "empty array's size", "overlap", "entry", "type", "pointer"],
)
def test_false_claims_in_a_header(write, content, cause):
    with pytest.raises(InputError, match=cause):
        map_arrays(write(content, "a.safetensors"))


def test_arrays_are_read_and_written_as_the_library_does(write, tmp_path):
    arrays = {dtype: np.arange(6).reshape(2, 3).T.astype(dtype) for dtype in [*"?bBhHiIqQefd", ">f4"]}
    arrays |= {"scalar": np.array(1.5), "empty": np.zeros((0, 3))}
    write_arrays(tmp_path / "ours.safetensors", arrays)
    save_file(load_file(tmp_path / "ours.safetensors"), tmp_path / "theirs.safetensors", {"by": "another tool"})
    for found in (load_file(tmp_path / "ours.safetensors"), map_arrays(tmp_path / "theirs.safetensors")):
        for name, array in arrays.items():
            np.testing.assert_array_equal(found[name], array.astype(array.dtype.newbyteorder("<")), strict=True)
    for padding in range(4):
        content = safetensors_bytes({"a": entry("F32", [1], 4)}, np.float32(2).tobytes(), padding)
        array = map_arrays(write(content, f"{padding}.safetensors"))["a"]
        assert (array.tolist(), array.flags.aligned) == ([2], True)


@pytest.mark.parametrize("name", ["wordemb.json", "words.json", "features.json", "tagger.safetensors"])
def test_nothing_outside_the_folder_is_read(copy, use, tmp_path, name):
    file = copy("ner") / name
    file.symlink_to(file.rename(tmp_path / name))
    assert f"{name}: is a link that leaves" in str(use(file.parent))
    for make in (os.mkfifo, lambda path: path.symlink_to(path)):
        file.unlink()
        make(file)
        assert "not a file" in str(use(file.parent))


def test_nothing_outside_a_senna_folder_is_read(write, tmp_path):
    write("1 2\n", "senna/embeddings/embeddings.txt")
    (tmp_path / "senna/hash").symlink_to(write("mine\n", "private/words.lst").parent)
    with pytest.raises(InputError, match="leaves the model's folder"):
        wordemb.load_vectors(tmp_path / "senna")


@pytest.mark.parametrize(
    ("store", "opens"),
    [("models--a--b/snapshots/c/pos/data", True), ("models--a--b/blobs", True), ("blobs/1f", True), ("other", False)],
)
def test_links_as_the_hubs_cache_has_them(use, tmp_path, store, opens):
    snapshot = tmp_path / "models--a--b/snapshots/c/pos"
    snapshot.mkdir(parents=True)
    for file in shutil.copytree(MODELS / "pos", tmp_path / store).iterdir():
        (snapshot / file.name).symlink_to(os.path.relpath(file, snapshot))
    (tmp_path / "shortcut").symlink_to(snapshot)
    for folder in (snapshot, tmp_path / "shortcut"):
        assert (use(folder) == use(MODELS / "pos")) == opens
