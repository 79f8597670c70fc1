import json
import os
import random
import threading
from queue import Queue

import numpy as np
import pytest

from wordemb import InputError
from wordemb.corpora import files
from wordemb.corpora.batch import Frames, Tags
from wordemb.corpora.spans import Frame, Span
from wordemb.tagging import tag_files as module
from wordemb.tagging.tag_files import tag_files


class Counting:
    """A tagger whose tag for a token is the length of its document, and which detects each last word as a predicate."""

    def __init__(self, *tasks, reads_documents=False):
        self.tasks, self.reads_documents = list(tasks), reads_documents

    def annotate(self, tokens, predicates=None, confidence=False):
        assert len(set(tokens.words)) == len(tokens.words)
        lengths = np.diff(tokens.edges)
        owners = np.repeat(tokens.documents if self.reads_documents else np.arange(len(lengths)), lengths)
        sizes = np.bincount(owners)[owners]
        labels = {task: Tags([f"{task}{n}" for n in range(200)], sizes, tokens.edges) for task in self.tasks}
        if "srl" in labels:
            predicates = [[length - 1] for length in lengths.tolist()] if predicates is None else predicates
            labels["srl"] = Frames([[Frame(at, [Span(at, at + 1, "V")]) for at in some] for some in predicates])
        return labels


@pytest.fixture
def tag(write, tmp_path):
    def tag(tagger, *contents, **options):
        paths = [write(content, f"input{number}.txt") for number, content in enumerate(contents)]
        tag_files(tagger, paths, tmp_path / "output", **options)
        return (tmp_path / "output").read_bytes().decode(options.get("encoding", "utf-8"))

    return tag


@pytest.mark.parametrize(("threads", "chunk"), [(1, 1 << 20), (2, 1 << 20), (5, 97)])
def test_output_depends_on_neither_threads_nor_blocks(tag, monkeypatch, threads, chunk):
    for name, value in [("_FEWEST_TOKENS", 3), ("_MOST_TOKENS", 50)]:
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(files, "_CHUNK_BYTES", chunk)
    generator = random.Random(0)
    documents = [[generator.randrange(1, 9) for _ in range(generator.randrange(1, 6))] for _ in range(60)]

    def columns(start, row):
        return "".join(start + "".join(row.format(sum(some)) * n + "\n" for n in some) for some in documents)

    found = tag(Counting("pos", reads_documents=True), columns("-DOCSTART- O\n\n", "é O\n"), threads=threads)
    assert found == columns("-DOCSTART- O O\n\n", "é O pos{}\n")
    lengths = [length for some in documents for length in some]
    found = tag(Counting("pos"), "".join("Word " * n + ". " for n in lengths), text=True, threads=threads)
    assert found == "".join(f"Word\tpos{n + 1}\n" * n + f".\tpos{n + 1}\n\n" for n in lengths)


def test_a_small_file_is_shared_between_threads(tag):
    class Meeting(Counting):
        barrier = threading.Barrier(2, timeout=60)

        def annotate(self, *arguments):
            self.barrier.wait()
            return super().annotate(*arguments)

    assert tag(Meeting("pos"), "a\nb\n\n" * 3000, threads=2) == "a\tpos2\nb\tpos2\n\n" * 3000


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
@pytest.mark.parametrize(("line", "text"), [(b"Hi\n.\n\n", False), (b"Hi.\n", True)])
def test_threads_answer_a_pipe_that_stays_open(tmp_path, monkeypatch, line, text):
    os.mkfifo(pipe := tmp_path / "pipe")
    answers = Queue()
    monkeypatch.setattr(module._Output, "write", lambda _, data: answers.put(data))
    options = {"text": text, "format": "jsonl", "threads": 3}
    worker = threading.Thread(target=tag_files, args=(Counting("pos"), [pipe], tmp_path / "output"), kwargs=options)
    worker.start()
    with pipe.open("wb", buffering=0) as feed:
        for _ in range(3):
            feed.write(line)
            assert json.loads(answers.get(timeout=60))["tokens"] == ["Hi", "."]
    worker.join()


def test_a_workers_fault_ends_the_run_and_leaves_no_file_or_thread(tag, tmp_path):
    before = threading.active_count()
    with pytest.raises(InputError, match=r"input0\.txt:1: no predicates are marked"):
        tag(Counting("srl"), "a\nb\n\n" * 9000, predicates="given", threads=3)
    assert threading.active_count() == before
    assert not (tmp_path / "output").exists()


@pytest.mark.parametrize(
    ("content", "choice", "marks"),
    [
        ("a\tgo\nb\t-\nc\t-\n", None, "a--"),
        ("a\tgo\nb\t-\nc\t-\n", "detect", "--c"),
        ("a\nb\nc\n", None, "--c"),
        ("a\t-\nb\t-\n\n", None, "--"),
        ("a\tO\t-\nb\tB-X\t-\n\n" * 30, None, "-b" * 30),
    ],
)
def test_predicates_are_given_where_they_are_marked(tag, content, choice, marks):
    found = tag(Counting("srl"), content, predicates=choice, format="props")
    assert "".join(line[:1] for line in found.splitlines()) == marks


def test_columns_get_xpos_only_on_request(tag):
    both = Counting("pos", "xpos")
    assert tag(both, "a\n") == "a\tpos1\n"
    assert tag(both, "a\n", xpos_column=True) == "a\tpos1\txpos1\n"
    assert tag(both, "a\n", format="senna") == "a\txpos1\n\n"
    assert tag(Counting("xpos"), "a\n") == "a\txpos1\n"


def test_several_files_keep_their_sentences_and_encoding(tag):
    assert tag(Counting("pos"), b"\xe9\r\n", b"", b"b", b"c\n\n", encoding="cp1252") == (
        "é\tpos1\r\n\r\nb\tpos1\n\nc\tpos1\n\n"
    )
    page = tag(Counting("srl"), "One.", "Two.", text=True, format="html")
    assert (page.count("<html>"), page.count("<section>"), page.count("</html>")) == (1, 2, 1)


@pytest.mark.parametrize("format", ["conll", "jsonl", "senna", "props", "html"])
@pytest.mark.parametrize("content", ["", "\n \n", "# a = b\n-DOCSTART-\n"])
def test_files_without_sentences(tag, format, content):
    assert "pos0" not in tag(Counting("pos", "srl"), content, format=format)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "props"}, "needs a tagger for srl"),
        ({"format": "html"}, "needs a tagger for ner or srl"),
        ({"format": "xml"}, "the formats are"),
        ({"confidence": True}, "--format jsonl"),
        ({"text": True, "predicates": "given"}, "running text marks no predicates"),
        ({"threads": 0}, "--threads"),
    ],
)
def test_choices_that_cannot_be_met(tag, options, message):
    with pytest.raises(InputError, match=message):
        tag(Counting("pos"), "a\n", **options)
