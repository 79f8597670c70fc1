"""Model folders: JSON and safetensors, written whole or not at all.

Everything unfinished lives in `MODEL.partial`, under a lock, and a rename publishes the result.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from wordemb.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "wordemb.json"
CHECKPOINT = "checkpoint.safetensors"
OWN_FILES = {MANIFEST, "words.json", "features.json", ".DS_Store"} | {
    f"{part}.safetensors" for part in ("vectors", "network", "tagger", "documents")
}
_DTYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8", "I8": "i1", "I32": "<i4", "I64": "<i8", "U64": "<u8"}
# In MODEL.partial: the mark that the folder is ours to empty, and the lock.
_MARK, _LOCK = "unfinished-model", "lock"


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"missing or damaged ({getattr(error, 'strerror', error)})", path) from None


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    with _durable(path) as draft:
        draft.write_text(json.dumps(value, indent=indent) + "\n", "utf-8")


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with _durable(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode  # safetensors would leave the file readable by its owner alone
        try:
            save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, draft)
        except SafetensorError as error:
            raise InputError(f"cannot be written: {error}", path) from None
        draft.chmod(mode)


def map_arrays(path: Path) -> dict[str, np.ndarray]:
    """A safetensors file's arrays, read from disk only where they are used. Writing to one changes no file."""
    try:
        # The library checks the file, but would copy every array that it hands out.
        with safe_open(path, "np"):
            content = np.asarray(np.memmap(path, mode="c"))
    except (OSError, SafetensorError) as error:
        raise InputError(f"missing or damaged ({error})", path) from None
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    return {
        name: content[start:][slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in json.loads(content[8:start].tobytes()).items()
        if name != "__metadata__"
    }


@contextmanager
def _durable(path: Path) -> Iterator[Path]:
    draft = path.with_suffix(".tmp")
    yield draft
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)


def read_manifest(folder: Path, *, accept_documents: bool = False) -> dict[str, Any]:
    """A document model has no word vectors and no tagger, so it is refused unless the caller expects one."""
    if not (folder / MANIFEST).exists():
        if _partial_of(folder).is_dir():
            raise InputError("its training has not finished; continue it with --resume", folder)
        raise InputError(f"not a wordemb model: no {MANIFEST} here" if folder.exists() else "no such model", folder)
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
        raise InputError("damaged: no format version", folder / MANIFEST)
    if manifest["format"] > FORMAT_VERSION:
        raise InputError(f"saved in format {manifest['format']} by a newer wordemb; please upgrade", folder)
    if "documents" in manifest and not accept_documents:
        cause = "holds a document model, not word vectors or a tagger; it serves `wordemb encode` and `wordemb similar`"
        raise InputError(cause, folder)
    return manifest


def write_manifest(folder: Path, parts: Mapping[str, object]) -> None:
    from wordemb import __version__

    write_json(folder / MANIFEST, {"format": FORMAT_VERSION, "wordemb": __version__, **parts}, indent=1)


@contextmanager
def explain_damage(folder: Path) -> Iterator[None]:
    """Report files that parse, but do not fit together, as a damaged model."""
    try:
        yield
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(f"the model is damaged ({type(error).__name__}: {error})", folder) from None


class Workshop:
    """The locked `MODEL.partial`. It is removed when the work ends, unless that failed and `keep` is set."""

    def __init__(self, folder: Path, target: Path | None, overwrite: bool) -> None:
        self.folder, self.target, self._overwrite = folder, target, overwrite
        self.keep = any(path.name not in (_MARK, _LOCK) for path in folder.iterdir())

    def clear(self) -> None:
        for path in self.folder.iterdir():
            if path.name not in (_MARK, _LOCK):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.keep = False

    def publish(self, write: Callable[[Path], None]) -> None:
        """Have `write` fill a folder, and put that in the model's place."""
        if self.target is None:
            return
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        write(draft)
        _check_target(self.target, self._overwrite)
        if self.target.exists():
            shutil.rmtree(self.folder / "replaced", ignore_errors=True)
            self.target.rename(self.folder / "replaced")
        draft.rename(self.target)


@contextmanager
def open_workshop(output: str | os.PathLike[str] | None, overwrite: bool, resume: bool = False) -> Iterator[Workshop]:
    """A place to build the model `output`, or a temporary one if there is no `output`."""
    if output is None:
        with tempfile.TemporaryDirectory(prefix="wordemb-") as temporary:
            yield Workshop(Path(temporary), None, overwrite)
        return
    from filelock import FileLock, Timeout

    target = Path(output).expanduser().resolve()
    folder = _partial_of(target)
    if folder.exists() and not (folder / _MARK).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError("is in the way, and is not an unfinished model; move it or choose another -o", folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError("another run is writing this model", target) from None
    with lock:
        _restore_replaced(target)
        workshop = Workshop(folder, target, overwrite)
        try:
            _check_target(target, overwrite)
            if (folder / CHECKPOINT).exists() and not (resume or overwrite):
                raise InputError("holds an unfinished run; continue it with --resume, or pass --overwrite", folder)
            yield workshop
            workshop.keep = False
        finally:
            _restore_replaced(target)
            if not workshop.keep:
                workshop.clear()
                shutil.rmtree(folder, ignore_errors=True)


def _partial_of(target: Path) -> Path:
    return target.parent / f"{target.name}.partial"


def _restore_replaced(target: Path) -> None:
    """Put the old model back if a run ended between moving it out and moving the new one in."""
    replaced = _partial_of(target) / "replaced"
    if replaced.exists() and not target.exists():
        replaced.rename(target)


def _check_target(target: Path, overwrite: bool) -> None:
    if target == Path.cwd():
        raise InputError("is the working folder; name a folder of its own for the model", target)
    names = {path.name for path in target.iterdir()} if target.is_dir() else set()
    if target.exists() and MANIFEST not in names and (names or not target.is_dir()):
        raise InputError("exists and is not a wordemb model; choose another name", target)
    if names and not overwrite:
        raise InputError("a model is already there; pass --overwrite to replace it", target)
    if strangers := sorted(names - OWN_FILES):
        raise InputError(f"replacing this model would delete {strangers[0]}; move that out first", target)
