"""What can have changed since a job ran, and which of it matters to whom.

`Study` finds the changes. Those who ask it differ only in the causes that they ignore.
"""

from dataclasses import dataclass
from enum import Enum, auto


class Cause(Enum):
    CONFIG = auto()
    """The config asks for something else, or for a job with other inputs or outputs."""
    UPGRADE = auto()
    """heldout's code or a library is another."""
    FILE = auto()
    """A file has other content, or a result or the ledger is gone."""
    FOLDER = auto()
    """A folder that a model watches has other content."""
    ABSENT = auto()
    """A file of the user's is not here, so it can't be checked."""
    NO_RECEIPT = auto()
    """No finished job vouches for a result."""


IGNORED_BY_A_RUN: frozenset[Cause] = frozenset()
IGNORED_WHEN_READING = frozenset({Cause.UPGRADE, Cause.ABSENT})
"""Stored results stay readable after an upgrade, and in a copy that lacks the data."""
IGNORED_WHEN_PREDICTING = IGNORED_WHEN_READING | {Cause.FOLDER}
"""New rows' images may be put into a watched folder."""


@dataclass(frozen=True)
class Change:
    cause: Cause
    text: str
    """A clause, such as "table.csv has changed"."""
    file: str | None = None
    result: str | None = None
    """If the file is a job's input: the first result that the job made from it."""

    def __str__(self) -> str:
        return self.text
