import gzip
import io
import json
import logging
import os
import random
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wordemb
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.sources import find_sources
from wordemb.errors import InputError

WIKIPEDIA = "wikimedia/wikipedia"
ROWS = [f"article {number} {random.Random(number).randbytes(200).hex()}" for number in range(1200)]
SHARDS = [ROWS[:900], ROWS[900:]]
CARD = b"""---
configs:
- config_name: 20231101.en
  data_files: [{split: train, path: 20231101.en/train-*}]
- config_name: 20231101.de
  data_files: [{split: train, path: 20231101.de/train-*}, {split: test, path: 20231101.de/test-*}]
---
"""


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, row_group_size=300, compression="none")
    return file.getvalue()


def json_lines(rows):
    return "".join(json.dumps({"id": 0, "text": row}) + "\n" for row in rows).encode()


def read_all(name):
    return [document for source in find_sources(name) for document in source.read(0)]


@pytest.fixture(scope="module")
def environment(running_server, tmp_path_factory):
    """The libraries read their settings on import, so nothing may import them before this."""
    settings = {
        "HF_ENDPOINT": running_server.url,
        "HF_HOME": str(tmp_path_factory.mktemp("hf")),
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for key in [key for key in os.environ if key.startswith(("HF_", "HUGGING"))]:
            patch.delenv(key)
        for key, value in settings.items():
            patch.setenv(key, value)
        import datasets

        assert running_server.url == datasets.config.HF_ENDPOINT
        yield


@pytest.fixture(autouse=True)
def hub(environment, server, waits, monkeypatch):
    from huggingface_hub import HfFileSystem

    def loopback_only(host, *rest, resolve=socket.getaddrinfo, **options):
        if host != "127.0.0.1":
            pytest.fail(f"the test tried to reach {host}")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    for module in "datasets.utils.file_utils", "huggingface_hub.utils._http":
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None}))
    # Small blocks, so that a small file takes many requests.
    monkeypatch.setattr("fsspec.spec.AbstractBufferedFile.DEFAULT_BLOCK_SIZE", 1000)
    HfFileSystem.clear_instance_cache()
    files = {
        f"20231101.en/train-0000{number}-of-00002.parquet": parquet(title=[row[::-1] for row in rows], text=rows)
        for number, rows in enumerate(SHARDS)
    }
    files |= {f"20231101.de/{split}-0.parquet": parquet(text=[f"de {split}"]) for split in ("train", "test")}
    server.publish(WIKIPEDIA, files | {"README.md": CARD})
    return server


def test_each_shard_is_a_source_and_listing_fetches_none(hub):
    sources = find_sources("wikipedia:en")
    assert not any(request.path.endswith(".parquet") for request in hub.seen)
    assert sources[0].name == "wikipedia:en/20231101.en/train-00000-of-00002.parquet"
    assert sources[0].text_bytes > sources[1].text_bytes > 0
    assert [list(source.read(0)) for source in sources] == SHARDS


def test_config_split_and_revision(hub):
    hub.publish("me/notes", {"train.parquet": parquet(text=["new", None]), "test.parquet": parquet(text=["held"])})
    hub.publish("me/notes", {"train.parquet": parquet(tokens=[["an", "old one"]])}, "refs/convert/parquet")
    assert read_all(f"hf:{WIKIPEDIA}:20231101.de:test") == ["de test"]
    assert read_all("hf:me/notes") == ["new", ""]
    assert read_all("hf:me/notes::test") == ["held"]
    assert read_all("hf:me/notes@refs/convert/parquet") == [["an", "old one"]]


def test_a_source_keeps_to_its_commit_and_its_fingerprint_says_which(hub):
    commit = hub.publish("me/notes", {"train.parquet": parquet(text=["old"])})
    [old] = find_sources("hf:me/notes")
    hub.publish("me/notes", {"train.parquet": parquet(text=["new"])})
    assert list(old.read(0)) == ["old"]
    assert find_sources("hf:me/notes")[0].fingerprint != old.fingerprint
    assert find_sources(f"hf:me/notes@{commit}")[0].fingerprint == old.fingerprint


def test_a_local_folder_of_the_same_name_is_not_read(tmp_path, monkeypatch):
    (tmp_path / WIKIPEDIA).mkdir(parents=True)
    (tmp_path / WIKIPEDIA / "train.txt").write_text("local")
    monkeypatch.chdir(tmp_path)
    assert read_all("wikipedia:de") == ["de train"]


def test_skip():
    source = find_sources("wikipedia:en")[0]
    for skip in 1, 256, 299, 300, 570, 899, 900, 901:
        assert list(source.read(skip)) == SHARDS[0][skip:]


def test_skipped_row_groups_and_other_columns_are_not_fetched(hub):
    data = next(data for path, data in hub.files.items() if "00000-of" in path)
    text_start = pq.read_metadata(io.BytesIO(data)).row_group(2).column(1).dictionary_page_offset
    list(find_sources("wikipedia:en")[0].read(700))
    assert min(request.start for request in hub.seen if request.path.endswith(".parquet")) == text_start


@pytest.mark.parametrize("fault", ["cut", "hang up", 429, 500, 504])
def test_no_row_is_lost_or_repeated_over_several_reopenings(hub, waits, fault, monkeypatch):
    unannounced = []
    monkeypatch.setattr("datasets.utils.file_utils.time.sleep", unannounced.append)
    documents = find_sources("wikipedia:en")[0].read(10)
    read = []
    for count in 290, 300, 300:
        # More failures than the libraries put up with.
        hub.fail(*[fault] * 8, path=".parquet")
        waits.clear()
        read += [next(documents) for _ in range(count)]
        assert waits[0] == 1
    assert [*read, *documents] == SHARDS[0][10:]
    assert not any(unannounced)


@pytest.mark.parametrize(
    ("file", "data"),
    [
        ("train.jsonl", json_lines(ROWS)),
        ("train.jsonl.gz", gzip.compress(json_lines(ROWS))),
        ("train.csv", "\n".join(["text", *ROWS]).encode()),
        ("train.txt", "\n".join(ROWS).encode()),
    ],
    ids=["jsonl", "gzip", "csv", "txt"],
)
def test_other_formats_skip_and_retry(hub, waits, file, data):
    hub.publish("me/notes", {f"a-{file}": data, f"b-{file}": data})
    source, _ = find_sources("hf:me/notes")
    hub.fail(*["cut"] * 7, *[503] * 7, path=file)
    assert list(source.read(300)) == ROWS[300:]
    assert waits


@pytest.mark.parametrize(
    "card", ["---\nconfigs: [{config_name: default, data_files: [a/*, b/0.txt]}]\n---\n", ""], ids=["card", "no card"]
)
def test_an_outage_at_any_point_of_the_listing_loses_no_file(hub, card):
    from huggingface_hub import HfFileSystem

    def list_afresh(*faults):
        # A new commit, so that no cache can answer.
        hub.publish("me/notes", {"README.md": f"{card}{faults}".encode()} | dict.fromkeys(files, b"text"))
        HfFileSystem.clear_instance_cache()
        hub.seen.clear()
        hub.fail(*faults)
        return [source.name for source in find_sources("hf:me/notes")]

    files = ["a/0.txt", "a/1.txt", "b/0.txt"]
    expected = [f"hf:me/notes/{file}" for file in files]
    assert list_afresh("hang up", 429) == expected
    assert list_afresh() == expected
    for number in range(len(hub.seen)):
        for length in 1, 7:
            assert list_afresh(*[None] * number, *[503] * length) == expected


def test_a_lasting_outage_ends_in_one_line(hub):
    source = find_sources("wikipedia:en")[0]
    hub.fault = lambda request: 503
    with pytest.raises(InputError, match=r"^wikipedia:en/.*: gave up after 11 failures in a row \(HTTP 503\).*$"):
        next(source.read(0))
    with pytest.raises(InputError, match=r"^wikipedia:en: gave up"):
        find_sources("wikipedia:en")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wikipedia:", "expected wikipedia:LANG"),
        ("hf:me/a:b:c:d", "expected wikipedia:LANG"),
        ("hf:a/b/c", "namespace/repo_name"),
        ("wikipedia:eng", "no such language; choose from en, de"),
        ("hf:me/missing", "no such data set.*HF_TOKEN"),
        ("hf:me/gated", "gated; ask for access"),
        ("hf:me/script", "try its copy at @refs/convert/parquet"),
        ("hf:me/empty", "data files"),
        ("hf:me/stale", "gone.txt"),
        ("hf:me/numbers", "no field named 'text' among: id"),
        ("hf:me/damaged", "train.parquet: cannot be read"),
        (f"hf:{WIKIPEDIA}", "name a config.*20231101.en"),
        (f"hf:{WIKIPEDIA}:en", "no such config; choose from .*20231101.en"),
        (f"hf:{WIKIPEDIA}:20231101.de:dev", "no split 'dev'.*train, test"),
        (f"hf:{WIKIPEDIA}@v9", "no such revision"),
    ],
)
def test_mistakes_get_one_line_at_once(hub, waits, name, message):
    hub.publish("me/gated", {"train.txt": b"text"})
    hub.gated.add("me/gated")
    hub.publish("me/script", {"script.py": b""})
    hub.publish("me/empty", {"README.md": b"Nothing yet"})
    hub.publish("me/stale", {"README.md": b"---\nconfigs: [{config_name: default, data_files: gone.txt}]\n---\n"})
    hub.publish("me/numbers", {"train.parquet": parquet(id=[1])})
    hub.publish("me/damaged", {"train.parquet": parquet(text=ROWS)[:-100]})
    with pytest.raises(InputError, match=f"^{name}.*{message}") as raised:
        read_all(name)
    assert "\n" not in str(raised.value)
    assert not waits


def test_offline(monkeypatch, closed_port_url, waits):
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", closed_port_url)
    with pytest.raises(InputError, match=f"cannot reach {closed_port_url}"):
        find_sources("wikipedia:en")
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="unset HF_HUB_OFFLINE"):
        find_sources("wikipedia:en")
    assert not waits


def test_the_libraries_are_left_as_they_were_between_rows():
    import datasets

    documents = find_sources("wikipedia:en")[0].read(0)
    next(documents)
    assert not datasets.are_progress_bars_disabled()
    assert datasets.config.STREAMING_READ_MAX_RETRIES > 1
    assert logging.getLogger("datasets").level < logging.CRITICAL


STOP_EARLY = """
import sys
from pathlib import Path
import wordemb
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.sources import find_sources
from wordemb.corpora.token_store import TokenStore

for number, name in enumerate(["hf:me/notes", "wikipedia:en"]):
    store = TokenStore(Path(sys.argv[1]) / str(number))
    store.fill(find_sources(name), 50, 2, int)
    print(store.tokens)
left_open = find_sources("wikipedia:en")[0].read(0)
next(left_open)
"""


def test_stopping_early_exits_cleanly_and_quietly(hub, tmp_path):
    hub.publish("me/notes", {"train.jsonl": json_lines(ROWS)})
    hub.fail(503, path="train-00000")
    result = subprocess.run([sys.executable, "-c", STOP_EARLY, tmp_path], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout.split(), result.stderr) == (0, ["50", "50"], "")
    assert not any("train-00001" in request.path for request in hub.seen)


NUMBERED = {"id": ["0", "1", "2"], "tokens": [["Ann", "won"], [], ["Bob"]], "ner_tags": [[1, 0], [], [1]]}
NAMED = [(["Ann", "won"], [(0, 1, "PER")], 0), (["Bob"], [(0, 1, "PER")], 1)]


def test_labelled_sets_with_numbered_classes(server, write):
    import datasets

    labels, strings = datasets.ClassLabel(names=["O", "B-PER"]), datasets.Value("string")
    features = {"id": strings, "tokens": datasets.List(strings), "ner_tags": datasets.List(labels)}
    rows, file = datasets.Dataset.from_dict(NUMBERED, datasets.Features(features)), io.BytesIO()
    rows.to_parquet(file)
    server.publish("shared/task", {"task.py": b""})
    files = {f"task/{split}/0000.parquet": file.getvalue() for split in ("train", "validation")}
    server.publish("shared/task", files, "refs/convert/parquet")
    server.fail("cut", path=".parquet")
    for source in ("hf:shared/task::validation@refs/convert/parquet", write(file.getvalue()), rows):
        assert read_labelled(source, "ner").examples == NAMED
    with pytest.raises(InputError, match="row 1: the tag 1 is a number with no name"):
        read_labelled(write(parquet(**NUMBERED)), "ner")


def test_class_names_on_the_card(server):
    card = """---
dataset_info:
  features:
  - {name: id, dtype: string}
  - {name: tokens, list: string}
  - {name: ner_tags, list: {class_label: {names: {'0': O, '1': B-PER}}}}
---
"""
    server.publish("shared/card", {"README.md": card.encode(), "train.parquet": parquet(**NUMBERED)})
    assert read_labelled("hf:shared/card", "ner").examples == NAMED


def test_a_treebank_by_config_and_field(server):
    card = b"---\nconfigs:\n- config_name: en\n  data_files: [{split: dev, path: en/dev.parquet}]\n---\n"
    table = parquet(text=["Go!"], tokens=[["Go", "!"]], upos=[["VERB", "PUNCT"]], xpos=[["VB", "."]])
    server.publish("shared/trees", {"README.md": card, "en/dev.parquet": table})
    for task, column, tag in [("pos", None, "VERB"), ("xpos", None, "VB"), ("pos", "xpos", "VB")]:
        labelled = read_labelled("hf:shared/trees:en:dev", task, column=column)
        assert (labelled.examples[0].labels[0], labelled.name) == (tag, "hf:shared/trees:en:dev")


def test_a_model_is_loaded_by_its_id(hub, tagger_folders, tmp_path, monkeypatch):
    files = {file.name: file.read_bytes() for file in tagger_folders["ner"].iterdir()}
    hub.publish("me/ner", files | {"large.bin": b"x"}, prefix="")
    monkeypatch.chdir(tmp_path)
    assert wordemb.load_tagger("me/ner").tag(["Bob", "saw", "the", "cat", "."]).entities == [(0, 1, "PER")]
    assert "amw" in wordemb.load_vectors("hf:me/ner@main")
    assert not any("large" in request.path for request in hub.seen)
    for name, cause in [("me/other", "no such model on the Hub"), ("me/ner@v2", "no revision v2")]:
        with pytest.raises(InputError, match=cause):
            wordemb.load_tagger(name)

    hub.seen.clear()
    (tmp_path / "models").mkdir()
    for mistyped in ("models/nre", "./me/ner", "nowhere/glove.txt"):
        with pytest.raises(InputError, match=r"no such model$"):
            wordemb.load_vectors(mistyped)
    assert not hub.seen
