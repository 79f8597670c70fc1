"""Where training, tagging and searching run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from wordemb.errors import InputError, check_choice

DEVICES = ("auto", "cpu", "cuda")
# NVIDIA's driver on Linux, under WSL and on Windows. Asking torch takes seconds, so it is not asked without one.
_DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "C:/Windows/System32/nvcuda.dll")


def choose_device(device: str) -> str:
    check_choice("--device", device, DEVICES)
    if device == "cpu" or (device == "auto" and not any(Path(driver).exists() for driver in _DRIVERS)):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        cause = "no GPU was found" if torch.version.cuda else "this build of torch has no CUDA"
        raise InputError(f"--device cuda: {cause}; use --device cpu")
    return "cpu"


def choose_query_device(device: str) -> str:
    """For tagging and searching, `auto` is the CPU: most jobs are done before torch and a GPU would have started."""
    return choose_device("cpu" if device == "auto" else device)


@cache
def has_bfloat16(device: str) -> bool:
    """In hardware: emulated, it is far slower than float32."""
    import torch
    from llvmlite.binding import get_host_cpu_features

    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and get_host_cpu_features().get("avx512bf16", False)


def seed_torch(seed: int, device: str) -> None:
    """`torch.manual_seed` would seed every GPU, and take a millisecond."""
    import torch

    torch.default_generator.manual_seed(seed)
    if device == "cuda":
        torch.cuda.manual_seed(seed)


@contextmanager
def seeded_torch(seed: int, device: str) -> Iterator[None]:
    """The caller's random state is put back afterwards."""
    import torch

    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if device == "cuda" else []):
        seed_torch(seed, device)
        yield


@contextmanager
def explain_gpu_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if "torch" in sys.modules and isinstance(error, sys.modules["torch"].OutOfMemoryError):
            raise InputError("the GPU ran out of memory; free some, or use --device cpu") from None
        raise
