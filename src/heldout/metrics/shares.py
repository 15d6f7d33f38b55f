"""The interval of a share of outcomes, where rows come in groups and may be scored repeatedly."""

import math
from dataclasses import replace

import numpy as np

from heldout.arrays import Integers, Mask
from heldout.metrics.bootstrap import Interval
from heldout.metrics.wilson import Wilson


def share_interval(hits: Mask, units: Integers, size: float) -> Interval | None:
    """Return Wilson's interval, with the error that the units' totals show. One unit shows none.

    `size` is the effective number of rows. Repeats steady the share, but they add no rows, so it
    never rests on more trials than that.
    """
    units = np.unique(units, return_inverse=True)[1]
    count, share = int(units.max()) + 1, float(hits.mean())
    if count < 2:
        return None
    totals = np.bincount(units, hits - share)
    error = math.sqrt(totals @ totals * count / (count - 1)) / len(hits)
    wilson = Wilson.of(share, (0, 1), error, size, count - 1)
    return replace(wilson, trials=min(wilson.trials, size)).interval()
