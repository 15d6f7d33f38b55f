"""Scores by subject, where a subject has several images or texts.

A subject is a row of a smaller set, which is then scored as any other is.
"""

from dataclasses import replace

import numpy as np

from heldout.core.arrays import Floats, Integers
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions, average
from heldout.evaluation.labelled import LabelledSet, SplitPredictions
from heldout.evaluation.results import Subjects
from heldout.evaluation.uncertainty import method_for
from heldout.metrics.bootstrap import Bootstrap
from heldout.splits.units import codes_of, count


def score_subjects(labelled: LabelledSet, resamples: int) -> Subjects | None:
    """Score the mean of each subject's predictions, at the threshold that was chosen for rows."""
    subjects = labelled.subjects
    if subjects is None or count(subjects) == len(subjects):
        return None
    first, outcome = np.unique(subjects, return_index=True)[1], labelled.outcome
    events = outcome.had_event if outcome.events is None else outcome.events
    lowest, highest = _ranges(np.column_stack([outcome.columns, events]), subjects)
    if mixed := int((lowest < highest).any(axis=1).sum()):
        return Subjects(samples=len(first), mixed=mixed)

    own = outcome[first]
    units = codes_of(labelled.dependence.codes[first])
    weights = np.bincount(subjects, outcome.weights) / np.bincount(subjects)
    smaller = replace(
        labelled,
        ids=labelled.ids.take(first),
        outcome=Outcome(lowest[:, :-1].reshape(own.values.shape), own.events, weights),
        dependence=replace(labelled.dependence, codes=units),
        splits=[_by_subject(split, subjects[split.rows]) for split in labelled.splits],
    )
    method = method_for(smaller, Bootstrap(units, resamples))
    # A subject has no one value in the columns that the user's metrics read.
    names = [its.name for its in smaller.task.all_metrics if its.name not in smaller.task.added.own]
    ensemble = [split.ensemble for split in smaller.splits], names
    (scored,) = method.score([ensemble], smaller.thresholds)
    return Subjects(samples=len(first), ensemble=scored.score, calibration=method.calibration())


def _ranges(values: Floats, subjects: Integers) -> tuple[Floats, Floats]:
    """Return each subject's lowest and highest. A target's blank labels are passed over."""
    lowest, highest = np.full((2, count(subjects), values.shape[1]), np.nan)
    np.fmin.at(lowest, subjects, values)
    np.fmax.at(highest, subjects, values)
    return lowest, highest


def _by_subject(split: SplitPredictions, subjects: Integers) -> SplitPredictions:
    """Average as an ensemble does, all subjects of one size at once. Only it is scored."""
    ensemble, order = split.ensemble, np.argsort(subjects, kind="stable")
    if not ensemble.task.link.scores_restate_values:  # A mean has none, so a lone row keeps none.
        ensemble = replace(ensemble, own_scores=None)
    rows, starts, sizes = np.unique(subjects[order], return_index=True, return_counts=True)
    means = [
        average([ensemble.take(order[starts[sizes == size] + at]) for at in range(size)])
        for size in np.unique(sizes)
    ]
    in_order = np.argsort(np.argsort(sizes, kind="stable"))
    return replace(split, rows=rows, ensemble=Predictions.join(means).take(in_order), members={})
