import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wordemb import InputError
from wordemb.corpora.sources import find_sources

TEXTS = ["One, two.", "Three four."]


def read(corpus, skip=0):
    return [document for source in find_sources(corpus) for document in source.read(skip)]


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


FORMATS = {
    "plain": "\n".join(TEXTS),
    "lines": "".join(json.dumps({"id": 1, "text": text}) + "\n\n" for text in TEXTS),
    "a.parquet": parquet(id=[1, 2], text=TEXTS),
    "packed": gzip.compress(parquet(text=TEXTS)),
    "a.csv": 'id,Text\n1,"One, two."\n2,Three four.\n',
    "a.tsv": "text\tlabel\nOne, two.\t1\nThree four.\t0\n",
    "wiki_00": "".join(f'<doc id="1" title="T">\n{text}\n</doc>\n' for text in TEXTS),
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats_need_no_flag(write, name):
    path = write(FORMATS[name], name)
    assert read(path) == TEXTS
    assert read(path, skip=1) == TEXTS[1:]


def test_labelled_files_give_their_tokens(write):
    path = write("-DOCSTART- O\n\nAnn B-PER\nis O\nwell-known O\n\nYes O\n. O\n")
    assert read(path) == [["Ann", "is", "well-known"], ["Yes", "."]]


def test_verse_is_not_taken_for_columns(write):
    assert read(write("राम घर गया\nवह कल आया\n\nसब लोग सोए\nहम यहाँ हैं\n"))[0] == "राम घर गया"
    assert read(write("我喜欢猫。\n他喜欢狗。\n\n今天很好。\n我们去。\n")) == [
        "我喜欢猫。 他喜欢狗。",
        "今天很好。 我们去。",
    ]


def test_folders_globs_and_lists(write, tmp_path):
    paths = [write(TEXTS[0], "corpus/a.txt"), write(TEXTS[1], "corpus/deep/b.txt")]
    write("hidden", "corpus/.notes")
    write("{}", "corpus/model/wordemb.json")
    for corpus in (
        tmp_path / "corpus",
        f"{tmp_path}/corpus/**/*.txt",
        paths,
        list(map(str, paths)),
        set(map(str, paths)),
    ):
        assert read(corpus) == TEXTS


def test_iterables_hold_the_documents():
    assert read(TEXTS) == read(iter(TEXTS)) == TEXTS
    assert read([("a", "b"), ["c"]]) == [["a", "b"], ["c"]]
    with pytest.raises(InputError, match="item 2"):
        read(["text", 3])
    with pytest.raises(InputError, match=r"misspelt\.txt: no such"):
        read(["misspelt.txt"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a"}\n{"text": "b\n', ":2: not valid JSON"),
        ('{"text": "a"}\n{"title": "b"}\n', ":2: no field named 'text'"),
        ('{"text": 3}\n', ":1: the text field"),
        ('[{"text": "a"}]', ":1: a JSON array"),
        (parquet(text=TEXTS)[:-20], ": truncated or damaged parquet"),
    ],
)
def test_malformed_files_are_named_with_their_line(write, content, message):
    with pytest.raises(InputError, match=f"input.txt{message}"):
        read(write(content))


@pytest.mark.parametrize("name", ["doc-2020.txt", "doc-2021.txt", "json-2020.jsonl"])
def test_real_wikiextractor_output(data, name):
    documents = read(data / "wikipedia-raw" / f"wikiextractor-{name}")
    assert len(documents) > 10
    assert not any("<doc" in document or '"url"' in document for document in documents)
