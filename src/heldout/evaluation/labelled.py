"""What is scored, and which of its samples depend on each other and are resampled together."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from heldout.config.stages import Stopping
from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.metric_names import DECIDED
from heldout.core.predictions import Predictions
from heldout.core.task import Threshold
from heldout.ensemble.conformal import Conformal
from heldout.metrics.across_splits import Design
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


@dataclass(frozen=True)
class LabelledPredictions:
    """Labels, and every predictor that is scored on them, all in the order of `ids`."""

    partition: str | None
    ids: pa.ChunkedArray
    labels: Floats
    dependence: Dependence
    ensemble: Predictions
    members: Mapping[str, Mapping[str, Predictions]]
    """By model, then by seed."""
    baseline: Predictions
    threshold: Threshold
    metric: str
    is_threshold_fitted: bool = False
    best_model: str | None = None
    reference: str | None = None
    outside: Sequence[str] = ()
    """The models that are in no average."""
    stopping: Mapping[str, Stopping] = field(default_factory=dict)
    slices: Mapping[str, Mapping[str, Mask]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    conformal: Conformal | None = None
    is_one_of_several: bool = False
    """If so, the report draws all splits together, and this one needs no bands."""

    @property
    def baseline_threshold(self) -> Threshold:
        """At one half, a constant probability is a guess of the commoner class."""
        if self.threshold is None:
            return None
        return dict.fromkeys(self.threshold, 0.5) if isinstance(self.threshold, dict) else 0.5

    @property
    def rival(self) -> str | None:
        """The model whose curves stand beside the ensemble's."""
        return (self.reference or self.best_model) if len(self.members) > 1 else None

    @property
    def subgroup_metrics(self) -> tuple[str, ...]:
        task = self.ensemble.task
        return tuple(dict.fromkeys([*task.metric_names, *task.terms.per_subgroup]))

    @property
    def in_the_ensemble(self) -> list[tuple[str, str]]:
        """The model and the seed of each member that may be averaged."""
        inside = (model for model in self.members if model not in self.outside)
        return [(model, seed) for model in inside for seed in self.members[model]]

    @property
    def favours_the_ensemble(self) -> bool:
        """Whether `metric` rests on a threshold that was fitted to the ensemble alone."""
        return self.is_threshold_fitted and self.metric in DECIDED


@dataclass(frozen=True)
class LabelledSplits:
    """Several splits' predictions, and every row that one of them scores, in the order of `ids`."""

    splits: Sequence[LabelledPredictions]
    design: Design
    ids: pa.ChunkedArray
    labels: Floats
    dependence: Dependence
    best_model: str | None
    slices: Mapping[str, Mapping[str, Mask]] = field(default_factory=dict)
