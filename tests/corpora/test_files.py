import bz2
import gzip
import lzma

import pytest

from wordemb import InputError
from wordemb.corpora import files
from wordemb.corpora.files import TextStream, open_output, open_text

TEXT = "Zoë 1\n\nнет 2\n"


def lines(path, encoding="utf-8"):
    with open_text(path, encoding) as text:
        return list(text.lines())


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.rstrip().encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("utf-16"),
        gzip.compress(TEXT.encode()),
        bz2.compress(TEXT[:3].encode()) + bz2.compress(TEXT[3:].encode()),
        lzma.compress(TEXT.encode("utf-16")),
    ],
)
def test_every_way_of_saving_gives_the_same_lines(write, content):
    assert lines(write(content, "a name with spaces")) == [(1, "Zoë 1"), (2, ""), (3, "нет 2")]


def test_chunks_may_end_anywhere():
    content = TEXT.replace("\n", "\r\n").encode()
    text = TextStream((content[at : at + 1] for at in range(len(content))), "pipe")
    assert [line for _, line in text.lines()] == TEXT.splitlines()


def test_other_encodings_are_named_and_never_guessed(write):
    path = write("one\nZoë\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"input.txt:2: .*--encoding"):
        lines(path)
    assert lines(path, "cp1252")[1] == (2, "Zoë")
    with pytest.raises(InputError, match="UTF-16"):
        lines(write("one\n".encode("utf-16-le")))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_output_is_compressed_by_name_and_truncation_is_noticed(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    with open_output(path) as output:
        output.write(TEXT.encode() * 1000)
    assert path.stat().st_size < 1000
    assert len(lines(path)) == 3000
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=f"out.{suffix}"):
        lines(path)


def test_failed_output_leaves_the_old_file(write):
    path = write("precious")
    with pytest.raises(ZeroDivisionError), open_output(path) as output:
        output.write(b"half")
        raise ZeroDivisionError
    assert [file.read_text() for file in path.parent.iterdir()] == ["precious"]


def test_long_lines_are_refused_or_broken_at_spaces(monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_LENGTH", 100)
    monkeypatch.setattr(files, "_CHUNK_BYTES", 20)
    chunks = [b"rd word wo"] * 30
    with pytest.raises(InputError, match="limit"):
        list(TextStream(chunks, "pipe").blocks())
    blocks = TextStream(chunks, "pipe").blocks(break_long_lines=True)
    assert "".join(block.text for block in blocks).split() == b"".join(chunks).decode().split()
    unspaced = TextStream(["中文".encode() * 5] * 30, "pipe").blocks(break_long_lines=True)
    assert "".join(block.text[:-1] for block in unspaced) == "中文" * 150
