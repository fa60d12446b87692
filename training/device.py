"""Where and in what precision a network runs."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import batched

import torch
from joblib import cpu_count
from torch import distributed

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def pick_device() -> torch.device:
    """This process's GPU if there is one, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU, {torch.get_num_threads()} threads"


def precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    # A CUDA graph cannot hold autocast's cache of cast weights.
    return torch.autocast(
        device.type, torch.bfloat16, enabled=precision(device) is torch.bfloat16, cache_enabled=False
    )


def full_precision(tensor: torch.Tensor) -> torch.autocast:
    """Leave mixed precision on the tensor's device."""
    return torch.autocast("cuda" if tensor.is_cuda else "cpu", enabled=False)


def tune_process() -> None:
    """Fit this process's threads and memory allocator to running networks."""
    # PyTorch counts the host's cores, even in a container that may use only two of them.
    torch.set_num_threads(min(torch.get_num_threads(), cpu_count()))
    # glibc would hand each large tensor back to the kernel, which would zero it again at the next step.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` over several threads, never far ahead of its reader."""
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        for chunk in batched(items, 64):
            yield from threads.map(function, chunk)


@contextmanager
def torchrun_group() -> Iterator[None]:
    """Join the other processes, when torchrun started this one."""
    if not distributed.is_torchelastic_launched():
        yield
        return
    device = pick_device()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def rank_and_world() -> tuple[int, int]:
    if distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def from_first_process[T](value: T) -> T:
    """Process 0's value, in every process."""
    shared = [value]
    if distributed.is_initialized():
        distributed.broadcast_object_list(shared)
    return shared[0]
