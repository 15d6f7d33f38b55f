"""What a job tells a tracker. Nothing else reaches one."""

from typing import NamedTuple, Protocol

Point = dict[str, float]
"""A row of history.parquet."""


class Member(NamedTuple):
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
