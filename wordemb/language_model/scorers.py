"""The definition of both scorers and of their update, in torch, for any device.

Shapes: G groups of B consecutive windows, each group with K corruptions of its own; P context positions;
D dimensions; H hidden units.
"""

import torch
from torch import Tensor
from torch.nn.functional import hardtanh

Tensors = dict[str, Tensor]


def _context(inputs: Tensor, documents: Tensor, half: int) -> list[tuple[Tensor, Tensor]]:
    """For each position, its rows (G, B, D) and whether they lie in the middle word's document (G, B, 1)."""
    windows = inputs.shape[1] - 2 * half
    inside = (documents.unfold(1, windows, 1) == documents[:, None, half:-half]).unsqueeze(-1)
    return [(inputs[:, at : at + windows], inside[:, at]) for at in range(2 * half + 1) if at != half]


def bilinear(rows: Tensors, documents: Tensor) -> tuple[Tensor, Tensor]:
    """(sum over p of D[p] * E[word at p]) . U[middle word], for the true word (G, B) and corruptions (G, B, K)."""
    positions = rows["positions"]
    parts = _context(rows["lookup"], documents, len(positions) // 2)
    context = torch.stack([words * inside * weight for (words, inside), weight in zip(parts, positions)]).sum(0)
    corruptions, truths = rows["middle"][:, : -context.shape[1]], rows["middle"][:, -context.shape[1] :]
    return (context * truths).sum(-1), context @ corruptions.mT


def mlp(rows: Tensors, documents: Tensor) -> tuple[Tensor, Tensor]:
    """v . hardtanh(W [E[word] for word in window] + b), for the true word (G, B) and corruptions (G, B, K)."""
    span, half = documents.shape[1], len(rows["context"]) // len(rows["middle"]) // 2
    output, bias = rows["output"]
    context = torch.cat([words * inside for words, inside in _context(rows["lookup"][:, -span:], documents, half)], -1)
    shared = context @ rows["context"] + bias
    middles = rows["lookup"] @ rows["middle"]
    truths, corruptions = middles[:, half - span : -half], middles[:, :-span]
    return hardtanh(shared + truths) @ output, hardtanh(shared[:, :, None] + corruptions[:, None]) @ output


def ranking_loss(true_scores: Tensor, corrupt_scores: Tensor, margin: float) -> Tensor:
    """max(0, margin - score(window) + score(corrupted window)), averaged over each window's violators."""
    hinges = torch.relu(margin - true_scores.unsqueeze(-1) + corrupt_scores)
    return (hinges.sum(-1) / (hinges > 0).sum(-1).clamp(min=1)).sum()


def word_ids(scorer: str, words: Tensor, corruptions: Tensor, half: int) -> Tensors:
    """Which rows of each word table the scorer reads, for words (G, B + P) and corruptions (G, K)."""
    if scorer == "mlp":
        return {"lookup": torch.cat([corruptions, words], 1)}
    return {"lookup": words, "middle": torch.cat([corruptions, words[:, half:-half]], 1)}


def adagrad(table: Tensor, squares: Tensor, ids: Tensor, gradients: Tensor, rate: Tensor) -> None:
    """squares[id] += mean(g^2), for every g; then table[id] -= rate * g / sqrt(squares[id]).

    A row met n times in one step moves by about sqrt(n) steps and not n, which is what lets batches be large.
    """
    squares.index_add_(0, ids, gradients.square().mean(-1))
    table.index_add_(0, ids, gradients * (-rate * squares[ids].rsqrt()).unsqueeze(-1))


SCORERS = {"bilinear": bilinear, "mlp": mlp}
