import gzip

import pytest

from wordemb import InputError
from wordemb.corpora.columns import read_sentences, sample_layout
from wordemb.corpora.files import open_text
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.roles import find_predicates

TOKENS = [["Yes", "!"], ["He", "left", "to", "eat"]]
FRAMES = [(1, [(0, 1, "A0"), (1, 2, "V"), (2, 4, "A1")]), (3, [(0, 1, "A0"), (3, 4, "V")])]
ROLESETS = ["leave.11", "eat.01"]
WORDS = "Yes\n!\n\nHe\nleft\nto\neat\n"
PROPS = "-\n-\n\n-     (A0*)  (A0*)\nleave (V*)   *\n-     (A1*   *\neat   *)     (V*)\n"
LAYOUTS = {
    "propbank": """Yes UH - -\n! . - -\n
He PRP - - (A0*) (A0*)\nleft VBD leave leave.11 (V*) *\nto TO - - (A1* *\neat VB eat eat.01 *) (V*)\n""",
    "conll-2012": """#begin document (bc/a); part 000
bc/a 0 0  Yes  UH   (TOP(INTJ*  yes    -  1  Ann  *         -
bc/a 0 1  !    .    *))         -      -  -  Ann  *         -

bc/a 0 0  He   PRP  (TOP(S(NP*) -      -  -  Bob  (PERSON)  (A0*)  (A0*)  (7)
bc/a 0 1  left VBD  (VP*        leave  11 2  Bob  *         (V*)   *      (3
bc/a 0 2  to   TO   (S(VP*      -      -  -  Bob  *         (A1*   *      -
bc/a 0 3  eat  VB   *)))))      eat    01 1  Bob  *         *)     (V*)   3)|(4)

#end document
""",
    "conll-2005": """Yes * UH (S1(INTJ* - -\n! * . *)) - -\n
He   (PER*) PRP (S1(S(NP*) -  -     (A0*) (A0*)
left *      VBD (VP*       11 leave (V*)  *
to   *      TO  (S(VP*     -  -     (A1*  *
eat  *      VB  *)))))     01 eat   *)    (V*)
""",
    "lemmas only": "".join(f"{word} {row}\n" for word, row in zip(WORDS.split("\n"), PROPS.split("\n"))),
    "senna": """Yes\tUH\t-\n!\t.\t-\n
He\tPRP\t-\tS-A0\tS-A0\nleft\tVBD\tleft\tS-V\tO\nto\tTO\t-\tB-A1\tO\neat\tVB\teat\tE-A1\tS-V\n""",
    "found roles appended": """Yes - Yes (V*)\n! - - *\n
He - (A0*) (A0*) - (A1*)\nleft leave (V*) * left (V*)\nto - (A1* * - *\neat eat *) (V*) - *\n""",
}


def check(path, rolesets):
    examples = read_labelled(path, "srl").examples
    assert [example.tokens for example in examples] == TOKENS
    assert [example.labels for example in examples] == [[], [(*frame, one) for frame, one in zip(FRAMES, rolesets)]]


@pytest.mark.parametrize("layout", [layout for layout in LAYOUTS if layout != "found roles appended"])
def test_layouts(write, layout):
    path = write(LAYOUTS[layout])
    check(path, ROLESETS if layout in ("propbank", "conll-2012", "conll-2005") else [None, None])
    with open_text(path) as text:
        found = sample_layout(text)
        assert [find_predicates(rows, found) for rows in read_sentences(text, found)] == [[], [1, 3]]


def test_roles_that_tag_appended_to_gold_ones_are_left_out(write):
    check(write(LAYOUTS["found roles appended"]), [None, None])


def test_roles_in_conllu(write):
    roles = [["O", "O"], ["2:B-A0,4:B-A0", "2:B-V:leave.11", "2:B-A1", "2:I-A1,4:B-V:eat.01"]]
    row = "{}\t{}" + "\t_" * 7 + "\tSpaceAfter=No|SRL={}\n"
    blocks = ["".join(row.format(at, *pair) for at, pair in enumerate(zip(*some), 1)) for some in zip(TOKENS, roles)]
    check(write("\n".join(blocks)), ROLESETS)


def test_other_tasks_beside_roles(write):
    for layout, label in [("conll-2012", "PERSON"), ("conll-2005", "PER")]:
        path = write(LAYOUTS[layout])
        assert read_labelled(path, "ner").examples[1].labels == [(0, 1, label)]
        assert read_labelled(path, "xpos").examples[1].labels == ["PRP", "VBD", "TO", "VB"]
    with pytest.raises(InputError, match="found no ner labels"):
        read_labelled(write(LAYOUTS["senna"]), "ner")


def test_the_first_predicate_may_come_after_the_sample(write):
    path = write("Yes UH - -\n! . - -\nno UH - -\n\n" * 1500 + LAYOUTS["propbank"])
    assert [frame.roleset for frame in read_labelled(path, "srl").examples[-1].labels] == ROLESETS


def test_a_predicate_of_several_tokens(write):
    path = write("code - (V*\nnamed codename.01 *)\n\nflip - (V*)\n- - *\nflopped flipflop.01 (C-V*)\nso - *\n")
    assert [example.labels for example in read_labelled(path, "srl").examples] == [
        [(1, [(0, 2, "V")], "codename.01")],
        [(0, [(0, 1, "V"), (2, 3, "C-V")], "flipflop.01")],
    ]


@pytest.mark.parametrize(
    ("props", "words"),
    [
        ("train.props", "train.words"),
        ("test.wsj.props.gz", "test.wsj.words"),
        ("props/train.02.props.gz", "words/train.02.words.gz"),
        ("props/02.txt", "words/02.txt"),
    ],
)
def test_props_find_their_words(write, props, words):
    for name, content in [(words, WORDS), (props, PROPS)]:
        path = write(gzip.compress(content.encode()) if name.endswith(".gz") else content, name)
    check(path, [None, None])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (None, r"a\.props: holds predicates and roles but no words; put a\.words beside it"),
        (WORDS.replace("to\n", ""), r"a\.props:4: 4 rows, but 3 words at .*a\.words:4"),
        ("Yes\n!\n", r"a\.props:4: .*a\.words ends before"),
        (WORDS + "\nmore\n", r"a\.words:9: .*a\.props ends before"),
    ],
)
def test_props_without_fitting_words(write, words, message):
    if words:
        write(words, "a.words")
    with pytest.raises(InputError, match=message):
        read_labelled(write(PROPS, "a.props"), "srl")


def test_both_propbank_layouts_give_the_same_frames(data):
    short, full = (
        [example[:2] for example in read_labelled(data / "propbank-ewt" / name, "srl").examples]
        for name in ("dev.conll", "full/dev.gold_conll.xz")
    )
    assert short == full
    rows = [line.split("\t") for line in (data / "propbank-ewt/dev.conll").read_text("utf-8").splitlines() if line]
    frames = [frame for _, frames in short for frame in frames]
    assert [frame.roleset for frame in frames] == [row[3] for row in rows if row[3] != "-"]
    for frame in frames:
        ((start, end, _),) = [span for span in frame.spans if span.label == "V"]
        assert start <= frame.predicate < end
