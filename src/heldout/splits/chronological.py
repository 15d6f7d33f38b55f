"""The `time` method: train on the past, test on what came later."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from heldout.config.base import TEST, TRAIN, UNUSED, VALIDATION
from heldout.config.durations import Duration
from heldout.config.split import Split
from heldout.core.arrays import Integers
from heldout.errors import HeldoutError
from heldout.phrases import counted, only_if, quoted
from heldout.splits.dealing import leaving_none_empty
from heldout.splits.gaps import check_gap, no_room, times_in_a_gap, too_late
from heldout.splits.shuffled import shares_of
from heldout.splits.units import count
from heldout.storage.layout import REFIT, SplitKey

_FOR_PANELS = (
    " To predict later rows of known groups, name the column in evaluate.cluster and data.exclude, "
    "and remove split.group."
)


def time_ranks(times: pa.ChunkedArray) -> Integers:
    """Number the distinct times from 0, in order."""
    return np.asarray(pc.rank(times.combine_chunks(), tiebreaker="dense"), np.intp) - 1


def starts_of(groups: Integers, ranks: Integers) -> Integers:
    """Return, for each row, when its group first appears."""
    starts = np.full(count(groups), len(ranks))
    np.minimum.at(starts, groups, ranks)
    return starts[groups]


def by_time(times: pa.ChunkedArray, groups: Integers, split: Split, number: SplitKey) -> Integers:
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
            "Use a finer time, fewer folds, or another method." + only_if(split.group, _FOR_PANELS)
        )

    if split.gap:
        check_gap(times, split)
    in_a_gap = times_in_a_gap(times, split.gap)
    if number == REFIT:
        cuts = [*_cuts(rows, [1 - split.validation]), len(rows), len(rows)]
    elif split.folds:
        # The first of folds + 1 blocks is only ever history, and holds at least two times.
        # It also gets room for the gaps before its validation rows and the first test rows.
        room = int(np.searchsorted(moments, 2 * in_a_gap))
        if len(moments) - room < needed:
            raise no_room(times, split)
        shares = np.arange(1, split.folds + 1) / (split.folds + 1)
        blocks = [room + cut for cut in _cuts(rows[room:], shares, first=2)]
        history, end = [*blocks, len(rows)][number : number + 2]
        cuts = [*_cuts(rows[:history], [1 - split.validation]), history, end]
    else:
        cuts = [*_cuts(rows, np.cumsum(shares_of(split))[:2]), len(rows)]
    if split.gap:
        # The validation rows move back, and keep their share of what the gaps leave.
        is_late = too_late(times, np.isin(starts, moments[cuts[1] : cuts[2]]), split.gap)
        room = int(np.searchsorted(moments, in_a_gap))
        left = np.unique(starts[~is_late], return_counts=True)[1][room:]
        share = split.validation / (1 - split.test * (split.has_shares and number != REFIT))
        cuts[0] = min(room + _cuts(left, [1 - share])[0], cuts[1])
    if split.inner_folds:
        cuts[0] = cuts[1]

    ends = np.append(moments, len(ranks))[cuts]
    partitions = np.searchsorted(ends, starts, side="right")
    kept = np.where(np.searchsorted(ends, ranks, side="right") == partitions, partitions, UNUSED)
    return _with_gaps(kept, times, split) if split.gap else kept


def _with_gaps(partitions: Integers, times: pa.ChunkedArray, split: Split) -> Integers:
    for later in (TEST, VALIDATION):
        is_late = (partitions < later) & too_late(times, partitions == later, split.gap)
        partitions = np.where(is_late, UNUSED, partitions)
    if not np.isin([TRAIN] if split.inner_folds else [TRAIN, VALIDATION], partitions).all():
        raise no_room(times, split)
    return partitions


def later_windows(
    times: pa.ChunkedArray, groups: Integers, windows: int, gap: Duration
) -> Integers:
    """Number the earlier half of the rows 0, and cut the later half into windows from 1.

    The fits are averaged, so none should have only a short and distant past to learn from. For
    the same reason, the halves are those of the rows that a gap leaves.
    """
    starts = starts_of(groups, time_ranks(times))
    moments, rows = np.unique(starts, return_counts=True)
    room = min(np.searchsorted(moments, times_in_a_gap(times, gap)), len(moments) - 1)
    cuts = room + np.array(_cuts(rows[room:], (1 + np.arange(windows) / windows) / 2))
    return np.searchsorted(np.append(moments, len(starts))[cuts], starts, side="right")


def _cuts(rows: Integers, shares: ArrayLike, first: int = 1) -> list[int]:
    """Return how many times lie before each running share of rows, with no part empty."""
    middles = rows.cumsum() - rows / 2
    cuts = np.searchsorted(middles, np.multiply(shares, rows.sum()))
    return [int(cut) for cut in leaving_none_empty(cuts, len(rows), first)]
