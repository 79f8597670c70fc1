import random

import numpy as np
import pytest
from gensim.models import KeyedVectors

from wordemb import InputError, Vectors, load_vectors


@pytest.fixture
def table():
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(6, 5)) * 10.0 ** generator.integers(-8, 8, (6, 5))
    return Vectors(["3", "Café", "\u00a0", '"', "#", "中"], rows)


def assert_same(found, expected):
    assert found.index_to_key == expected.index_to_key
    np.testing.assert_array_equal(found.vectors, expected.vectors)


@pytest.mark.parametrize("name", ["out", "out.gz"])
@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
def test_exports_read_back_exactly_here_and_in_gensim(table, tmp_path, format, name):
    table.export(tmp_path / name, format)
    options = {"binary": format == "word2vec-binary", "no_header": format == "glove"}
    assert_same(load_vectors(tmp_path / name), table)
    assert_same(KeyedVectors.load_word2vec_format(str(tmp_path / name), **options), table)


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
def test_any_words_and_numbers_survive_every_format(tmp_path, format):
    generator, numbers = random.Random(0), np.random.default_rng(0)
    for _ in range(60):
        pieces = [*'aB1.-e#",é中😀\u00a0\u2028\x85', "nan", "0.5"]
        words = dict.fromkeys(["the", *("".join(generator.choices(pieces, k=generator.randint(1, 3))) for _ in "abc")])
        rows = numbers.normal(size=(len(words), generator.choice([2, 3, 50]))) * 10.0 ** generator.randint(-30, 10)
        table = Vectors(generator.sample(list(words), len(words)), rows.round() if generator.random() < 0.2 else rows)
        table.export(tmp_path / "out", format)
        assert_same(load_vectors(tmp_path / "out"), table)


@pytest.mark.parametrize("ending", [b"", b"\n"])
def test_binary_rows_end_either_way_and_the_first_of_duplicates_is_kept_with_a_note(write, caplog, ending):
    rows = (word + np.float32([at, 0.1]).tobytes() + ending for at, word in enumerate([b"US ", b"us ", b"US "]))
    assert_same(load_vectors(write(b"3 2\n" + b"".join(rows))), Vectors(["US", "us"], np.array([[0, 0.1], [1, 0.1]])))
    assert "1 duplicate words, such as 'US'" in caplog.text


@pytest.mark.parametrize("binary", [False, True])
def test_gensims_files_open(table, tmp_path, binary):
    theirs = KeyedVectors(5)
    theirs.add_vectors(table.index_to_key, table.vectors)
    theirs.save_word2vec_format(str(tmp_path / "theirs"), binary=binary)
    assert_same(load_vectors(tmp_path / "theirs"), table)


def test_a_binary_file_may_start_with_a_long_word(write):
    assert load_vectors(write(b"1 1\n" + b"a" * 300 + b" " + np.float32(3).tobytes())).vectors.tolist() == [[3]]


def test_a_control_character_as_a_word_does_not_make_text_binary(write):
    assert load_vectors(write("1 2\n\x03 -0.03125 4\n")).vectors.tolist() == [[-0.03125, 4]]


def test_projector(table, tmp_path):
    table.export(tmp_path / "out.tsv")
    words = (tmp_path / "out.metadata.tsv").read_text("utf-8").split("\n")[:-1]
    assert_same(Vectors(words, np.loadtxt(tmp_path / "out.tsv", "f4", delimiter="\t")), table)


@pytest.mark.parametrize(
    "text",
    [
        "3 2\nA 1 2 \nroute 66 3 4 \nb 5 6 \n",
        "\ufeffA 1 2\r\nroute 66 3 4\r\n\r\nb 5 6",
        "A\t1\t2\nroute 66\t3\t4\nb\t5\t6\n",
        "  A  1 2\nroute 66  3  4\nb  5  6\n",
        "A 1 2\nroute 66 3 4\nb 5 6\nA 7 8\n",
    ],
)
def test_text_as_people_save_it(write, text):
    assert_same(load_vectors(write(text)), Vectors(["A", "route 66", "b"], np.arange(1, 7).reshape(3, 2)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no vectors"),
        ("3 2\na 1 2\nb 3 4\n", ":1: the header says 3 words"),
        ("2 2\na 1 2 3\nb 3 4 5\n", ":1: the header says 2 dimensions"),
        ("a 1 2\nb 3 4\nc 5", ":3: expected"),
        ("a 1 2\nb nan 4\nc 5 6\n", ":2: expected 2 finite"),
        ("a 1.0 2.0\nb 3.0 4.0 5.0\nc 1.0 2.0\n", ":2: .* there are more"),
        ("0.5\t1.0\n0.25\t2.0\n", ":1: the rows hold numbers only"),
        ("a,0.5,1.5\n", ":1: expected a word and its numbers, between spaces or tabs"),
        ("a\t0,5\t1,5\n", ":1: .*with a point for decimals"),
        ("a 1\nb 2\nc\n", ":3: expected 1 finite"),
        ("999999999999 2\na 1 2\n", ":1: the header says 999,999,999,999 words"),
        ("1 99999999999\n", ":1: expected a word and 1 to"),
        (b"2 2\na " + np.float32([1, 2]).tobytes() + b"b \0\0", "truncated"),
        (b"2 1\na b \0\0\0?\nc \0\0\0?", "damaged somewhere"),
        (b"1 2\na " + np.float32([1, np.inf]).tobytes(), "not finite"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_damage_is_an_error(write, content, message):
    with pytest.raises(InputError, match=message):
        load_vectors(write(content))


def test_senna(write, tmp_path):
    write("PADDING\nUNKNOWN\n0\nfrance\n", "senna/hash/words.lst")
    write("0 0\n0 1\n1 0\n1 1\n", "senna/embeddings/embeddings.txt")
    load_vectors(tmp_path / "senna").save(tmp_path / "model")
    assert load_vectors(tmp_path / "model")[["1984", "France"]].tolist() == [[1, 0], [1, 1]]


def test_words_in_a_plot_stay_text(tmp_path):
    table = Vectors(["<script>x</script>", "$\\frac$", "a&b"], np.eye(3) + 0.1)
    table.plot(["<script>x</script>"], tmp_path / "map.html")
    page = (tmp_path / "map.html").read_text()
    assert "<script>" not in page
    assert all(label in page for label in (">&lt;script&gt;x&lt;/script&gt;</text>", ">$\\frac$<", ">a&amp;b<"))
    table.plot(["a&b"], tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
def test_an_empty_word_is_exported_as_an_underscore(tmp_path, format):
    Vectors(["", "a"], np.array([[0.5, 1], [2, 3]])).export(tmp_path / "vectors", format)
    again = load_vectors(tmp_path / "vectors")
    assert (again.index_to_key, again.vectors.tolist()) == (["_", "a"], [[0.5, 1], [2, 3]])
