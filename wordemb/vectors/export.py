"""Write vectors for other tools."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from wordemb.corpora.files import COMPRESSIONS, open_output
from wordemb.errors import InputError, check_choice
from wordemb.vectors.table import Vectors

FORMATS = ("word2vec", "word2vec-binary", "glove", "projector")
_BY_SUFFIX = {".bin": "word2vec-binary", ".tsv": "projector"}
_ROWS_AT_ONCE = 4096


def export_vectors(vectors: Vectors, file: str | os.PathLike[str], format: str | None = None) -> None:
    """The projector format is two files: the vectors, and the words in `NAME.metadata.tsv` beside them."""
    path = Path(file)
    suffixes = [suffix for suffix in path.suffixes if suffix[1:] not in COMPRESSIONS]
    format = format or next((_BY_SUFFIX[suffix] for suffix in suffixes[-1:] if suffix in _BY_SUFFIX), "word2vec")
    check_choice("--format", format, FORMATS)
    if format == "projector" and file == "-":
        raise InputError("the projector format is two files, so it needs a file name")
    words = _without_spaces(vectors.index_to_key)
    with ExitStack() as stack:
        output = stack.enter_context(open_output(file))
        if format.startswith("word2vec"):
            output.write(f"{len(vectors)} {vectors.vector_size}\n".encode())
        if format == "projector":
            metadata = stack.enter_context(open_output(path.with_name(f"{path.stem}.metadata.tsv")))
            metadata.writelines(word + b"\n" for word in words)
            lines: Iterable[bytes] = _as_text(vectors.vectors, "\t")
        else:
            binary = (row.astype("<f4").tobytes() + b"\n" for row in vectors.vectors)
            rows = binary if format == "word2vec-binary" else _as_text(vectors.vectors, " ")
            lines = (word + b" " + row for word, row in zip(words, rows))
        output.writelines(lines)
        output.flush()  # a full disk must show before the projector's other file is put in place


def _without_spaces(words: Sequence[str]) -> list[bytes]:
    """Other tools end a word at its first space, so spaces become underscores, without making a duplicate."""
    taken, result = set(words), []
    for word in words:
        plain = re.sub(r"[ \t\r\n]", "_", word) or "_"
        if plain != word:
            while plain in taken:
                plain += "_"
            taken.add(plain)
        result.append(plain.encode(errors="backslashreplace"))
    return result


def _as_text(vectors: np.ndarray, separator: str) -> Iterator[bytes]:
    """Each row as a line, in the fewest digits that read back to the same floats."""
    import pyarrow as pa
    import pyarrow.compute as pc

    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        numbers = pa.array(vectors[start : start + _ROWS_AT_ONCE].ravel()).cast(pa.string())
        rows = pa.FixedSizeListArray.from_arrays(numbers, vectors.shape[1]).cast(pa.list_(pa.string()))
        yield from (line + b"\n" for line in pc.binary_join(rows, separator).cast(pa.binary()).to_pylist())
