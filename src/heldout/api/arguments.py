"""What the functions of the Python interface share."""

import operator
import warnings
from collections.abc import Iterable

from heldout.arguments import require


def require_count(name: str, given: object) -> None:
    require(name, given, lambda n: operator.index(n) > 0, "a whole number from 1")


def require_device(device: object) -> None:
    require("device", device, lambda d: d in ("auto", "cpu", "cuda"), "'auto', 'cpu' or 'cuda'")


def warn(messages: Iterable[str], depth: int = 1) -> None:
    """Point at the user's line, which is `depth` calls above the caller."""
    for message in messages:
        warnings.warn(message, UserWarning, stacklevel=depth + 2)
