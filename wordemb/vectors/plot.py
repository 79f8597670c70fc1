"""A labelled map of some words and their neighbours."""

import html
import io
import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from wordemb.atomic import atomic_file
from wordemb.errors import InputError, check_range
from wordemb.vectors.search import unit
from wordemb.vectors.table import Vectors

MAX_WORDS = 500
_FORMATS = (".png", ".svg", ".pdf", ".html")
_COLOURS = ("#0072b2", "#d55e00", "#00855f", "#b0508f", "#946200", "#444444", "#6a51a3", "#2a8fa8")
_LONGEST_LABEL = 30
_PAGE = """<!doctype html>
<meta charset="utf-8">
<title>{title}</title>
<style>body {{ margin: 0 }} svg {{ width: 100vw; height: 98vh }}</style>
{svg}"""


def plot_neighbors(vectors: Vectors, words: Sequence[str], file: str | os.PathLike[str], topn: int = 10) -> None:
    """Write a PNG, SVG, PDF or self-contained page, as the file's name says. Neighbours share their word's colour."""
    suffix = Path(file).suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(f"the name must end in one of {', '.join(_FORMATS)}", file)
    check_range("the number of words on the map", len(words) * (topn + 1), 1, MAX_WORDS)
    groups = {word: group for group, word in enumerate(words)}
    shown = {vectors.find_row(word, -1) for word in words}
    for group, word in enumerate(words):
        for neighbor, _ in vectors.most_similar(word, topn=topn):
            if vectors.get_index(neighbor) not in shown:
                groups.setdefault(neighbor, group)
    figure = _draw(groups, set(words), _scale_to_plane(unit(vectors[list(groups)])))
    image = io.BytesIO()
    # In SVG the words stay text, so the viewer's fonts draw any script.
    with mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings(record=True) as complaints:
        figure.savefig(image, format="svg" if suffix == ".html" else suffix[1:], dpi=150)
    if suffix in (".png", ".pdf") and any("missing from" in str(complaint.message) for complaint in complaints):
        raise InputError("matplotlib's font lacks some of these characters; write .svg or .html", file)
    content = image.getvalue()
    if suffix == ".html":
        svg = content[content.index(b"<svg") :].decode()
        content = _PAGE.format(title=html.escape(", ".join(words)), svg=svg).encode()
    with atomic_file(file) as output:
        output.write(content)


def _scale_to_plane(vectors: np.ndarray) -> np.ndarray:
    """Points in the unit square whose distances follow cosine distances: stress majorisation, from PCA."""
    wanted = 1 - vectors @ vectors.T
    points = np.random.default_rng(0).normal(0, 1e-3, (len(vectors), 2))
    left, strengths, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    points[:, : len(strengths)] += (left * strengths)[:, :2]
    for _ in range(200):
        gaps = points[:, None] - points
        points = (gaps * (wanted / np.maximum(np.linalg.norm(gaps, axis=2), 1e-9))[..., None]).mean(axis=1)
    return 0.5 + (points - (points.min(axis=0) + points.max(axis=0)) / 2) / np.maximum(np.ptp(points, axis=0), 1e-9)


def _separate(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Push overlapping boxes apart, each pair the shorter way."""
    centres, room = centres.copy(), (sizes[:, None] + sizes) / 2
    for _ in range(300):
        gaps = centres[:, None] - centres
        overlaps = np.maximum(room - np.abs(gaps), 0)
        shorter = overlaps.min(axis=2, keepdims=True)
        centres += 0.3 * (np.sign(gaps) * shorter * (overlaps == shorter)).sum(axis=1)
    return centres


def _draw(groups: dict[str, int], asked: set[str], points: np.ndarray) -> Figure:
    """Distances are in inches, so that the size of a label is known."""
    size = np.array([10.0, 7.0]) * max(1, len(groups) / 70) ** 0.5
    labels = ["".join(filter(str.isprintable, word))[:_LONGEST_LABEL] for word in groups]
    fonts = np.array([14 if word in asked else 10 for word in groups])
    boxes = (
        np.stack([(np.array(list(map(len, labels))) + 1) * 0.68, np.full(len(labels), 1.4)], 1) * fonts[:, None] / 72
    )
    centres = _separate(points * size, boxes)
    low, high = (centres - boxes / 2).min(axis=0) - 0.3, (centres + boxes / 2).max(axis=0) + 0.3
    figure = Figure(figsize=tuple(high - low))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    hubs = {group: centre for (word, group), centre in zip(groups.items(), centres) if word in asked}
    for (word, group), label, font, centre in zip(groups.items(), labels, fonts, centres):
        colour = _COLOURS[group % len(_COLOURS)]
        axes.plot(*zip(hubs.get(group, centre), centre), color=colour, alpha=0.18, linewidth=0.8)
        style = {"color": colour, "size": font, "weight": "bold" if word in asked else "normal"}
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        axes.text(centre[0], centre[1], label, style, ha="center", va="center", bbox=backing, parse_math=False)
    return figure
