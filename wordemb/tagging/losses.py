"""What each task is trained on, summed over a batch of sentences."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding

from wordemb.language_model.scorers import ranking_loss
from wordemb.tagging.crf import crf_loss
from wordemb.tagging.dataset import Dataset, RoleTargets, Senses, TagTargets
from wordemb.tagging.network import Encoder, RoleHead, TagHead
from wordemb.tagging.operations import to_tensor

_RANKING_MARGIN = 1.0


def labelled_loss(
    head: TagHead, targets: TagTargets, sentences: np.ndarray, hidden: Tensor, edges: np.ndarray, margin: float
) -> Tensor:
    """The CRF's loss. For roles, also those of detecting the predicates and of choosing their rolesets."""
    tags = to_tensor(targets.tags(sentences), hidden)
    if not (isinstance(head, RoleHead) and isinstance(targets, RoleTargets)):
        return crf_loss(head.output(hidden), head.transitions(), tags, edges, margin)
    copies, senses = targets.frames(sentences, edges)
    is_predicate = hidden.new_zeros(len(hidden), 1).index_fill_(0, to_tensor(copies.predicates, hidden), 1)
    loss = binary_cross_entropy_with_logits(head.detector(hidden), is_predicate, reduction="sum")
    if not len(tags):
        return loss
    emissions, states = head(hidden, copies)
    loss = loss + crf_loss(emissions, head.transitions(), tags, copies.edges, margin)
    return loss + _roleset_loss(head.roleset_table, states, senses) if len(senses.copies) else loss


def _roleset_loss(table: Tensor, states: Tensor, senses: Senses) -> Tensor:
    copies, choices = (to_tensor(part, states) for part in senses)
    scores = (embedding(choices.clamp(min=0), table) @ states.index_select(0, copies)[:, :, None])[:, :, 0]
    return -scores.masked_fill(choices < 0, -torch.inf).log_softmax(1)[:, 0].sum()


def unlabelled_loss(scorer: nn.Module, encoder: Encoder, dataset: Dataset, sentences: np.ndarray) -> Tensor:
    """The ranking loss: a window should score higher than it does with a random word in the middle."""
    ids, edges = dataset.words(sentences)
    spacing = encoder.shape.window  # so that no window holds two replaced words
    middles = np.arange(int(torch.randint(min(spacing, len(ids)), ())), len(ids), spacing)
    corrupted = ids.copy()
    corrupted[middles] = dataset.tokens.ids[torch.randint(len(dataset.tokens.ids), middles.shape).numpy()]
    true, corrupt = (scorer(encoder(dataset.inputs(sentences, words, edges))) for words in (ids, corrupted))
    places = to_tensor(middles, true)
    return ranking_loss(true[places, 0], corrupt[places], _RANKING_MARGIN)
