"""What is particular to the `scaffold` method. In seeded order it deals as `random` does."""

import numpy as np

from heldout.arrays import Integers
from heldout.config.partitions import TEST, TRAIN, VALIDATION
from heldout.config.split import Split
from heldout.data.samples import FILE_ROW, SCAFFOLD, Samples
from heldout.errors import HeldoutError
from heldout.phrases import quoted
from heldout.splits.pool import Pool
from heldout.splits.shuffled import shares_of
from heldout.splits.units import count


def require_scaffolds(samples: Samples, pool: Pool) -> None:
    if count(pool.groups) == 1:
        raise HeldoutError(
            f"One group holds every row: the scaffold {quoted(samples.table[SCAFFOLD][0])}. "
            "Molecules without a ring all share one. Use another split.method."
        )


def as_in_moleculenet(samples: Samples, pool: Pool, split: Split) -> Integers:
    """Take scaffolds by size, and among equal sizes the later first row first.

    Each goes to training if it still fits there, else to validation if it fits, else to test.
    """
    units = pool.units()
    sizes, first_rows = np.bincount(units), np.full(count(units), np.iinfo(np.intp).max)
    np.minimum.at(first_rows, units, np.asarray(samples.table[FILE_ROW]))
    train_end, validation_end, _ = np.cumsum(shares_of(split)).round(12) * len(units)

    parts, filled = np.empty(len(sizes), np.intp), [0, 0, 0]
    for unit in np.lexsort([-first_rows, -sizes]):
        if filled[TRAIN] + sizes[unit] <= train_end:
            parts[unit] = TRAIN
        elif filled[TRAIN] + filled[VALIDATION] + sizes[unit] <= validation_end:
            parts[unit] = VALIDATION
        else:
            parts[unit] = TEST
        filled[parts[unit]] += sizes[unit]
    return parts[units]
