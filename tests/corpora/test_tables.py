"""Files as spreadsheets save them. Python's csv module writes them, and reads back what `tag` wrote."""

import csv
import io
import random

import numpy as np
import pytest

from wordemb import InputError
from wordemb.corpora import writers
from wordemb.corpora.batch import Tags
from wordemb.corpora.columns import read_live
from wordemb.corpora.documents import read_documents
from wordemb.corpora.files import TextStream
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.word_pairs import read_word_test
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.tagging.scoring import score_file

SENTENCES = [
    [("Ann", "NNP", "B-PER"), (",", ",", "O"), ('"', '"', "O"), ("New York", "NNP", "B-LOC"), ("won", "VBD", "O")],
    [("#", "#", "O"), ("1,000", "CD", "O"), (";", ":", "O"), ('a"b', "NN", "O"), ('"so"', "RB", "O")],
    [("It", "PRP", "O"), ("is", "VBZ", "O"), ("Zoë", "NNP", "B-PER"), (".", ".", "O")],
]
TOKENS = [[row[0] for row in rows] for rows in SENTENCES]
SPANS = [[(0, 1, "PER"), (3, 4, "LOC")], [], [(2, 3, "PER")]]
ROWS = [list(row) for rows in SENTENCES for row in [*rows, ("", "", "")]]
HEADER = ["Word", "POS", "Tag"]
SHEETS = {
    "plain": ROWS,
    "header": [HEADER, *ROWS],
    "title": [["My names", "", ""], ["", "", ""], HEADER, *ROWS],
    "no O": [HEADER, *([word, pos, tag.removeprefix("O")] for word, pos, tag in ROWS)],
    "notes": [[*HEADER, "Notes"], *([*row, "look it up" if row[0] == "won" else ""] for row in ROWS)],
    "sentence on its first row": [
        ["Sentence #", *HEADER],
        *(["" if at else f"Sentence: {n}", *row] for n, rows in enumerate(SENTENCES) for at, row in enumerate(rows)),
    ],
    "pandas": [
        ["", *HEADER, "sentence_id"],
        *([5 * n + at, *row, n] for n, rows in enumerate(SENTENCES) for at, row in enumerate(rows)),
    ],
}


@pytest.fixture(params=[(mark, quoting) for mark in ",;\t" for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)], ids=str)
def sheet(request):
    def save(rows):
        file = io.StringIO()
        csv.writer(file, delimiter=save.separator, quoting=request.param[1]).writerows(rows)
        return file.getvalue()

    save.separator = request.param[0]
    save.load = lambda text: list(csv.reader(io.StringIO(text, newline=""), delimiter=save.separator, strict=True))
    return save


def tag(content, name, write=lambda *arguments: writers.append_columns(*arguments, "iob2"), size=1 << 20):
    """The tokens, and the file with the tag `name` on each."""
    data, found, written = content.encode(), [], b""
    for passage in read_live(TextStream((data[at : at + size] for at in range(0, len(data), size)), "input")):
        tokens = passage.tokens()
        assert len(set(tokens.words)) == len(tokens.words)
        found += tokens.by_sentence()
        written += write(passage, tokens, {"pos": Tags([name], np.zeros_like(tokens.ids), tokens.edges)})
    return found, written.decode()


@pytest.mark.parametrize("kind", SHEETS)
def test_labelled_sheets(write, sheet, kind):
    path = write(sheet(SHEETS[kind]).encode("utf-8-sig"))
    assert [example[:2] for example in read_labelled(path, "ner").examples] == list(zip(TOKENS, SPANS))
    assert read_labelled(path, "pos").examples[0].labels == [row[1] for row in SENTENCES[0]]
    assert list(read_documents(path, "utf-8", 1, 0)) == TOKENS


@pytest.mark.parametrize("kind", SHEETS)
def test_a_tagged_sheet_has_one_more_column(sheet, kind):
    tokens, written = tag(sheet(SHEETS[kind]), ',;"')
    assert tokens == TOKENS
    for before, after in zip(sheet.load(sheet(SHEETS[kind])), sheet.load(written), strict=True):
        assert after == before + (["pos"] if "Word" in before else [',;"'] if any(before[1:]) else [])


def test_a_sheet_of_words_alone():
    assert tag('He\nsaid\n","\n""""\n"1,5"\n', "X")[0] == [["He", "said", ",", '"', "1,5"]]


@pytest.mark.parametrize("tokens", [['"', "so", '"'], ['"so"', "it", "is"], ['""""', '"', "a"], ['"a', "b", 'c"']])
def test_in_plain_columns_quotation_marks_are_tokens(tokens):
    assert tag("".join(f"{token}\tO\n" for token in tokens), '"') == ([tokens], "".join(f'{t}\tO\t"\n' for t in tokens))


def test_separators_within_spaced_columns_are_not_taken_for_csv():
    assert tag("1,000\n\n", "X")[0] == [["1,000"]]
    assert tag("walked V;PST\ncats N;PL\nthem Case=Acc,Dat;PL\n", "X")[0] == [["walked", "cats", "them"]]


def test_a_space_after_each_comma():
    assert tag('word, tag\nAnn, B-PER\n",", O\nNew York, B-LOC\n', "X")[0] == [["Ann", ",", "New York"]]


@pytest.mark.parametrize("row", ["1,000,O", ",,O"])
def test_a_comma_without_quotes_is_refused(write, row):
    content = f"Ann,B-PER\nwon,O\n{row}\nso,O\n"
    for read in (lambda: tag(content, "X"), lambda: read_labelled(write(content), "ner")):
        with pytest.raises(InputError, match=r":3: expected 2 columns.* a comma must be in quotes"):
            read()


def test_a_cell_left_empty_among_os_is_refused(write, sheet):
    with pytest.raises(InputError, match=":3: a token has no tag"):
        read_labelled(write(sheet([["Ann", "B-PER"], ["won", "O"], ["Oslo", ""], ["so", "O"]])), "ner")


def test_roles_in_a_sheet(write, sheet):
    rows = [["Yes", "-", "", ""], [""] * 4, ["He", "-", "(A0*)", "(A0*)"], ["left", "leave.01", "(V*)", "*"]]
    rows += [[",", "-", "*", "*"], ["ate", "eat.01", "*", "(V*)"]]
    examples = read_labelled(write(sheet(rows)), "srl").examples
    assert [example.tokens for example in examples] == [["Yes"], ["He", "left", ",", "ate"]]
    assert [(frame.predicate, frame.roleset) for frame in examples[1].labels] == [(1, "leave.01"), (3, "eat.01")]


def test_conllu_that_has_been_through_a_sheet_comes_back_valid(write, sheet):
    def rows(upos):
        words = ([str(at), word, "_", upos, *"_____", "A=b,c"] for at, word in enumerate(TOKENS[0], 1))
        return [['# text = Ann, "New York won', *[""] * 9], *words, [""] * 10]

    assert read_labelled(write(sheet(rows("X"))), "pos").examples[0][:2] == (TOKENS[0], ["X"] * 5)
    _, written = tag(sheet(rows("X")), "Y", lambda *arguments: writers.fill_conllu(*arguments, "iob2", "upos"))
    assert written == "".join("\t".join(row).rstrip("\t") + "\r\n" for row in rows("Y"))


def test_conllu_with_empty_cells_is_refused(sheet):
    with pytest.raises(InputError, match=r"no cell may be empty|:3: expected 10 columns"):
        tag(sheet([["# a, b", *[""] * 9], *([at, "a", *"_" * 7, "_" * (at == 1)] for at in (1, 2, 3))]), "X")


def test_a_sheet_is_scored(write, sheet):
    rows = [["Ann", "B-PER", "B-PER"], [",", "", "O"], ["Oslo", "B-LOC", "O"]]
    assert score_file(write(sheet(rows))).scores() == pytest.approx(
        {"precision": 100, "recall": 50, "f1": 200 / 3, "accuracy": 200 / 3}
    )


def test_any_words_survive_a_sheet(sheet):
    generator = random.Random(0)
    for _ in range(20):
        words = ["".join(generator.choices('ab",;é', k=generator.randrange(1, 4))) for _ in range(30)]
        assert tag(sheet([["word", "tag"], *([word, "O"] for word in words)]), "X")[0] == [words]


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "pipe"])
@pytest.mark.parametrize("texts", [['"Why?" he asked; then, left.', "So it is."], ["One\n\ntwo, three.", "A b."]])
def test_corpus_sheets(write, sheet, name, texts):
    titles = [] if name == "pipe" else [["Reviews", "", ""], ["", "", ""]]
    rows = [*titles, ["id", "Text", "label"], *([at, text, "good"] for at, text in enumerate(texts)), ["", "", ""]]
    assert list(read_documents(write(sheet(rows), name), "utf-8", 1, 0)) == texts


@pytest.mark.parametrize(
    ("content", "name", "texts"),
    [
        ("", "a.csv", []),
        ('text\tlabel\n"Why?" he asked\t1\n"Open\t0\nshut"\t1\n', "a.tsv", ['"Why?" he asked', '"Open', 'shut"']),
        (
            "text,label\n很好。,GOOD\n很棒。,GOOD\n,\n不好。,BAD\n很差。,BAD\n",
            "a.csv",
            ["很好。", "很棒。", "不好。", "很差。"],
        ),
    ],
)
def test_other_corpus_tables(write, content, name, texts):
    assert list(read_documents(write(content, name), "utf-8", 1, 0)) == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,text\n1,A b.\n2,"C d.\n3,E f.\n', ":3: .*a cell in quotes must end with one"),
        ("id,text\n1,A b, c d.\n", ":2: 3 fields, but the header has 2"),
        ("id,title\n1,A b c.\n", ":1: expected a header with a field named 'text', not 'id,title'"),
    ],
)
def test_faults_in_corpus_tables(write, content, message):
    with pytest.raises(InputError, match=message):
        list(read_documents(write(content, "a.csv"), "utf-8", 1, 0))


PAIRS = [["tiger", "cat", "7.35"], ["New York", "1,000", "5"], ["bread", 'a"b', "0.5"]]


@pytest.mark.parametrize("top", [[], [["Word 1", "Word 2", "Human (mean)"]], [["Title", "", ""], ["a", "b", "score"]]])
def test_word_pairs(write, sheet, top):
    rows = [[*row[:2], row[2].replace(".", ",") if sheet.separator == ";" else row[2]] for row in PAIRS]
    found = read_word_test(write(sheet([*top, *rows, ["", "", ""]])))
    assert found == ([tuple(row[:2]) for row in PAIRS], [7.35, 5, 0.5])


@pytest.mark.parametrize("line", [1, 2])
@pytest.mark.parametrize("score", ["", "n/a", "NaN", "７．５", "1e999"])
def test_a_pair_without_a_score_is_neither_a_title_nor_scored_by_the_next_column(write, sheet, score, line):
    rows = [[*row, "1.5"] for row in PAIRS]
    rows.insert(line - 1, ["sun", "moon", score, "1.5"])
    with pytest.raises(InputError, match=f":{line}: expected two words and a score"):
        read_word_test(write(sheet(rows)))


def test_analogies(write, sheet):
    rows = [[": family", "", "", ""], ["boy", "girl", "he", "she"], ["king", "queen", "he", "she"]]
    assert read_word_test(write(sheet(rows))).sections == {"family": list(map(tuple, rows[1:]))}


NAMES = [["Acme, Inc.", "ORG"], ["New York", "LOC"], ["Oslo", "LOC"], ["Rome", "loc"]]


@pytest.mark.parametrize(
    "rows", [NAMES, [row[::-1] for row in NAMES], [["id", "Name", "Type"], *([7, *row] for row in NAMES)]]
)
def test_gazetteers(write, sheet, rows):
    found = Gazetteer.read([write(sheet(rows), "names.csv")], "utf-8")
    assert found.lists == {"ORG": ["acme,inc."], "LOC": ["newyork", "oslo", "rome"]}


@pytest.mark.parametrize(
    ("content", "name", "lists"),
    [
        ("# From the census\nParis, Texas\nRome, NY\n", "towns.TXT", {"towns": ["paris,texas", "rome,ny"]}),
        ('"Paris, Texas"\nOslo\n', "towns.csv", {"towns": ["oslo", "paris,texas"]}),
        ("Oslo,LOC\nAnn Lee,PER\nRome,LOC\n", "a.txt", {"LOC": ["oslo", "rome"], "PER": ["annlee"]}),
        ("LOC\u00a0New York\nPER Ann\n", "a.txt", {"LOC": ["newyork"], "PER": ["ann"]}),
    ],
)
def test_other_gazetteers(write, content, name, lists):
    assert Gazetteer.read([write(content, name)], "utf-8").lists == lists
