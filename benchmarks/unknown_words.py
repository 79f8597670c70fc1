"""How many tokens of each labelled set have no row in a vocabulary made from Wikipedia's running text."""

from collections import Counter

import numpy as np

from benchmarks.harness import data, shards, table
from wordemb import Vectors
from wordemb.corpora.columns import read_sentences
from wordemb.corpora.files import open_text
from wordemb.corpora.normalize import NORMALIZATION, normalize
from wordemb.corpora.segments import BATCH_CHARACTERS, Cursor, read_batches, tokenize_batch
from wordemb.corpora.sources import find_sources
from wordemb.corpora.tokenize import split_words

MIN_COUNT = 5
SETS = {
    "CoNLL-2000 test": "conll2000/test.txt",
    "CoNLL-2003 dev": "conll2003/dev.txt",
    "UD English EWT dev": "ud-ewt/en_ewt-ud-dev.conllu",
    "PropBank EWT dev": "propbank-ewt/dev.conll",
    "Universal NER dev": "ner-open/uner-ewt/en_ewt-ud-dev.iob2",
    "WikiGold": "ner-open/wikigold/wikigold.conll.txt",
    "CrossNER science dev": "ner-open/crossner/science/dev.txt",
    "WNUT-17 test": "ner-open/wnut17/emerging.test.annotated",
    "Broad Twitter dev": "ner-open/btc/btc.dev",
}


def unknown_words() -> str:
    counts: Counter[str] = Counter()
    for batch in read_batches(find_sources(shards(7)), Cursor(), BATCH_CHARACTERS):
        segment = tokenize_batch(batch.documents)
        counts.update(dict(zip(segment.words, segment.count_words().tolist())))
    words = [word for word, count in counts.items() if count >= MIN_COUNT]
    vocabulary, rows = Vectors(words, np.zeros((len(words), 1)), normalization=NORMALIZATION), []
    for name, file in SETS.items():
        with open_text(data(file)) as text:
            tokens = [token for sentence in read_sentences(text) for token in sentence.tokens]
        missing = [token for token, row in zip(tokens, vocabulary.find_rows(tokens)) if row < 0]
        lost = sum(any(counts[word] < MIN_COUNT for word in some) for some in split_words([*map(normalize, missing)]))
        rows.append([name, f"{len(tokens):,}", *(f"{count / len(tokens):.2%}" for count in (len(missing), lost))])
    header = ["Labelled set", "Tokens", "No row", "No row, nor one for each of its parts"]
    return table(header, rows) + f"\nThe vocabulary has {len(words):,} words.\n"
