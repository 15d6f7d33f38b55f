"""The counts behind the threshold slider. The page only looks them up, and computes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from heldout.core.arrays import Floats, Integers
from heldout.core.outcome import Outcome
from heldout.core.samples import load_samples
from heldout.ensemble.members import load_aligned
from heldout.evaluation.results import Metrics
from heldout.report.wording import STEPS
from heldout.splits.assignment import Assignment


@dataclass(frozen=True)
class Sweep:
    split: int
    target: str | None
    thresholds: Floats
    frozen: int
    """The position of the threshold that the study uses."""
    counts: dict[str, Integers]
    """tn, fp, fn and tp at each threshold."""
    weights: dict[str, Floats]
    """The same in weight, for the rates."""


def sweep(
    outcome: Outcome,
    probabilities: Floats,
    frozen: float,
    split: int = 0,
    target: str | None = None,
) -> Sweep:
    thresholds = np.union1d(STEPS, [frozen])
    counts, weights = dict[str, Integers](), dict[str, Floats]()
    for label, (below, reaching) in enumerate([("tn", "fp"), ("fn", "tp")]):
        rows = np.flatnonzero(outcome.values == label)
        rows = rows[np.argsort(probabilities[rows])]
        # The left side counts what is strictly below, so a tie is predicted positive.
        cuts = np.searchsorted(probabilities[rows], thresholds, side="left")
        sums = np.append(0, outcome.weights[rows].cumsum())
        counts |= {below: cuts, reaching: len(rows) - cuts}
        weights |= {below: sums[cuts], reaching: sums[-1] - sums[cuts]}
    at = int(np.searchsorted(thresholds, frozen))
    return Sweep(split, target, thresholds, at, counts, weights)


def validation_sweeps(
    samples: Path,
    assignments: Sequence[Path],
    ensembles: Sequence[Path],
    results: Sequence[Metrics],
) -> Iterator[Sweep]:
    """Yield a sweep for each split and target of a binary study."""
    everything = load_samples(samples, columns=[])
    for split, files in enumerate(zip(assignments, ensembles, results, strict=True)):
        assignment, ensemble, metrics = files
        rows = everything.where(Assignment.load(assignment, everything).rows("validation"))
        predictions = load_aligned(ensemble, rows)
        if isinstance(metrics.threshold, dict):
            for target, _, y, its in predictions.of_targets(rows.outcome):
                if len(y):
                    yield sweep(y, its.values[:, 0], metrics.threshold[target], split, target)
        elif metrics.threshold is not None:
            yield sweep(rows.outcome, predictions.values[:, 0], metrics.threshold, split)
