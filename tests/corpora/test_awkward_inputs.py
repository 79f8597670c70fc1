"""Odd but ordinary files, what the formats' own documents allow, what fuzzing found, and the limits."""

import gzip
import io
import json
import os
import random
import subprocess
import sys
import unicodedata
from itertools import chain, repeat

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wordemb import InputError, Vectors
from wordemb.corpora import columns, documents, files, running_text, writers
from wordemb.corpora.batch import Spans, Tags
from wordemb.corpora.columns import read_live
from wordemb.corpora.documents import read_documents
from wordemb.corpora.files import TextStream
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.limits import document_pieces
from wordemb.corpora.segments import tokenize_batch
from wordemb.corpora.spans import SCHEMES, Span, spans_to_tags
from wordemb.corpora.word_pairs import read_word_test
from wordemb.tagging.gazetteer import MAX_LISTS, Gazetteer
from wordemb.tagging.scoring import score, score_file

CONLLU = "{}\t{}\t_\t{}\t_\t_\t0\troot\t_\t_".format


def tag(content, size=1 << 20, label="X", documents=False):
    """Every token gets the tag `label`, and each sentence's first is an entity of that name."""
    data, written = content.encode(), b""
    text = TextStream((data[at : at + size] for at in range(0, len(data), size)), "input")
    for passage in read_live(text, documents=documents):
        tokens = passage.tokens()
        starts = tokens.edges[:-1]
        labels = {
            "pos": Tags([label], np.zeros_like(tokens.ids), tokens.edges),
            "ner": Spans([label], np.zeros_like(starts), starts, starts + 1, tokens.edges),
        }
        if passage.layout.conllu:
            written += writers.fill_conllu(passage, tokens, labels, "iob2", "upos")
        else:
            written += writers.append_columns(passage, tokens, labels, "iob2")
    return written.decode()


def corpus(path):
    return list(read_documents(path, "utf-8", 1, 0))


@pytest.mark.parametrize("kind", ["spaces", "tabs", "commas", "conllu"])
def test_tagging_keeps_every_line_with_its_own_bytes_and_ending(kind):
    generator, separator = random.Random(0), {"spaces": " ", "commas": ","}.get(kind, "\t")
    words = ["Ann", unicodedata.normalize("NFD", "Zoë"), "’s", "-LRB-", "\u00a0", "a\u2028b", "\x85", "#tag", "中"]
    for _ in range(40):
        lines = []  # each as it is, and as it must come back
        for _ in range(generator.randrange(1, 5)):
            lines += [("# id = 1",) * 2] * generator.randrange(2)
            for at, word in enumerate(["It", *generator.choices(words, k=generator.randrange(1, 5))], 1):
                entity = "B-X" if at == 1 else "O"
                if kind == "conllu":
                    lines.append((CONLLU(at, word, "_"), CONLLU(at, word, "X")[:-1] + f"NER={entity}"))
                    lines += [(CONLLU(f"{at}.1", word, "_"),) * 2] * (generator.random() < 0.2)
                else:
                    lines.append((f"{word}{separator}O", separator.join([word, "O", "X", entity])))
            lines += [(generator.choice([" ", "\t"]),) * 2] * generator.randrange(1, 3)
        endings = generator.choices(generator.sample(files.NEWLINES, generator.randrange(1, 4)), k=len(lines))
        before, after = ("".join(map(str.__add__, side, endings)) for side in zip(*lines))
        assert tag(before, generator.choice([1, 13, 1000]), documents=generator.random() < 0.5) == after


def test_a_label_with_a_space_stays_one_column():
    assert tag("a O\n", label="Job Title") == "a O Job_Title B-Job_Title\n"
    assert tag("a\tO\n", label="Job Title") == "a\tO\tJob Title\tB-Job Title\n"


@pytest.mark.parametrize("labels", [["B-X\n"], ["B-a\tb"], [(0, 1, "X\r")]])
def test_a_label_that_would_break_a_row_is_refused(labels):
    with pytest.raises(InputError, match="item 1: a label may not hold"):
        read_labelled([(["a"], labels)], "ner")


def test_conllu_allows_no_space_in_a_tag_and_no_bar_in_misc(write):
    written = tag(CONLLU(1, "a b", "_") + "\n", label="N|c d")
    assert written == CONLLU(1, "a b", "N|c_d")[:-1] + "NER=B-N\\pc d\n"
    assert read_labelled(write(written), "ner").examples[0][:2] == (["a b"], [(0, 1, "N|c d")])


def test_conllu_with_a_first_empty_node_and_bare_document_comments(write):
    sentence = "\n".join([CONLLU("0.1", "x", "_"), CONLLU("1-2", "ab", "_"), CONLLU(1, "_", "X"), CONLLU(2, "#", "Y")])
    examples = read_labelled(write(f"#newdoc\n{sentence}\n\n{sentence}\n\n# newdoc\n{sentence}\n\n"), "pos").examples
    assert examples == [(["_", "#"], ["X", "Y"], document) for document in (0, 0, 1)]


def test_conllu_plus_declares_its_columns(write):
    path = write(
        "# global.columns = ID LEMMA FORM XPOS UPOS NE\n1\tbe\tIs\tVBZ\tAUX\tO\n2\tann\tAnn\tNNP\tPROPN\tB-PER\n"
    )
    assert read_labelled(path, "pos").examples[0][:2] == (["Is", "Ann"], ["AUX", "PROPN"])
    assert read_labelled(path, "pos", column="xpos").examples[0].labels == ["VBZ", "NNP"]


def test_score_does_not_compare_columns_that_hold_no_tags(write):
    for content in (CONLLU(1, "a", "X"), "a - (A0*)\nb b (V*)\n"):
        with pytest.raises(InputError, match="use `wordemb evaluate`"):
            score_file(write(content))


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("marker", ["-DOCSTART-", "-DOCSTART- -X- -X- O", "-DOCSTART-\tO", "-DOCSTART- (1 a b c d)"])
def test_any_spelling_of_a_document_start(write, marker, gap):
    examples = read_labelled(write(f"{marker}{gap}a B-X\nb O\n" * 2), "ner").examples
    assert examples == [(["a", "b"], [(0, 1, "X")], document) for document in (0, 1)]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_files_in_every_scheme_give_the_same_spans(write, scheme):
    spans = [Span(0, 3, "creative-work"), Span(3, 4, "creative-work"), Span(5, 6, "B-movie")]
    path = write("".join(f"{word} {tag}\n" for word, tag in zip("abcdef", spans_to_tags(spans, 6, scheme))))
    assert read_labelled(path, "ner").examples[0].labels == spans


def test_a_label_that_training_never_had_counts_as_missed(write):
    examples = read_labelled(write("a B-PER\nb B-NEW\nc B-NEW\n"), "ner", known_labels=["PER"]).examples
    assert score("ner", examples, [[Span(0, 1, "PER")]]).scores()["recall"] == pytest.approx(100 / 3)


def test_continued_and_referring_arguments(write):
    path = write("man - (A1*)\nwho - (R-A1*)\nseems seem (V*)\nill - (C-A1*)\n")
    [frame] = read_labelled(path, "srl").examples[0].labels
    assert frame.arguments == [(0, 1, "A1"), (1, 2, "R-A1"), (3, 4, "C-A1")]


def test_pieces_of_a_document_are_the_same_from_columns_records_and_python(write):
    lengths = [1500, 499, 1, 2000, 3, 1998, 5]
    in_columns = write("-DOCSTART- O\n" + "".join("a B-X\n" * length + "\n" for length in lengths))
    in_records = [{"tokens": ["a"] * length, "ner": ["B-X"] * length, "doc_id": 1} for length in lengths]
    for source in (in_columns, in_records):
        found = [example.document for example in read_labelled(source, "ner").examples]
        assert found == document_pieces(lengths) == [0, 0, 0, 1, 2, 2, 3]


def test_treebank_tokens_find_rows_that_running_text_made():
    words = tokenize_batch(["The U.S. doesn’t owe John's 3.5 (or 1,000) “dollars”."]).words
    table = Vectors(words, np.eye(len(words)), normalization="nfkc-lower-1")
    tokens = "The U.S. does n't owe John 's 3.5 -LRB- or 1,000 -RRB- `` dollars '' .".split()  # noqa: SIM905
    assert {table.find_row(token, -1) for token in tokens} == set(range(len(words)))


def test_a_packed_pipe_under_an_ascii_locale():
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command, data = [sys.executable, "-m", "wordemb", "info", "-", "--json"], "Zoë B-人\nя O\n".encode("utf-16")
    done = subprocess.run(command, input=gzip.compress(data), env=os.environ | locale, capture_output=True, check=True)
    assert json.loads(done.stdout)["tasks"]["ner"]["labels"] == {"人": 1}


@pytest.mark.parametrize("start", [b"PK\x03\x04\x14\0", b"\xd0\xcf\x11\xe0\xa1\xb1", b"7z\xbc\xaf'\x1c", b"%PDF-1.7"])
def test_workbooks_and_archives_are_named_as_such(write, start):
    for read in (corpus, read_word_test, lambda path: read_labelled(path, "ner")):
        with pytest.raises(InputError, match="save it as text or CSV"):
            read(write(start))


@pytest.mark.parametrize("top", ["```jsonl", "// exported", "# exported"])
def test_json_lines_under_a_comment_are_not_taken_for_text(write, top):
    with pytest.raises(InputError, match=":1: not valid JSON"):
        corpus(write(top + '\n{"text": "a"}\n'))


def parquet(features=None, **fields):
    file, metadata = io.BytesIO(), {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(fields, metadata=metadata), file, compression="none", store_schema=bool(features))
    return file.getvalue()


@pytest.mark.parametrize("damaged", [b"tokens", b"Zoe"])
def test_parquet_whose_names_or_strings_are_not_utf8(write, damaged):
    with pytest.raises(InputError, match="damaged parquet"):
        read_labelled(write(parquet(tokens=[["Zoe"]], ner=[["O"]]).replace(damaged, damaged[:-1] + b"\xff")), "ner")


@pytest.mark.parametrize("kind", ["List", "LargeList", "Sequence", "list"])
def test_class_labels_as_each_version_of_datasets_stores_them(write, kind):
    classes = {"_type": "ClassLabel", "names": ["O", "B-X"]}
    features = {"ner_tags": [classes] if kind == "list" else {"_type": kind, "feature": classes}, "id": [], "x": None}
    path = write(parquet(features, tokens=[["a", "b"]], ner_tags=[[1, 0]]))
    assert read_labelled(path, "ner").examples[0].labels == [(0, 1, "X")]
    with pytest.raises(InputError, match="row 1: the tag -1 stands for a missing label"):
        read_labelled(write(parquet(features, tokens=[["a"]], ner_tags=[[-1]])), "ner")


@pytest.mark.parametrize(
    ("content", "task"),
    [("a B-X\n" * 30 + "b {}\n", "ner"), ("a a (V*)\nb - *\nc - {}\n", "srl"), ("a a (V*)\nb - ({}*\n", "srl")],
)
def test_a_message_quotes_only_the_start_of_a_long_cell(write, content, task):
    path = write(content.format("x" * 5000))
    with pytest.raises(InputError) as caught:
        read_labelled(path, task)
    assert len(str(caught.value)) < len(str(path)) + 150


def test_a_message_lists_only_the_start_of_long_names():
    with pytest.raises(InputError, match=r"one of tokens, x{1,200}, not 3"):
        read_labelled([{"tokens": ["a"], "x" * 5000: ["O"]}], "ner", column=3)


def test_a_word_test_without_questions(write):
    with pytest.raises(InputError, match="holds no word pairs"):
        read_word_test(write(": a section alone\n"))


def test_a_line_is_refused_just_past_the_limit_however_it_arrives(monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_LENGTH", 10)
    assert list(TextStream([b"a\n01234", b"56789\r\n"], "pipe").lines())[1] == (2, "0123456789")
    for chunks in ([b"a\n01234", b"567890\n"], chain([b"a\n"], repeat(b"0"))):
        with pytest.raises(InputError, match="pipe:2: the line is longer than the limit"):
            list(TextStream(chunks, "pipe").lines())


@pytest.mark.parametrize(("start", "filler"), [(b"a O\n\nb O\n", b"# c = d\n"), (b"-DOCSTART- O\n\na O\n", b"\n")])
def test_endless_lines_that_hold_no_token_do_not_fill_the_memory(monkeypatch, start, filler):
    monkeypatch.setattr(columns, "MAX_WAITING_LINES", 100)
    with pytest.raises(InputError, match=r"pipe:3: .* past the limit of 100 lines"):
        list(read_live(TextStream(chain([start], repeat(filler * 10)), "pipe"), documents=True))


def test_a_first_line_of_megabytes_is_not_studied_as_a_row(write):
    for read in (tag, lambda content: read_labelled(write(content), "pos")):
        with pytest.raises(InputError, match=":1: the line is too long for a row of columns"):
            read("a " * columns.SAMPLE_CHARACTERS + "\n")


def test_a_run_of_stops_and_quotes_is_not_gone_through_from_each_stop(monkeypatch):
    looks, closes = [], running_text._closes
    monkeypatch.setattr(running_text, "_closes", lambda *gap: looks.append(gap) or closes(*gap))
    assert len(running_text.split_documents(['."' * 900 + "a"]).starts) == 1801
    assert len(looks) < 20 * 1801


def test_an_article_that_is_never_closed_comes_in_pieces(write, monkeypatch):
    monkeypatch.setattr(documents, "_LONGEST_ARTICLE", 5)
    assert corpus(write('<doc id="1">\n' + "a b\n" * 5)) == ["a b\na b", "a b\na b", "a b"]


def test_too_many_types_of_name(write):
    with pytest.raises(InputError, match=f"limit of {MAX_LISTS}"):
        Gazetteer.read([write("".join(f"name {n}\tT{n}\n" for n in range(MAX_LISTS + 1)))], "utf-8")
