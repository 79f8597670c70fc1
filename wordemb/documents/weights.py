"""The auto-encoder's weights as named arrays, which is how they pass between devices and files."""

import numpy as np

from wordemb.documents.settings import Settings

# Each trained matrix NAME has a vector NAME_squares beside it, Adagrad's state.
Weights = dict[str, np.ndarray]

INITIAL_SQUARES = 1.0


def upper_layers(layers: int) -> list[str]:
    return [f"layer{number}" for number in range(2, layers + 1)]


def initial_weights(settings: Settings, counts: np.ndarray, documents: int, labels: int) -> Weights:
    from wordemb.simd import aligned_zeros  # numba, which encoding does without

    random, dim = np.random.default_rng(settings.seed), settings.dim

    def uniform(bound: float) -> np.ndarray:
        matrix = aligned_zeros(len(counts), dim)
        random.random(dtype=np.float32, out=matrix)
        matrix -= 0.5
        matrix *= 2 * bound
        return matrix

    # Before it has learned anything, the decoder gives each feature its frequency in the corpus.
    log_odds = np.log((counts + 0.5) / (documents - counts + 0.5))
    weights = {"encoder": uniform(0.0035), "decoder": uniform(0.008), "decoder_bias": log_odds[:, None]}
    for layer in upper_layers(settings.layers):
        biases = {f"{layer}_bias": np.zeros((1, dim)), f"{layer}_decoder_bias": np.zeros((1, dim))}
        weights |= {layer: np.eye(dim) / 2, **biases}
    if labels:
        weights |= {"classifier": np.zeros((labels, dim)), "classifier_bias": np.zeros((1, labels))}
    weights |= {f"{name}_squares": np.full(len(matrix), INITIAL_SQUARES) for name, matrix in weights.items()}
    weights |= {"mean": np.zeros(dim), "deviation": np.ones(dim)}
    return {name: array.astype(np.float32, copy=False) for name, array in weights.items()}


def encoding_weights(weights: Weights) -> Weights:
    """What a finished model keeps."""
    return {name: array for name, array in weights.items() if "decoder" not in name and "squares" not in name}
