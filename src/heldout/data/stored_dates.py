"""Dates as Stata, SPSS and SAS store them: numbers that only a display format marks as dates.

pyreadstat converts a few common formats, and would leave months or `%tdDD/NN/CCYY` as numbers.
"""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heldout.arrays import Floats

Dates = NDArray[np.datetime64]

_SECOND, _DAY = 10**6, 86_400 * 10**6


@dataclass(frozen=True)
class Clock:
    """Counts steps from an origin. A step has some microseconds, or some months."""

    origin: str
    microseconds: int = 0
    months: int = 0
    is_weekly: bool = False

    def dates(self, steps: Floats) -> Dates:
        origin = np.datetime64(self.origin)
        if self.is_weekly:  # Stata's year has 52 weeks, and the first starts on 1 January.
            years = origin.astype("M8[Y]") + (steps // 52).astype("m8[Y]")
            dates = years.astype("M8[D]") + (steps % 52 * 7).astype("m8[D]")
        elif self.months:
            dates = origin.astype("M8[M]") + (np.floor(steps) * self.months).astype("m8[M]")
        else:
            # Microseconds since 1582 have more digits than a float holds.
            whole, part = np.floor(steps), np.round(steps % 1 * self.microseconds)
            dates = origin + whole.astype("m8[us]") * self.microseconds + part.astype("m8[us]")
        return np.asarray(dates, "M8[us]")


Clocks = dict[str, Clock]
"""By the pattern that a display format starts with."""

STATA: Clocks = {
    "%-?t[cC]": Clock("1960-01-01", microseconds=1000),
    "%-?t?d": Clock("1960-01-01", microseconds=_DAY),
    "%-?tw": Clock("1960-01-01", is_weekly=True),
    "%-?tm": Clock("1960-01-01", months=1),
    "%-?tq": Clock("1960-01-01", months=3),
    "%-?th": Clock("1960-01-01", months=6),
}
SPSS: Clocks = {"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR": Clock("1582-10-14", microseconds=_SECOND)}
SAS: Clocks = {
    "(?i)DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601(D[NTXZ]|LX)"
    "|NLDATM|EURDFDT": Clock("1960-01-01", microseconds=_SECOND),
    "(?i)DATE|DDMMYY|MMDDYY|MMYY|YYMM|YYMON|YYQ|MONYY|JULIAN|WEEKDAT|WORDDAT|(B|E|IS)8601DA"
    "|NLDATE|EURDF(DD|DE|MY|WDX|WKX)": Clock("1960-01-01", microseconds=_DAY),
}


def clock_of(display_format: str, clocks: Clocks) -> Clock | None:
    return next((clock for start, clock in clocks.items() if re.match(start, display_format)), None)
