import pickle
import shutil

import pytest

import wordemb
from wordemb.tagging import fit

TOKENS = ["Ann", "Lee", "helped", "the", "cat", "."]


@pytest.fixture(scope="module")
def tagger(tagger_folders):
    return wordemb.load_tagger(*tagger_folders.values())


def test_all_four_tasks(tagger):
    sentence = tagger.tag(TOKENS, predicates=[2])
    assert sentence.pos == ["NNP", "NNP", "VBD", "DT", "NN", "."]
    assert sentence.chunks == [(0, 2, "NP"), (2, 3, "VP"), (3, 5, "NP")]
    assert sentence.entities == [(0, 2, "PER")]
    assert [(frame.predicate, frame.arguments) for frame in sentence.frames] == [(2, [(0, 2, "ARG0"), (3, 5, "ARG1")])]


def test_pipe_keeps_order_and_empty_sentences(tagger):
    sentences, predicates = [TOKENS, [], ["Bob"]] * 300, [[2], [], []] * 300
    found = list(tagger.pipe(iter(sentences), iter(predicates)))
    assert found == [tagger.tag(*pair) for pair in zip(sentences[:3], predicates)] * 300
    assert found[1].entities == found[2].frames == []


def test_running_text(tagger_folders):
    first, second = wordemb.load_tagger(tagger_folders["ner"])("Bob saw the cat. Ann Lee helped Bob.")
    assert (first.entities, second.entities) == ([(0, 1, "PER")], [(0, 2, "PER"), (3, 4, "PER")])
    assert second.offsets[0] == (17, 20)
    assert second.pos is None


def test_mistakes_in_calling(tagger):
    with pytest.raises(TypeError, match="list of tokens"):
        tagger.tag("Bob saw", [0])
    for predicates in (None, [6], [-1]):
        with pytest.raises(wordemb.InputError, match="predicates"):
            tagger.tag(TOKENS, predicates)


def test_a_saved_tagger_is_whole_and_can_move(tagger, tmp_path):
    tagger.save(tmp_path / "all")
    shutil.move(tmp_path / "all", tmp_path / "moved")
    for copy in (wordemb.load_tagger(tmp_path / "moved"), pickle.loads(pickle.dumps(tagger))):
        assert copy.tag([*TOKENS, "amwz"], [2]) == tagger.tag([*TOKENS, "amwz"], [2])
    assert "amw" in wordemb.load_vectors(tmp_path / "moved")


def test_evaluate_scores_the_tasks_that_the_file_has(tagger, labelled_files):
    scores = tagger.evaluate(labelled_files["ner"])
    assert {task: some["f1"] for task, some in scores.items()} == {"pos": 100, "chunk": 100, "ner": 100}


@pytest.mark.parametrize("task", ["ner", "srl"])
def test_training_on_any_device(labelled_files, vectors, device, task):
    options = {"embeddings": vectors, "tune_embeddings": True, "epochs": 3, "device": device, "threads": 1}
    trained = wordemb.train_tagger(labelled_files[task], task, quiet=True, **options)
    assert trained.evaluate(labelled_files[task])[task]["f1"] > 95
    assert trained.heads[task].weights["adjustment_table"].any()


def test_the_best_epoch_on_dev_is_kept(labelled_files, monkeypatch):
    snapshots = []

    def evaluate(network, *_):
        snapshots.append(fit.export_weights(network)["output.bias"])
        return [10, 30, 20][len(snapshots) - 1]

    monkeypatch.setattr(fit, "evaluate", evaluate)
    file = labelled_files["pos"]
    head = wordemb.train_tagger(file, "pos", dev=file, epochs=3, threads=1, quiet=True).heads["pos"]
    assert head.record["best_epoch"] == 2
    assert head.weights["output.bias"].tolist() == snapshots[1].tolist() != snapshots[2].tolist()


def test_one_epoch_of_real_chunking(data):
    trained = wordemb.train_tagger(data / "conll2000/train.txt", "chunk", epochs=1, quiet=True)
    assert trained.heads["chunk"].record["sentences"] < 8936  # some were held out
    assert trained.heads["chunk"].record["dev_f1"] > 88
