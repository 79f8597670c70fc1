import json
from pathlib import Path

import numpy as np
import pytest

from wordemb import InputError
from wordemb.corpora.labelled import list_sources, read_labelled, read_tasks
from wordemb.corpora.spans import Frame, Span

TOKENS = [["राम", "ली", "जीते"], ["हाँ", "सीता"]]
TAGS = [["B-व्यक्ति", "I-व्यक्ति", "O"], ["O", "B-व्यक्ति"]]
SPANS = [[(0, 2, "व्यक्ति")], [(1, 2, "व्यक्ति")]]
EXPECTED = list(zip(TOKENS, SPANS, [0, 1]))
SHAPES = {
    "tags": list(zip(TOKENS, TAGS)),
    "tags in lists": [list(pair) for pair in zip(TOKENS, TAGS)],
    "arrays": [(np.array(tokens), np.array(tags)) for tokens, tags in zip(TOKENS, TAGS)],
    "spans": list(zip(TOKENS, SPANS)),
    "nltk": [list(zip(*pair)) for pair in zip(TOKENS, TAGS)],
    "nltk triples": [[(token, "X", tag) for token, tag in zip(*pair)] for pair in zip(TOKENS, TAGS)],
    "dicts": [{"text": "", "words": tokens, "ner_tags": tags} for tokens, tags in zip(TOKENS, TAGS)],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_python_data(shape):
    data = SHAPES[shape]
    assert read_labelled(iter(data), "ner").examples == EXPECTED
    assert read_labelled(data[1:], "ner").examples == [(TOKENS[1], SPANS[1], 0)]  # two tokens read both ways
    assert list_sources(data)[0] is data
    assert [len(list_sources(train)) for train in (iter(data), [data, data], [data, "a.txt"])] == [1, 2, 2]


def test_files_as_sources():
    assert list_sources("a.txt") == ["a.txt"]
    assert list_sources(("b.txt", Path("a"), "hf:a/b")) == ["b.txt", Path("a"), "hf:a/b"]
    assert list_sources(iter(["b.txt", "a.txt"])) == ["a.txt", "b.txt"]


def test_names_hold_no_folders_or_credentials(write, server):
    server.files["/sets/train.txt"] = b"a B-X\n"
    assert read_labelled(f"{server.url}/sets/train.txt?token=se/cret", "ner").name == "train.txt"
    assert read_labelled(write("a B-X\n"), "ner").name == "input.txt"


@pytest.mark.parametrize(
    "frame",
    [
        ["B-A0", "B-V", "O"],
        ["(A0*)", "(V*)", "*"],
        Frame(1, [Span(0, 1, "A0"), Span(1, 2, "V")]),
        (1, [(0, 1, "A0")]),
        {"predicate": 1, "tags": ["S-A0", "S-V", "O"]},
    ],
)
def test_frames(frame):
    examples = read_labelled([(TOKENS[0], [frame]), (TOKENS[1], [])], "srl").examples
    assert [example.labels for example in examples] == [[(1, [(0, 1, "A0"), (1, 2, "V")], None)], []]


def test_json_lines_as_tag_writes_them(write):
    frame = {"predicate": 1, "roleset": "go.01", "tags": ["B-A0", "B-V"]}
    row = {"tokens": ["Ann", "went"], "xpos": ["NNP", "VBD"], "pos": ["PROPN", "VERB"], "ner": ["B-PER", "O"]}
    lines = [json.dumps(row | {"srl": [frame], "doc_id": name}) + "\n" for name in "aab"]
    found = read_tasks(write("".join(lines)), dict.fromkeys(["pos", "xpos", "chunk", "ner", "srl"], ()))
    assert {task: labelled.examples[0].labels for task, labelled in found.items()} == {
        "pos": row["pos"],
        "xpos": row["xpos"],
        "ner": [(0, 1, "PER")],
        "srl": [(1, [(0, 1, "A0"), (1, 2, "V")], "go.01")],
    }
    assert [example.document for example in found["ner"].examples] == [0, 0, 1]
    with pytest.raises(InputError, match=r"input\.txt:2: not valid JSON"):
        read_labelled(write(lines[0] + lines[1][:-5]), "ner")


def test_unnamed_labels_serve_only_the_tasks_they_fit():
    known = {"pos": ["NOUN"], "ner": ["व्यक्ति"], "srl": ["V"]}
    assert list(read_tasks(SHAPES["tags"], known)) == list(read_tasks(SHAPES["spans"], known)) == ["ner"]


def test_ranges_among_the_words_are_left_out():
    row = {"tokens": ["du", "de", "le"], "upos": ["_", "ADP", "DET"], "head": ["None", "2", "0"]}
    assert read_labelled([row], "pos").examples == [(["de", "le"], ["ADP", "DET"], 0)]


@pytest.mark.parametrize(
    ("item", "task", "message"),
    [
        ((["a", "b"], ["O"]), "ner", "2 tokens, but 1 tags"),
        ((["a"], [3]), "pos", "the tag 3 is a number with no name"),
        ((["a"], [None]), "pos", "expected a string"),
        ((["a"], ["PER"]), "ner", "expected O or a tag"),
        (("a b", ["O", "O"]), "ner", "expected a list of tokens"),
        (([1], ["O"]), "ner", "expected 'tokens' to be a list of strings"),
        ((["a"], [(0, 2, "X")]), "ner", "the span .* is not within"),
        ((["a", "b"], [(0, 2, "X"), (1, 2, "Y")]), "ner", "the span .* overlaps"),
        ((["a"] * 2001, []), "ner", "the sentence has more than the limit"),
        ((["a"], [["B-A0"]]), "srl", "a frame has no V"),
        ((["a"], [(1, [])]), "srl", "a predicate must be a position"),
    ],
)
def test_mistakes_name_the_item(item, task, message):
    good = (TOKENS[0], [["B-V", "O", "O"]] if task == "srl" else TAGS[0])
    with pytest.raises(InputError, match=f"item 2: {message}"):
        read_labelled([good, item], task)
