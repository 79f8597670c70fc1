"""Word embeddings from a ranking language model, and convolutional taggers built on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wordemb.errors import InputError, UnknownWordError

if TYPE_CHECKING:
    from wordemb.documents.encoder import DocumentEncoder, load_document_encoder
    from wordemb.documents.train import train_documents
    from wordemb.language_model.train import train_embeddings
    from wordemb.tagging.tagger import Tagger, load_tagger
    from wordemb.tagging.train import train_tagger
    from wordemb.vectors.store import load_vectors
    from wordemb.vectors.table import Vectors

__version__ = "0.1.0"
__all__ = [
    "DocumentEncoder",
    "InputError",
    "Tagger",
    "UnknownWordError",
    "Vectors",
    "load_document_encoder",
    "load_tagger",
    "load_vectors",
    "train_documents",
    "train_embeddings",
    "train_tagger",
]

# Imported on first use, so that a query never pays for torch or numba.
_HOMES = {
    "DocumentEncoder": "documents.encoder",
    "Tagger": "tagging.tagger",
    "Vectors": "vectors.table",
    "load_document_encoder": "documents.encoder",
    "load_tagger": "tagging.tagger",
    "load_vectors": "vectors.store",
    "train_documents": "documents.train",
    "train_embeddings": "language_model.train",
    "train_tagger": "tagging.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wordemb' has no attribute {name!r}")
    return getattr(import_module(f"wordemb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
