import random
from functools import partial

import numpy as np
import pytest

from wordemb import InputError
from wordemb.corpora import column_lines, columns
from wordemb.corpora.columns import read_live, read_sentences, sample_layout
from wordemb.corpora.files import TextStream
from wordemb.corpora.limits import Pieces
from wordemb.corpora.strings import Strings, join_rows


def stream(content, size=1 << 20):
    data = content.encode()
    return TextStream((data[at : at + size] for at in range(0, len(data), size)), "input")


def read(content, size=1 << 20):
    try:
        return list(read_sentences(stream(content, size), sample_layout(stream(content))))
    except InputError as error:
        return str(error)


def test_strings_are_interned_and_joined():
    generator = random.Random(0)
    words = ["".join(generator.choices("ab é中😀\0", k=generator.randrange(5))) for _ in range(3000)]
    distinct, ids = Strings.of(words).intern()
    assert distinct == list(dict.fromkeys(words))
    assert [distinct[number] for number in ids] == words
    numbers = [0, 9, 10, 99, 100, 12345678901]
    rows = join_rows([Strings.of(words[:6]), "→", Strings.of_numbers(np.array(numbers))])
    assert rows.tolist() == [f"{word}→{number}" for word, number in zip(words, numbers)]


def awkward_file(generator):
    words = ["a", "Ann", "é中", "#", "#tag", "-", "-D", "New York", " ", "\u00a0", "", "1", "-DOCSTART-", " b"]
    separator, kind = generator.choice([" ", "\t", "  ", "\t\t"]), generator.randrange(6)
    lines = {4: [separator.join(["word", "tag"])], 5: [separator.join(["sentence_id", "word", "tag"])]}.get(kind, [])
    for sentence in range(generator.randrange(1, 6)):
        for place in range(1, generator.randrange(2, 8)):
            word = generator.choice(words if generator.random() < 0.2 else words[:3])
            index = str(place) if generator.random() < 0.9 else generator.choice(["1-2", "1.1"])
            rows = [[word], [word, "NN", "O"], [index, word, "B-X"], [index, word, *"_" * 8], [word, "O"]]
            row = separator.join([*rows, [str(sentence), word, "O"]][kind])
            lines.append(generator.choice([""] * 15 + [" ", "\t"]) + row + generator.choice([""] * 6 + [" ", "\t"]))
            if generator.random() < 0.1:
                lines.append(generator.choice(["# a = b", "# newdoc", "-DOCSTART- O", "#\tsource", "x", "a b\tc"]))
        lines += generator.choice([[""], [""], [" ", ""], []])
    return "\n".join(lines)


def test_the_kernel_reads_as_the_layouts_rules_do_in_blocks_of_any_size(monkeypatch):
    generator, scan = random.Random(0), column_lines._scan
    files = [awkward_file(generator) for _ in range(200)]
    found = [read(content) for content in files]
    assert found == [read(content, 23) for content in files]

    def leave_every_row_to_the_rules(data, done, *settings):
        scan(data, done, *settings)
        kinds = column_lines.Lines(*settings[-1][:, done:]).kinds
        kinds[kinds == column_lines.TOKEN] = column_lines._UNUSUAL

    monkeypatch.setattr(column_lines, "_scan", leave_every_row_to_the_rules)
    assert found == [read(content) for content in files]


@pytest.mark.parametrize("size", [1, 5, 1000])
@pytest.mark.parametrize("marker", ["-DOCSTART- O\n\n", "-DOCSTART- O\n", "# newdoc id = a\n", "#begin document (a)\n"])
def test_documents_and_their_pieces(monkeypatch, marker, size):
    monkeypatch.setattr(columns, "Pieces", partial(Pieces, size=5))
    two = "a O\nb O\n\n"
    content = two * 2 + marker + two * 7 + marker * 2 + two * 2 + marker + "c O"
    expected = [0, 1, 2, 2, 2, 3, 3, 3, 4, 5, 5, 6]
    assert [rows.document for rows in read(content, size)] == expected
    passages = list(read_live(stream(content, size), documents=True))
    assert [number for passage in passages for number in dict.fromkeys(passage.tokens().documents)] == list(range(7))
    assert [line for passage in passages for line in passage.lines] == content.splitlines()


def test_what_is_complete_does_not_wait_for_more():
    def chunks():
        yield b"a O\nb O\n\n-DOCSTART- O\n\nc O\n\n"
        yield b"d O\n\n-DOCSTART- O\n"
        raise AssertionError("read too far")

    passages = read_live(TextStream(chunks(), "pipe"), documents=True)
    assert next(passages).tokens().by_sentence() == [["a", "b"]]
    assert next(passages).tokens().by_sentence() == [["c"], ["d"]]
