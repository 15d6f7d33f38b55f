"""From several splits' predictions to one score with one interval, and one set of curves."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from heldout.core.arrays import Integers, Mask
from heldout.core.predictions import Predictions
from heldout.core.task import Threshold
from heldout.evaluation.building import cautions, model_scores, predictors_of
from heldout.evaluation.cases import disagreements, worst_errors
from heldout.evaluation.comparisons import compare_across, pairs_to_compare, with_p_values
from heldout.evaluation.coverage import coverage_across
from heldout.evaluation.labelled import LabelledSplits
from heldout.evaluation.results import PooledMetrics, Reference, Slice, Uncertainty
from heldout.metrics.across_splits import score_across
from heldout.metrics.bootstrap import LEVEL, Bootstrap
from heldout.metrics.curves import bands_of, curves_of
from heldout.metrics.scores import Score
from heldout.splits.units import codes_of

_SOURCES = {
    "samples": "intervals: for the model that the same procedure fits to all rows",
    "seeds": "sd: the spread of a model's members' mean scores",
}


def pool_metrics(study: LabelledSplits, resamples: int) -> PooledMetrics:
    first, design, outcome = study.splits[0], study.design, study.outcome
    task, bootstrap = first.ensemble.task, Bootstrap(study.dependence.codes, resamples)
    by_split = list(map(predictors_of, study.splits))
    predictions = {name: [its[name][0] for its in by_split] for name in by_split[0]}
    predictors = [(predictions[name], metrics) for name, (_, metrics) in by_split[0].items()]
    thresholds = [split.threshold for split in study.splits]
    found = score_across(outcome, predictors, thresholds, design, bootstrap)
    scored = dict(zip(predictions, found, strict=True))
    if (halves := [split.baseline_threshold for split in study.splits]) != thresholds:
        baseline = [(predictions["baseline"], task.metric_names)]
        (scored["baseline"],) = score_across(outcome, baseline, halves, design, bootstrap)
    scores = {name: its.score for name, its in scored.items()}

    rivals = [] if first.favours_the_ensemble else list(first.members)
    comparisons = [
        compare_across((a, scored[a]), (b, scored[b]), first.metric)
        for a, b in pairs_to_compare(rivals, study.best_model, first.reference)
    ]
    rows = np.concatenate(design.rows)
    times = set(np.bincount(rows).tolist())
    ensemble = _mean_per_row(predictions["ensemble"], rows)
    members = [
        _mean_per_row([split.members[model][seed] for split in study.splits], rows)
        for model, seed in first.in_the_ensemble
    ]
    everyone = np.ones(len(outcome), bool)
    # Not from each row's mean prediction, which is better than any one model's.
    together, reference = Predictions.join(predictions["ensemble"]), None
    if rival := replace(first, best_model=study.best_model).rival:
        curves = curves_of(outcome[rows], Predictions.join(predictions[f"models.{rival}"]))
        reference = Reference(model=rival, curves=curves)
    return PooledMetrics(
        partition=first.partition,
        task=task.kind,
        classes=task.classes,
        positive=task.positive,
        samples=len(outcome),
        splits=len(study.splits),
        times_scored=times.pop() if len(times) == 1 else None,
        threshold=first.threshold if all(its == first.threshold for its in thresholds) else None,
        metric=first.metric,
        best_model=study.best_model,
        ensemble=scores["ensemble"],
        equal_weight=scores["equal_weight"],
        baseline=scores["baseline"],
        conformal=coverage_across(study, resamples),
        models={
            model: model_scores(first, model, scores).model_copy(update={"stopping": None})
            for model in first.members
        },
        calibration=_together(
            study,
            everyone,
            [metric.name for metric in task.metrics if metric.needs_many_rows],
            resamples,
        ),
        new_site=scored["ensemble"].new_site,
        uncertainty=Uncertainty(
            level=LEVEL,
            resamples=resamples,
            unit=study.dependence.unit,
            units=bootstrap.n_units,
            sources=_SOURCES,
        ),
        comparisons=with_p_values(comparisons, tested=first.partition != "validation"),
        slices={
            column: {name: _slice(study, its, resamples) for name, its in slices.items()}
            for column, slices in study.slices.items()
        },
        curves=curves_of(outcome[rows], together),
        bands=bands_of(outcome[rows], together, replace(bootstrap, units=bootstrap.units[rows])),
        reference=reference,
        worst_errors=worst_errors(study.ids, outcome, ensemble, _mean_threshold(thresholds)),
        disagreements=disagreements(study.ids, outcome, ensemble, members),
        undefined=scores["ensemble"].undefined,
        notes=[*first.notes, *cautions(first, scores["ensemble"], bootstrap)],
    )


def _slice(study: LabelledSplits, rows: Mask, resamples: int) -> Slice:
    score = _together(study, rows, study.splits[0].subgroup_metrics, resamples)
    assert score
    units = len(np.unique(study.dependence.codes[rows]))
    fields = score.model_dump(exclude_unset=True, exclude={"samples"})
    return Slice(samples=int(rows.sum()), units=units, **fields)


def _together(
    study: LabelledSplits, rows: Mask, names: Sequence[str], resamples: int
) -> Score | None:
    """Score the ensemble on some rows, with all folds of a repeat taken together."""
    if not names:
        return None
    places, design = rows.cumsum() - 1, study.design
    ensembles = [
        split.ensemble.take(rows[its]) for split, its in zip(study.splits, design.rows, strict=True)
    ]
    (scored,) = score_across(
        study.outcome[rows],
        [(ensembles, names)],
        [split.threshold for split in study.splits],
        replace(design, rows=[places[its[rows[its]]] for its in design.rows]),
        Bootstrap(codes_of(study.dependence.codes[rows]), resamples),
        pooled=True,
    )
    return scored.score


def _mean_per_row(splits: Sequence[Predictions], rows: Integers) -> Predictions:
    columns = np.concatenate([its.values for its in splits]).T
    sums = np.column_stack([np.bincount(rows, column) for column in columns])
    return Predictions(splits[0].task, sums / np.bincount(rows)[:, None])


def _mean_threshold(thresholds: Sequence[Any]) -> Threshold:
    if isinstance(first := thresholds[0], dict):
        return {target: fmean(its[target] for its in thresholds) for target in first}
    return None if first is None else fmean(thresholds)
