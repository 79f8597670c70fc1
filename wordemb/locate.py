"""Where a model is: in a folder, in the package, or on the Hugging Face Hub."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from wordemb.atomic import real_path
from wordemb.errors import InputError

BUILT_IN = "builtin:en"
SENNA_FILES = ("hash/words.lst", "embeddings/embeddings.txt")
_BUILT_IN_FOLDER = Path(__file__).resolve().parent / "english"
_MODEL_ID = re.compile(r"(hf:)?((\w[\w.-]*)/\w[\w.-]*)(?:@(.+))?")
_VECTOR_FILE = re.compile(r"\.(txt|vec|bin|gz|bz2|xz|zst)$")


def locate(location: str | os.PathLike[str]) -> Path:
    """A path as it is, or the cached copy of `[hf:]OWNER/NAME[@REVISION]`. What may be a mistyped path stays one."""
    if location == BUILT_IN:
        return _BUILT_IN_FOLDER
    named = _MODEL_ID.fullmatch(location) if isinstance(location, str) else None
    if named and (named[1] or not (Path(named[3]).exists() or _VECTOR_FILE.search(named[2]))):
        return _download(named[2], named[4])
    return Path(os.path.expanduser(location))  # noqa: PTH111 (pathlib raises for an unknown user)


def check_contained(folder: Path, names: Iterable[str]) -> None:
    """A stranger's model must not lead the reader to the user's other files, or to a device that never ends."""
    if folder == _BUILT_IN_FOLDER:  # some installers link each file of a package
        return
    homes = [real_path(folder)]
    for snapshots in homes[0].parents:
        # The Hub's cache links each file to a store of the repository's own, or of the whole cache.
        if snapshots.name == "snapshots" and snapshots.parent.name.startswith("models--"):
            homes += [snapshots.parent / "blobs", snapshots.parent.parent / "blobs"]
    for path in filter(os.path.lexists, (folder / name for name in names)):
        if not any(map(real_path(path).is_relative_to, homes)):
            raise InputError("is a link that leaves the model's folder; if you trust it, copy with `cp -rL`", path)
        if not path.is_file():
            raise InputError("missing or damaged (not a file)", path)


@cache
def _download(model_id: str, revision: str | None) -> Path:
    from huggingface_hub import errors, snapshot_download, utils

    from wordemb.model_folder import OWN_FILES

    try:
        return Path(snapshot_download(model_id, revision=revision, allow_patterns=sorted(OWN_FILES)))
    except errors.RevisionNotFoundError:
        cause = f"the Hub has no revision {revision} of it"
    except errors.RepositoryNotFoundError:
        cause = "no such folder, and no such model on the Hub; for a private or gated one, set HF_TOKEN"
    except (OSError, ValueError, utils.httpx.HTTPError) as error:
        cause = f"no such folder, and the Hub did not give it ({str(error).partition(chr(10))[0][:200]})"
    raise InputError(cause, model_id)
