"""Checks on the arguments of the public functions, and their warnings."""

import operator
import reprlib
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from heldout.errors import HeldoutError

NOT_A_NUMBER = (TypeError, ValueError, ArithmeticError, RuntimeError)
"""What Python, NumPy and torch raise for a value that can't be taken as a float."""


def require(name: str, value: Any, holds: Callable[[Any], object], wanted: str) -> None:
    """Refuse a value for which `holds` is false, or can't be worked out."""
    with suppress(*NOT_A_NUMBER):
        if holds(value):
            return
    raise HeldoutError(f"{name} is {brief(value)}. Give {wanted}.")


def is_iterable(value: object) -> bool:
    # Not by `iter`, which would start a DataLoader's workers and draw a random number.
    is_scalar = getattr(value, "ndim", None) == 0
    return not is_scalar and (isinstance(value, Iterable) or hasattr(value, "__getitem__"))


def brief(value: object) -> str:
    try:
        return reprlib.repr(value)
    except ValueError:  # Python writes no integer of over 4,300 digits.
        return "too large to print"


def require_count(name: str, given: object) -> None:
    require(name, given, lambda n: operator.index(n) > 0, "a whole number from 1")


def require_device(device: object) -> None:
    require("device", device, lambda d: d in ("auto", "cpu", "cuda"), "'auto', 'cpu' or 'cuda'")


def warn(messages: Iterable[str], depth: int = 1) -> None:
    """Point at the user's line, which is `depth` calls above the caller."""
    for message in messages:
        warnings.warn(message, UserWarning, stacklevel=depth + 2)
