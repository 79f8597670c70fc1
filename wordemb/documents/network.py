"""The denoising auto-encoder, defined once. It runs on any device; `cpu.py` is a faster form of one of its updates.

First layer, for a bag x of zeros and ones whose corrupted and weighted form is x~:

    code = standardise(encoder^T x~)
    logit[k] = decoder[k] . code + decoder_bias[k] + log(length of x / mean length)
    loss = sum over features k of cross-entropy(sigmoid(logit[k]), x[k])

Given the length, the code need not hold it. Reconstruction sampling (Dauphin, Glorot and Bengio) keeps every term with
x[k] = 1, and a sample of the others, each divided by its chance of being drawn. The documents of a batch share the
sample, which makes decoding it one matrix product and leaves each document's estimate unbiased.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wordemb.documents.batches import Batch
from wordemb.documents.weights import INITIAL_SQUARES, Weights

VARIANCE_FLOOR = 1e-10


class Network:
    """On the CPU it shares its memory with `weights`. Losses are sums over the documents."""

    def __init__(self, weights: Weights, device: str) -> None:
        self._device = device
        self.tensors = {name: self._tensor(array) for name, array in weights.items()}

    def weights(self) -> Weights:
        return {name: tensor.detach().cpu().numpy() for name, tensor in self.tensors.items()}

    def sums(self, batch: Batch) -> Tensor:
        """encoder^T x~, as (documents, dim)."""
        kept = np.flatnonzero(batch.inputs)
        starts = np.searchsorted(batch.documents[kept], np.arange(len(batch.exposures)))
        features, offsets, inputs = map(self._tensor, (batch.features[kept], starts, batch.inputs[kept]))
        table = self.tensors["encoder"]
        return functional.embedding_bag(features, table, offsets, mode="sum", sparse=True, per_sample_weights=inputs)

    def sampled_loss(self, batch: Batch) -> Tensor:
        codes, exposures = self._codes_in_training(batch), self._tensor(batch.exposures)
        documents, features, sample = map(self._tensor, (batch.documents, batch.features, batch.sample))

        rows, biases = self._decoder_rows(features)
        ones = functional.softplus(-((rows * codes[documents]).sum(1) + biases + exposures[documents]))

        rows, biases = self._decoder_rows(sample)
        zeros = functional.softplus(codes @ rows.T + biases + exposures[:, None])
        importance = self._tensor(batch.importance).repeat(len(codes), 1)
        drawn = torch.isin(features, sample)
        importance[documents[drawn], torch.searchsorted(sample, features[drawn])] = 0  # ones, and counted above
        return ones.sum() + (importance * zeros).sum()

    def dense_loss(self, batch: Batch) -> Tensor:
        """What `sampled_loss` estimates, at the price of decoding every feature for every document."""
        logits = torch.addmm(self.tensors["decoder_bias"].T, self._codes_in_training(batch), self.tensors["decoder"].T)
        logits += self._tensor(batch.exposures)[:, None]
        # The cross-entropy is softplus(logit) - x * logit, which spares a dense x.
        ones = logits[self._tensor(batch.documents), self._tensor(batch.features)]
        return functional.softplus(logits).sum() - ones.sum()

    def codes(self, batch: Batch, upper_layers: list[str]) -> Tensor:
        """Once the first layer is trained, it is standardised by the corpus and no longer by the batch."""
        codes = (self.sums(batch) - self.tensors["mean"]) / self.tensors["deviation"]
        for layer in upper_layers:
            codes = self._upper(layer, codes)
        return codes

    def upper_layer_loss(self, batch: Batch, upper_layers: list[str], mask: np.ndarray) -> Tensor:
        """The last of the layers restores the masked codes of the one below, with tied weights and squared error."""
        *below, layer = upper_layers
        clean = self.codes(batch, below).detach()
        hidden = self._upper(layer, clean * self._tensor(mask))
        return (hidden @ self.tensors[layer] + self.tensors[f"{layer}_decoder_bias"] - clean).square().sum() / 2

    def label_loss(self, batch: Batch, upper_layers: list[str], labels: np.ndarray) -> Tensor:
        logits = self.codes(batch, upper_layers) @ self.tensors["classifier"].T + self.tensors["classifier_bias"]
        return functional.cross_entropy(logits, self._tensor(labels), reduction="sum")

    def start_training(self, names: Mapping[str, float], *, afresh: bool) -> None:
        """From now on only these weights get gradients."""
        for name, tensor in self.tensors.items():
            tensor.requires_grad_(name in names)
            if afresh and name in names:
                self.tensors[f"{name}_squares"].fill_(INITIAL_SQUARES)

    def descend(self, loss: Tensor, rates: Mapping[str, float]) -> float:
        """Adagrad with one sum per row. Of a sparse gradient's table, only its rows are touched."""
        gradients = torch.autograd.grad(loss, [self.tensors[name] for name in rates])
        for (name, rate), gradient in zip(rates.items(), gradients):
            weight, squares = self.tensors[name].detach(), self.tensors[f"{name}_squares"]
            if gradient.is_sparse:
                gradient = gradient.coalesce()
                rows, values = gradient.indices()[0], gradient.values()
                squares.index_add_(0, rows, _mean_squares(values))
                weight.index_add_(0, rows, values * (-rate * squares[rows].rsqrt())[:, None])
            else:
                squares += _mean_squares(gradient)
                weight.addcmul_(gradient, squares.rsqrt()[:, None], value=-rate)
        return loss.item()

    def _codes_in_training(self, batch: Batch) -> Tensor:
        sums = self.sums(batch)
        return (sums - sums.mean(0)) * (sums.var(0, correction=0) + VARIANCE_FLOOR).rsqrt()

    def _decoder_rows(self, features: Tensor) -> tuple[Tensor, Tensor]:
        rows = functional.embedding(features, self.tensors["decoder"], sparse=True)
        return rows, functional.embedding(features, self.tensors["decoder_bias"], sparse=True)[:, 0]

    def _upper(self, layer: str, codes: Tensor) -> Tensor:
        return torch.tanh(codes @ self.tensors[layer].T + self.tensors[f"{layer}_bias"])

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)


def _mean_squares(rows: Tensor) -> Tensor:
    return torch.linalg.vector_norm(rows, dim=1).square() / rows.shape[1]
