"""Two real processes on loopback. Each has a folder of its own, as on machines that share no file system."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch.distributed as dist

import wordemb
from wordemb.language_model.publish import word_vectors
from wordemb.language_model.settings import Settings

OPTIONS = {"dim": 16, "epochs": 5, "threads": 1, "quiet": True, "device": "cpu", "subwords": False}
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}
ROUNDS = 32


class Pair:
    """Does the work of torchrun's agent: holds the store, which outlives the ranks, and starts them."""

    def __init__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.port = listener.getsockname()[1]
        self.store = dist.TCPStore(
            "127.0.0.1", self.port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
        )
        self.processes = [self._start(rank) for rank in range(2)]

    def _start(self, rank):
        launch = {"RANK": str(rank), "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(self.port)}
        environment = os.environ | LOOPBACK | launch | {"TORCHELASTIC_USE_AGENT_STORE": "True"}
        command = [sys.executable, Path(__file__).with_name("serve_rank.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=environment, start_new_session=True, **pipes)

    def train(self, folders, first=(), second=(), **both):
        """How the call ended on each rank: its result, its error, or None if the rank died."""
        for process, folder, own in zip(self.processes, folders, (first, second)):
            call = OPTIONS | {"output": folder / "model"} | both | dict(own)
            print(json.dumps(call, default=str), file=process.stdin, flush=True)
        return [json.loads(process.stdout.readline()) for process in self.processes]


@pytest.fixture(scope="module")
def pair(vectors):  # which compiles the kernel, once for all
    pair = Pair()
    yield pair
    for process in pair.processes:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def machines(tmp_path):
    return [tmp_path / "first", tmp_path / "second"]


@pytest.fixture
def corpus(write, topic_lines):
    return write("\n".join(topic_lines))


def files_on(machines):
    return [sorted(path.name for path in machine.glob("*")) for machine in machines]


def assert_learned(model, lines):
    vectors = wordemb.load_vectors(model)
    assert dict(zip(vectors, vectors.counts.tolist())) == Counter(" ".join(lines).split())
    assert np.mean([near[0] == word[0] for word in vectors for near, _ in vectors.most_similar(word, topn=5)]) > 0.95
    return vectors


def test_torchrun_trains_one_model_from_one_file(corpus, topic_lines, tmp_path, vectors):
    launch = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    train = ["-m", "wordemb", "train", corpus, "-o", "model", "--dim", "16", "--epochs", "5", "--device", "cpu"]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, *train]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | LOOPBACK, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("36,000 tokens, 64 words in the vocabulary, 5 epochs on the cpu, in 2 ranks") == 1
    assert_learned(tmp_path / "model", topic_lines)
    assert files_on([tmp_path]) == [["input.txt", "model"]]


@pytest.mark.parametrize("scorer", ["bilinear", "mlp"])
def test_the_model_learns_what_only_one_rank_read(pair, machines, write, topic_lines, scorer):
    by_topic = [[line for line in topic_lines if line[0] == topic][:700] for topic in "abcd"]
    files = [write("\n".join(lines), f"corpus/{lines[0][0]}.txt") for lines in by_topic]
    first, second = pair.train(machines, corpus=files[0].parent, scorer=scorer, hidden=21, epochs=20)
    assert first == second
    assert first["merges"] == ROUNDS
    assert files_on(machines) == [["model"], []]
    vectors = wordemb.load_vectors(machines[0] / "model")
    for topic in "abcd":
        words = [word for word in vectors if word[0] == topic]
        assert np.mean([near[0] == topic for word in words for near, _ in vectors.most_similar(word, topn=5)]) > 0.65


def test_a_script_with_its_own_process_group_and_a_list_of_texts(pair, machines, topic_lines, tmp_path):
    groups = [
        {"own_group": {"init_method": (tmp_path / "store").as_uri(), "rank": rank, "world_size": 2}} for rank in (0, 1)
    ]
    first, second = pair.train(machines, *groups, corpus=topic_lines, max_words=30_001)
    assert first["checksum"] == second["checksum"]
    assert wordemb.load_vectors(machines[0] / "model").counts.sum() == 30_001


def test_ranks_share_the_fitting_of_subwords(pair, machines, corpus):
    first, second = pair.train(machines, corpus=corpus, subwords=True)
    assert first == second
    vectors = wordemb.load_vectors(machines[0] / "model")
    weights = {name: array.astype(np.float32) for name, array in vectors.network.items()}
    table, subwords = word_vectors(weights, list(vectors), vectors.counts, Settings(), threads=1)
    for shared, alone in [(vectors.vectors, table), (vectors.subwords.vectors, subwords.vectors)]:
        assert all(np.corrcoef(one, other)[0, 1] > 0.98 for one, other in zip(shared.T, alone.T))


def test_ranks_can_train_apart(pair, machines, corpus):
    assert [outcome["merges"] for outcome in pair.train(machines, corpus=corpus, distributed=False)] == [0, 0]
    assert files_on(machines) == [["model"], ["model"]]


def test_killing_either_rank_changes_no_byte(pair, machines, corpus, tmp_path):
    options = {"corpus": corpus, "checkpoint_every": 0, "resume": True}
    whole, _ = pair.train([tmp_path] * 2, **options)

    survivor, dead = pair.train(machines, second={"signal_at_merge": (signal.SIGKILL, 6)}, **options)
    assert dead is None
    assert survivor.startswith("ConnectionError: rank 0 lost contact")
    assert files_on(machines) == [["model.partial"], ["model.rank1.partial"]]

    shutil.rmtree(machines[1])  # a new machine takes its place
    dead, survivor = pair.train(machines, first={"signal_at_merge": (signal.SIGKILL, 6)}, **options)
    assert dead is None
    assert survivor.startswith("ConnectionError: rank 1 lost contact")

    assert pair.train(machines, **options) == [{"checksum": whole["checksum"], "merges": ROUNDS - 10}] * 2
    assert files_on(machines) == [["model"], []]


def test_an_interrupt_on_one_rank_saves_a_run_that_one_process_can_finish(pair, machines, corpus, topic_lines):
    outcomes = pair.train(machines, second={"signal_at_merge": (signal.SIGINT, 20)}, corpus=corpus)
    assert outcomes == ["ConnectionError: rank 1 stopped: interrupted", "KeyboardInterrupt: "]
    for outcome in pair.train(machines[::-1], corpus=corpus, resume=True):
        assert "the checkpoint is on the machine of rank 1" in outcome
    wordemb.train_embeddings(corpus, machines[0] / "model", resume=True, **OPTIONS)
    assert_learned(machines[0] / "model", topic_lines)


def test_text_left_by_another_run_is_not_trained_on(pair, machines, corpus, write, topic_lines):
    other = write("\n".join(f"z{line} {line}" for line in topic_lines[:500]), "other.txt")
    pair.train(machines, second={"signal_at_merge": (signal.SIGINT, 1)}, corpus=other)
    shutil.rmtree(machines[0])
    pair.train(machines, corpus=corpus, resume=True)
    assert_learned(machines[0] / "model", topic_lines)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"window": 4}, "must be odd"),
        ({"corpus": "missing.txt"}, "missing.txt: no such file"),
        ({"dim": 32}, "the same options and the whole corpus, but rank 0 had --dim 16"),
        ({"corpus": ["a part of the text"]}, "rank 0 read another corpus"),
    ],
)
def test_a_mistake_on_one_rank_ends_both(pair, machines, topic_lines, mistake, message):
    first, second = pair.train(machines, second=mistake, corpus=topic_lines)
    assert message in second
    assert first == second.replace("InputError: ", "InputError: rank 1 stopped: ")
    assert files_on(machines) == [[], []]


def test_divergence_on_one_rank_ends_both_without_a_model(pair, machines, corpus):
    outcomes = pair.train(machines, second={"nan_at_merge": 3}, corpus=corpus)
    assert all(outcome.startswith("InputError") and "training diverged" in outcome for outcome in outcomes)
    assert "model" not in files_on(machines)[0]


def test_a_bad_line_in_one_part_stops_the_reading_of_both(pair, machines, write, topic_lines):
    records = "".join(json.dumps({"text": line}) + "\n" for line in topic_lines)
    files = [write("{}\n".join([records[: records.index("\n") + 1], records]), "a.jsonl"), write(records, "b.jsonl")]
    first, second = pair.train(machines, corpus=files)
    assert "a.jsonl:2" in first
    assert second == first.replace("InputError: ", "InputError: rank 0 stopped: ")
    assert files_on(machines) == [[], []]


def test_what_cannot_be_divided_is_refused(pair, machines, write):
    for corpus, message in [("-", "<stdin>: a pipe cannot be divided"), (write("one line"), "too few documents")]:
        assert all(message in outcome for outcome in pair.train(machines, corpus=corpus))


def test_a_process_alone_does_not_import_torch(corpus, vectors):
    script = (
        f"import sys, wordemb; wordemb.train_embeddings(sys.argv[1], **{OPTIONS}); sys.exit('torch' in sys.modules)"
    )
    launch = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
    subprocess.run([sys.executable, "-c", script, corpus], env=os.environ | launch, check=True)
