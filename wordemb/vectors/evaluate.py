"""Score vectors on similarity and analogy files, by gensim's rules: questions with an unknown word are left out."""

from typing import Any

import numpy as np

from wordemb.corpora.files import Location, display_name
from wordemb.corpora.word_pairs import Analogies, Pairs, read_word_test
from wordemb.errors import InputError
from wordemb.vectors.search import unit
from wordemb.vectors.table import Vectors

RESTRICT_VOCAB = 300_000


def evaluate_vectors(
    vectors: Vectors, file: Location, *, restrict_vocab: int = RESTRICT_VOCAB, encoding: str = "utf-8"
) -> dict[str, dict[str, Any]]:
    """`{"similarity": {...}}` or `{"analogy": {...}}`. Only the first `restrict_vocab` words count; case does not."""
    test = read_word_test(file, encoding)
    rows = _CaselessRows(vectors, restrict_vocab)
    result = _score_pairs(vectors, test, rows) if isinstance(test, Pairs) else _score_analogies(vectors, test, rows)
    if result is None:
        raise InputError("too few of its words are in the vocabulary to give a score", display_name(file))
    return {"similarity" if isinstance(test, Pairs) else "analogy": result}


class _CaselessRows:
    """The first row that spells a word in any case, or -1."""

    def __init__(self, vectors: Vectors, limit: int) -> None:
        self._vectors, self.limit = vectors, limit
        self._rows = {word.upper(): row for row, word in reversed(list(enumerate(vectors.index_to_key[:limit])))}

    def __call__(self, word: str) -> int:
        row = self._rows.get(word.upper())
        row = self._vectors.find_row(word, -1) if row is None else row
        return row if row < self.limit else -1


def _score_pairs(vectors: Vectors, test: Pairs, row_of: _CaselessRows) -> dict[str, Any] | None:
    from scipy import stats

    rows = np.array([[row_of(word) for word in pair] for pair in test.words])
    known = (rows >= 0).all(axis=1)
    cosines, scores = unit(vectors.vectors[rows[known]]).prod(axis=1).sum(axis=1), np.array(test.scores)[known]
    if len(set(scores)) < 2 or len(set(cosines)) < 2:
        return None
    return {
        "spearman": float(stats.spearmanr(scores, cosines).statistic),
        "pearson": float(stats.pearsonr(scores, cosines).statistic),
        "pairs": int(known.sum()),
        "skipped": int((~known).sum()),
    }


def _score_analogies(vectors: Vectors, test: Analogies, row_of: _CaselessRows) -> dict[str, Any] | None:
    sections, right, asked = {}, 0, 0
    for section, questions in test.sections.items():
        rows = np.array([[row_of(word) for word in question] for question in questions])
        rows = rows[(rows >= 0).all(axis=1)]
        if len(rows):
            queries = np.array([-1, 1, 1], np.float32) @ unit(vectors.vectors[rows[:, :3]])
            answers = vectors.most_similar_batch(queries, topn=8, restrict_vocab=row_of.limit)
            hits = sum(
                next((row for word, _ in found if (row := row_of(word)) not in given), -1) == wanted
                for found, (*given, wanted) in zip(answers, rows.tolist())
            )
            sections[section], right, asked = 100 * hits / len(rows), right + hits, asked + len(rows)
    if not asked:
        return None
    skipped = sum(map(len, test.sections.values())) - asked
    return {"accuracy": 100 * right / asked, "questions": asked, "skipped": skipped, "sections": sections}
