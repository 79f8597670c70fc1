import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import wordemb
from wordemb import InputError
from wordemb.language_model import gpu, settings, train
from wordemb.language_model.cpu import CpuTrainer
from wordemb.model_folder import map_arrays
from wordemb.runs import Run

OPTIONS = {"dim": 16, "threads": 1, "quiet": True, "device": "cpu"}


def share_of_neighbors_on_topic(vectors):
    return np.mean([near[0] == word[0] for word in vectors for near, _ in vectors.most_similar(word, topn=5)])


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("scorer", ["bilinear", "mlp"])
def test_words_of_a_topic_end_up_together(topic_lines, scorer, threads):
    options = OPTIONS | {"threads": threads, "scorer": scorer, "hidden": 21, "epochs": 10, "subwords": False}
    vectors = wordemb.train_embeddings(topic_lines, **options)
    # Chance gives 50 and 0.24. Threads race, so no two runs agree and the bounds leave room.
    assert vectors.training["held_out_ranking"] > 60
    assert share_of_neighbors_on_topic(vectors) > 0.65


@pytest.mark.parametrize("scorer", ["bilinear", "mlp"])
def test_torch_trainer_with_colliding_rows(topic_lines, monkeypatch, device, scorer):
    monkeypatch.setattr(train, "_make_trainer", lambda *parts: gpu.TorchTrainer(*parts[:-1], device))
    monkeypatch.setattr(gpu, "MIN_UPDATES", 100)  # some 500 windows an update, over 64 words
    vectors = wordemb.train_embeddings(topic_lines, scorer=scorer, epochs=10, subwords=False, **OPTIONS)
    assert vectors.training["held_out_ranking"] > 70
    assert share_of_neighbors_on_topic(vectors) > 0.95
    assert len(wordemb.train_embeddings(["too short to hold any out"], scorer=scorer, **OPTIONS)) == 6


@pytest.mark.parametrize("scorer", ["bilinear", "mlp"])
@pytest.mark.parametrize("paths", [("kernel", "torch"), ("torch", "kernel")], ids="-to-".join)
def test_checkpoints_and_models_move_between_trainers(topic_lines, tmp_path, monkeypatch, device, scorer, paths):
    monkeypatch.setattr(gpu, "MIN_UPDATES", 50)
    starts = []

    def train_on(path, *output, **options):
        def make_trainer(weights, *parts):
            starts.append({name: array.copy() for name, array in weights.items()})
            return (
                CpuTrainer(weights, *parts[:-1]) if path == "kernel" else gpu.TorchTrainer(weights, *parts[:-1], device)
            )

        monkeypatch.setattr(train, "_make_trainer", make_trainer)
        return wordemb.train_embeddings(topic_lines, *output, scorer=scorer, hidden=21, **OPTIONS | options)

    def save_and_stop_halfway(run, arrays, step):
        if 2 * step >= arrays["steps"][0]:
            saved.update({name: array.copy() for name, array in arrays.items()})
            save(run, arrays, step)
            raise KeyboardInterrupt

    save, saved = Run.save, {}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "save", save_and_stop_halfway)
        train_on(paths[0], tmp_path / "model", epochs=10, subwords=False, checkpoint_every=0)
    finished = train_on(paths[1], tmp_path / "model", epochs=10, subwords=False, resume=True)
    assert share_of_neighbors_on_topic(finished) > 0.9
    train_on(paths[0], epochs=1, init=tmp_path / "model")
    fresh, resumed, inherited = starts
    for name in fresh:
        assert not np.array_equal(fresh[name], saved[name])
        np.testing.assert_array_equal(resumed[name], saved[name])
        np.testing.assert_array_equal(inherited[name], finished.network[name])


def test_windows_stay_inside_documents(topic_lines):
    words = " ".join(topic_lines).split()
    assert share_of_neighbors_on_topic(wordemb.train_embeddings(words, epochs=5, subwords=False, **OPTIONS)) < 0.5


def test_vocabulary_limits():
    corpus = ["a a a a b b b c c d"]
    assert list(wordemb.train_embeddings(corpus, min_count=2, **OPTIONS)) == ["a", "b", "c"]
    assert list(wordemb.train_embeddings(corpus, max_vocab=2, **OPTIONS)) == ["a", "b"]
    assert wordemb.train_embeddings(corpus, max_words=6, **OPTIONS).counts.tolist() == [4, 2]


def test_further_training_keeps_old_words_and_places_new_ones(vectors, topic_lines, tmp_path):
    vectors.save(tmp_path / "first")
    more = [line.replace("amw", "anew") for line in topic_lines if line[0] == "a"]
    later = wordemb.train_embeddings(more, init=tmp_path / "first", epochs=5, subwords=False, **OPTIONS)
    assert set(later) == {*vectors, "anew"}
    assert share_of_neighbors_on_topic(later) > 0.95
    with pytest.raises(InputError, match="--dim is 8"):
        wordemb.train_embeddings(more, init=vectors, dim=8)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "input.txt: holds no text"),
        ('{"text": "a b"}\n{', {}, "input.txt:2"),
        ("a b", {"min_count": 5}, "--min-count"),
        ("a b", {"window": 4}, "odd"),
        ("a b", {"dim": 10**9}, "--dim"),
    ],
)
def test_bad_input_leaves_nothing_behind(write, tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        wordemb.train_embeddings(write(text), tmp_path / "model", **OPTIONS | options)
    assert [path.name for path in tmp_path.iterdir()] == ["input.txt"]


@pytest.mark.parametrize("rate", [1e7, 1e30], ids=["too large to store", "not finite"])
@pytest.mark.parametrize("scorer", ["bilinear", "mlp"])
@pytest.mark.parametrize("path", ["kernel", "torch"])
def test_a_diverging_run_stops_early_and_saves_no_model(topic_lines, tmp_path, monkeypatch, device, path, scorer, rate):
    if path == "torch":
        monkeypatch.setattr(train, "_make_trainer", lambda *parts: gpu.TorchTrainer(*parts[:-1], device))
    monkeypatch.setitem(settings.RECIPES, scorer, settings.RECIPES[scorer]._replace(rate=rate))
    with pytest.raises(InputError, match=r"training diverged within the first \d% of the run, so no model was saved"):
        wordemb.train_embeddings(topic_lines, tmp_path / "model", scorer=scorer, hidden=21, epochs=5, **OPTIONS)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("checkpoint_every", [0, 1000])
def test_one_bad_number_replaces_neither_checkpoint_nor_model(
    vectors, topic_lines, tmp_path, monkeypatch, checkpoint_every
):
    class Spoiling(CpuTrainer):
        def train(self, jobs):
            for done in super().train(jobs):
                if done.stop == (5 if checkpoint_every == 0 else self.steps):
                    self.weights()["middle"][-1, -1] = np.nan
                yield done

    monkeypatch.setattr(train, "CpuTrainer", Spoiling)
    monkeypatch.setattr(train, "_WATCHED_ROWS", 1)
    model = tmp_path / "model"
    vectors.save(model)
    with pytest.raises(InputError, match="training diverged"):
        wordemb.train_embeddings(topic_lines, model, overwrite=True, checkpoint_every=checkpoint_every, **OPTIONS)
    np.testing.assert_array_equal(wordemb.load_vectors(model).vectors, vectors.vectors)
    if checkpoint_every == 0:
        checkpoint = map_arrays(tmp_path / "model.partial" / "checkpoint.safetensors")
        assert checkpoint["step"] == 4
        assert np.isfinite(checkpoint["middle"]).all()


def test_a_damaged_network_is_not_trained_further(vectors, topic_lines, tmp_path):
    vectors.save(tmp_path / "first")
    damaged = wordemb.load_vectors(tmp_path / "first")
    damaged.network["positions"][0, 0] = np.inf
    with pytest.raises(InputError, match="--init model is damaged"):
        wordemb.train_embeddings(topic_lines, init=damaged, **OPTIONS)


@pytest.fixture
def ctrl_c():
    """A shell starts background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_an_interrupted_run_resumes_only_as_itself(write, topic_lines, tmp_path, monkeypatch, device, ctrl_c):
    corpus, model, options = write("\n".join(topic_lines)), tmp_path / "model", OPTIONS | {"epochs": 5}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        save = Run.save
        patch.setattr(Run, "save", lambda *parts: (save(*parts), signal.raise_signal(signal.SIGINT)))
        wordemb.train_embeddings(corpus, model, checkpoint_every=0, **options)
    for other, changes, message in [
        (corpus, {}, "continue it with --resume"),
        (corpus, {"resume": True, "epochs": 6}, "had --epochs 5"),
        (write("other text", "other.txt"), {"resume": True}, "another corpus"),
    ]:
        with pytest.raises(InputError, match=message):
            wordemb.train_embeddings(other, model, **options | changes)
    with pytest.raises(InputError, match="unfinished run"):
        wordemb.Vectors(["a"], [[1]]).save(model)
    resumed = wordemb.train_embeddings(corpus, model, resume=True, **options | {"device": device})
    assert share_of_neighbors_on_topic(resumed) > 0.95
    assert not (tmp_path / "model.partial").exists()


def test_a_run_killed_twice_and_terminated_gives_the_same_bytes(write, topic_lines, tmp_path):
    corpus, checkpoint = write("\n".join(topic_lines)), tmp_path / "broken.partial" / "checkpoint.safetensors"
    wordemb.train_embeddings(corpus, tmp_path / "whole", epochs=100, **OPTIONS)
    command = [sys.executable, "-m", "wordemb", "train", corpus, "-o", "broken", "--resume", "--quiet"]
    command += ["--dim", "16", "--epochs", "100", "--threads", "1", "--device", "cpu"]

    def saved():
        return checkpoint.stat().st_mtime_ns if checkpoint.exists() else None

    for stop in (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM):
        before = saved()
        with subprocess.Popen([*command, "--checkpoint-every", "0"], cwd=tmp_path) as process:
            while saved() == before and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(stop)
        assert process.returncode in (-signal.SIGKILL, 128 + signal.SIGTERM)
        assert not (tmp_path / "broken").exists()
    subprocess.run(command, cwd=tmp_path, check=True)
    for file in (tmp_path / "whole").iterdir():
        assert (tmp_path / "broken" / file.name).read_bytes() == file.read_bytes(), file.name
