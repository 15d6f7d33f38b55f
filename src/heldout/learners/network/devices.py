"""Where a job computes. This is decided where the job runs, not where it was submitted."""

import itertools
import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout

from heldout.errors import HeldoutError

_CPU_ROOM = 2**27
_AUTO_JOBS_PER_GPU = 2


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
