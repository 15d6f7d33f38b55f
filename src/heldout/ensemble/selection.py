"""selection.json: the choices that are made on validation rows, and the ensemble that they give.

They are made in this order: weights, calibration, the threshold and the conformal bound.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from heldout.config.select import Select, costs_in
from heldout.core.added_metrics import break_even
from heldout.core.arrays import Integers
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.samples import Samples
from heldout.core.task import Task, Threshold
from heldout.ensemble.calibration import Calibration, fit_calibration
from heldout.ensemble.conformal import Conformal, fit_conformal
from heldout.ensemble.grid import Grid
from heldout.ensemble.members import load_aligned, weighted
from heldout.ensemble.predictor import Average, Calibrated, Ensemble, Member, Tree
from heldout.ensemble.threshold import threshold_for
from heldout.ensemble.weights import Judge, best_of, choose_weights
from heldout.metrics.scores import spread
from heldout.metrics.targets import metric_value
from heldout.phrases import some
from heldout.splits.assignment import partition_of
from heldout.splits.units import codes_of
from heldout.storage.layout import split_name
from heldout.storage.records import Stored

log = logging.getLogger(__name__)


class Choices(Stored):
    """What scoring needs from validation: of one split, or pooled over all of them."""

    metric: str
    best_model: str
    scores: dict[str, float | None]
    """Each model's `metric`, for the ensemble of its members."""
    outside: list[str] = []
    """The models that are in no average, and can't be `best_model`."""
    threshold: Threshold
    conformal: Conformal | None = None
    baseline: list[float]
    """The prediction that ignores the features: the training prior or mean. It is empty for a
    published model, whose baseline comes from the rows that are scored."""
    winners: dict[str, str] = {}
    """Each grid's winning candidate. Pooled: only where all splits agree."""
    evidence: dict[str, Any]

    @property
    def is_threshold_fitted(self) -> bool:
        return bool(self.evidence.get("threshold", {}).get("rule", "given") != "given")

    @property
    def is_published(self) -> bool:
        return not self.baseline

    def mean_of(self, splits: Sequence[Ensemble]) -> Ensemble:
        """Return the mean of the splits' ensembles, for which these choices were pooled."""
        parts = {split_name(number): its.predictor for number, its in enumerate(splits)}
        mean = Average.equal("splits", parts)
        return Ensemble(predictor=mean, threshold=self.threshold, conformal=self.conformal)

    def winner_of(self, model: str) -> str:
        """Return the name under which a model's members trained."""
        return self.winners.get(model, model)

    def baseline_for(self, task: Task, scored: Outcome) -> Predictions:
        return Predictions(task, np.tile(self.baseline or task.baseline(scored), (len(scored), 1)))


class Selection(Choices):
    weights: dict[str, float]
    calibration: Calibration
    grids: dict[str, Grid] = {}
    warnings: list[str] = []

    def ensemble_of(self, members: Iterable[Member]) -> Ensemble:
        """Weights belong to models, whose seeds share them equally."""
        seeds: dict[str, dict[str, Tree]] = {model: {} for model in self.weights}
        for member in members:
            seeds[member.model][f"seed-{member.seed}"] = member
        models: dict[str, Tree] = {name: Average.equal("seeds", its) for name, its in seeds.items()}
        mean = Average(over="models", weights=self.weights, parts=models)
        predictor = Calibrated(calibration=self.calibration, predictor=mean)
        return Ensemble(predictor=predictor, threshold=self.threshold, conformal=self.conformal)


def choose(
    select: Select,
    models: Mapping[str, Predictions],
    outcome: Outcome,
    train_outcome: Outcome,
    grids: Sequence[Grid] = (),
    class_weighted: Sequence[str] = (),
    outside: Sequence[str] = (),
) -> Selection:
    """Make every choice from the models' predictions for the validation `outcome`."""
    metric = next(iter(models.values())).task.metric(str(select.metric))
    judge = Judge(metric, outcome, select.threshold)
    scores = {name: judge.score(predictions) for name, predictions in models.items()}
    inside = {name: predictions for name, predictions in models.items() if name not in outside}
    best_model = best_of({name: scores[name] for name in inside}, metric)

    evidence: dict[str, Any] = {"samples": len(outcome)}
    weights, evidence["weights"] = choose_weights(select.weights, inside, best_model, judge)
    weights = {name: weights.get(name, 0.0) for name in models}
    averaged = weighted(models, weights)
    evidence["weights"]["score"] = judge.score(averaged)

    calibration = fit_calibration(select.calibration, outcome, averaged)
    calibrated = calibration.apply(averaged)
    if calibration.method != "none":
        loss = next(its.name for its in averaged.task.metrics if its.lower_is_better)
        evidence["calibration"] = {
            f"{loss}_before": metric_value(loss, outcome, averaged),
            f"{loss}_after": metric_value(loss, outcome, calibrated),
        }

    threshold = None
    if _has_a_threshold(select, averaged.task):
        threshold, evidence["threshold"] = threshold_for(select.threshold, outcome, calibrated)
    conformal = fit_conformal(select.conformal, outcome, calibrated) if select.conformal else None
    winners = {grid.model: grid.winner for grid in grids}
    shifted = [m for m in models if weights[m] and winners.get(m, m) in class_weighted]
    warnings = _distortions(select, shifted) + (conformal.warnings() if conformal else [])
    for warning in warnings:
        log.warning(warning)
    return Selection(
        metric=metric.name,
        best_model=best_model,
        scores=scores,
        outside=list(outside),
        weights=weights,
        calibration=calibration,
        threshold=threshold,
        conformal=conformal,
        baseline=averaged.task.baseline(train_outcome if len(train_outcome) else outcome),
        winners=winners,
        grids={grid.model: grid for grid in grids},
        warnings=warnings,
        evidence=evidence,
    )


def as_published(select: Select, task: Task, model: str, others: Sequence[str]) -> Selection:
    """Choose nothing, and read no label: the ensemble is one model, as it stands."""
    threshold: Threshold = None
    costs = costs_in(select.threshold)
    given = break_even(costs) if costs else select.threshold
    if _has_a_threshold(select, task) and isinstance(given, float):
        threshold = dict.fromkeys(task.targets, given) or given
    weights = {name: float(name == model) for name in sorted([model, *others])}
    return Selection(
        metric=str(select.metric),
        best_model=model,
        scores=dict.fromkeys(weights),
        outside=list(others),
        weights=weights,
        calibration=Calibration(),
        threshold=threshold,
        baseline=[],
        evidence={},
    )


def _has_a_threshold(select: Select, task: Task) -> bool:
    """Survival has one, for net benefit, only if it is set."""
    return task.has_threshold or select.threshold != 0.5


def _distortions(select: Select, class_weighted: Sequence[str]) -> list[str]:
    if not class_weighted or select.calibration == "platt":
        return []
    return [
        f"Class weights in {some(class_weighted)} shift the probabilities toward rare classes, and "
        "a temperature can't undo that. For a binary task, set select.calibration: platt."
    ]


def mean_scores(selections: Sequence[Choices]) -> dict[str, float | None]:
    """Return each model's validation score, averaged over the splits."""
    return {name: spread([s.scores[name] for s in selections])[0] for name in selections[0].scores}


def best_on_average(selections: Sequence[Choices], task: Task) -> str:
    first, scores = selections[0], mean_scores(selections)
    metric = task.metric(first.metric)
    return str(best_of({n: scores[n] for n in scores if n not in first.outside}, metric))


def pool(
    select: Select,
    selections: Sequence[Selection],
    outcomes: Sequence[Outcome],
    ensembles: Sequence[Predictions],
    rows: Integers | None = None,
) -> Choices:
    """Make the choices for the mean of all splits' ensembles, from their validation rows.

    `rows` numbers those rows, so that one which several splits have is known as one.
    """
    first = selections[0]
    threshold, conformal, evidence = None, None, {}
    pooled = Predictions(ensembles[0].task, np.concatenate([e.values for e in ensembles]))
    if first.threshold is not None:
        threshold, evidence["threshold"] = threshold_for(
            select.threshold, Outcome.join(outcomes), pooled
        )
    if select.conformal:
        conformal = fit_conformal(select.conformal, Outcome.join(outcomes), pooled, rows)
    return Choices(
        metric=first.metric,
        best_model=best_on_average(selections, pooled.task),
        scores=mean_scores(selections),
        outside=first.outside,
        threshold=threshold,
        conformal=conformal,
        baseline=np.mean([selection.baseline for selection in selections], axis=0).tolist(),
        winners={
            model: winner
            for model, winner in first.winners.items()
            if all(selection.winners[model] == winner for selection in selections)
        },
        evidence=evidence,
    )


def pool_files(
    select: Select,
    samples: Samples,
    assignments: Sequence[Path],
    selections: Sequence[Path],
    ensembles: Sequence[Path],
) -> Choices:
    validations = [partition_of(samples, path, "validation") for path in assignments]
    return pool(
        select,
        [Selection.load(path) for path in selections],
        [validation.outcome for validation in validations],
        list(map(load_aligned, ensembles, validations)),
        codes_of(pa.chunked_array([part for its in validations for part in its.ids.chunks])),
    )
