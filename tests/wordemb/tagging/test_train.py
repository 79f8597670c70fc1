import random
import signal

import numpy as np
import pytest

import wordemb
from wordemb import InputError
from wordemb.corpora.examples import Example
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.spans import Frame
from wordemb.tagging import fit
from wordemb.tagging.calibration import outcomes
from wordemb.tagging.evaluate import predict
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.tagging.model import as_arrays
from wordemb.tagging.rolesets import Rolesets

TOKENS = ["Ann", "Lee", "helped", "the", "cat", "."]


def train(*arguments, **options):
    return wordemb.train_tagger(*arguments, **{"epochs": 4, "threads": 1, "device": "cpu", "quiet": True} | options)


def invented_names(count, seed):
    generator = random.Random(seed)
    return ["".join(generator.choices("bcdfgklmnp", k=7)) for _ in range(count)]


@pytest.mark.parametrize(
    ("task", "options"),
    [("ner", {"preset": "accurate"}), ("srl", {"preset": "accurate"}), ("srl", {"srl_design": "max-over-time"})],
)
def test_training_on_any_device(labelled_files, vectors, any_path, task, options):
    device = any_path.removesuffix(":0")
    trained = train(labelled_files[task], task, embeddings=vectors, tune_embeddings=True, device=device, **options)
    assert trained.evaluate(labelled_files[task])[task]["f1"] > 95
    assert trained.heads[task].encoder.weights["lookup.adjustment_table"].any()


def test_the_best_epoch_on_dev_is_kept(labelled_files, monkeypatch):
    snapshots = []

    def score_on_dev(model):
        snapshots.append(as_arrays(model)["heads.pos.output.bias"])
        return {"pos": [10, 30, 20][len(snapshots) - 1]}

    monkeypatch.setattr(fit, "score_on_dev", score_on_dev)
    head = train(labelled_files["pos"], "pos", dev=labelled_files["pos"], epochs=3).heads["pos"]
    assert head.record["best_epoch"] == 2
    assert head.weights["output.bias"].tolist() == snapshots[1].tolist() != snapshots[2].tolist()


@pytest.mark.parametrize("share", ["table", "encoder"])
def test_several_tasks_in_one_model(labelled_files, topic_lines, tmp_path, share):
    train({**labelled_files, "lm": topic_lines[:50]}, output=tmp_path / "all", share=share)
    tagger = wordemb.load_tagger(tmp_path / "all")
    encoders = {head.encoder for head in tagger.heads.values()}
    assert len(encoders) == (4 if share == "table" else 1)
    assert len({encoder.weights["lookup.feature_table"].tobytes() for encoder in encoders}) == 1
    for task, file in labelled_files.items():
        assert tagger.evaluate(file)[task]["f1"] > 95


def test_the_ranking_loss_falls(labelled_files, monkeypatch):
    losses, loss = [], fit.unlabelled_loss
    monkeypatch.setattr(fit, "unlabelled_loss", lambda *parts: losses.append(loss(*parts)) or losses[-1])
    text = [example.tokens for example in read_labelled(labelled_files["pos"], "pos").examples] * 120
    train({"pos": labelled_files["pos"], "lm": text})
    assert losses[-2].item() < 0.7 * losses[0].item()


def test_unlabelled_text_teaches_words_that_the_labelled_data_lacks():
    people, towns = invented_names(120, 0), invented_names(120, 1)
    kinds = [(people, "mr", "B-PER"), (towns, "in", "B-LOC")]
    labelled = [([cue, name], ["O", tag]) for names, cue, tag in kinds for name in names[:100]]
    labelled += [(["see", name], ["O", tag]) for names, _, tag in kinds for name in names[:100]]
    text = [[cue, name] for names, cue, _ in kinds for name in names[100:]] * 5
    tagger = train(labelled, "ner", unlabelled=text)
    assert tagger.heads["ner"].record["model_labelled_sentences"] == len(text)
    assert set(people[100:]) <= set(tagger.heads["ner"].encoder.features.values[0])
    assert not tagger.heads["ner"].knows(people[100:]).any()
    assert tagger.tag(["mr", people[-1]]).entities == [(1, 2, "PER")]


def test_a_gazetteer_decides_unseen_names(write, tmp_path):
    towns, others = invented_names(60, 0), invented_names(60, 1)
    labelled = [(["see", "new", name], ["O", "B-LOC", "I-LOC"]) for name in towns[:50]]
    labelled += [(["see", "new", name], ["O"] * 3) for name in others[:50]]
    train(labelled, "ner", tmp_path / "m", gazetteer=write("".join(f"New {name.title()}\r\n" for name in towns)))
    found = wordemb.load_tagger(tmp_path / "m").pipe(["see", "new", name] for name in towns[50:] + others[50:])
    assert [sentence.entities for sentence in found] == [[(1, 3, "LOC")]] * 10 + [[]] * 10


@pytest.mark.parametrize("line", ["{0}\t{1}", "{1}\t{0}", "{1} {0}"])
def test_gazetteers_with_types(write, line):
    entries = [("Al-Ani", "PER"), ("New York", "LOC"), ("York", "LOC")]
    lists = Gazetteer.read([write("\n".join(line.format(*entry) for entry in entries))], "utf-8")
    marks = lists.mark(["al", "-", "Ani", "New", "York"], np.arange(5), np.array([0, 4, 5]))
    assert list(lists.lists) == ["PER", "LOC"]
    assert np.argwhere(marks).tolist() == [[0, 0], [1, 1], [2, 2], [4, 7]]


def test_other_mentions_in_the_document_decide(write):
    def document(name, cue, tag):
        return f"-DOCSTART- O\n\nsee O\n{name} {tag}\n\n{cue} O\n{name} {tag}\n\n"

    names = invented_names(300, 0)
    file = write("".join(document(name, *[("mr", "B-PER"), ("in", "B-LOC")][n % 2]) for n, name in enumerate(names)))
    tagger = train(file, "ner", preset="accurate", epochs=6)
    found = [
        tagger.tag_document([["see", name], [], [cue, name]])[0].entities == [(1, 2, label)]
        for name in invented_names(20, 1)
        for cue, label in [("mr", "PER"), ("in", "LOC")]
    ]
    assert sum(found) > 30  # each name is asked for both ways, so the sentence alone cannot get more than 20


def test_further_training_adds_labels_and_keeps_the_other_tasks(tagger_folders, labelled_files, tmp_path):
    earlier = wordemb.load_tagger(tagger_folders["ner"], tagger_folders["pos"])
    more = [(["Bob", "saw", "Zeus", "."], ["B-PER", "O", "B-GOD", "O"])] * 30
    train(more, "ner", tmp_path / "more", init=earlier)
    tagger = wordemb.load_tagger(tmp_path / "more")
    assert tagger.tag(more[0][0]).entities == [(0, 1, "PER"), (2, 3, "GOD")]
    assert tagger.tag(["Acme", "Steel", "Works", "helped", "the", "cat", "."]).entities == [(0, 3, "ORG")]
    assert tagger.tag(TOKENS).pos == earlier.tag(TOKENS).pos
    with pytest.raises(InputError, match="one at a time"):
        train({task: labelled_files[task] for task in ("pos", "ner")}, init=earlier)
    with pytest.raises(InputError, match="leave out --preset"):
        train(more, "ner", init=earlier, preset="accurate")
    for start in ("srl", "pos"):
        assert train(labelled_files["srl"], "srl", init=tagger_folders[start]).tag(TOKENS).frames[0].predicate == 2


@pytest.mark.parametrize(("task", "unlabelled"), [("srl", None), ("ner", [TOKENS] * 20)])
def test_a_resumed_run_gives_the_same_model(labelled_files, tmp_path, monkeypatch, task, unlabelled):
    options = {"dev": labelled_files[task], "epochs": 2, "unlabelled": unlabelled}
    train(labelled_files[task], task, tmp_path / "whole", **options)
    calls, rate_share = iter(range(1, 1000)), fit.rate_share
    monkeypatch.setattr(
        fit, "rate_share", lambda at: (next(calls) % 27 == 0 and signal.raise_signal(signal.SIGINT)) or rate_share(at)
    )
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(2 if unlabelled else 1):
            with pytest.raises(KeyboardInterrupt):
                train(labelled_files[task], task, tmp_path / "broken", resume=True, **options)
    finally:
        signal.signal(signal.SIGINT, before)
    monkeypatch.undo()
    for change, cause in [({}, "--resume"), ({"resume": True, "seed": 1}, "had --seed 0")]:
        with pytest.raises(InputError, match=cause):
            train(labelled_files[task], task, tmp_path / "broken", **options | change)
    train(labelled_files[task], task, tmp_path / "broken", resume=True, **options)
    for file in (tmp_path / "whole").iterdir():
        assert file.read_bytes() == (tmp_path / "broken" / file.name).read_bytes()


def test_rolesets_of_unseen_words():
    seen = {"walked": "walk.01", "talked": "talk.01", "baked": "bake.01", "rakes": "rake.01", "rake": "rake.02"}
    rolesets = Rolesets.learn([Example([word], [Frame(0, [], name)], 0) for word, name in seen.items()])
    table = np.eye(5)
    hidden = table[[rolesets.numbers["rake.02"]] * 3]
    assert rolesets.choose(["Raked", "stalked", "zzz"], hidden, table) == ["rake.02", "stalk.01", "zzz.01"]


def test_any_script_and_label_set():
    sentences = [
        (["राम", "दिल्ली", "गया"], ["B-人", "B-lieu-dit", "O"]),
        (["東", "京", "へ"], ["B-lieu-dit", "I-lieu-dit", "O"]),
    ]
    assert train(sentences * 20, "ner").evaluate(sentences)["ner"]["f1"] == 100


def test_mistakes(labelled_files):
    file = labelled_files["ner"]
    for arguments, options, cause in [
        ((file,), {}, "name the task"),
        (({"lm": file},), {}, "a task with labels"),
        (({"ner": file, "pos": file},), {"dev": file}, "whose"),
        ((file, "ner"), {"dev": {"pos": file}}, "dev set for pos"),
        ((file, "ner"), {"preset": "best"}, "fast, accurate"),
        ((file, "ner"), {"unlabelled": [" "]}, "no text"),
    ]:
        with pytest.raises(InputError, match=cause):
            train(*arguments, **options)


def test_one_epoch_of_real_chunking_with_calibrated_confidences(data):
    head = train(data / "conll2000/train.txt", "chunk", epochs=1).heads["chunk"]
    assert head.record["sentences"] < 8936  # some were held out
    assert head.record["dev_f1"] > 88
    test = read_labelled(data / "conll2000/test.txt", "chunk").examples
    spans = predict({"chunk": head}, {"chunk": test}, confidence=True)["chunk"]
    confidence, right = outcomes("chunk", test, spans.by_sentence(), spans.confidences_by_sentence())
    for part in np.array_split(np.argsort(confidence), 5):
        assert confidence[part].mean() == pytest.approx(right[part].mean(), abs=0.05)


def test_one_long_document_is_still_many_steps(labelled_files, write, monkeypatch):
    steps, rate_share = [], fit.rate_share
    monkeypatch.setattr(fit, "rate_share", lambda elapsed: steps.append(elapsed) or rate_share(elapsed))
    file = write("-DOCSTART- O O O\n\n" + labelled_files["ner"].read_text())
    assert train(file, "ner", preset="accurate", epochs=1).reads_documents
    assert len(steps) > 10


def test_each_plain_gazetteer_is_a_list_of_its_own(write):
    files = [write("IBM\nBBC News\n", name) for name in ("en.per.txt", "en.loc.txt", "a/list.txt", "b/list.txt")]
    files += [write("Paris\tcity\nAnn\tperson\n", "typed.tsv")]
    assert list(Gazetteer.read(files, "utf-8").lists) == ["en.per", "en.loc", "a/list", "b/list", "city", "person"]
