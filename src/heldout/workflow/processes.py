"""What a run and its jobs ask of the operating system.

Nothing may outlive a run that is killed: neither its jobs, nor its lock on the study's folder.
Snakemake's own lock would, and then needs --unlock.
"""

import atexit
import ctypes
import fcntl
import gc
import os
import resource
import signal
import sys
from functools import cache

from filelock import FileLock, Timeout

from heldout.errors import HeldoutError
from heldout.storage.layout import Layout

_PR_SET_PDEATHSIG = 1


def end_with_parent(parent: int) -> None:
    """Ask Linux for SIGTERM when the parent ends. Training then saves its state, and stops."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != parent:
        signal.raise_signal(signal.SIGTERM)


@cache
def collect_less_often() -> None:
    """A plan is many objects that all last. Sweeping them again and again frees nothing."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def peak_megabytes() -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6


@cache  # Which also keeps the lock from being collected, and so released.
def hold_folder(layout: Layout) -> object:
    lock = FileLock(layout.lock)
    try:
        lock.acquire(timeout=0.2)  # `is_held` takes it for an instant.
    except Timeout:
        raise HeldoutError(
            f"Another run is at work in {layout.root}. Wait for it, or stop it."
        ) from None
    return lock


def is_held(layout: Layout) -> bool:
    """Say whether a run is at work. FileLock would make the file, or change its date."""
    try:
        with layout.lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
