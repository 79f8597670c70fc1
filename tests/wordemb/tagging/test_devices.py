"""The GPU's code against the CPU's."""

import pickle

import numpy as np
import pytest
import torch

import wordemb
from wordemb.corpora.labelled import read_labelled
from wordemb.tagging import device_runtime, fit, network, schedule, sequences
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.tagging.model import Model
from wordemb.tagging.plan import Plan, Task
from wordemb.tagging.schedule import make_courses, steps
from wordemb.tagging.tagset import TagSet


def plan(file, task, vectors):
    examples = [example._replace(document=0) for example in read_labelled(file, task).examples]
    return Plan(
        {task: Task(TagSet.of(task, examples), examples, [], {})}, vectors, Gazetteer({"x": ["bob"]}), "accurate"
    )


def in_bfloat16(like):
    return torch.autocast(like.device.type, torch.bfloat16)


@pytest.mark.parametrize("precision", [network.mixed_precision, in_bfloat16])
def test_a_gpu_tags_as_the_cpu_does(tagger_folders, labelled_files, gpu, precision, monkeypatch):
    monkeypatch.setattr(network, "mixed_precision", precision)
    monkeypatch.setattr(device_runtime, "POSITIONS_AT_ONCE", 60)
    monkeypatch.setattr(device_runtime, "_MOST_WORDS", 12)
    tagger = wordemb.load_tagger(*tagger_folders.values())
    state = torch.get_rng_state()
    moved = pickle.loads(pickle.dumps(wordemb.Tagger(tagger.heads, gpu)))
    assert torch.equal(state, torch.get_rng_state())
    sentences = [example.tokens for example in read_labelled(labelled_files["ner"], "ner").examples]
    for batch in (sentences[:1], [*sentences[:20], []], sentences[20:24]):
        for found, expected in zip(*(some.pipe(batch, confidence=True) for some in (moved, tagger)), strict=True):
            np.testing.assert_allclose(found.confidences["ner"], expected.confidences["ner"], atol=0.02)
            found.confidences = expected.confidences
            assert found == expected
    assert moved.tag([]) == tagger.tag([])


@pytest.mark.parametrize("task", ["ner", "srl"])
def test_a_training_step_never_waits_for_the_device(labelled_files, vectors, task):
    """A meta tensor has no values, so reading one fails, and so does mixing it with one on the CPU."""
    model = Model(plan(labelled_files[task], task, vectors)).to("meta")
    courses = make_courses(model, "meta")
    fit._loss(model, courses[0], next(steps(courses, 0))).backward()
    assert model.encoders[task].lookup.feature_table.grad.is_meta


@pytest.mark.parametrize("task", ["ner", "srl"])
def test_mixed_precision_gives_nearly_the_same_gradients(labelled_files, vectors, task, gpu, monkeypatch):
    torch.manual_seed(0)
    model, gradients = Model(plan(labelled_files[task], task, vectors)).to(gpu).eval(), []
    courses = make_courses(model, gpu)
    for precision in (lambda like: torch.autocast(like.device.type, enabled=False), in_bfloat16):
        monkeypatch.setattr(network, "mixed_precision", precision)
        model.zero_grad()
        fit._loss(model, courses[0], next(steps(courses, 0))).backward()
        gradients.append(torch.cat([weight.grad.flatten() for weight in model.parameters() if weight.grad is not None]))
    assert 0 < (gradients[0] - gradients[1]).norm() < 0.1 * gradients[0].norm()


def test_buckets_hold_every_sentence_once_and_are_of_like_length(gpu, write):
    lengths = np.random.default_rng(0).integers(1, 60, 400)
    model = Model(plan(write("".join("a\tNN\n" * length + "\n" for length in lengths)), "pos", None))
    (course,) = make_courses(model, gpu)
    epoch = [step.units for step in steps([course], 0) if step.elapsed <= 1 / course.epochs]
    assert sorted(np.concatenate(epoch)) == list(range(400))
    assert np.mean([lengths[units].std() for units in epoch]) < 0.6 * lengths.std()


def test_running_out_of_gpu_memory_is_explained(tagger_folders, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(network.Encoder, "forward", fail)
    with pytest.raises(wordemb.InputError, match="GPU ran out of memory"):
        wordemb.Tagger(wordemb.load_tagger(tagger_folders["pos"]).heads, "cpu:0").tag(["Bob"])


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_an_absent_gpu_is_explained(tagger_folders, vectors):
    with pytest.raises(wordemb.InputError, match="use --device cpu"):
        wordemb.load_tagger(tagger_folders["pos"], device="cuda")
    with pytest.raises(wordemb.InputError, match="use --device cpu"):
        vectors.most_similar_batch(["amw"], device="cuda")


def test_a_gpu_finds_the_same_neighbours(vectors, gpu, monkeypatch):
    expected = vectors.most_similar_batch(vectors.index_to_key[:9], 4, 50)
    monkeypatch.setattr("wordemb.vectors.table.choose_query_device", str)
    monkeypatch.setattr("wordemb.vectors.search._DEVICE_SCORES", 100)
    for found, wanted in zip(vectors.most_similar_batch(vectors.index_to_key[:9], 4, 50, device=gpu), expected):
        assert dict(found) == pytest.approx(dict(wanted), abs=1e-5)


@pytest.mark.parametrize("gpu_first", [True, False])
def test_a_checkpoint_moves_between_devices(labelled_files, tmp_path, gpu, gpu_first, monkeypatch):
    def train(on_gpu, **options):
        monkeypatch.setattr(sequences, "uses_kernels", lambda _: not on_gpu)
        options |= {"device": gpu.removesuffix(":0") if on_gpu else "cpu", "epochs": 3, "threads": 1, "quiet": True}
        return wordemb.train_tagger(labelled_files["ner"], "ner", tmp_path / "ner", **options)

    def rate_share(elapsed):
        shares.append(elapsed)
        if len(shares) == 20:
            raise KeyboardInterrupt
        return schedule.rate_share(elapsed)

    shares = []
    monkeypatch.setattr(fit, "rate_share", rate_share)
    with pytest.raises(KeyboardInterrupt):
        train(gpu_first, checkpoint_every=1e-9)
    assert train(not gpu_first, resume=True).evaluate(labelled_files["ner"])["ner"]["f1"] > 95
    assert shares[20] == pytest.approx(shares[19], abs=0.03)
