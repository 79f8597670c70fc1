"""A finished model.

`format_1/` is a tiny one, stacked and fine-tuned on made-up sentences, and `format_1.json` what the code that saved it
answered. Never make them anew: a failure here means that users' models have changed too.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import wordemb
from wordemb import InputError

MODEL = Path(__file__).parent / "format_1"
EXPECTED = json.loads(MODEL.with_suffix(".json").read_bytes())
TEXTS = ["the soup is not hot", "", "a red boat", "zzz", "sail the boat", "hot soup", "the old sailor"]


@pytest.fixture(scope="module")
def encoder():
    return wordemb.load_document_encoder(MODEL)


def test_a_model_saved_in_format_1_keeps_its_answers(encoder, tmp_path):
    encoder.save(tmp_path / "again")
    for model in (encoder, wordemb.load_document_encoder(tmp_path / "again")):
        np.testing.assert_allclose(model.encode(EXPECTED["documents"]), EXPECTED["codes"], atol=1e-5)
        assert model.predict(EXPECTED["documents"]) == EXPECTED["labels"]


def test_a_code_depends_on_its_document_alone(encoder, monkeypatch):
    alone = np.array([encoder.encode(text) for text in TEXTS])
    assert alone.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(alone, axis=1), [1, 0, 1, 0, 1, 1, 1], atol=1e-6)
    mixed = (text.split() if number % 3 else text for number, text in enumerate(TEXTS))
    for documents in (TEXTS, np.array(TEXTS), mixed):
        np.testing.assert_allclose(encoder.encode(documents), alone, atol=1e-6)
    monkeypatch.setattr("wordemb.documents.reading._BATCH_CHARACTERS", 30)
    np.testing.assert_allclose(encoder.encode(TEXTS * 5, threads=3), np.tile(alone, (5, 1)), atol=1e-6)
    assert encoder.encode([]).shape == (0, encoder.dim)


@pytest.mark.parametrize("topn", [1, 3, 100])
def test_search_in_parts_finds_what_sorting_finds(encoder, monkeypatch, topn):
    monkeypatch.setattr("wordemb.documents.reading._BATCH_CHARACTERS", 30)
    monkeypatch.setattr("wordemb.documents.search._ROWS_AT_ONCE", 2)
    codes = encoder.encode(TEXTS)
    cosines = codes @ encoder.encode("red soup")
    rows = [row for row in np.argsort(-cosines) if codes[row].any()][:topn]
    for among, documents in [(TEXTS, [TEXTS[row] for row in rows]), (codes, [None] * len(rows))]:
        found = list(zip(*encoder.most_similar("red soup", among, topn)))
        assert found == [tuple(rows), pytest.approx(cosines[rows], abs=1e-5), tuple(documents)]


def test_mistakes_are_named(encoder, vectors, tmp_path):
    vectors.save(tmp_path / "vectors")
    for message, mistake in {
        "encode_files": lambda: encoder.encode(Path("reviews.txt")),
        "document 2": lambda: encoder.encode(["soup", 3]),
        "column of texts": lambda: encoder.encode({"text": TEXTS}),
        "no word of the query": lambda: encoder.most_similar("zzz", TEXTS),
        "this model's codes": lambda: encoder.most_similar("soup", np.ones((3, encoder.dim + 1))),
        "NaN": lambda: encoder.most_similar("soup", np.full((3, encoder.dim), np.nan)),
        "holds word vectors": lambda: wordemb.load_document_encoder(tmp_path / "vectors"),
        "holds a document model": lambda: wordemb.load_vectors(MODEL),
    }.items():
        with pytest.raises(InputError, match=message):
            mistake()


@pytest.mark.filterwarnings("error")
def test_every_damaged_array_is_reported(tmp_path):
    folder, arrays = shutil.copytree(MODEL, tmp_path / "model"), load_file(MODEL / "documents.safetensors")
    for name, array in arrays.items():
        others = {other: arrays[other] for other in arrays if other != name}
        for wrong in ({}, {name: array[1:]}, {name: array * np.nan}, {name: array.astype(np.int8)}):
            save_file(others | wrong, folder / "documents.safetensors")
            with pytest.raises(InputError, match="damaged"):
                wordemb.load_document_encoder(folder).predict(TEXTS)


@pytest.mark.parametrize(
    "change", [{"layers": 1}, {"layers": 10**30}, {"dim": None}, {"labels": []}, {"labels": "ab"}], ids=str
)
def test_a_manifest_that_does_not_fit_is_reported(tmp_path, change):
    folder, manifest = shutil.copytree(MODEL, tmp_path / "model"), json.loads((MODEL / "wordemb.json").read_bytes())
    manifest["documents"] |= change
    (folder / "wordemb.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="damaged"):
        wordemb.load_document_encoder(folder)


def test_the_manual_s_examples_run(write, tmp_path, monkeypatch):
    write("the battery died\ngreat battery life\na dull plot\n", "reviews.txt")
    monkeypatch.chdir(tmp_path)
    page, names = (Path(__file__).parents[3] / "docs" / "documents.md").read_text("utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["codes"].shape == (2, 256)
