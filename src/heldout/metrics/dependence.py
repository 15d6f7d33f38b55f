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
            return cls("block", _blocks(starts_of(codes, time_ranks(times))))
        return cls("sample" if count(codes) == len(codes) else "group", codes)


def _blocks(times: Integers) -> Integers:
    """Cut into consecutive blocks that part no time: as long as the count of blocks allows."""
    blocks = min(FEW_UNITS, math.isqrt(len(times)))
    _, ranks, rows = np.unique(times, return_inverse=True, return_counts=True)
    middles = (rows.cumsum() - rows / 2) / len(times)
    return np.unique((middles * blocks).astype(np.intp), return_inverse=True)[1][ranks]
