"""The sizes that bound memory when tagging, in tokens."""

from collections.abc import Iterable

# A longer sentence, as in a file with no blank lines, is taken in pieces of this length.
MAX_SENTENCE = 2000
# A piece of a long document ends with the sentence that brings it to this length.
DOCUMENT_PIECE = 2000


class Pieces:
    """Numbers the pieces of documents as their sentences come. `number` is that of the piece that has not ended."""

    def __init__(self, number: int = 0, size: int = DOCUMENT_PIECE) -> None:
        self.number, self._size, self._tokens = number, size, 0

    def add(self, length: int) -> int:
        """The number of this sentence's piece."""
        number = self.number
        self._tokens += length
        if self._tokens >= self._size:
            self.end()
        return number

    def end(self) -> None:
        self.number, self._tokens = self.number + (self._tokens > 0), 0


def document_pieces(lengths: Iterable[int], size: int = DOCUMENT_PIECE) -> list[int]:
    """For each sentence of one document, the number of its piece."""
    return list(map(Pieces(size=size).add, lengths))
