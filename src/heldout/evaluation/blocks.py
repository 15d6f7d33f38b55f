"""Blocks in time, which are longer where neighbouring rows resemble each other more.

docs/intervals.md gives the rule, and benchmarks/simulations/one_set.py measures it.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from heldout.core.arrays import Floats, Integers
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.evaluation.subgroups import equal_parts
from heldout.metrics.bootstrap import FEW_UNITS
from heldout.splits.units import count

_FEWEST_BLOCKS = 3
_ENOUGH_BLOCKS = 5
"""Fewer make intervals far wider. Only dependent errors are worth that."""
_SLICES = 120
_LENGTHS = 15
"""Blocks then miss about a fifteenth of the variance."""


def fill_blocks(times: Integers) -> bool:
    """Whether there are enough distinct times, and no few of them hold nearly all rows."""
    return count(equal_parts(times, FEW_UNITS)) >= _ENOUGH_BLOCKS


def usual_count(rows: int) -> int:
    """Blocks are as long as the count that an interval needs allows."""
    return min(max(math.isqrt(rows), _FEWEST_BLOCKS), FEW_UNITS)


def blocks_of(
    times: Integers, outcome: Outcome | None = None, predictions: Predictions | None = None
) -> Integers:
    """Cut times that `fill_blocks`. The outcome decides R² and the baseline's scores."""
    wanted, slices = usual_count(len(times)), equal_parts(times, _SLICES)
    if outcome is not None:
        labels = np.column_stack([outcome.columns, outcome.had_event])
        wanted = min(wanted, max(_most_blocks(labels, slices), _ENOUGH_BLOCKS))
        if predictions is not None:
            errors = np.hstack(list(_errors(outcome, predictions)))
            wanted = min(wanted, _most_blocks(np.hstack([errors, np.abs(errors)]), slices))
    # Equal times never part, so a cut can give fewer blocks than it is asked for.
    cuts = (equal_parts(times, parts) for parts in range(wanted, FEW_UNITS + 1))
    return next(blocks for blocks in cuts if count(blocks) >= _FEWEST_BLOCKS)


def _most_blocks(series: Floats, slices: Integers) -> int:
    """Return how many blocks are nearly independent, in the column that is most autocorrelated.

    Slices of many rows show a slow dependence that is lost in the noise of single rows.
    """
    ranks = pd.DataFrame(series).rank()
    sums = np.asarray((ranks - ranks.mean()).groupby(slices).sum())
    squares = np.square(sums).sum(axis=0)
    lagged = (sums[1:] * sums[:-1]).sum(axis=0) / np.where(squares > 0, squares, np.inf)
    # Less a standard error, so that chance seldom costs a block.
    r = float(lagged.max()) - 1 / math.sqrt(len(sums))
    if r <= 0:
        return FEW_UNITS
    # Blocks of L slices miss the share 2r / (1 - r²) / L of an autoregression's variance.
    length = _LENGTHS * 2 * r / (1 - r**2)
    return max(int(len(sums) / length), _FEWEST_BLOCKS)


def _errors(outcome: Outcome, predictions: Predictions) -> Iterator[Floats]:
    """Yield each target's, with NaN where its label is blank."""
    if not predictions.task.targets:
        yield predictions.task.errors(outcome, predictions.values)
        return
    for _, rows, its, own in predictions.of_targets(outcome):
        errors = np.full((len(rows), 1), np.nan)
        errors[rows] = own.task.errors(its, own.values)
        yield errors
