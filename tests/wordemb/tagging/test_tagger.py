import pickle
import shutil
import subprocess
import sys

import pytest
from safetensors.numpy import load_file, save_file

import wordemb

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
    for predicates in ([6], [-1]):
        with pytest.raises(wordemb.InputError, match="predicates"):
            tagger.tag(TOKENS, predicates)


def test_a_saved_tagger_is_whole_and_can_move(tagger, tmp_path):
    tagger.save(tmp_path / "all")
    shutil.move(tmp_path / "all", tmp_path / "moved")
    for copy in (wordemb.load_tagger(tmp_path / "moved"), pickle.loads(pickle.dumps(tagger))):
        assert copy.tag([*TOKENS, "amwz"], [2]) == tagger.tag([*TOKENS, "amwz"], [2])
    assert "amw" in wordemb.load_vectors(tmp_path / "moved")


def test_a_missing_array_is_found_on_loading(tagger_folders, tmp_path):
    file = shutil.copytree(tagger_folders["srl"], tmp_path / "model") / "tagger.safetensors"
    arrays = load_file(file)
    for missing in arrays:
        save_file({name: array for name, array in arrays.items() if name != missing}, file)
        with pytest.raises(wordemb.InputError, match="damaged"):
            wordemb.load_tagger(file.parent)


def test_evaluate_scores_the_tasks_that_the_file_has(tagger, labelled_files):
    scores = tagger.evaluate(labelled_files["ner"])
    assert {task: some["f1"] for task, some in scores.items()} == {"pos": 100, "chunk": 100, "ner": 100}


def test_predicates_are_detected_and_get_a_roleset(tagger):
    (frame,) = tagger.tag(TOKENS).frames
    assert frame == tagger.tag(TOKENS, [2]).frames[0]
    assert (frame.predicate, frame.roleset) == (2, "help.01")
    assert tagger.tag([]).frames == tagger.tag(TOKENS, []).frames == []


def test_a_confidence_for_every_label(tagger):
    first, empty = tagger.pipe([TOKENS, []], confidence=True)
    (roles,) = first.confidences.pop("srl")
    assert {task: len(some) for task, some in first.confidences.items()} == {"pos": 6, "chunk": 3, "ner": 1}
    assert len(roles) == 3
    assert all(0.5 < number <= 1 for some in [roles, *first.confidences.values()] for number in some)
    assert empty.confidences == {task: [] for task in tagger.tasks}


def test_worker_processes_of_a_data_set(tagger_folders):
    program = """
import sys, datasets, wordemb
tagger = wordemb.load_tagger(sys.argv[1])
tagger.tag(["Bob"])
rows = datasets.Dataset.from_dict({"tokens": ["Bob saw the cat .".split(), "the cat saw the cat .".split()] * 2})
count = lambda rows: {"entities": [len(sentence.entities) for sentence in tagger.pipe(rows["tokens"])]}
print(list(rows.map(count, batched=True, num_proc=2)["entities"]))
"""
    done = subprocess.run([sys.executable, "-c", program, tagger_folders["ner"]], capture_output=True, text=True)
    assert done.stdout == "[1, 0, 1, 0]\n", done.stderr
