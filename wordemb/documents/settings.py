"""Every default of the document auto-encoder, for the command line and for Python alike."""

from dataclasses import dataclass, fields

from wordemb.errors import check_range

MAX_DIM, MAX_LAYERS, MAX_LABELS = 2048, 8, 2000
BATCH_DOCUMENTS = 128

# Adagrad's rates, which fall linearly to zero in each stage.
# A rare feature's zeros are seldom drawn, and with a faster decoder its row runs after its ones in between.
FIRST_LAYER_RATES = {"encoder": 0.05, "decoder": 0.005, "decoder_bias": 0.01}
UPPER_LAYER_RATE = 0.01
TUNING_RATES = {"encoder": 0.02, "upper": 0.002, "classifier": 0.02}


@dataclass(frozen=True)
class Settings:
    """None means that the value follows from the size of the corpus."""

    dim: int = 256
    layers: int = 1
    ngrams: int = 2
    max_vocab: int = 50_000
    min_count: int | None = None
    max_words: int | None = None
    epochs: int | None = None
    noise: float = 0.6
    samples: int = 1024
    seed: int = 0

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            if (value := getattr(self, name)) is not None:  # callers write 1e6, or pass numpy's numbers
                object.__setattr__(self, name, float(value) if name == "noise" else int(value))
        check_range("--dim", self.dim, 2, MAX_DIM)
        check_range("--layers", self.layers, 1, MAX_LAYERS)
        check_range("--ngrams", self.ngrams, 1, 2)
        check_range("--max-vocab", self.max_vocab, 2, 2_000_000)
        check_range("--min-count", self.min_count, 1)
        check_range("--max-words", self.max_words, 1)
        check_range("--epochs", self.epochs, 1)
        check_range("--noise", self.noise, 0, 0.95)
        check_range("--samples", self.samples, 0, 2_000_000)
        check_range("--seed", self.seed, 0, 2**63)


def default_min_count(tokens: int) -> int:
    return 1 if tokens < 2e4 else 2


def default_epochs(documents: int) -> int:
    """Four passes over 50,000 documents, and more over fewer."""
    return min(100, max(1, round(4 * (50_000 / documents) ** 0.5)))


def tuning_epochs(documents: int) -> int:
    """Ten passes over labelled documents, or as many as make 100 updates."""
    return max(10, 100 // -(-documents // BATCH_DOCUMENTS))
