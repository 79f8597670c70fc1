"""The sizes that bound memory when tagging, in tokens."""

from collections.abc import Iterable

# A longer sentence, as in a file with no blank lines, is taken in pieces of this length.
MAX_SENTENCE = 2000
# A piece of a long document ends with the sentence that brings it to this length.
DOCUMENT_PIECE = 2000


def document_pieces(lengths: Iterable[int], size: int = DOCUMENT_PIECE) -> list[int]:
    """For each sentence of one document, the number of its piece."""
    pieces, piece, tokens = [], 0, 0
    for length in lengths:
        pieces.append(piece)
        piece, tokens = (piece + 1, 0) if tokens + length >= size else (piece, tokens + length)
    return pieces
