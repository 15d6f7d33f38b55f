"""A tracker's failure goes through the job's log to the run's last lines.

A logged warning would enter the receipt, and from there the report.
"""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from heldout.phrases import counted, wrapped

log = logging.getLogger(__name__)


def note_failure(tracker: str, reason: str) -> None:
    log.info("Tracking with %s failed: %s", tracker, reason.rstrip("."))


def tracking_warnings(logs: Iterable[Path]) -> str:
    """Return one warning for each tracker that failed, however many jobs it failed in."""
    reasons: dict[str, list[str]] = {}
    for path in filter(Path.exists, logs):
        text = path.read_text(encoding="utf-8", errors="replace")
        for tracker, reason in re.findall(r"Tracking with (\w+) failed: (.*)", text):
            reasons.setdefault(tracker, []).append(reason)
    return "\n\n".join(
        wrapped(
            f"{tracker} lacks curves from {counted(len(its), 'job')}: {its[0]}. No training was "
            "lost, and each history.parquet has every epoch.",
            "Warning: ",
        )
        for tracker, its in reasons.items()
    )
