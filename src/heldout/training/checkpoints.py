"""resume.pt: the state from which a killed job goes on."""

import io
import logging
import math
import signal
import sys
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from heldout.storage.files import replacing
from heldout.storage.migrate import FORMAT
from heldout.training.loop import Training
from heldout.user_code import code_in_use, is_code_unchanged

log = logging.getLogger(__name__)

_SNAPSHOT_SECONDS = 1.0  # Copying the state after each of many short epochs would slow them.


@dataclass
class Resumer:
    path: Path
    fingerprint: str
    """A digest of the data, the settings and the code. State with another one is never used."""
    every_seconds: float

    def __post_init__(self) -> None:
        self._unsaved: bytes | None = None
        self._taken_at, self._saved_at = -math.inf, time.monotonic()

    def restore(self, training: Training) -> int | None:
        """Load the state if there is one of this very job, and return its last epoch."""
        if not self.path.exists():
            return None
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip():
                    raise zipfile.BadZipFile("a checksum is wrong")
            stored = torch.load(self.path, map_location="cpu", weights_only=True)
            is_ours = (stored["format"], stored["fingerprint"]) == (FORMAT, self.fingerprint)
        except Exception as error:  # Damage can raise nearly anything.
            log.warning(f"{self.path} was damaged, so training started afresh ({error!r:.100}).")
            return None
        if not is_ours or not is_code_unchanged(stored):
            log.info("%s is from other data, settings or code. Starting afresh.", self.path)
            return None
        training.load_state_dict(stored["state"])
        log.info("Resuming after epoch %d.", len(training.history))
        return len(training.history)

    def after_epoch(self, training: Training) -> None:
        now = time.monotonic()
        is_due = now - self._saved_at >= self.every_seconds
        if is_due or now - self._taken_at >= _SNAPSHOT_SECONDS:
            # Kept in memory: a signal comes in mid-epoch, when the live state is of no one point.
            stored = {"format": FORMAT, "fingerprint": self.fingerprint, **code_in_use()}
            torch.save({**stored, "state": training.state_dict()}, buffer := io.BytesIO())
            self._unsaved, self._taken_at = buffer.getvalue(), now
        if is_due:
            self._save()

    @contextmanager
    def saving_when_stopped(self) -> Iterator[None]:
        """Save on SIGTERM, which a cluster sends before it kills, and on Ctrl-C or an error."""
        before = signal.signal(signal.SIGTERM, _exit)
        try:
            yield
        except BaseException:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            self._save()
            raise
        finally:
            signal.signal(signal.SIGTERM, before)

    def _save(self) -> None:
        if self._unsaved is not None:
            with replacing(self.path) as scratch:
                scratch.write_bytes(self._unsaved)
        self._unsaved, self._saved_at = None, time.monotonic()


def _exit(number: int, frame: object) -> None:
    # A loader's workers get the signal too, and torch would raise at their deaths in mid-save.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The end of the parent sends another.
    sys.exit(128 + number)
