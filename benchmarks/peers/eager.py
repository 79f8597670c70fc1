"""Networks of wordemb's sizes as one would first write them in PyTorch: autograd, padding, float32 and no graphs.

Only their speed is measured, so they run on random words and tags.
"""

import time
from collections.abc import Callable, Sequence
from itertools import cycle

import torch
from torch import Tensor, nn

from wordemb.language_model.scorers import SCORERS, ranking_loss, word_ids
from wordemb.language_model.settings import Settings
from wordemb.language_model.weights import WORD_TABLES, initial_weights, matrix_names

_WORDS, _GROUPS, _GROUP, _SECONDS = 50_000, 256, 64, 3


def rate(step: Callable[[], int], device: str) -> float:
    """Of whatever `step` counts, a second, after a first call to warm up."""

    def now() -> float:
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    step()
    start, done = now(), 0
    while time.perf_counter() < start + _SECONDS:
        done += step()
    return done / (now() - start)


def embedding_rate(scorer: str, dim: int, device: str) -> float:
    """Windows a second."""
    arrays = initial_weights(Settings(scorer=scorer, dim=dim, window=11), _WORDS)
    weights = {name: torch.tensor(arrays[name], device=device, requires_grad=True) for name in matrix_names(arrays)}
    optimizer = torch.optim.Adagrad(weights.values())

    def step() -> int:
        words, corruptions = (torch.randint(_WORDS, (_GROUPS, size), device=device) for size in (_GROUP + 10, _GROUP))
        ids = word_ids(scorer, words, corruptions, 5)
        rows = {name: nn.functional.embedding(ids[name], weights[name], sparse=True) for name in WORD_TABLES[scorer]}
        optimizer.zero_grad()
        ranking_loss(*SCORERS[scorer](weights | rows, torch.zeros_like(words)), 0.5).backward()
        optimizer.step()
        return _GROUPS * _GROUP

    return rate(step, device)


class Tagger(nn.Module):
    def __init__(self, width: int, layers: int, tags: int) -> None:
        super().__init__()
        self.table, self.output = nn.Embedding(_WORDS, width), nn.Linear(width, tags)
        self.layers = nn.ModuleList(nn.Conv1d(width, width, 3, padding=1) for _ in range(layers))
        self.transitions = nn.Parameter(torch.zeros(tags, tags))

    def forward(self, words: Tensor) -> Tensor:
        hidden = self.table(words).mT
        for layer in self.layers:
            hidden = hidden + nn.functional.dropout(layer(hidden).relu(), 0.2, self.training)
        return self.output(hidden.mT)

    def loss(self, words: Tensor, tags: Tensor, inside: Tensor) -> Tensor:
        emissions = self(words)
        scores = emissions[:, 0]
        for at in range(1, words.shape[1]):
            onward = (scores[:, :, None] + self.transitions).logsumexp(1) + emissions[:, at]
            scores = torch.where(inside[:, at, None], onward, scores)
        own, steps = emissions.gather(2, tags[..., None])[..., 0], self.transitions[tags[:, :-1], tags[:, 1:]]
        return scores.logsumexp(1).sum() - (own * inside).sum() - (steps * inside[:, 1:]).sum()

    def decode(self, words: Tensor, inside: Tensor) -> Tensor:
        emissions, choices = self(words), []
        scores, same = emissions[:, 0], torch.arange(len(self.transitions), device=words.device)
        for at in range(1, words.shape[1]):
            best, previous = (scores[:, :, None] + self.transitions).max(1)
            scores = torch.where(inside[:, at, None], best + emissions[:, at], scores)
            choices.append(torch.where(inside[:, at, None], previous, same))
        path = [scores.argmax(1, keepdim=True)]
        for previous in reversed(choices):
            path.append(previous.gather(1, path[-1]))
        return torch.cat(path[::-1], dim=1).cpu()


def tagger_rate(tagger: Tagger, lengths: Sequence[int], batch: int, device: str, *, training: bool) -> float:
    """Tokens a second, on sentences of these lengths in batches of about `batch` tokens."""
    shuffled = torch.tensor(lengths)[torch.randperm(len(lengths))]
    batches = cycle(shuffled.split(max(1, batch * len(lengths) // sum(lengths))))
    optimizer = torch.optim.AdamW(tagger.to(device).train(training).parameters())

    @torch.set_grad_enabled(training)
    def step() -> int:
        some = next(batches)
        inside = (torch.arange(int(some.max())) < some[:, None]).to(device)
        words = torch.randint(_WORDS, inside.shape, device=device)
        if training:
            optimizer.zero_grad()
            tagger.loss(words, words % len(tagger.transitions), inside).backward()
            optimizer.step()
        else:
            tagger.decode(words, inside)
        return int(some.sum())

    return rate(step, device)
