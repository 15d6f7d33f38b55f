"""Paired comparisons: is a difference more than noise?"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Literal

import numpy as np
from scipy.special import stdtr, stdtrit

from heldout.arrays import Floats
from heldout.evaluation.results import NO_DIFFERENCE, Comparison
from heldout.metrics.bootstrap import LEVEL, Bootstrap
from heldout.metrics.confusion import ZERO_IF_EMPTY
from heldout.metrics.delong import delong
from heldout.metrics.scores import Scored

# Two ways to average the same members differ by this share of a score, steadily enough to test.
_ROUNDING = 1e-10


def pairs_to_compare(
    models: Sequence[str], best_model: str | None, reference: str | None = None
) -> list[tuple[str, str]]:
    """Pair each model and the ensemble with the reference, by default the best model."""
    names = [f"models.{model}" for model in models]
    if best_model is None or not models:
        return [("ensemble", other) for other in [*names, "baseline"]]
    best, against = f"models.{best_model}", f"models.{reference or best_model}"
    rivals = [(name, against) for name in names if name != against]
    return [*rivals, *(("ensemble", other) for other in dict.fromkeys([against, best, "baseline"]))]


def compare(
    a: tuple[str, Scored], b: tuple[str, Scored], metric: str, labels: Floats, bootstrap: Bootstrap
) -> Comparison:
    """Compare two named predictors on the same samples, with an unadjusted p-value."""
    (a_name, first), (b_name, second) = a, b
    values = np.array([first.score.metrics[metric], second.score.metrics[metric]], float)
    difference = None if np.isnan(values).any() else float(_less(*values))
    interval, method, p_value = None, None, None
    if difference is not None and _suits_delong(first, metric, labels, bootstrap):
        test = delong(labels == 1, first.predictions.scores[:, 0], second.predictions.scores[:, 0])
        is_kept = bootstrap.resamples or test.interval == NO_DIFFERENCE
        interval, method = test.interval if is_kept else None, "delong"
        p_value = None if math.isnan(test.p_value) else test.p_value
    elif difference is not None and metric in first.resampled:
        differences = _paired(first.resampled[metric], second.resampled[metric], metric)
        interval, method = bootstrap.interval(differences), "bootstrap"
        p_value = _t_test(difference, bootstrap.standard_error(differences), bootstrap.n_units - 1)
    return Comparison(
        a=a_name,
        b=b_name,
        metric=metric,
        difference=difference,
        interval=interval or _without_resampling(difference, first, [second]),
        method=method,
        p_unadjusted=p_value,
    )


def compare_with_members(
    a: tuple[str, Scored],
    b: tuple[str, Sequence[Sequence[Scored]]],
    metric: str,
    bootstrap: Bootstrap,
) -> Comparison:
    """Compare an ensemble with the mean score of its members, which `b` lists by model."""
    (a_name, ensemble), (b_name, members) = a, b

    def mean(values_of: Callable[[Scored], Floats]) -> Floats:
        by_model = [np.mean([values_of(member) for member in its], axis=0) for its in members]
        return np.asarray(np.mean(by_model, axis=0))

    def point(scored: Scored) -> Floats:
        return np.array(scored.score.metrics[metric], float)

    difference, interval = float(_less(point(ensemble), mean(point))), None
    if math.isnan(difference):
        return Comparison(a=a_name, b=b_name, metric=metric, difference=None)
    if metric in ensemble.resampled:
        means = mean(lambda member: member.resampled[metric])
        if metric in ZERO_IF_EMPTY:  # The mean is then undefined only if every member is.
            is_known = mean(lambda member: np.isfinite(member.resampled[metric]) * 1.0) > 0
            means = np.where(is_known, mean(lambda m: np.nan_to_num(m.resampled[metric])), np.nan)
        interval = bootstrap.interval(_paired(ensemble.resampled[metric], means, metric))
    method: Literal["bootstrap"] | None = "bootstrap" if interval else None
    interval = interval or _without_resampling(difference, ensemble, chain(*members))
    return Comparison(
        a=a_name, b=b_name, metric=metric, difference=difference, interval=interval, method=method
    )


def compare_across_splits(
    a: str, b: str, metric: str, differences: Sequence[float], scored_to_fitted: float
) -> Comparison:
    """Nadeau and Bengio's corrected resampled t-test.

    Splits share training rows, so their differences vary less than independent ones would.
    `scored_to_fitted`, the ratio of scored rows to the rows that made the model, corrects that.
    """
    count, mean = len(differences), float(np.mean(differences))
    error = math.sqrt(np.var(differences, ddof=1) * (1 / count + scored_to_fitted))
    margin = float(stdtrit(count - 1, (1 + LEVEL) / 2)) * error
    return Comparison(
        a=a,
        b=b,
        metric=metric,
        difference=mean,
        interval=(mean - margin, mean + margin),
        method="corrected_t",
        p_unadjusted=_t_test(mean, error, count - 1),
    )


def with_p_values(comparisons: Sequence[Comparison], *, tested: bool) -> list[Comparison]:
    """Add Holm's adjustment or, for data that the choices were made on, remove the p-values."""
    if not tested:
        return [c.model_copy(update={"p_value": None, "p_unadjusted": None}) for c in comparisons]
    family = sorted(
        (c.p_unadjusted, position)
        for position, c in enumerate(comparisons)
        if c.p_unadjusted is not None and not c.is_with_itself
    )
    adjusted, floor = {}, 0.0
    for rank, (p_value, position) in enumerate(family):
        floor = adjusted[position] = max(floor, min(1.0, (len(family) - rank) * p_value))
    return [
        c.model_copy(update={"p_value": adjusted.get(position, c.p_unadjusted)})
        for position, c in enumerate(comparisons)
    ]


def _without_resampling(
    difference: float | None, scored: Scored, others: Iterable[Scored]
) -> tuple[float, float] | None:
    """Equal predictions tie on any sample. Equal scores may tie by chance, and get no interval."""
    values = scored.predictions.values
    is_same = difference == 0 and not any(_less(values, o.predictions.values).any() for o in others)
    return NO_DIFFERENCE if is_same else None


def _less(first: Floats, second: Floats) -> Floats:
    return np.where(np.isclose(first, second, rtol=_ROUNDING, atol=0), 0.0, first - second)


def _paired(first: Floats, second: Floats, metric: str) -> Floats:
    """Return the difference per resample, NaN where it is undefined."""
    if metric not in ZERO_IF_EMPTY:
        return _less(first, second)
    # A predictor that never says yes scores 0 against one that does, as in the point estimates.
    differences = _less(np.nan_to_num(first), np.nan_to_num(second))
    return np.where(np.isnan(first) & np.isnan(second), np.nan, differences)


def _suits_delong(scored: Scored, metric: str, labels: Floats, bootstrap: Bootstrap) -> bool:
    return (
        metric == "roc_auc"
        and scored.predictions.task.has_threshold
        and not scored.predictions.task.targets
        and bootstrap.n_units == len(labels)
        and 2 <= labels.sum() <= len(labels) - 2
    )


def _t_test(difference: float, error: float | None, freedom: int) -> float | None:
    """Return a two-sided p-value. Without any spread, only "no difference" can be said."""
    if error is None or error <= 1e-12 * abs(difference):
        return 1.0 if error == difference == 0 else None
    return float(2 * stdtr(freedom, -abs(difference) / error))
