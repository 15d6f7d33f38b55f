"""One run at a time in a study's folder.

Snakemake's own lock outlives a killed run, and then needs --unlock. This one ends with its process.
"""

import fcntl
from functools import cache

from filelock import FileLock, Timeout

from heldout.errors import HeldoutError
from heldout.storage.layout import Layout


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
