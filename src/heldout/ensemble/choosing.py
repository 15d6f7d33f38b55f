"""The select stage: weights, then calibration, then the threshold and the conformal bound."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from heldout.config.select import Select
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.ensemble.applying import weighted
from heldout.ensemble.calibration import fit_calibration
from heldout.ensemble.conformal import fit_conformal
from heldout.ensemble.grid import Grid
from heldout.ensemble.record import Selection
from heldout.ensemble.threshold import threshold_for
from heldout.ensemble.weights import Judge, best_of, choose_weights
from heldout.metrics.targets import metric_value
from heldout.phrases import some

log = logging.getLogger(__name__)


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
    metric = str(select.metric)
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
        loss = next(metric.name for metric in averaged.task.metrics if metric.lower_is_better)
        evidence["calibration"] = {
            f"{loss}_before": metric_value(loss, outcome, averaged),
            f"{loss}_after": metric_value(loss, outcome, calibrated),
        }

    threshold = None
    if averaged.task.has_threshold:
        threshold, evidence["threshold"] = threshold_for(select.threshold, outcome, calibrated)
    conformal = fit_conformal(select.conformal, outcome, calibrated) if select.conformal else None
    winners = {grid.model: grid.winner for grid in grids}
    shifted = [m for m in models if weights[m] and winners.get(m, m) in class_weighted]
    warnings = _distortions(select, shifted) + (conformal.warnings() if conformal else [])
    for warning in warnings:
        log.warning(warning)
    return Selection(
        metric=metric,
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


def _distortions(select: Select, class_weighted: Sequence[str]) -> list[str]:
    if not class_weighted or select.calibration == "platt":
        return []
    return [
        f"Class weights in {some(class_weighted)} shift the probabilities toward rare classes, and "
        "a temperature can't undo that. For a binary task, set select.calibration: platt."
    ]
