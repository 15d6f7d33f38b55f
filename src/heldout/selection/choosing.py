"""The select stage: weights, then calibration, then the threshold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from heldout.arrays import Floats
from heldout.config.select import Select
from heldout.metrics.scorers import metric_value
from heldout.predictions import Predictions
from heldout.selection.calibration import fit_calibration
from heldout.selection.record import Selection, Verdict, mean_scores, weighted
from heldout.selection.threshold import choose_threshold
from heldout.selection.weights import Judge, best_of, choose_weights
from heldout.tasks import Task


def choose(
    select: Select, models: Mapping[str, Predictions], labels: Floats, train_labels: Floats
) -> Selection:
    """Make every choice from the models' predictions for the validation `labels`."""
    metric = str(select.metric)
    judge = Judge(metric, labels, select.threshold)
    scores = {name: judge.score(predictions) for name, predictions in models.items()}
    best_model = best_of(scores, metric)

    evidence: dict[str, Any] = {"samples": len(labels)}
    weights, evidence["weights"] = choose_weights(select.weights, models, best_model, judge)
    averaged = weighted(models, weights)
    evidence["weights"]["score"] = judge.score(averaged)

    calibration = fit_calibration(select.calibration, labels, averaged)
    calibrated = calibration.apply(averaged)
    if calibration.method != "none":
        evidence["calibration"] = {
            "log_loss_before": metric_value("log_loss", labels, averaged),
            "log_loss_after": metric_value("log_loss", labels, calibrated),
        }

    threshold = None
    if averaged.task.kind == "binary":
        probabilities = calibrated.values[:, 0]
        threshold, evidence["threshold"] = choose_threshold(select.threshold, labels, probabilities)
    return Selection(
        metric=metric,
        best_model=best_model,
        scores=scores,
        weights=weights,
        calibration=calibration,
        threshold=threshold,
        baseline=baseline_of(averaged.task, train_labels),
        evidence=evidence,
    )


def pool(
    select: Select,
    selections: Sequence[Selection],
    labels: Sequence[Floats],
    ensembles: Sequence[Predictions],
) -> Verdict:
    """Make the choices for the mean of all splits' ensembles, from their validation rows."""
    first = selections[0]
    scores = mean_scores(selections)
    threshold, evidence = None, {}
    if first.threshold is not None:
        probabilities = np.concatenate([ensemble.values[:, 0] for ensemble in ensembles])
        threshold, evidence["threshold"] = choose_threshold(
            select.threshold, np.concatenate(labels), probabilities
        )
    return Verdict(
        metric=first.metric,
        best_model=best_of(scores, first.metric),
        scores=scores,
        threshold=threshold,
        baseline=np.mean([selection.baseline for selection in selections], axis=0).tolist(),
        evidence=evidence,
    )


def baseline_of(task: Task, labels: Floats) -> list[float]:
    if task.kind == "multiclass":
        shares = np.bincount(labels.astype(np.intp), minlength=task.n_outputs) / len(labels)
        return [float(share) for share in shares]
    return [float(labels.mean())]
