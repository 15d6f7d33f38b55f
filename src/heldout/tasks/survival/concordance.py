"""The pairs behind Harrell's and Uno's C, counted in n log n steps for any weights.

An event is compared with every row that outlasts it, and with those censored at its own time.
"""

import numpy as np

from heldout.arrays import Floats, Integers, Mask


class Pairs:
    """A merge sort's bookkeeping is done once. Each resample then needs only running sums."""

    def __init__(self, times: Floats, events: Mask, scores: Floats) -> None:
        # Tied events come by rising score, so none of them counts as concordant with another.
        self._order = np.lexsort([scores, ~events, times])
        times, events, size = times[self._order], events[self._order], len(times)
        ranks = np.unique(scores[self._order], return_inverse=True)[1]
        positions, at = np.arange(size), np.flatnonzero(events)
        self.events: Integers = self._order[at]
        """The rows of the events, in the order that `count` has them."""
        self._outlasting = at[np.searchsorted(times[at], times[at], side="right") - 1] + 1

        keys = ranks * size + positions
        self._by_score = np.argsort(keys)
        ends = ranks[at] * size + self._outlasting, (ranks[at] + 1) * size
        self._tied = [keys[self._by_score].searchsorted(end) for end in ends]

        self._levels = []
        for level in range((size - 1).bit_length()):
            keys, is_right = (positions >> (level + 1)) * size + ranks, positions >> level & 1 == 1
            right = positions[is_right][np.argsort(keys[is_right])]
            left = np.flatnonzero(~is_right[at])
            own = keys[at[left]]
            ends = keys[right].searchsorted(own - ranks[at[left]]), keys[right].searchsorted(own)
            self._levels.append((right, left, *ends))

    def count(self, counts: Floats) -> tuple[Floats, Floats]:
        """Return each event's concordant and comparable rows, as (resamples, events).

        A tie in the scores counts as half.
        """
        # With a column for each resample, every lookup moves a whole run of memory.
        weights = np.ascontiguousarray(counts.T.take(self._order, axis=0), np.int32)
        concordant = np.zeros((len(self.events), len(counts)), np.int32)
        for right, left, first, last in self._levels:
            sums = _running_sums(weights.take(right, axis=0))
            concordant[left] += sums.take(last, axis=0) - sums.take(first, axis=0)
        sums, by_score = _running_sums(weights), _running_sums(weights.take(self._by_score, axis=0))
        tied = by_score[self._tied[1]] - by_score[self._tied[0]]
        return (concordant + tied / 2).T, (sums[-1] - sums[self._outlasting]).T.astype(np.float64)


def _running_sums(weights: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(weights) + 1, weights.shape[1]), np.int32)
    np.cumsum(weights, axis=0, out=sums[1:])
    return sums
