"""python-crfsuite with word, shape and affix features: `train SENTENCES.json MODEL`, or `tag MODEL COLUMNS`."""

import json
import re
import sys
from functools import cache
from pathlib import Path

import pycrfsuite


@cache
def describe(word: str) -> tuple[list[str], ...]:
    """The attributes that a word gives to the positions from two before it to two after."""
    lower = word.lower()
    shape = re.sub(r"(.)\1+", r"\1\1", re.sub(r"\d", "0", re.sub("[a-z]", "x", re.sub("[A-Z]", "X", word))))
    shared = [[f"{offset}w={lower}", f"{offset}s={shape}"] for offset in range(5)]
    shared[2] += ["bias", *(f"p={lower[:n]}" for n in (1, 2, 3)), *(f"x={lower[-n:]}" for n in (1, 2, 3, 4))]
    for offset in (1, 3):
        shared[offset].append(f"{offset}x={lower[-3:]}")
    return tuple(shared)


def features(words: list[str]) -> list[list[str]]:
    parts = list(map(describe, ["<s>", "<s>", *words, "</s>", "</s>"]))
    return [a[0] + b[1] + c[2] + d[3] + e[4] for a, b, c, d, e in zip(*(parts[offset:] for offset in range(5)))]


if __name__ == "__main__":
    action, first, second = sys.argv[1:]
    if action == "train":
        trainer = pycrfsuite.Trainer("lbfgs", {"c1": 0.05, "c2": 0.05, "max_iterations": 100}, verbose=False)
        for words, tags in json.loads(Path(first).read_bytes()):
            trainer.append(features(words), tags)
        trainer.train(second)
    else:
        tagger = pycrfsuite.Tagger()
        tagger.open(first)
        for sentence in filter(None, Path(second).read_text("utf-8").split("\n\n")):
            words = sentence.split("\n")
            sys.stdout.write("".join(map("{}\t{}\n".format, words, tagger.tag(features(words)))) + "\n")
