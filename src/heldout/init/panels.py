"""Recognising a panel: the same customers, or other units, at many times."""

import re
from collections.abc import Mapping

from heldout.reading.tables import Cells
from heldout.splits.units import codes_of, count

_PERIOD = re.compile(r"date|day|week|month|quarter|year|period|wave|snapshot", re.I)
_FEWEST_TIMES = 3
_ROWS_PER_TIME = 5


def is_panel(cells: Cells, unit: str, time: str) -> bool:
    """Whether many units share each time, and nearly every row is one unit at one time."""
    units, times = (codes_of(cells.text(name)) for name in (unit, time))
    pairs = count(codes_of(units * count(times) + times))
    are_shared = _FEWEST_TIMES <= count(times) <= len(times) / _ROWS_PER_TIME
    return are_shared and pairs >= 0.95 * len(times) and 2 * count(units) <= len(times)


def time_of_panel(cells: Cells, unit: str, types: Mapping[str, str]) -> str | None:
    """Find it among features and their types. Dates come before numbers named like a period."""
    dates = [name for name, kind in types.items() if kind == "date"]
    numbered = [name for name, kind in types.items() if kind == "numeric" and _PERIOD.search(name)]
    known = (name for name in (*dates, *numbered) if name in cells.table.column_names)
    return next((name for name in known if is_panel(cells, unit, name)), None)
