"""Chunks from treebank parse trees, by the conventions of CoNLL-2000."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from wordemb.corpora.spans import Span

_CHUNKS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST"}
_NOMINAL = {"NML", "QP", "NX", "NAC"}
_NEVER_AT_AN_EDGE = {",", ".", ":", "``", "''", "-LRB-", "-RRB-", "CC", "HYPH", "NFP"}


@dataclass(eq=False)
class Node:
    """A phrase or, without children, a token's POS tag."""

    label: str
    children: list["Node"] = field(default_factory=list)


def parse(tags: Sequence[str], brackets: Sequence[str]) -> Node:
    """From a POS tag and a cell such as `(S(NP*)` per token."""
    stack = [Node("")]
    for tag, cell in zip(tags, brackets):
        for label in re.findall(r"\(([^(*]+)", cell):
            stack[-1].children.append(phrase := Node(label.removeprefix("WH")))
            stack.append(phrase)
        stack[-1].children.append(Node(tag))
        del stack[len(stack) - cell.count(")") :]
    return stack[0]


def find_chunks(tree: Node) -> list[Span]:
    """A chunk is a run of tokens that belong to one phrase."""
    chunks = []
    for owner, run in groupby(enumerate(_owners(tree, tree, tree)), key=lambda token: token[1][1]):
        label = "NP" if owner.label in _NOMINAL else owner.label
        inside = [place for place, (tag, _) in run if tag not in _NEVER_AT_AN_EDGE or label in ("CONJP", "LST")]
        if inside and label in _CHUNKS:
            chunks.append(Span(inside[0], inside[-1] + 1, label))
    return chunks


def _owners(phrase: Node, owner: Node, outer: Node, *, flat: bool = False) -> Iterator[tuple[str, Node]]:
    """Each token's tag, and the phrase whose chunk it is in. `outer` owns the tokens around this phrase."""
    for place, child in enumerate(phrase.children):
        later = phrase.children[place + 1 :]
        if child.label == "POS" and outer.label == "NP":  # [John] ['s dog]
            yield child.label, outer
        elif not child.children:
            yield child.label, child if owner.label == "VP" and child.label in (",", ":", "``") else owner
        elif flat or _modifies_what_follows(child, later, owner):
            yield from _owners(child, owner, outer, flat=True)
        else:
            joins = owner.label == "VP" and _continues_verbs(child, later, first=place == 0)
            yield from _owners(child, owner if joins else child, owner)


def _modifies_what_follows(child: Node, later: Sequence[Node], owner: Node) -> bool:
    if owner.label not in ("NP", "ADJP", "ADVP", *_NOMINAL) or child.label in ("NP", "PRN"):
        return False
    return child.label in _NOMINAL or any(not node.children and node.label not in _NEVER_AT_AN_EDGE for node in later)


def _continues_verbs(child: Node, later: Sequence[Node], *, first: bool) -> bool:
    """As in `has not yet begun to work`."""
    if child.label == "S":
        return child.children[0].label == "VP"
    return child.label == "VP" or (child.label == "ADVP" and not first and any(node.label == "VP" for node in later))
