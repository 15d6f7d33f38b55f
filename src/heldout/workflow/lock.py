"""One run at a time in a study's folder.

Snakemake's own lock outlives a killed run, and then needs --unlock. This one ends with its process.
"""

from functools import cache

from filelock import FileLock, Timeout

from heldout.errors import HeldoutError
from heldout.storage.layout import Layout


@cache  # Which also keeps the lock from being collected, and so released.
def hold_folder(layout: Layout) -> object:
    lock = FileLock(layout.lock)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise HeldoutError(
            f"Another run is at work in {layout.root}. Wait for it, or stop it."
        ) from None
    return lock
