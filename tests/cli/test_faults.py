"""Kills, full disks, closed pipes and wrong outputs end in a clear message or a clean resume, and lose nothing."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

import wordemb
from wordemb import InputError
from wordemb.atomic import atomic_file
from wordemb.cli.main import main
from wordemb.interrupts import deferred_interrupts
from wordemb.model_folder import open_workshop

MODELS = Path(__file__).parent.parent / "wordemb" / "format_1"
OPTIONS = "--threads 1 --device cpu --quiet --epochs 2 --checkpoint-every 0"
TRAINING = {
    "train": f"train input.txt --dim 16 {OPTIONS}",
    "train-tagger": f"train-tagger input.txt --task pos --init tagger {OPTIONS}",
}
WRITING = {
    "tag": "tag -m tagger input.txt --threads 1",
    "export": "export vectors",
    "plot": "plot -m vectors sailor -n 2",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, write):
    write("the DET\nold ADJ\nsailor NOUN\nsailed VERB\n" * 20, "home/input.txt")  # one sentence, so a step per epoch
    shutil.copytree(MODELS / "pos", tmp_path / "home/tagger")
    shutil.copytree(MODELS / "bilinear", tmp_path / "home/vectors")
    monkeypatch.chdir(tmp_path / "home")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    yield tmp_path / "home"
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def refusal(capsys):
    def refusal(command):
        status, message = main(command.split()), capsys.readouterr().err
        assert (status, message.count("\n")) == (1, 1), message
        return message

    return refusal


def contents(folder="."):
    paths = Path(folder).rglob("*")
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}


def shell(line):
    line = f'wordemb() {{ "{sys.executable}" -m wordemb "$@"; }}; {line}'
    done = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True, check=False)
    return done.returncode, done.stderr


@contextmanager
def before_each_change(act):
    """Call `act` before each step that changes a folder or completes a file."""
    acting = []

    def watch(function):
        def watched(*arguments, **options):
            if not acting:
                acting.append(function.__name__)
                try:
                    act(function.__name__)
                finally:
                    acting.clear()
            return function(*arguments, **options)

        return watched

    with pytest.MonkeyPatch.context() as patch:
        for name in ("mkdir", "rmdir", "rename", "replace", "unlink", "fsync"):
            patch.setattr(os, name, watch(getattr(os, name)))
        yield


@pytest.mark.parametrize("command", TRAINING.values(), ids=TRAINING)
def test_a_run_killed_at_any_step_resumes_to_the_same_model(command, home, monkeypatch):
    """A copy of the folder at some moment is what SIGKILL would have left then."""
    command, states = f"{command} -o vectors --overwrite --resume".split(), {}

    def copy(_):
        if (state := repr(sorted(contents().items()))) not in states:
            states[state] = shutil.copytree(home, home.with_name(f"killed-{len(states)}"))

    old = contents("vectors")
    with before_each_change(copy):
        assert main(command) == 0
    finished, new = contents(), contents("vectors")
    assert len(states) > 15
    for state in states.values():
        monkeypatch.chdir(state)
        assert contents("vectors") in (old, new) or contents("vectors.partial/replaced") == old
        assert main(command) == 0
        assert contents() == finished, state


@pytest.mark.parametrize("command", TRAINING.values(), ids=TRAINING)
def test_a_disk_that_fills_at_any_write_of_training(command, capsys):
    command, old = f"{command} -o vectors --overwrite --resume".split(), contents("vectors")
    assert main([*command, "-o", "unbroken"]) == 0
    messages = []
    for room in count():
        writes = count()

        def fill(step):
            if step == "fsync" and next(writes) >= room:  # noqa: B023
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with before_each_change(fill):
            if main(command) == 0:
                break
        messages.append(capsys.readouterr().err)
        assert contents("vectors") == old
        assert not any("tmp" in name or "draft" in name for name in contents())
    assert all("vectors: No space left on device" in message and message.count("\n") == 1 for message in messages)
    assert "--resume" in messages[-1]
    assert contents("vectors") == contents("unbroken")


@pytest.mark.parametrize("command", [*TRAINING.values(), *WRITING.values()], ids=[*TRAINING, *WRITING])
def test_a_limit_on_file_sizes(command, refusal):
    assert main(f"{command} -o out.svg".split()) == 0
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        message = refusal(f"{command} -o out.svg" + " --overwrite" * command.startswith("train"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "out.svg: File too large" in message
    assert {name: content for name, content in contents().items() if "out.svg.partial" not in name} == before


@pytest.mark.parametrize("command", [*TRAINING.values(), *WRITING.values()], ids=[*TRAINING, *WRITING])
def test_an_output_that_names_something_of_the_users(command, refusal, write):
    source = "input.txt" if "input.txt" in command else "vectors/words.json"
    write("mine", "home/notes/a.txt")
    Path("link.svg").symlink_to(source)
    Path("to-model.svg").symlink_to("tagger/wordemb.json")
    Path("loop").symlink_to("loop")
    before, overwrite = contents(), " --overwrite" * command.startswith("train")
    for output in (source, "link.svg", "to-model.svg", "tagger/features.json", "notes", ".", "input.txt/x", "loop/x"):
        refusal(f"{command} -o {output}{overwrite}")
    refusal(f"{command} -o vectors")
    assert contents() == before


def test_other_outputs_that_are_refused_before_the_work(refusal, monkeypatch):
    os.link("input.txt", "hard-link.txt")
    Path("elsewhere").mkdir()
    Path("linked.partial").symlink_to("elsewhere")
    monkeypatch.setattr("os.path.ismount", lambda path: path.name == "elsewhere")
    monkeypatch.setattr("os.access", lambda path, _: path.name != "input.txt")
    before = contents()
    for command, cause in [
        ("tag -m tagger input.txt -o hard-link.txt", "one of the inputs"),
        ("export vectors -o input.txt", "read-only"),
        ("export vectors -o new/", "is a folder"),
        ("train input.txt -o -", "standard output"),
        ("train input.txt -o linked", "in the way"),
        ("train input.txt -o elsewhere", "mount point"),
        ("train-tagger input.txt --task pos --embeddings vectors -o vectors --overwrite", "--embeddings model"),
    ]:
        assert cause in refusal(command)
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("wordemb tag -m tagger -o input.txt < input.txt", 1, "one of the inputs"),
        ("wordemb tag -m tagger input.txt >> input.txt", 1, "one of the inputs"),
        ("wordemb neighbors -m vectors sailor > /dev/full", 1, "No space left"),
        ("wordemb export vectors -o - >&-", 1, "Bad file descriptor"),
        ("ulimit -f 1; PYTHONUNBUFFERED=1 wordemb neighbors -m vectors a -n 50 --json the old > ../out", 1, "large"),
        ("wordemb export vectors --format word2vec-binary >&PIPE", 141, ""),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_redirections(line, status, message):
    before = contents()
    found, messages = shell("exec 3> >(:); wait $!; " + line.replace("PIPE", "3"))
    assert (found, messages.count("\n")) == (status, bool(message)), messages
    assert message in messages
    assert contents() == before


def test_training_outlives_its_log():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as log, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stderr", log)
        assert main(f"{TRAINING['train']} -o model".replace("--quiet", "").split()) == 0
    assert "sailor" in wordemb.load_vectors("model")


def test_a_descriptors_file_is_appended_to():
    with Path("input.txt").open("ab") as file, atomic_file(f"/dev/fd/{file.fileno()}") as output:
        output.write(b"more")
    assert Path("input.txt").read_text().endswith("VERB\nmore")


def test_of_two_runs_on_one_file_the_first_to_finish_stands():
    before = contents()
    with pytest.raises(InputError, match="another run"), atomic_file("out") as slow:
        slow.write(b"slow")
        with atomic_file("out") as quick:
            quick.write(b"quick")
        assert contents() == before | {"out": b"quick"}  # as if the slow one had been killed
    assert contents() == before | {"out": b"quick"}


@pytest.mark.parametrize("command", TRAINING.values(), ids=TRAINING)
def test_a_second_run_leaves_the_first_alone(command, refusal):
    with open_workshop("model", overwrite=False) as workshop:
        (workshop.folder / "work").touch()
        before = contents()
        assert "another run" in refusal(f"{command} -o model --overwrite")
        assert contents() == before


def test_a_model_whose_place_was_taken_meanwhile_is_kept(write):
    with pytest.raises(InputError, match="new model is whole"), open_workshop("model", overwrite=False) as workshop:
        notes = write("mine", "home/model/notes.txt")
        workshop.publish(lambda draft: shutil.copytree("vectors", draft, dirs_exist_ok=True))
    assert notes.read_text() == "mine"
    assert contents("model.partial/draft") == contents("vectors")


def test_a_hang_up_waits_for_the_checkpoint_unless_it_is_ignored():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with deferred_interrupts() as signals:
        signal.raise_signal(signal.SIGHUP)
    assert not signals
    signal.signal(signal.SIGHUP, lambda *_: sys.exit(len(signals)))
    with pytest.raises(SystemExit, match="2"), deferred_interrupts() as signals:
        signal.raise_signal(signal.SIGHUP)
        signal.raise_signal(signal.SIGHUP)


@pytest.mark.parametrize("rate", [float("nan"), 1e9])
@pytest.mark.parametrize("step", [1, 2], ids=["first step", "last step"])
def test_diverged_weights_are_never_saved(refusal, monkeypatch, rate, step):
    from wordemb.tagging import fit

    command, steps, rate_share = f"{TRAINING['train-tagger']} -o model", count(1), fit.rate_share
    monkeypatch.setattr(fit, "rate_share", lambda elapsed: rate if next(steps) == step else rate_share(elapsed))
    message = refusal(command)
    assert f"diverged in epoch {step}" in message
    assert ("--overwrite" in message) == Path("model.partial").exists() == (step == 2)
    assert main([*command.split(), "--resume"]) == 0


def test_a_damaged_checkpoint_or_model_names_the_way_out(refusal, monkeypatch):
    command, checkpoint = f"{TRAINING['train-tagger']} -o model", Path("model.partial/checkpoint.safetensors")
    with monkeypatch.context() as patch:
        patch.setattr("wordemb.tagging.train.write_heads", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        assert main(command.split()) == 130
    content = checkpoint.read_bytes()
    for damaged in (content.replace(b"output.bias", b"output.byas"), content[:-1]):
        checkpoint.write_bytes(damaged)
        assert "--overwrite" in refusal(f"{command} --resume")
    assert main([*command.split(), "--overwrite"]) == 0
    os.truncate("model/tagger.safetensors", 1000)
    assert "tagger.safetensors: missing or damaged" in refusal("info model")
