import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wordemb
from wordemb.cli.main import main

TEXTS = ["amw amx amy", "bmw bnx, BOY", "unheard of", "cmw cpz", "dmw dmx"]


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    """Run a command, and give its output, or its one line of complaint if it should fail."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, status=0):
        found = main(list(map(str, arguments)))
        output, run.messages = capfd.readouterr()
        assert found == status, run.messages
        return run.messages.splitlines()[-1] if status else output

    return run


@pytest.fixture(scope="module")
def model(topic_lines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents") / "model"
    wordemb.train_documents(topic_lines[:600], folder, dim=8, epochs=10, threads=1, device="cpu", quiet=True)
    return folder


def as_json_lines(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


def test_from_text_to_codes_neighbors_and_labels(run, write, topic_lines):
    rows = (f"{line},{line[0] if number < 40 else ''}\n" for number, line in enumerate(topic_lines[:600]))
    corpus, texts = write("text,topic\n" + "".join(rows), "corpus.csv"), write("\n".join(TEXTS))
    options = ["--dim", 8, "--epochs", 10, "--threads", 1, "--labelled", corpus, "--label-field", "topic"]
    assert run("train-documents", corpus, "-o", "model", *options) == ""
    assert "600 documents" in run.messages
    assert json.loads(run("info", "model", "--json"))["documents"]["labels"] == list("abcd")
    assert "--overwrite" in run("train-documents", corpus, "-o", "model", status=1)

    run("encode", "-m", "model", texts, "-o", "codes.npy")
    assert "5 documents" in run.messages and "1 with no known word" in run.messages
    np.testing.assert_array_equal(np.load("codes.npy"), wordemb.load_document_encoder("model").encode(TEXTS))

    lines = [line.split("\t") for line in run("similar", "-m", "model", texts, "-q", "bpz", "-n", 2).splitlines()]
    assert len(lines) == 2 and (lines[0][:2], lines[0][3]) == (["bpz", "1"], TEXTS[1])
    stored = json.loads(run("similar", "-m", "model", "codes.npy", "-q", "bpz", "-q", "doy", "--json"))
    assert stored["bpz"][0] == [1, pytest.approx(float(lines[0][2]), abs=1e-4), None]
    assert stored["doy"][0][0] == 4

    labels = run("classify", "-m", "model", texts).split()
    assert labels[:2] + labels[3:] == list("abcd")


def test_files_as_people_save_them_give_the_same_codes(run, write, model):
    files = [
        write("\ufeff" + "\r\n".join(TEXTS), "windows.txt"),
        write("\n".join(TEXTS).encode("utf-16"), "wide text.txt"),
        write(gzip.compress(as_json_lines(TEXTS).encode()), "packed.jsonl.gz"),
        write("id,text\n" + "".join(f'7,"{text}"\n' for text in TEXTS), "table.csv"),
    ]
    run("encode", "-m", model, *files, "-o", "codes.npy", "--quiet")
    assert run.messages == ""
    encoder = wordemb.load_document_encoder(model)
    np.testing.assert_allclose(np.load("codes.npy"), encoder.encode(TEXTS * len(files)), atol=1e-6)
    np.testing.assert_array_equal(np.load("codes.npy"), encoder.encode_files(files))


def test_an_empty_record_keeps_its_row(run, write, model):
    run("encode", "-m", model, write(as_json_lines(["", "amw", None, "bmw", " "])), "-o", "codes.npy")
    assert np.load("codes.npy").any(axis=1).tolist() == [False, True, False, True, False]


def test_encoding_a_pipe_does_not_import_torch(model, tmp_path):
    script = "import sys, wordemb.cli.main as cli; cli.main(); print('torch' in sys.modules)"
    command = [sys.executable, "-c", script, "encode", "-m", model, "-o", tmp_path / "codes.npy"]
    assert subprocess.run(command, input="\n".join(TEXTS), capture_output=True, text=True).stdout == "False\n"
    assert np.load(tmp_path / "codes.npy").shape == (len(TEXTS), 8)


def test_no_output_replaces_an_input_a_model_or_other_text(run, write, model):
    text, other = write("\n".join(TEXTS), "texts/a.txt"), write("amw", "other.txt")
    Path("link.npy").symlink_to(text)
    before = {path: path.read_bytes() for path in (text, other, *model.iterdir())}
    for corpus, output in [(text, text), ("texts", "texts/../texts/a.txt"), ("texts/*.txt", "link.npy")]:
        assert "one of the inputs" in run("encode", "-m", model, corpus, "-o", output, status=1)
    assert "not a .npy file" in run("encode", "-m", model, "-o", other, text, status=1)
    run("encode", "-m", model, text, "-o", model / "words.json", status=1)
    for output in (text, text.parent):
        assert "not a wordemb model" in run("train-documents", text, "-o", output, "--overwrite", status=1)
    assert before == {path: path.read_bytes() for path in before}


def test_a_fault_late_in_the_input_keeps_the_old_codes(run, write, model, monkeypatch):
    monkeypatch.setattr("wordemb.documents.reading._BATCH_CHARACTERS", 30)
    run("encode", "-m", model, write("amw"), "-o", "codes")
    run("encode", "-m", model, write("amw\nbmw"), "-o", "codes")
    broken = write(as_json_lines(TEXTS) + '{"text": "cut\n')
    assert "input.txt:6: not valid JSON" in run("encode", "-m", model, broken, "-o", "codes", status=1)
    assert len(np.load("codes")) == 2
    assert sorted(path.name for path in Path().iterdir()) == ["codes", "input.txt"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train-documents missing.txt -o new", "no such file"),
        ("train-documents latin.txt -o new", "--encoding"),
        ("train-documents good.txt -o new --layers 0", "--layers must be"),
        ("train-documents good.txt -o new --labelled good.txt", "expected JSON Lines"),
        ("encode -m MODEL latin.txt -o new", "--encoding"),
        ("encode -m MODEL good.txt -o -", "name a file"),
        (f"encode -m MODEL good.txt -o {os.devnull}", "name a file"),
        ("encode -m MODEL good.txt -o .", "is a folder"),
        ("encode -m good.txt good.txt -o new", "not a document model"),
        ("similar -m MODEL good.txt -q unheard", "no word of the query"),
        ("similar -m MODEL good.txt -q amw -n 0", "-n must be"),
        ("similar -m MODEL cut.npy -q amw", "not a whole .npy file"),
        ("similar -m MODEL wide.npy -q amw", "8 floats to a row"),
        ("classify -m MODEL good.txt", "--labelled"),
        ("neighbors -m MODEL amw", "holds a document model"),
    ],
)
def test_mistakes_get_one_line(run, write, model, command, message):
    write("\n".join(TEXTS), "good.txt")
    write("café au lait\nthé".encode("latin-1"), "latin.txt")
    np.save("wide.npy", np.ones((3, 9), np.float32))
    write(Path("wide.npy").read_bytes()[:-4], "cut.npy")
    assert message in run(*(model if word == "MODEL" else word for word in command.split()), status=1)
    assert not list(Path().glob("new*"))


def test_rows_follow_the_lines_of_plain_text(run, write, model, topic_lines):
    run("encode", "-m", model, write(f"\n{topic_lines[0]}\r\n\n\n{topic_lines[1]}\n\n\n"), "-o", "codes.npy")
    assert np.load("codes.npy").any(axis=1).tolist() == [False, True, False, False, True]


def test_an_empty_cell_of_a_one_column_table_keeps_its_row(run, write, model):
    run("encode", "-m", model, write('text\namw\n""\nbmw\n\n', "texts.csv"), "-o", "codes.npy")
    assert np.load("codes.npy").any(axis=1).tolist() == [True, False, True]
