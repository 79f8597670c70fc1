"""Fit the model into the package: fewer words and n-grams, and fewer bytes for each number."""

from pathlib import Path

import numpy as np

from wordemb.model_folder import map_arrays, write_arrays
from wordemb.quantize import pack
from wordemb.threads import count_threads
from wordemb.vectors.fit_subwords import blend_with_subwords
from wordemb.vectors.table import Vectors

WORDS, NGRAMS = 130_000, 60_000


def prune(full: Vectors) -> Vectors:
    """The commonest words. The n-grams are fitted anew, and to the dropped words too."""
    subwords = blend_with_subwords(full.vectors.copy(), full.index_to_key, full.counts, count_threads(None), NGRAMS)
    return Vectors(
        full.index_to_key[:WORDS],
        full.vectors[:WORDS],
        normalization=full.normalization,
        subwords=subwords,
        training=full.training,
    )


def shrink_files(folder: Path) -> None:
    tables, weights = folder / "vectors.safetensors", folder / "tagger.safetensors"
    arrays = map_arrays(tables)
    write_arrays(tables, arrays | pack("vectors", arrays["vectors"]) | pack("ngram_vectors", arrays["ngram_vectors"]))
    arrays = map_arrays(weights)
    write_arrays(weights, arrays | {name: a.astype(np.float16) for name, a in arrays.items() if a.dtype == np.float32})
