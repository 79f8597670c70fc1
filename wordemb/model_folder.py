"""Model folders: JSON and safetensors, written whole or not at all.

Everything unfinished lives in `MODEL.partial`, under a lock, and a rename publishes the result.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from wordemb.atomic import NO_ROOM, real_path
from wordemb.errors import InputError
from wordemb.expect import expect
from wordemb.locate import check_contained

FORMAT_VERSION = 1
MANIFEST = "wordemb.json"
CHECKPOINT, RUN_RECORD = "checkpoint.safetensors", "run.json"
OWN_FILES = {MANIFEST, "words.json", "features.json", ".DS_Store"} | {
    f"{part}.safetensors" for part in ("vectors", "network", "tagger", "documents")
}
_DTYPES = {"BOOL": "?"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (1, 2, 4, 8) if (kind, size) != ("F", 1)
}
_LFS_POINTER = b"version https://git-lfs"
# In MODEL.partial: the mark that the folder is ours to empty, and the lock.
_MARK, _LOCK = "unfinished-model", "lock"


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise _unreadable(path, error) from None


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    with _durable(path) as draft:
        draft.write_text(json.dumps(value, indent=indent, separators=None if indent else (",", ":")) + "\n", "utf-8")


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with _durable(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode  # safetensors would leave the file readable by its owner alone
        try:
            save_file({name: np.asarray(array, order="C") for name, array in arrays.items()}, draft)
        except SafetensorError as error:
            if code := re.search(r"os error (\d+)", str(error)):  # the library passes on only the text
                raise OSError(int(code[1]), os.strerror(int(code[1])), str(path)) from None
            raise InputError(f"cannot be written: {error}", path) from None
        draft.chmod(mode)


def map_arrays(path: Path) -> dict[str, np.ndarray]:
    """A safetensors file's arrays, read from disk only where they are used. Writing to one changes no file."""
    try:
        content = np.asarray(np.memmap(path, mode="c"))
        # The library checks every size and offset against the file, but would copy each array that it hands out.
        with safe_open(path, "np"):
            start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        entries = json.loads(content[8:start].tobytes())
        return {name: _view(content[start:], entry) for name, entry in entries.items() if name != "__metadata__"}
    except (OSError, SafetensorError, TypeError, ValueError) as error:
        raise _unreadable(path, error) from None


def _view(data: np.ndarray, entry: dict[str, Any]) -> np.ndarray:
    expect(entry["dtype"] in _DTYPES, f"numbers of the type {entry['dtype']} cannot be read")
    array = data[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
    return array if array.flags.aligned else array.copy()  # the format does not promise alignment


def _unreadable(path: Path, error: Exception) -> InputError:
    with suppress(OSError), path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            return InputError("is only a Git LFS pointer; fetch it with `git lfs pull`", path)
    way_out = "; to start afresh pass --overwrite, without --resume" if (path.parent / _MARK).exists() else ""
    return InputError(f"missing or damaged ({_brief(getattr(error, 'strerror', None) or error)}){way_out}", path)


def _brief(cause: object) -> str:
    """A cause may quote a stranger's file."""
    return "".join(character if character.isprintable() else " " for character in str(cause)[:200])


@contextmanager
def _durable(path: Path) -> Iterator[Path]:
    draft = path.with_suffix(".tmp")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_manifest(folder: Path, *, accept_documents: bool = False) -> dict[str, Any]:
    """A document model has no word vectors and no tagger, so it is refused unless the caller expects one."""
    check_contained(folder, sorted(OWN_FILES))
    if not (folder / MANIFEST).exists():
        if _partial_of(folder).is_dir():
            raise InputError("its training has not finished; continue it with --resume", folder)
        raise InputError(f"not a wordemb model: no {MANIFEST} here" if folder.exists() else "no such model", folder)
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or type(manifest.get("format")) is not int or manifest["format"] < 1:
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
        with np.errstate(over="raise", invalid="raise"):
            yield
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"the model is damaged ({_brief(cause)})", folder) from None


class Workshop:
    """The locked `MODEL.partial`. It is removed when the work ends, unless that failed and `keep` is set."""

    def __init__(self, folder: Path, target: Path | None, overwrite: bool) -> None:
        self.folder, self.target, self._overwrite = folder, target, overwrite
        self.keep = bool(_work_in(folder))

    def clear(self) -> None:
        # These go first, so that a run that is killed here leaves no half that could be resumed.
        for name in (CHECKPOINT, RUN_RECORD):
            (self.folder / name).unlink(missing_ok=True)
        for path in _work_in(self.folder):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        self.keep = False

    def publish(self, write: Callable[[Path], None]) -> None:
        """Have `write` fill a folder, and put that in the model's place."""
        if self.target is None:
            return
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            write(draft)
        except BaseException:
            shutil.rmtree(draft, ignore_errors=True)  # it may be what filled the disk
            raise
        try:
            _check_target(self.target, self._overwrite)
        except InputError as error:  # something was put there during the run
            self.keep = True
            raise InputError(f"{error}. The new model is whole, in {draft}") from None
        if self.target.exists():
            shutil.rmtree(self.folder / "replaced", ignore_errors=True)
            self.target.rename(self.folder / "replaced")
        draft.rename(self.target)


@contextmanager
def open_workshop(output: str | os.PathLike[str] | None, overwrite: bool, resume: bool = False) -> Iterator[Workshop]:
    """A place to build the model `output`, or a temporary one if there is no `output`."""
    if output is None:
        if resume:
            raise InputError("resume needs the output of the run to continue")
        with tempfile.TemporaryDirectory(prefix="wordemb-") as temporary:
            yield Workshop(Path(temporary), None, overwrite)
        return
    if output == "-":
        raise InputError("a model is a folder, and cannot go to standard output; give -o a name")
    target = real_path(output)
    folder = _partial_of(target)
    with _claim(folder, target):
        _restore_replaced(target)
        workshop = Workshop(folder, target, overwrite)
        try:
            _check_target(target, overwrite)
            if (folder / CHECKPOINT).exists() and not (resume or overwrite):
                raise InputError("holds an unfinished run; continue it with --resume, or pass --overwrite", folder)
            yield workshop
            workshop.keep = False
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            advice = "; make room, and the same command with --resume goes on" if workshop.keep else ""
            raise OSError(error.errno, f"{error.strerror}{advice}", str(target)) from None
        finally:
            _restore_replaced(target)
            if not workshop.keep:
                workshop.clear()


@contextmanager
def _claim(folder: Path, target: Path) -> Iterator[None]:
    """Lock and mark `MODEL.partial`, and remove it afterwards if no work is left in it."""
    from filelock import FileLock, Timeout

    if folder.is_symlink() or folder.is_file() or (_work_in(folder) and not (folder / _MARK).exists()):
        raise InputError("is in the way, and is not an unfinished model; move it or choose another -o", folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError("another run is writing this model", target) from None
    try:
        with lock:
            try:
                (folder / _MARK).touch()
                for torn in folder.glob(".tmp*"):  # what safetensors was writing when a run was killed
                    torn.unlink()
                yield
            finally:
                with suppress(OSError):
                    if not _work_in(folder):
                        (folder / _MARK).unlink(missing_ok=True)
                        (folder / _LOCK).unlink()
    finally:
        with suppress(OSError):
            folder.rmdir()


def _work_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.name not in (_MARK, _LOCK)] if folder.is_dir() else []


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
    if os.path.ismount(target):
        raise InputError("is a mount point, which cannot be replaced; name a folder inside it", target)
    names = {path.name for path in target.iterdir()} if target.is_dir() else set()
    if os.path.lexists(target) and MANIFEST not in names and (names or not target.is_dir()):
        raise InputError("exists and is not a wordemb model; choose another name", target)
    if names and not overwrite:
        raise InputError("a model is already there; pass --overwrite to replace it", target)
    if strangers := sorted(names - OWN_FILES):
        raise InputError(f"replacing this model would delete {strangers[0]}; move that out first", target)
