"""Which samples depend on each other, and so must be resampled together."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from heldout.arrays import Integers
from heldout.metrics.bootstrap import FEW_UNITS
from heldout.splits.chronological import starts_of, time_ranks
from heldout.splits.units import codes_of, count


@dataclass(frozen=True)
class Dependence:
    unit: Literal["sample", "group", "block"]
    codes: Integers

    @classmethod
    def of(cls, groups: pa.ChunkedArray, times: pa.ChunkedArray | None = None) -> Self:
        codes = codes_of(groups)
        if times is not None:
            # Blocks are as long as the count that an interval needs allows.
            blocks = min(FEW_UNITS, math.isqrt(len(codes)))
            return cls("block", equal_parts(starts_of(codes, time_ranks(times)), blocks))
        return cls("sample" if count(codes) == len(codes) else "group", codes)


def equal_parts(values: np.ndarray, parts: int) -> Integers:
    """Number at most `parts` consecutive ranges of about equal size. Equal values never part."""
    _, ranks, rows = np.unique(values, return_inverse=True, return_counts=True)
    middles = (rows.cumsum() - rows / 2) / len(values)
    return np.unique((middles * parts).astype(np.intp), return_inverse=True)[1][ranks]
