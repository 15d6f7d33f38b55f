"""`train.log`: a network's curves, for TensorBoard and MLflow.

A job (`sending`) hands its epochs to a process per tracker (`writing`). Here is what they share
with each other and with the run. Like all of `heldout.workflow`, this is in no job's digest.
"""

import logging
import re
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Protocol

from heldout.errors import HeldoutError
from heldout.phrases import counted, wrapped

log = logging.getLogger(__name__)

_MODULES = {"tensorboard": ["tensorboard"], "mlflow": ["mlflow", "sqlalchemy", "alembic"]}

Point = dict[str, float]
"""A row of history.parquet."""


class Member(NamedTuple):
    """All that a tracker is told, besides the points."""

    name: str
    """Such as "split-0/net/seed-0"."""
    runs: list[str]
    """The name of each fit: the member's own, or one for each inner fold."""
    settings: dict[str, str]

    def is_replaced(self, earlier_run: str, by: str) -> bool:
        """A run replaces its namesake, and those left from another number of inner folds."""
        return earlier_run == by or earlier_run not in self.runs


class Run(Protocol):
    """One fit's curves. It always starts at epoch 1, so that no epoch can come twice."""

    def __init__(self, member: Member, name: str) -> None: ...

    def add(self, points: list[Point]) -> None: ...

    def end(self, *, has_failed: bool) -> None: ...


def require_extras(trackers: Iterable[str]) -> None:
    for tracker in trackers:
        for module in _MODULES[tracker]:
            # A plain folder of that name would be found too, but has no origin.
            if not ((found := find_spec(module)) and found.origin):
                raise HeldoutError(
                    f"train.log has {tracker}, and {module} is not installed. Install heldout "
                    f"with its extra, heldout[{tracker}], or take {tracker} out of train.log."
                )


def note_failure(tracker: str, reason: str) -> None:
    """Tell the run through the job's log. A warning would enter the receipt, and the report."""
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
