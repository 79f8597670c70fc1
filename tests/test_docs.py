"""The manual's examples run, on small stand-ins for the files that they name, and its links lead somewhere."""

import gzip
import io
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from wordemb.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
WORDS = "king man woman france water rey hombre mujer francia madrid rojo guitarra the battery died dull plot clean"
TESTED_ELSEWHERE = ("documents.md", "semisupervised.md")
# The models that a page takes for granted.
MODELS = {
    "tagging.md": ["model"],
    "embeddings.md": ["model"],
    "output.md": ["pos", "ner"],
    "scoring.md": ["ner", "srl"],
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


def commands(page):
    """Not those that install, launch ranks or run a benchmark."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith(("wordemb ", "echo "))]


@pytest.fixture
def stand_ins(page, tmp_path, monkeypatch, write, topic_lines, vectors, labelled_files, tagger_folders):
    texts = [*topic_lines[:200], *[WORDS] * 20]
    for name in ("corpus.txt", "reviews.txt", "books/one.txt"):
        write("\n".join(texts), name)
    records = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    for name in ("reviews.jsonl", "new.jsonl", "news/2024/one.jsonl.gz"):
        write(gzip.compress(records) if name.endswith(".gz") else records, name)
    write("text,stars\n" + "".join(f"{text},{ord(text[0]) % 2}\n" for text in texts), "rated.csv")
    write("amw amx 9.0\namw bmw 1.0\n", "simlex.txt")
    write(": topics\namw amx bmw bmx\n", "questions-words.txt")
    for name in ("train.txt", "dev.txt", "test.txt", "news.txt", "ewt.conllu"):
        shutil.copy(labelled_files["ner"], tmp_path / name)
    shutil.copy(labelled_files["srl"], tmp_path / "test.conll")
    for name in MODELS.get(page, []):
        vectors.save(tmp_path / name) if name == "model" else shutil.copytree(tagger_folders[name], tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("wordemb.tagging.settings.Recipe.epochs", lambda *_: 2)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and page not in TESTED_ELSEWHERE])
def test_python_examples(page, stand_ins):
    if page == "embeddings.md":
        shutil.rmtree("model")
    for example in blocks(page, "python"):
        if "import spacy" in example:
            pytest.importorskip("spacy")
        exec(example, {})


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_shell_examples(page, stand_ins, monkeypatch, capfdbinary):
    for line in commands(page):
        piped = b"francia\n"
        for command in re.sub(r"wikipedia:\w+|CORPUS", "corpus.txt", line).split(" | "):
            program, *arguments = shlex.split(command, comments=True)
            if program == "echo":
                piped = " ".join(arguments).encode() + b"\n"
                continue
            if arguments[0].startswith("train") and "--overwrite" not in arguments:
                shutil.rmtree(arguments[arguments.index("-o") + 1], ignore_errors=True)
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(piped))))
            status = main(arguments)
            piped, messages = capfdbinary.readouterr()
            assert status == 0, (line, messages)
            assert Path(arguments[arguments.index("-o") + 1]).exists() if "-o" in arguments else piped, line


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / (file or page)
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles], heading


def test_the_reference_names_every_option(capfd):
    def help_of(*command):
        with pytest.raises(SystemExit):
            main([*command, "--help"])
        return capfd.readouterr().out

    reference = PAGES["reference.md"].read_text("utf-8")
    rows = dict(re.findall(r"^\| \[?`([\w-]+)(.*)", reference, re.MULTILINE))
    common = {"--help", "--encoding", "--threads", "--quiet"}
    training = {"--overwrite", "--resume", "--checkpoint-every", "--epochs", "--device", "--seed"}
    names = re.findall(r"^    ([a-z-]+)", help_of(), re.MULTILINE)
    assert "tag" in names
    for name in names:
        options = set(re.findall(r"\[(--[\w-]+)", help_of(name))) - common - (training if "train" in name else set())
        assert options == set(re.findall(r"--[\w-]+", rows[name])), name
