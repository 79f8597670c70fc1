import re
import runpy
from pathlib import Path

import pytest

CHUNKS = runpy.run_path(str(Path(__file__).parents[2] / "builtin" / "chunks.py"))


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (
            "(S(NP*)/PRP (VP*/VBZ */RB (VP*/VBN (S(VP*/TO (VP*/VB (PP*/IN (NP*)))))))/NNP *)/.",
            [(0, 1, "NP"), (1, 6, "VP"), (6, 7, "PP"), (7, 8, "NP")],
        ),
        ("(NP(NP*/NNP *)/POS (ADJP*/RB *)/JJ *)/NN", [(0, 1, "NP"), (1, 5, "NP")]),
        ("(NP(NP*/DT *)/NN */CC (NP*))/NNS", [(0, 2, "NP"), (3, 4, "NP")]),
        ("(SBAR*/IN (S(WHNP*)/WP (VP*/VBD (PRT*))))/RP", [(0, 1, "SBAR"), (1, 2, "NP"), (2, 3, "VP"), (3, 4, "PRT")]),
    ],
    ids=["He has not begun to work in Rome.", "John's very old dog", "the cat and dogs", "if who gave up"],
)
def test_chunks_follow_conll_2000(tree, expected):
    brackets, tags = zip(*re.findall(r"(\S+)/(\S+)", tree))
    assert CHUNKS["find_chunks"](CHUNKS["parse"](tags, brackets)) == expected
