"""The scored rows that have a copy among the rows that made their model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from heldout.core.arrays import Mask
from heldout.core.samples import open_samples
from heldout.splits.assignment import Assignment
from heldout.splits.inner import inner_splits
from heldout.splits.units import duplicate_codes


def copied_rows(path: Path, assignments: Sequence[Assignment], partition: str) -> Mask:
    """Mark them among the samples in `path`. Tuning rows, too, made the model that is tested."""
    samples = open_samples(path)
    codes = duplicate_codes(samples.table, samples.schema.inputs)
    copied, is_test = np.zeros(len(samples), bool), partition == "test"
    for assigned in assignments:
        for fit in [assigned] if is_test else inner_splits(assigned, samples.times):
            earlier = fit.rows("train") | (fit.rows("validation") & is_test)
            copied |= fit.rows(partition) & np.isin(codes, codes[earlier])
    return copied
