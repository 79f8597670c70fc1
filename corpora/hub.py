"""Stream a data set from the Hugging Face Hub, as one source per data file, all at one commit."""

import copy
import logging
import re
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple

import datasets
import pyarrow.parquet as pq
from datasets.data_files import DataFilesDict, DataFilesList
from datasets.utils.file_utils import xopen
from huggingface_hub import HfApi, HfFileSystem, errors, is_offline_mode, utils

from wordemb.corpora.documents import Document, as_document, text_field
from wordemb.corpora.download import TIMEOUT_SECONDS, TransientError, is_transient, keep_reading
from wordemb.corpora.sources import Source, estimate_text_bytes
from wordemb.errors import InputError

WIKIPEDIA = "wikimedia/wikipedia"
WIKIPEDIA_DATE = "20231101"

_NAME = re.compile(r"hf:(\w[\w./-]*)(?::([^:@]*)(?::([^:@]+))?)?(?:@(.+))?")
_BATCH_ROWS = 256
_BUFFER_BYTES = 1 << 20
# datasets pauses after its last try too, for up to a minute.
_PAUSES = ("OPEN", "READ", "READ_SERVER_UNAVAILABLE", "READ_RATE_LIMIT")
_ONE_TRY = {"STREAMING_OPEN_MAX_RETRIES": 1, "STREAMING_READ_MAX_RETRIES": 1}
_ONE_TRY |= {f"STREAMING_{pause}_RETRY_INTERVAL": 0 for pause in _PAUSES}
_LOG_IN = "log in with `hf auth login` or set HF_TOKEN"
_REFUSALS = {
    errors.GatedRepoError: f"the data set is gated; ask for access on its Hub page, then {_LOG_IN}",
    errors.RepositoryNotFoundError: f"no such data set on the Hub; check its name, or if it is private, {_LOG_IN}",
    errors.RevisionNotFoundError: "no such revision; after the @ comes a branch, a tag or a commit",
}


class _DataFile(NamedTuple):
    url: str
    label: str
    text_bytes: int | None


_ChooseFields = Callable[[list[str]], list[str]]


def hub_sources(name: str) -> list[Source]:
    """The data files of `wikipedia:LANG` or `hf:DATASET[:CONFIG[:SPLIT]][@REVISION]`."""
    builder, files = _list_files(name)
    return [Source(label, partial(_read_documents, builder, file, label), file, size) for file, label, size in files]


def hub_batches(name: str) -> Generator[tuple[Any, Any], None, None]:
    """All fields of a split, as Arrow batches. Each comes with the features that the data set declares, or None."""
    builder, files = _list_files(name)
    for file, label, _ in files:
        with closing(_read_batches(builder, file, label, 0, list)) as batches:
            yield from ((batch, builder.info.features) for batch in batches)


def _list_files(name: str) -> tuple[Any, list[_DataFile]]:
    parts = _NAME.fullmatch(re.sub(r"^wikipedia:(?=\w)", f"hf:{WIKIPEDIA}:{WIKIPEDIA_DATE}.", name))
    if not parts:
        raise InputError("expected wikipedia:LANG, as in wikipedia:en, or hf:DATASET[:CONFIG[:SPLIT]][@REVISION]", name)
    dataset, config, split, revision = parts.groups()

    def list_once(_: int) -> Generator[tuple[Any, list[_DataFile]], None, None]:
        with _hub_call(name):
            builder = _load_builder(name, dataset, config or None, revision)
            files = _split_files(name, builder, split or "train")
        yield builder, files

    (listed,) = keep_reading(list_once, name)
    return listed


def _load_builder(name: str, dataset: str, config: str | None, revision: str | None) -> Any:
    if datasets.config.HF_HUB_OFFLINE or is_offline_mode():
        raise InputError("the Hub is switched off; unset HF_HUB_OFFLINE and HF_DATASETS_OFFLINE", name)
    api = HfApi()
    try:
        repository = api.dataset_info(dataset, revision=revision, timeout=TIMEOUT_SECONDS, expand=["sha", "gated"])
    except utils.httpx.ConnectError as error:
        raise InputError(
            f"cannot reach {api.endpoint} ({error}); check the network, or name a local file", name
        ) from None
    if repository.gated:
        api.auth_check(repository.id, repo_type="dataset")
    # The prefix keeps a local folder of the same name from being read instead.
    path = f"hf://datasets/{repository.id}"
    try:
        return datasets.load_dataset_builder(path, config, revision=repository.sha)
    except RuntimeError as error:
        if "scripts are no longer supported" in str(error):
            raise InputError("the data set is a script; try its copy at @refs/convert/parquet", name) from None
        raise
    except FileNotFoundError as error:
        # A failed request makes a file look missing, so ask again in a way that tells the two apart.
        if missing := re.search(r"Unable to find '(hf://[^']*)'", str(error)):
            HfFileSystem().info(missing[1])
            raise TransientError("the Hub did not list the files") from None
        raise
    except ValueError:
        configs = datasets.get_dataset_config_names(path, revision=repository.sha)
        if config in configs or (config is None and len(configs) == 1):
            raise
    if name.startswith("wikipedia:"):
        languages = [known.partition(".")[2] for known in configs]
        raise InputError(f"no such language; {_choices(str(config).partition('.')[2], languages)}", name)
    cause = "no such config" if config else "name a config, as in hf:DATASET:CONFIG"
    raise InputError(f"{cause}; {_choices(config or '', configs)}", name)


def _choices(given: str, known: Iterable[str], shown: int = 12) -> str:
    known = list(known)
    nearest = list(dict.fromkeys([*get_close_matches(given, known), *known]))[:shown]
    return f"choose from {', '.join(nearest)}" + (f" and {len(known) - shown} more" if len(known) > shown else "")


def _split_files(name: str, builder: Any, split: str) -> list[_DataFile]:
    splits = getattr(builder.config, "data_files", None)
    if not splits:
        # When a request fails, datasets falls back on any prepared copy in its cache, which lists no files.
        raise TransientError("the Hub did not list the files")
    if split not in splits:
        raise InputError(f"no split {split!r}; in hf:DATASET:CONFIG:SPLIT, {_choices(split, map(str, splits))}", name)
    files = []
    for file in splits[split]:
        label = f"{name}/{re.sub(r'^hf://[^@]*@[^/]*/', '', file)}"
        size = estimate_text_bytes(file, HfFileSystem().size(file)) if file.startswith("hf://") else None
        files.append(_DataFile(file, label, size))
    return files


def _read_documents(builder: Any, file: str, name: str, skip: int) -> Generator[Document, None, None]:
    with closing(_read_batches(builder, file, name, skip, lambda fields: [text_field(fields, name)])) as batches:
        yield from (as_document(value, name) for batch in batches for value in batch.column(0).to_pylist())


def _read_batches(builder: Any, file: str, name: str, skip: int, choose: _ChooseFields) -> Generator[Any, None, None]:
    def read_once(position: int) -> Generator[Any, None, None]:
        is_parquet = file.endswith(".parquet") and not getattr(builder.config, "filters", None)
        opened = _read_parquet(file, position, choose) if is_parquet else _read_other(builder, file, position, choose)
        with closing(opened) as batches:
            while True:
                with _hub_call(name):
                    batch = next(batches, None)
                if batch is None:
                    return
                yield batch

    return keep_reading(read_once, name, skip)


def _read_parquet(file: str, skip: int, choose: _ChooseFields) -> Generator[Any, None, None]:
    """Row groups before `skip` are not fetched. Arrow's threads stay out: after an early stop they can hang exit."""
    with xopen(file, "rb") as stream:
        parquet = pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        fields = choose(parquet.schema_arrow.names)
        for group in range(parquet.num_row_groups):
            if skip >= (rows := parquet.metadata.row_group(group).num_rows):
                skip -= rows
                continue
            for batch in parquet.iter_batches(_BATCH_ROWS, [group], fields, use_threads=False):
                yield batch.slice(skip)
                skip = max(0, skip - len(batch))


def _read_other(builder: Any, file: str, skip: int, choose: _ChooseFields) -> Generator[Any, None, None]:
    """JSON lines, CSV, text and the like, with the options that the data set's card gives."""
    shard = copy.copy(builder)
    shard.config, shard.info = copy.copy(builder.config), builder.info.copy()
    shard.config.data_files = DataFilesDict(train=DataFilesList([file], [()]))
    for batch in shard.as_streaming_dataset("train").with_format("arrow").iter(_BATCH_ROWS):
        yield batch.select(choose(batch.column_names)).slice(skip)
        skip = max(0, skip - len(batch))


@contextmanager
def _hub_call(name: str) -> Iterator[None]:
    """Turn what the libraries raise into a `TransientError` or an `InputError`."""
    try:
        with _libraries_subdued():
            yield
    except (InputError, TransientError, MemoryError):
        raise
    except Exception as error:
        raise _translate(error, name) from error


def _translate(error: BaseException, name: str) -> Exception:
    causes = [error]
    while (cause := causes[-1].__cause__) and cause not in causes:
        causes.append(cause)
    for cause in causes:
        for kind, refusal in _REFUSALS.items():
            if isinstance(cause, kind):
                return InputError(refusal, name)
        if isinstance(cause, errors.HfHubHTTPError | utils.httpx.HTTPStatusError):
            status = cause.response.status_code
            if is_transient(status):
                return TransientError(f"HTTP {status}", cause.response.headers.get("Retry-After", ""))
            return InputError(f"HTTP {status} from the Hub" + (f"; {_LOG_IN}" if status in (401, 403) else ""), name)
    dropped = any(isinstance(cause, utils.httpx.RequestError | ConnectionError | TimeoutError) for cause in causes)
    # Of a failed request for the data set's card, datasets passes on only this name.
    if dropped or "LocalEntryNotFoundError" in str(error):
        return TransientError("the connection failed")
    return InputError(f"cannot be read: {' '.join(str(error).split())[:300] or type(error).__name__}", name)


@contextmanager
def _libraries_subdued() -> Iterator[None]:
    """No bars, no warnings and no long unannounced retries, for one call only: the caller may use the libraries too."""
    with ExitStack() as restore, warnings.catch_warnings(action="ignore"):
        for logger in map(logging.getLogger, ("datasets", "huggingface_hub")):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        for bars in datasets, utils:
            if not bars.are_progress_bars_disabled():
                restore.callback(bars.enable_progress_bars)
                bars.disable_progress_bars()
        for setting, value in _ONE_TRY.items():
            restore.callback(setattr, datasets.config, setting, getattr(datasets.config, setting))
            setattr(datasets.config, setting, value)
        yield
