"""The sizes that bound memory when tagging, in tokens."""

# A longer sentence, as in a file with no blank lines, is taken in pieces of this length.
MAX_SENTENCE = 2000
# A piece of a long document ends with the sentence that brings it to this length.
DOCUMENT_PIECE = 2000
