"""Dates grouped into periods, so that a model which stores cut points stores no row's date."""

import numpy as np

from heldout.arrays import Floats

FEWEST_ROWS = 5
"""What fewer rows have in common, be it a level or a date, could identify them."""
_MOST_PERIODS = 255


def period_starts(times: Floats) -> Floats:
    """Return rising cut points with about equally many rows between them.

    Each is the mean time of several rows, rounded down by up to the usual length of a period.
    """
    known = np.sort(times[~np.isnan(times)])
    blocks = np.array_split(known, np.clip(len(known) // FEWEST_ROWS, 1, _MOST_PERIODS))
    # Without the shift, rounding would tell apart two blocks that hold one and the same time.
    means = np.unique([block[0] + (block - block[0]).mean() for block in blocks if len(block)])
    if len(means) < 2:
        return np.empty(0)
    step = 2 ** np.floor(np.log2(np.median(np.diff(means))))
    return np.asarray(np.unique(means // step) * step)
