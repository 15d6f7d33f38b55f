"""Where a job computes, at what precision, and what to do when the device runs out of memory."""

import itertools
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import torch
from filelock import BaseFileLock, FileLock, Timeout

from heldout.errors import HeldoutError

log = logging.getLogger(__name__)
T = TypeVar("T")

_CPU_ROOM = 2**27
_AUTO_JOBS_PER_GPU = 2
_OPERATIONS = ("cudnn.conv", "cudnn.rnn", "cuda.matmul", "mkldnn.matmul")
_EVALUATION_ROWS = 2048
# Only torch's own allocator for GPUs raises OutOfMemoryError.
_SIGNS = ("can't allocate memory", "out of memory", "_ALLOC_FAILED")


def set_up_device(wanted: str, threads: int) -> torch.device:
    torch.set_num_threads(threads)
    # Adam's averages for unused weights decay into denormals, which are many times slower.
    torch.set_flush_denormal(True)
    if wanted != "cpu" and torch.cuda.is_available():
        # With `cuda`, a job counts against `--resources gpu`. With `auto`, nothing else limits it.
        return _own_gpu(_AUTO_JOBS_PER_GPU if wanted == "auto" else None)[0]
    if wanted == "cuda":
        cause = "it sees no GPU" if torch.version.cuda else f"torch {torch.__version__} has no CUDA"
        raise HeldoutError(
            f"train.device is cuda, but where the job runs, {cause}. Set train.device to auto "
            "or cpu, or run on a machine with an NVIDIA GPU and a CUDA build of torch."
        )
    return torch.device("cpu")


def claim_least_busy(
    gpus: Sequence[str], folder: Path, places: int | None = None
) -> tuple[int, BaseFileLock]:
    """Take the first free place, round by round. The claim lasts as long as the lock is kept.

    If each GPU's `places` are all taken, wait for one.
    """
    for attempt in itertools.count():
        for place in itertools.islice(itertools.count(), places):
            for index, gpu in enumerate(gpus):
                with suppress(Timeout):
                    lock = FileLock(folder / f"heldout-{os.getuid()}-{gpu}-{place}.lock")
                    lock.acquire(blocking=False)
                    return index, lock
        if not attempt:
            print(f"Every GPU has {places} jobs of yours. Waiting for one to end.", flush=True)
        time.sleep(0.5)
    raise AssertionError


def has_fast_bf16() -> bool:
    """Without hardware for it, bf16 is many times slower than full precision."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = Path("/proc/cpuinfo")
    return features.exists() and "avx512_bf16" in features.read_text()


def has_room_for(size: int, device: torch.device) -> bool:
    """Data may take a third of a GPU's free memory. Other jobs and the network need the rest."""
    return size <= (_CPU_ROOM if device.type == "cpu" else torch.cuda.mem_get_info(device)[0] / 3)


@cache  # Which also keeps the claim until the process ends.
def _own_gpu(places: int | None) -> tuple[torch.device, BaseFileLock]:
    # torch lists only those in CUDA_VISIBLE_DEVICES, and a UUID is the same under any such list.
    gpus = [str(torch.cuda.get_device_properties(n).uuid) for n in range(torch.cuda.device_count())]
    index, claim = claim_least_busy(gpus, Path(tempfile.gettempdir()), places)
    torch.cuda.set_device(index)
    return torch.device("cuda", index), claim


@contextmanager
def without_tf32() -> Iterator[None]:
    switches = _switches()
    try:
        for turn, _, full in switches:
            turn(full)
        yield
    finally:
        for turn, was, _ in switches:
            turn(was)


def _switches() -> list[tuple[Callable[[Any], None], Any, Any]]:
    """Return each one's setter, its value now, and its value for full precision.

    torch has older switches, which raise an error when they disagree with the newer ones.
    So both are set, the older first.
    """
    found: list[tuple[Callable[[Any], None], Any, Any]] = []
    cudnn = torch.backends.cudnn
    with suppress(RuntimeError):
        found.append((partial(setattr, cudnn, "allow_tf32"), cudnn.allow_tf32, False))
    with suppress(RuntimeError):
        was = torch.get_float32_matmul_precision()
        found.append((torch.set_float32_matmul_precision, was, "highest"))
    for name in _OPERATIONS:
        with suppress(AttributeError):  # Older versions lack these.
            its = attrgetter(name)(torch.backends)
            found.append((partial(setattr, its, "fp32_precision"), its.fp32_precision, "ieee"))
    return found


def is_out_of_memory(error: Exception) -> bool:
    is_typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return is_typed or any(sign in str(error) for sign in _SIGNS)


def in_batches_that_fit(evaluate: Callable[[int], T], fixed_rows: int | None = None) -> T:
    """Call `evaluate` with a number of rows per batch, halved until there is room for them."""
    if fixed_rows:
        return evaluate(fixed_rows)
    rows = _EVALUATION_ROWS
    while True:
        try:
            return evaluate(rows)
        except (RuntimeError, MemoryError) as error:
            if rows == 1 or not is_out_of_memory(error):
                raise
        rows //= 2
        log.info("The device ran out of memory. Evaluating %d rows at a time.", rows)


@contextmanager
def explaining_memory(batch_size: int) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise HeldoutError(
            f"The device ran out of memory with train.batch_size {batch_size}. Lower that, use a "
            "smaller network, or run fewer jobs at once."
        ) from None
