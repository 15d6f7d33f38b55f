"""What `heldout init` proposes for a time to an event, and when it suspects one."""

import re

import numpy as np
import pyarrow.compute as pc

from heldout.arrays import Floats
from heldout.data.tables import Cells
from heldout.phrases import quoted

_TIME = re.compile(
    r"time|days?|weeks?|months?|years?|yrs|dur|fu|follow|tenure|surv|^(os|pfs|dfs|rfs)", re.I
)
_EVENT = re.compile(r"event|status|dea[dt]|died|censor|relapse|recur|fail|churn|fustat", re.I)
_IN_DAYS = (7, 30, 90, 180, 365, 730, 1095, 1825, 3650, 7300)
_IN_MONTHS = (1, 3, 6, 12, 24, 36, 60, 120, 240)
_STILL_FOLLOWED = 1 / 3
_LONGEST_IN_MONTHS = 400


def horizon_for(name: str, times: Floats) -> tuple[float, str]:
    """Return the latest customary time that a third of the rows outlast, and why."""
    latest = float(np.quantile(times, 1 - _STILL_FOLLOWED, method="lower"))
    rounded = [step * 10.0**power for power in range(-6, 13) for step in (1, 2, 3, 5)]
    customary: tuple[float, ...] = ()
    if "month" in name.lower():
        customary = _IN_MONTHS
    elif "day" in name.lower() or (
        times.max() > _LONGEST_IN_MONTHS and not re.search("hour|min|sec|cycle|km|mile", name, re.I)
    ):
        customary = _IN_DAYS
    fitting = (
        [its for its in steps if latest / 4 < its < latest] for steps in (customary, rounded)
    )
    horizon = float(f"{next(filter(None, fitting), [times.max() / 2])[-1]:.6g}")
    reason = (
        "it is the latest customary time that a third of the rows outlast "
        f"({np.mean(times > horizon):.0%} do). "
        "Set the time that matters to your question"
    )
    return horizon, reason


def question_about_events(cells: Cells, target: str) -> str | None:
    """Ask if the target and another column are named like a time and its event."""

    def is_event(name: str) -> bool:
        return bool(_EVENT.search(name)) and len(pc.unique(cells.text(name).drop_null())) in (2, 3)

    def is_time(name: str) -> bool:
        values = cells.text(name).drop_null()
        are_numbers = pc.all(pc.match_substring_regex(values, r"^\s*[\d.,]+\s*$")).as_py()
        return bool(_TIME.search(name) and are_numbers) and len(pc.unique(values)) > 5

    others = [name for name in cells.table.column_names if name != target]
    pair: tuple[str | None, str | None]
    if is_event(target):
        pair = next((name for name in others if _TIME.search(name) and is_time(name)), None), target
    else:
        pair = target if is_time(target) else None, next(filter(is_event, others), None)
    if None in pair:
        return None
    time, event = map(quoted, pair)
    return (
        f"Is {time} the time until {event}, or until follow-up ended? Then some rows are censored, "
        f"and each column gives the other away. Start again with --target {time} --event {event}."
    )


def namesakes(names: list[str], outcomes: list[str]) -> list[str]:
    """Return the columns that are named like the time or the event, as `years5` is like `years`."""
    stems = {re.sub(r"[\W\d_]+$", "", name.lower()) for name in outcomes}
    return [name for name in names if re.sub(r"[\W\d_]+$", "", name.lower()) in stems - {""}]
