"""Ranks that talk through torch.distributed: on gloo, and on NCCL for tensors on GPUs.

Every exchange opens with a roll call, in which each rank says that it is ready, still busy, or has failed. A rank that
fails anywhere answers the next roll call, whichever exchange that belongs to, so nobody is left waiting.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from wordemb.errors import InputError
from wordemb.ranks import Ranks

# A process that dies closes its connections, which is noticed at once. This is for a machine that falls silent.
TIMEOUT = timedelta(minutes=15)
SECONDS_BETWEEN_CHECK_INS = 20.0
_BUSY, _FAILED = -1, -2


class ProcessGroup(Ranks):
    def __init__(self) -> None:
        if dist.is_initialized():  # by the caller's script, whose group is left as it is
            self._host_group = dist.new_group(backend="gloo", timeout=TIMEOUT)
        else:
            store, rank, size = next(dist.rendezvous("env://", timeout=TIMEOUT))
            store = _unused_part(store, rank, size)
            dist.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=TIMEOUT)
            self._host_group = dist.group.WORLD
        self._gpu_group = None
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        self.ranks_on_this_machine = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        self._can_talk = True
        self._last_roll_call = time.monotonic()

    def claim_gpu(self) -> None:
        index, gpus = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
        if index >= gpus:
            raise InputError(f"each rank needs a GPU of its own; use --nproc-per-node {gpus}, or --device cpu")
        torch.cuda.set_device(index)

    def gather(self, count: int) -> list[int]:
        while _BUSY in (answers := self._roll_call(count)):
            pass
        return answers

    def broadcast(self, value: Any, source: int = 0) -> Any:
        self.wait_for_all()
        with self.exchange():
            return self._send_json(value, source)

    def broadcast_arrays(self, arrays: Iterable[np.ndarray], source: int = 0) -> None:
        self.wait_for_all()
        with self.exchange():
            for array in (array for array in arrays if array.size):
                whole = np.ascontiguousarray(array)
                dist.broadcast(torch.from_numpy(whole), source, self._host_group)
                array[...] = whole

    def check_in(self) -> None:
        if time.monotonic() - self._last_roll_call >= SECONDS_BETWEEN_CHECK_INS:
            self._roll_call(_BUSY)

    def add_up(self, tensor: torch.Tensor) -> None:
        """Replace `tensor` by its sum over the ranks. For use within `exchange`."""
        # NCCL starts at its first use. By then the CUDA graph is recorded, which NCCL's watchdog could have disturbed.
        if tensor.is_cuda and self._gpu_group is None and dist.is_nccl_available():
            self._gpu_group = dist.new_group(backend="nccl", timeout=TIMEOUT)
        dist.all_reduce(tensor, group=self._gpu_group if tensor.is_cuda and self._gpu_group else self._host_group)

    @contextmanager
    def exchange(self) -> Iterator[None]:
        """Collective calls, after a roll call. A rank that leaves them half done is out of step, and says no more."""
        self._can_talk = False
        try:
            yield
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            advice = "see its messages, and repeat the command with --resume"
            raise ConnectionError(f"rank {self.rank} lost contact with another rank; {advice}") from error
        self._can_talk = True

    def announce_failure(self, error: BaseException) -> None:
        if self._can_talk:
            with suppress(InputError, ConnectionError):
                self._roll_call(_FAILED, error)

    def close(self) -> None:
        """The connections close once nothing refers to the groups."""
        for group in (self._gpu_group, self._host_group):
            if group is not None:
                dist.destroy_process_group(group)
        self._gpu_group = self._host_group = None

    def _roll_call(self, answer: int, failure: BaseException | None = None) -> list[int]:
        """Every rank's answer. If one has failed, its reason is raised here."""
        with self.exchange():
            table = torch.zeros((self.size, 1), dtype=torch.int64)
            dist.all_gather(list(table), torch.tensor([answer], dtype=torch.int64), self._host_group)
            answers = table.flatten().tolist()
            if _FAILED in answers:
                failed = answers.index(_FAILED)
                is_mistake, reason = self._send_json([isinstance(failure, InputError), _describe(failure)], failed)
                raise (InputError if is_mistake else ConnectionError)(f"rank {failed} stopped: {reason}")
        self._last_roll_call = time.monotonic()
        return answers

    def _send_json(self, value: Any, source: int) -> Any:
        """torch's own calls for objects would unpickle whatever arrives."""
        text = bytearray(json.dumps(value).encode() if self.rank == source else b"")
        length = torch.tensor([len(text)])
        dist.broadcast(length, source, self._host_group)
        text = text or bytearray(int(length))
        dist.broadcast(torch.frombuffer(text, dtype=torch.uint8), source, self._host_group)
        return json.loads(text)


@contextmanager
def open_process_group() -> Iterator[ProcessGroup]:
    try:
        group = ProcessGroup()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise ConnectionError(f"cannot reach the other ranks; check that all have started ({cause})") from error
    try:
        yield group
        group.wait_for_all()
    except BaseException as error:
        group.announce_failure(error)
        raise
    finally:
        group.close()


def _unused_part(store: dist.Store, rank: int, size: int) -> dist.Store:
    """torchrun's store can outlive a restart, and with it the addresses of dead ranks. So agree on a new prefix.

    Each rank draws a ticket. Rank 0 answers every ticket with its own, until all ranks have signed under that one.
    """
    ticket = store.add("wordemb/tickets", 1)
    prefix = f"wordemb/group{ticket}" if rank == 0 else store.get(f"wordemb/answer{ticket}").decode()
    store.add(f"{prefix}/signed", 1)
    answered, deadline = 0, time.monotonic() + TIMEOUT.total_seconds()
    while rank == 0 and store.add(f"{prefix}/signed", 0) < size:
        if time.monotonic() > deadline:
            raise dist.DistStoreError("timed out")
        drawn = store.add("wordemb/tickets", 0)
        for number in range(answered + 1, drawn + 1):
            store.set(f"wordemb/answer{number}", prefix)
        answered = drawn
        time.sleep(0.01)
    return dist.PrefixStore(prefix, store)


def _describe(failure: BaseException | None) -> str:
    if isinstance(failure, KeyboardInterrupt | SystemExit):
        return "interrupted"
    return str(failure) if isinstance(failure, InputError | OSError) else repr(failure)
