"""One run at a time in a study's folder.

Snakemake's own lock outlives a killed run, and then needs --unlock. This one ends with its process.
"""

from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from heldout.errors import HeldoutError


@cache  # Which also keeps the lock from being collected, and so released.
def hold_folder() -> object:
    lock = FileLock(Path(".snakemake/heldout.lock").absolute())
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise HeldoutError(
            f"Another run is at work in {Path.cwd()}. Wait for it, or stop it."
        ) from None
    return lock
