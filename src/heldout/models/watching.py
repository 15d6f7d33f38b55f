"""The modules that a user's model imported, against those that its config names."""

import logging
from collections.abc import Sequence
from pathlib import Path

from heldout.models.user_code import local_modules

log = logging.getLogger(__name__)


def imported_files(watched: Sequence[str]) -> list[Path]:
    """Return the user's imported files, with a warning for each that isn't watched."""
    places = [Path(name).resolve() for name in watched]
    files = local_modules()
    for file in files:
        if not any(map(file.resolve().is_relative_to, places)):
            log.warning(
                f"{file} was imported but is not under `watch`, so the ledger would not count an "
                "edit to it as a new look. Add it to the model's `watch`."
            )
    return files
