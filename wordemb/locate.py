"""Where a model is: in a folder, in the package, or on the Hugging Face Hub."""

import os
import re
from functools import cache
from pathlib import Path

from wordemb.errors import InputError

BUILT_IN = "builtin:en"
_MODEL_ID = re.compile(r"(hf:)?((\w[\w.-]*)/\w[\w.-]*)(?:@(.+))?")
_VECTOR_FILE = re.compile(r"\.(txt|vec|bin|gz|bz2|xz|zst)$")


def locate(location: str | os.PathLike[str]) -> Path:
    """A path as it is, or the cached copy of `[hf:]OWNER/NAME[@REVISION]`. What may be a mistyped path stays one."""
    if location == BUILT_IN:
        return Path(__file__).parent / "english"
    named = _MODEL_ID.fullmatch(location) if isinstance(location, str) else None
    if named and (named[1] or not (Path(named[3]).exists() or _VECTOR_FILE.search(named[2]))):
        return _download(named[2], named[4])
    return Path(location).expanduser()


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
