"""One update of the first layer on the CPU: `Network.sampled_loss` and `Network.descend`, without autograd."""

from collections.abc import Mapping

import numpy as np
import torch

from wordemb.documents.batches import Batch
from wordemb.documents.kernels import add_rows, reconstruct_ones, update_rows
from wordemb.documents.network import VARIANCE_FLOOR
from wordemb.documents.weights import Weights
from wordemb.simd import aligned_zeros


def update_first_layer(weights: Weights, batch: Batch, rates: Mapping[str, float]) -> float:
    """Returns the loss. Threads may do this at once, without locks."""
    batch = _by_feature(batch)
    kept = np.flatnonzero(batch.inputs != 0)  # many times faster on booleans
    corrupted = batch.features[kept], batch.documents[kept], batch.inputs[kept]

    codes = aligned_zeros(len(batch.exposures), weights["encoder"].shape[1])
    add_rows(weights["encoder"], *corrupted, codes)
    codes -= codes.mean(0)
    scales = 1 / np.sqrt(np.square(codes).mean(0) + VARIANCE_FLOOR)
    codes *= scales

    # The entries of a drawn feature lie together, and are decoded with the sample.
    starts, ends = (np.searchsorted(batch.features, batch.sample, side) for side in ("left", "right"))
    slots = np.repeat(np.arange(len(batch.sample)), ends - starts)
    drawn = np.arange(len(slots)) + (ends - np.cumsum(ends - starts))[slots]
    loss, gradients = _decode_sample(weights, batch, codes, (slots, batch.documents[drawn]), rates)
    loss += _decode_ones(weights, batch, np.delete(np.arange(len(batch.features)), drawn), codes, gradients, rates)

    gradients -= gradients.mean(0) + codes * (gradients * codes).mean(0)
    gradients *= scales
    update_rows(*_table(weights, "encoder", rates), *corrupted, gradients)
    return loss


def _by_feature(batch: Batch) -> Batch:
    # Sorting numbers is several times faster than sorting indices.
    order = np.sort(batch.features << 32 | np.arange(len(batch.features))) & 0xFFFFFFFF
    return batch._replace(documents=batch.documents[order], features=batch.features[order], inputs=batch.inputs[order])


def _decode_sample(
    weights: Weights, batch: Batch, codes: np.ndarray, ones: tuple[np.ndarray, np.ndarray], rates: Mapping[str, float]
) -> tuple[float, np.ndarray]:
    """The loss and the codes' gradients. `ones` are the places in the (sample, documents) matrix with a target of 1."""
    # The products are torch's, since on some processors numpy's are four times slower.
    rows, hidden = torch.from_numpy(weights["decoder"][batch.sample]), torch.from_numpy(codes)
    offsets = torch.from_numpy(weights["decoder_bias"][batch.sample] + batch.exposures)
    logits = offsets.addmm_(rows, hidden.T)
    # A one is a zero with the logit's sign turned, and with weight 1.
    logits.numpy()[ones] *= -1
    factors = np.repeat(batch.importance[:, None], len(codes), axis=1)
    factors[ones] = 1
    loss = torch.nn.functional.softplus(logits).view(-1) @ torch.from_numpy(factors).view(-1)
    factors[ones] = -1
    errors = logits.sigmoid_().mul_(torch.from_numpy(factors))

    entries = batch.sample, np.arange(len(batch.sample)), np.ones(len(batch.sample), np.float32)
    update_rows(*_table(weights, "decoder", rates), *entries, (errors @ hidden).numpy())
    update_rows(*_table(weights, "decoder_bias", rates), *entries, errors.sum(1, keepdim=True).numpy())
    return loss.item(), (errors.T @ rows).numpy()


def _decode_ones(
    weights: Weights,
    batch: Batch,
    entries: np.ndarray,
    codes: np.ndarray,
    gradients: np.ndarray,
    rates: Mapping[str, float],
) -> float:
    """The loss of the entries outside the sample. Their part is added to `gradients`."""
    features, documents = batch.features[entries], batch.documents[entries]
    logits = weights["decoder_bias"][features, 0] + batch.exposures[documents]
    errors = reconstruct_ones(*_table(weights, "decoder", rates), features, documents, logits, codes, gradients)
    ones = np.ones((len(codes), 1), np.float32)
    update_rows(*_table(weights, "decoder_bias", rates), features, documents, errors, ones)
    return torch.nn.functional.softplus(torch.from_numpy(-logits)).sum().item()


def _table(weights: Weights, name: str, rates: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray, np.float32]:
    return weights[name], weights[f"{name}_squares"], np.float32(rates[name])
