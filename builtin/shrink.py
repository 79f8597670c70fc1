"""Fit the model into the package: fewer words, n-grams and features, and fewer bytes for each number."""

from itertools import compress
from pathlib import Path

import numpy as np

from wordemb.model_folder import map_arrays, write_arrays
from wordemb.quantize import pack
from wordemb.tagging.features import Features
from wordemb.tagging.heads import Head
from wordemb.tagging.runtime import Encoder
from wordemb.threads import count_threads
from wordemb.vectors.fit_subwords import blend_with_subwords
from wordemb.vectors.search import lengths
from wordemb.vectors.table import Vectors

WORDS, NGRAMS, ENTITY_FEATURES = 130_000, 60_000, 50_000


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


def prune_features(head: Head) -> Head:
    """Without the values whose rows differ least from the row that stands for unknown values."""
    encoder, features = head.encoder, head.encoder.features
    table, unknown = encoder.weights["lookup.feature_table"], features.unknown_rows
    distances = lengths(table - np.repeat(table[unknown], np.diff([*unknown, len(table)]), axis=0))
    distances[unknown] = np.inf
    kept = distances >= np.sort(distances)[-ENTITY_FEATURES]
    values = [list(compress(some, kept[first + 1 :])) for some, first in zip(features.values, unknown)]
    fewer = Features(values, features.vectors, features.whitening, features.gazetteer)
    weights = {**encoder.weights, "lookup.feature_table": table[kept]}
    return Head(Encoder(fewer, encoder.architecture, weights), head.tagset, head.weights, head.record)


def shrink_files(folder: Path) -> None:
    tables, weights = folder / "vectors.safetensors", folder / "tagger.safetensors"
    arrays = map_arrays(tables)
    write_arrays(tables, arrays | pack("vectors", arrays["vectors"]) | pack("ngram_vectors", arrays["ngram_vectors"]))
    arrays = map_arrays(weights)
    for name, array in list(arrays.items()):
        if name.endswith(("feature_table", "roleset_table")):
            arrays |= pack(name, array)
        elif array.dtype == np.float32:
            arrays[name] = array.astype(np.float16)
    write_arrays(weights, arrays)
