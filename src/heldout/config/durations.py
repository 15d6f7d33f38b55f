"""A length of time, as people type it."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from heldout.phrases import quoted

_SPELLINGS = {
    "second": "s|sec",
    "minute": "min",
    "hour": "h|hr",
    "day": "d",
    "week": "w|wk",
    "month": "mo|mon|mth",
    "quarter": "q",
    "year": "y|yr",
}
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_AMOUNT_AND_UNIT = re.compile(r"(\d{1,18}(?:\.\d*)?|\.\d+)\s*([a-z]*)")
_FORMS = "a number in the column's unit or, for dates, a duration such as `30 days` or `2 months`"


def _as_duration(given: Any) -> float | str | None:
    """Return a plain number, or a duration spelled out. A length of 0 is none."""
    if given in (None, "null", "~"):
        return None
    text = f"{given:.15f}" if isinstance(given, float) else str(given)
    if not (found := _AMOUNT_AND_UNIT.fullmatch(text.strip().lower())):
        raise ValueError(f"found {quoted(given)}. Give {_FORMS}")
    amount, typed = float(found[1]), found[2]
    number = int(amount) if amount.is_integer() else amount
    if not (typed and amount):
        return number or None
    if typed == "m":
        raise ValueError(f"{quoted(given)} could be minutes or months. Spell it out")
    units = [
        unit for unit, short in _SPELLINGS.items() if re.fullmatch(f"({unit}|{short})s?", typed)
    ]
    if not units:
        raise ValueError(f"{quoted(typed)} is no unit. Use {'s, '.join(_SPELLINGS)}s")
    if amount * _MONTHS_IN.get(units[0], 0) % 1:
        raise ValueError(f"{quoted(given)} is no whole number of months. Give it in days or weeks")
    return f"{number} {units[0]}{'' if number == 1 else 's'}"


Duration = Annotated[int | float | str | None, BeforeValidator(_as_duration)]


def months_and_seconds(duration: str) -> tuple[int, float]:
    """Months differ in length, so they can't be given in seconds."""
    amount, unit = duration.removesuffix("s").split()
    return round(float(amount) * _MONTHS_IN.get(unit, 0)), float(amount) * _SECONDS_IN.get(unit, 0)
