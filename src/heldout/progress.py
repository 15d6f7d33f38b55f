"""Progress bars for the commands. In a workflow's jobs they stay off: the run has its own."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")
BAR = "{percentage:3.0f}% |{bar:20}| {n_fmt}/{total_fmt} {elapsed} {desc}"
_is_on = False


def turn_on() -> None:
    global _is_on
    _is_on = True


def shown(items: Iterable[T], doing: str) -> Iterable[T]:
    """Show a bar, if on a terminal and the work takes over a second."""
    if not _is_on:
        return items
    from tqdm import tqdm

    return tqdm(items, doing, leave=False, delay=1, disable=None, bar_format=BAR)
