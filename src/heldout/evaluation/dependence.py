"""Which of the scored rows depend on each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from heldout.config.stages import Scoring
from heldout.core.arrays import Integers, Mask
from heldout.core.predictions import Predictions
from heldout.core.samples import Samples
from heldout.evaluation.subgroups import equal_parts
from heldout.metrics.bootstrap import FEW_UNITS
from heldout.splits.assignment import Assignment
from heldout.splits.chronological import starts_of, time_ranks
from heldout.splits.units import codes_of, count

Unit = Literal["sample", "group", "block", "cluster"]


@dataclass(frozen=True)
class Dependence:
    """Which samples depend on each other, and so must be resampled together."""

    unit: Unit
    codes: Integers
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, groups: pa.ChunkedArray, times: pa.ChunkedArray | None = None) -> Self:
        codes = codes_of(groups)
        if times is not None:
            # Blocks are as long as the count that an interval needs allows.
            blocks = min(FEW_UNITS, math.isqrt(len(codes)))
            return cls("block", equal_parts(starts_of(codes, time_ranks(times)), blocks))
        return cls("sample" if count(codes) == len(codes) else "group", codes)


def dependence_of(
    scoring: Scoring,
    path: Path,
    samples: Samples,
    assignments: Sequence[Assignment],
    masks: Sequence[Mask],
    ensembles: Sequence[Predictions],
) -> Dependence:
    """`masks` are the rows that each split scores, of the `samples` that are stored in `path`."""
    is_scored = np.logical_or.reduce(masks)
    groups = groups_of(assignments, masks).filter(is_scored)
    return Dependence.of(groups, samples.where(is_scored).times)


def groups_of(assignments: Sequence[Assignment], masks: Sequence[Mask]) -> pa.ChunkedArray:
    """A supplied split may name a row's group differently, so the split that scores it decides."""
    names = pa.concat_arrays([assigned.groups.combine_chunks() for assigned in assignments])
    rows = len(masks[0])
    return pa.chunked_array([names.take(np.argmax(masks, 0) * rows + np.arange(rows))])
