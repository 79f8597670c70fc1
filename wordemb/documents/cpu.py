"""One update of the first layer on the CPU: `Network.sampled_loss` and `Network.descend`, without autograd."""

from collections.abc import Mapping

import numpy as np

from wordemb.documents.batches import Batch
from wordemb.documents.kernels import LARGEST_LOGIT, Table, add_rows, reconstruct_ones, update_rows
from wordemb.documents.network import VARIANCE_FLOOR
from wordemb.documents.weights import Weights
from wordemb.simd import aligned_zeros


def update_first_layer(weights: Weights, batch: Batch, rates: Mapping[str, float]) -> float:
    """Returns the loss. Threads may do this at once, without locks."""
    encoder, decoder, bias = (_table(weights, name, rates) for name in ("encoder", "decoder", "decoder_bias"))
    batch = _by_feature(batch)
    kept = np.flatnonzero(batch.inputs != 0)  # many times faster on booleans
    corrupted = batch.features[kept], batch.documents[kept], batch.inputs[kept]

    codes = aligned_zeros(len(batch.exposures), encoder.rows.shape[1])
    add_rows(encoder.rows, *corrupted, codes)
    codes -= codes.mean(0)
    scales = 1 / np.sqrt(np.square(codes).mean(0) + VARIANCE_FLOOR)
    codes *= scales

    # The entries of a drawn feature lie together, and are decoded with the sample.
    starts, ends = (np.searchsorted(batch.features, batch.sample, side) for side in ("left", "right"))
    slots = np.repeat(np.arange(len(batch.sample)), ends - starts)
    drawn = np.arange(len(slots)) + (ends - np.cumsum(ends - starts))[slots]
    loss, gradients = _decode_sample(decoder, bias, batch, codes, slots * len(codes) + batch.documents[drawn])

    features, documents = np.delete(batch.features, drawn), np.delete(batch.documents, drawn)
    logits = batch.exposures[documents]
    reconstruct_ones(decoder, bias, features, documents, logits, codes, gradients)
    loss += float(_softplus_and_sigmoid(-logits)[0].sum())

    gradients -= gradients.mean(0) + codes * (gradients * codes).mean(0)
    gradients *= scales
    update_rows(encoder, *corrupted, gradients)
    return loss


def _by_feature(batch: Batch) -> Batch:
    # Sorting numbers is several times faster than sorting indices.
    order = np.sort(batch.features << 32 | np.arange(len(batch.features))) & 0xFFFFFFFF
    return batch._replace(documents=batch.documents[order], features=batch.features[order], inputs=batch.inputs[order])


def _decode_sample(
    decoder: Table, bias: Table, batch: Batch, codes: np.ndarray, ones: np.ndarray
) -> tuple[float, np.ndarray]:
    """The loss and the codes' gradients. `ones` are the places in the flat (sample, documents) with a target of 1."""
    rows = decoder.rows.take(batch.sample, 0)
    logits = rows @ codes.T
    logits += bias.rows[batch.sample]
    logits += batch.exposures
    # A one is a zero with the logit's sign turned, and with weight 1.
    logits.ravel()[ones] *= -1
    factors = np.repeat(batch.importance, len(codes))
    factors[ones] = 1
    losses, errors = _softplus_and_sigmoid(logits)
    loss = float(np.einsum("i,i", losses.ravel(), factors))
    factors[ones] = -1
    errors *= factors.reshape(errors.shape)

    entries = batch.sample, np.arange(len(batch.sample)), np.ones(len(batch.sample), np.float32)
    update_rows(decoder, *entries, errors @ codes)
    update_rows(bias, *entries, np.einsum("sd->s", errors)[:, None])
    return loss, errors.T @ rows


def _softplus_and_sigmoid(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Overwrites `logits`."""
    odds = np.exp(np.minimum(logits, LARGEST_LOGIT, out=logits), out=logits)
    total = 1 + odds
    odds /= total
    return np.log(total, out=total), odds


def _table(weights: Weights, name: str, rates: Mapping[str, float]) -> Table:
    rows = weights[name]
    return Table(rows, weights[f"{name}_squares"], np.float32(rates[name]), aligned_zeros(1, rows.shape[1])[0])
