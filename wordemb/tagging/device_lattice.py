"""`lattice` in torch, for a GPU: each time step is taken for all sequences at once, and nothing waits for a result."""

import torch
from torch import Tensor

from wordemb.tagging.sequences import Sequences

_SCORES_AT_ONCE = 1 << 26


def viterbi(emissions: Tensor, transitions: Tensor, sequences: Sequences) -> Tensor:
    """The best path. Scores run back from the sequences' ends, so that all paths are traced from one step."""
    order, lasting = sequences.by_time
    if not lasting:
        return order[0]
    within, together = transitions[:-1, :-1], max(1, _SCORES_AT_ONCE // transitions.numel())
    scores, choices = emissions[order[0]].split(lasting), []
    for time in reversed(range(len(lasting))):
        going_on = lasting[time + 1] if time + 1 < len(lasting) else 0
        if going_on < lasting[time]:
            scores[time][going_on:] += transitions[:-1, -1]
        if going_on:
            found = [(within + some[:, None]).max(2) for some in scores[time + 1].split(together)]
            best, following = (torch.cat(parts) if len(parts) > 1 else parts[0] for parts in zip(*found))
            scores[time][:going_on] += best - best.amax(1, keepdim=True)  # so that long sequences lose no precision
            choices.append(following)
    tags = [(scores[0] + transitions[-1, :-1]).argmax(1, keepdim=True)]
    for following in reversed(choices):
        tags.append(following.gather(1, tags[-1][: len(following)]))
    return torch.empty_like(order[0]).index_copy_(0, order[0], torch.cat(tags)[:, 0])


def forward_backward(potentials: Tensor, steps: Tensor, sequences: Sequences) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """As `lattice.forward_backward`. The backward pass is a forward one over the reversed sequences, run beside it."""
    order, lasting = sequences.by_time
    within, ends = torch.stack([steps[:-1, :-1], steps[:-1, :-1].T]), torch.stack([steps[-1, :-1], steps[:-1, -1]])
    parts: list[Tensor] = []
    totals: list[Tensor] = []
    for own in potentials[order].split(lasting, dim=1):
        reached = own * (parts[-1][:, : own.shape[1]] @ within if parts else ends[:, None])
        totals.append(reached.sum(2, keepdim=True))
        parts.append(reached / totals[-1])
    timed = torch.cat(parts, dim=1)
    alpha, beta = torch.empty_like(timed).scatter_(1, order[:, :, None].expand_as(timed), timed)
    firsts, lasts = order[:, : lasting[0]]
    arriving = (alpha.roll(1, 0) @ within[0]).index_copy_(0, firsts, ends[0].expand(len(firsts), -1))
    onward = beta / (arriving * beta).sum(1, keepdim=True)
    log_partition = torch.cat(totals, dim=1)[0].log().sum() + (alpha[lasts] @ ends[1]).log().sum()
    return log_partition, arriving * onward, alpha, onward.index_fill(0, firsts, 0)
