"""The `time` method: train on the past, test on what came later."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from heldout.arrays import Integers
from heldout.config.partitions import UNUSED
from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted
from heldout.splits.dealing import leaving_none_empty
from heldout.splits.shuffled import shares_of
from heldout.splits.units import count


def time_ranks(times: pa.ChunkedArray) -> Integers:
    """Number the distinct times from 0, in order."""
    return np.asarray(pc.rank(times.combine_chunks(), tiebreaker="dense"), np.intp) - 1


def starts_of(groups: Integers, ranks: Integers) -> Integers:
    """Return, for each row, when its group first appears."""
    starts = np.full(count(groups), len(ranks))
    np.minimum.at(starts, groups, ranks)
    return starts[groups]


def by_time(times: pa.ChunkedArray, groups: Integers, split: Split, number: int) -> Integers:
    """Cut between distinct times. A group joins its first row, and can't outlast its partition."""
    ranks = time_ranks(times)
    starts = starts_of(groups, ranks)
    moments, rows = np.unique(starts, return_counts=True)
    needed = (split.folds or 1) + 2
    if len(moments) < needed:
        what = "groups start at" if split.group else "rows have"
        raise HeldoutError(
            f"split.column: in {quoted(split.column)}, the {what} "
            f"{counted(len(moments), 'distinct time')}, and this split needs {needed}. "
            "Use a finer time, fewer folds, or another method."
        )

    if split.folds:
        # The first of folds + 1 blocks is only ever history, and holds at least two times.
        blocks = _cuts(rows, np.arange(1, split.folds + 1) / (split.folds + 1), first=2)
        history, end = [*blocks, len(rows)][number : number + 2]
        cuts = [*_cuts(rows[:history], [1 - split.validation]), history, end]
    else:
        cuts = [*_cuts(rows, np.cumsum(shares_of(split))[:2]), len(rows)]

    ends = np.append(moments, len(ranks))[cuts]
    partitions = np.searchsorted(ends, starts, side="right")
    return np.where(np.searchsorted(ends, ranks, side="right") == partitions, partitions, UNUSED)


def _cuts(rows: Integers, shares: ArrayLike, first: int = 1) -> list[int]:
    """Return how many times lie before each running share of rows, with no part empty."""
    middles = rows.cumsum() - rows / 2
    cuts = np.searchsorted(middles, np.multiply(shares, rows.sum()))
    return [int(cut) for cut in leaving_none_empty(cuts, len(rows), first)]
