"""How many digits a number gets."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from heldout.phrases import only_if

STEPS = np.arange(101) / 100
"""The round thresholds, at which the slider stops."""


def number(value: float | None, like: float | None = None) -> str:
    """Write three decimals or, for large and small values, four digits. `like` sets the size."""
    if value is None:
        return "undefined"
    size = abs(like or value)
    if size and not 1e-7 < size < 1e12:
        return f"{value:.3e}"
    decimals = 3 if 0.1 <= size < 10 or not size else 3 - math.floor(math.log10(size))
    return f"{value:z,.{max(decimals, 0)}f}"


def difference_texts(
    difference: float | None, interval: Sequence[float] | None, like: float | None
) -> tuple[str, str]:
    """Write a difference and its interval like the scores, or finer if it would round to 0."""
    size = max(map(abs, interval or [difference or 0]))
    like = min(abs(like or 1), 10 * size) or like
    return number(difference, like), " to ".join(
        apart_from_zero(end, like) for end in interval or ()
    )


def measurement(value: float, spread: float, *, is_whole: bool = False) -> str:
    """Write a column's value to the second digit of its spread. A year gets no comma."""
    size = spread or abs(value) or 1
    if not 1e-7 < size < 1e12:
        return f"{value:.3e}"
    decimals = max(1 - math.floor(math.log10(size)), int(size < 100))
    decimals = 0 if is_whole and value == round(value) else decimals
    return f"{value:z{',' * (abs(value) >= 10_000)}.{decimals}f}"


def p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else "> 0.99" if p_value > 0.99 else f"{p_value:.3f}"


def apart_from_zero(value: float, like: float | None) -> str:
    """Give it the decimals of `like`, or one digit if it would otherwise pass for 0."""
    text = number(value, like)
    is_rounding_error = abs(value) < 1e-9 * abs(like or 1)
    if text.strip("0.") or is_rounding_error:
        return text
    return np.format_float_positional(value, precision=1, fractional=False, trim="-")


def span(counts: Iterable[int]) -> str:
    """Return "12" or "12 to 1,400"."""
    known = sorted(set(counts))
    return f"{known[0]:,}" + only_if(len(known) > 1, f" to {known[-1]:,}")


def span_of(counts: Sequence[int], noun: str) -> str:
    """Return "1 target" or "11 to 12 targets"."""
    return f"{span(counts)} {noun}" + only_if(set(counts) != {1}, "s")


def threshold_text(threshold: float) -> str:
    """Round to four digits, or to as many as keep it from passing for a round number."""
    texts = (f"{threshold:.{digits}g}" for digits in range(4, 18))
    return next(text for text in texts if float(text) == threshold or float(text) not in STEPS)
