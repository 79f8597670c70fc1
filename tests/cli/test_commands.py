import json
import subprocess
import sys

import pytest

from wordemb.cli.main import main


@pytest.fixture
def run(capfdbinary, tmp_path, monkeypatch):
    """Run a command, and give its output, or its messages if it should fail."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, status=0):
        found = main(list(map(str, arguments)))
        output, messages = (part.decode() for part in capfdbinary.readouterr())
        assert found == status, messages
        run.messages = messages
        return messages if status else output

    return run


def test_from_text_to_neighbors(run, write, topic_lines):
    run("train", write("\n".join(topic_lines)), "-o", "model", "--dim", 16, "--epochs", 5)
    assert all(part in run.messages for part in ("words/s", "left", "held-out ranking", "MB"))
    rows = [line.split("\t") for line in run("neighbors", "AMW", "-m", "model", "bmw", "-n", 2).splitlines()]
    assert [(query, word[0]) for query, word, _ in rows] == [("AMW", "a")] * 2 + [("bmw", "b")] * 2
    analogy = json.loads(run("analogy", "-m", "model", "amw", "bmw", "amx", "--json"))["amw bmw amx"]
    assert analogy[0][0][0] == "b"
    assert json.loads(run("neighbors", "-m", "model", "bmw - amw + amx", "--json")) == {"bmw - amw + amx": analogy}

    assert run("neighbors", "-m", "model", "amww")
    assert "subwords" in run.messages
    run("export", "model", "-o", "vectors.txt")
    assert run("neighbors", "-m", "vectors.txt", "amw") == run("neighbors", "-m", "model", "amw")
    assert "did you mean amw" in run("neighbors", "-m", "vectors.txt", "amww", status=1)
    assert "dim: 16" in run("info", "model")
    pairs = write("amw amx 9\namw bmw 1\n", "pairs.txt")
    assert json.loads(run("evaluate", "-m", "model", pairs, "--json"))[str(pairs)]["similarity"]["spearman"] > 0.99


def test_train_tagger_tag_and_score(run, labelled_files):
    file = labelled_files["ner"]
    run("train-tagger", file, "--task", "ner", "-o", "ner", "--epochs", 3, "--threads", 1)
    assert "words in column 1, ner in column 4" in run.messages
    scores = json.loads(run("evaluate", "-m", "ner", file, "--json"))[str(file)]["ner"]
    assert scores == dict.fromkeys(["precision", "recall", "f1", "accuracy"], 100)
    run("tag", "-m", "ner", file, "-o", "tagged.txt")
    assert json.loads(run("score", "tagged.txt", "--json")) == scores


def models(tagger_folders, *tasks):
    return [part for task in tasks for part in ("-m", tagger_folders[task])]


def test_columns_come_back_line_for_line(run, write, tagger_folders):
    path = write("-DOCSTART- x\r\n# id = 1\r\nAnn x\r\nLee x\r\nsaw x\r\nBob x\r\n. x\r\n \r\n\r\n")
    assert run("tag", *models(tagger_folders, "ner", "pos"), path, "--scheme", "bioes").split("\r\n") == [
        *["-DOCSTART- x O O", "# id = 1", "Ann x NNP B-PER", "Lee x NNP E-PER", "saw x VBD O", "Bob x NNP S-PER"],
        *[". x . O", " ", "", ""],
    ]


def test_conllu_comes_back_valid(run, write, tagger_folders):
    rows = [("1-2", "Bobsaw", "_", "_"), ("1", "Bob", "NNP", "NER=B-PER"), ("2", "saw", "VBD", "A=b|NER=O")]
    rows += [("2.1", "x", "_", "_"), ("3", "Bob", "NNP", "NER=B-PER"), ("4", ".", ".", "NER=O")]
    line = "{}\t{}\tlemma\tX\t{}\t_\t0\tdep\t_\t{}\n".format
    before = "".join(line(index, word, "_", "A=b|NER=B-OLD" if word == "saw" else "_") for index, word, _, _ in rows)
    after = "".join(line(*row) for row in rows)
    assert (
        run("tag", *models(tagger_folders, "pos", "ner"), write(f"# text = x\n{before}\n")) == f"# text = x\n{after}\n"
    )


def test_roles_of_given_predicates(run, write, tagger_folders):
    command = ["tag", *models(tagger_folders, "srl")]
    path = write("Bob\t-\nsaw\tsee\nthe\t-\ncat\t-\n.\t-\n")
    assert (
        run(*command, path)
        == "Bob\t-\t-\t(ARG0*)\nsaw\tsee\tsee.01\t(V*)\nthe\t-\t-\t(ARG1*\ncat\t-\t-\t*)\n.\t-\t-\t*\n"
    )
    frames = json.loads(run(*command, path, "--format", "jsonl"))["srl"]
    assert frames == [{"predicate": 1, "tags": ["B-ARG0", "B-V", "B-ARG1", "I-ARG1", "O"], "roleset": "see.01"}]
    assert "no predicates are marked" in run(*command, write("Bob\nsaw\n"), "--predicates", "given", status=1)


def test_running_text(run, write, tagger_folders):
    assert "pass --text" in run("tag", *models(tagger_folders, "ner"), write("Bob saw the cat.\n"), status=1)
    found = json.loads(
        run("tag", *models(tagger_folders, "ner"), "--text", "--format", "jsonl", write("Bob saw\r\nBob."))
    )
    offsets = [[0, 3], [4, 7], [9, 12], [12, 13]]
    assert found == {"tokens": ["Bob", "saw", "Bob", "."], "offsets": offsets, "ner": ["B-PER", "O", "B-PER", "O"]}


def test_a_terminal_gets_a_view_of_running_text(run, write, tagger_folders, monkeypatch):
    command = ["tag", *models(tagger_folders, "ner"), "--text", write("Bob saw Bob.")]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[" in run(*command)
    assert run(*command, "-o", "-") == run(*command, "--format", "conll") == "Bob\tB-PER\nsaw\tO\nBob\tB-PER\n.\tO\n\n"
    monkeypatch.setenv("NO_COLOR", "1")
    assert run(*command) == "     Bob saw Bob .\nner  PER     PER\n\n"


def test_help_does_not_import_numpy(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "wordemb", "tag", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "senna" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train absent.txt -o model", "absent.txt: no such file"),
        ("train input.txt -o input.txt", "not a wordemb model"),
        ("train-tagger input.txt --task ner -o model", "input.txt:3: expected 2 columns"),
        ("neighbors -m absent word", "absent: no such model"),
        ("tag -m NER absent.txt", "absent.txt: No such file"),
        ("tag -m NER input.txt -o input.txt", "one of the inputs"),
        ("tag -m NER input.txt --tasks pos", "--tasks"),
    ],
)
def test_a_mistake_gets_one_line(run, write, tmp_path, tagger_folders, command, message):
    path = write("a B-X\nb O\nc\n")
    messages = run(*(tagger_folders["ner"] if part == "NER" else part for part in command.split()), status=1)
    assert message in messages
    assert messages.count("\n") == 1
    assert list(tmp_path.iterdir()) == [path]


def test_a_pipe_is_answered_sentence_by_sentence_without_torch(tagger_folders, tmp_path):
    script = "import sys; from wordemb.cli.main import main; main(); assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", script, "tag", "-m", tagger_folders["ner"], "--format", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path, bufsize=0) as process:
        for _ in range(2):
            process.stdin.write(b"Bob\nsaw\nBob\n.\n\n")
            assert json.loads(process.stdout.readline())["ner"] == ["B-PER", "O", "B-PER", "O"]
    assert process.returncode == 0


def test_the_prompt(run, vectors, monkeypatch):
    vectors.save("model")
    typed = ["amw", "привет", "", "bmw"]

    def answer(_prompt):
        if not typed:
            raise EOFError
        return typed.pop(0)

    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", answer)
    assert [line[:5] for line in run("neighbors", "-m", "model", "-n", 1).splitlines()] == ["amw\ta", "bmw\tb"]
    assert "'привет' is not in the vocabulary" in run.messages
