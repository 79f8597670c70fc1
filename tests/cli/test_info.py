import gzip
import io
import json
import struct

import pytest

from wordemb import InputError
from wordemb.cli.main import main
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.spans import Span, spans_to_tags

SOUND = "Ann NNP B-PER\nLee NNP I-PER\nwon VBD O\n\n" * 20


@pytest.fixture
def info(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def info(file, *options, status=0):
        assert main(["info", str(file), *options]) == status
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in options else output

    return info


def places(found):
    return [(problem["severity"], problem["line"]) for problem in found["problems"]]


def test_a_sound_file(info, write):
    found = info(write("-DOCSTART- -X- O\n\n" + SOUND), "--json")
    assert [found[key] for key in ("separator", "words", "sentences", "tokens", "documents", "problems")] == [
        *("space", "column 1", 20, 60, 1, [])
    ]
    assert list(found["tasks"]) == ["pos", "xpos", "ner"]
    assert found["tasks"]["ner"] == {"in": "column 3", "scheme": "IOB2", "labels": {"PER": 20}}


@pytest.mark.parametrize("scheme", ["iob1", "iob2", "bioes", "bilou"])
def test_schemes(info, write, scheme):
    tags = spans_to_tags([Span(0, 3, "PER"), Span(3, 4, "PER"), Span(5, 6, "LOC")], 7, scheme)
    found = info(write("".join(f"{word}\t{tag}\n" for word, tag in zip("abcdefg", tags))), "--json")
    assert (found["tasks"]["ner"]["scheme"], found["problems"]) == (scheme.upper(), [])


def test_every_fault_is_listed_and_the_first_is_trainings(info, write):
    path = write(SOUND + "a O\nb NN 0\nc NN O O\n\nd NN I-PER\n\ne NN B-PRE\n\n" + "f NN O\n" * 600)
    found = info(path, "--json", status=1)
    assert places(found) == [("error", 81), ("error", 82), ("error", 83), *(("warning", line) for line in (85, 87, 89))]
    with pytest.raises(InputError, match=f":81: {found['problems'][0]['cause']}"):
        read_labelled(path, "ner")
    assert f"{path}:87: warning: the label 'PRE' (1) may be a typo of 'PER' (21)" in info(path, status=1)


def test_faults_are_counted_past_the_cap(info, write):
    found = info(write(SOUND * 5 + "a O\n\n" * 70), "--json", status=1)
    assert (found["errors"], len(found["problems"])) == (70, 50)


def test_brackets_and_conllu(info, write):
    roles = "He - (A0*)\nran run.01 (V*)\n\n"
    found = info(write(roles + roles.replace("(A0*)", "(A0*") + roles.replace("(A0*)", "A0*)")), "--json", status=1)
    assert (places(found), found["tasks"]["srl"]["predicates"]) == ([("error", 5), ("error", 7)], 3)
    row = "1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_\n\n"
    found = info(write(row * 3 + row.replace("\tgo", "") * 2), "--json", status=1)
    assert (places(found), list(found["tasks"])) == ([("error", 7), ("error", 9)], ["pos"])


@pytest.mark.parametrize(("content", "options"), [("a\nb\n", []), ("a O\nb O\n", []), (SOUND, ["--task", "srl"])])
def test_nothing_to_learn(info, write, content, options):
    assert places(info(write(content), "--json", *options, status=1)) == [("error", None)]


@pytest.mark.parametrize(
    ("content", "key"),
    [
        (b"2 2\na 1 0\nb 0 1\n", "vectors"),
        (b"a 0.5 -1e-3\nNew York 0.25 1\n", "vectors"),
        (b"1 2\na " + struct.pack("<2f", 0.5, 1), "vectors"),
        (b"Ann B-PER 0.98\nwon O 0.75\n", "tasks"),
        (b"Ann\t0\t3\tB-PER\n1990\t4\t8\tO\n", "tasks"),
        (b'{"tokens": ["Ann"], "ner": ["B-PER"]}\n', "tasks"),
    ],
)
def test_vectors_are_told_from_labelled_data_in_files_and_pipes(info, write, monkeypatch, content, key):
    assert key in info(write(gzip.compress(content)), "--json")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
    assert key in info("-", "--json")
