"""Whether averaging helped, and which differences are more than noise."""

from collections.abc import Iterator, Sequence

from heldout.evaluation.results import Comparison
from heldout.phrases import only_if
from heldout.report.estimates import estimate
from heldout.report.evidence import Evidence
from heldout.report.models import model_rows
from heldout.report.numbers import difference_texts
from heldout.report.tables import Cell, Row, Table
from heldout.tasks.metric_names import metric_name, mode_of

_ALPHA = 0.05
_UNADJUSTED = "not after adjusting for several comparisons"
_NAMES = {
    "ensemble": "Selected ensemble",
    "equal_weight": "Equal weights",
    "baseline": "Baseline",
    "members": "all members' mean score",
}


_ENSEMBLE_VERDICTS = {
    "better": "The ensemble is better by more than noise.",
    "worse": "The ensemble is worse by more than noise.",
    "could be noise": "That difference could be noise.",
    **{
        f"{side}, but {_UNADJUSTED}": f"The ensemble is {side}, but {_UNADJUSTED}."
        for side in ("better", "worse")
    },
}


def ensembling(evidence: Evidence) -> Iterator[str]:
    """Say whether averaging helped: over a model's seeds, and over the models."""
    ensemble, *others = model_rows(evidence)
    metric, models = evidence.metric, {p.name: p for p in others if p.kind == "model"}
    by_model = {
        name: _gain(model.headline.value - model.seed_mean, metric)
        for name, model in models.items()
        if model.headline.value is not None and model.seed_mean is not None
    }
    if len(by_model) == 1:
        model = models[next(iter(by_model))]
        yield (
            f"Averaged over its seeds, {model.name} scores {model.headline.text}; a single seed "
            f"scores {model.seeds}."
        )
    elif by_model:
        # Equal seeds, as a deterministic estimator has, differ from their average by rounding.
        helped = sum(gain > 1e-9 * abs(ensemble.headline.value or 0) for gain in by_model.values())
        yield (
            f"For {helped} of {len(by_model)} models, averaging the seeds' predictions beat the "
            f"seeds' mean {metric_name(metric)}."
        )
    best = models.get(evidence.summary.best_model or "")
    if len(evidence.config.in_the_ensemble) > 1 and best:
        yield (
            f"The selected ensemble scores {ensemble.headline.text}, and {best.name}, its best "
            f"model on validation data, scores {best.headline.text}."
        )
        for comparison in (c for c in evidence.summary.comparisons if not c.is_with_itself):
            if (comparison.a, comparison.b) == ("ensemble", f"models.{best.name}"):
                yield _ENSEMBLE_VERDICTS.get(
                    _verdict(comparison), "That difference was not tested."
                )


def gains(evidence: Evidence) -> Table | None:
    """Within one split only: the intervals are over its samples."""
    if not (comparisons := [gain for gain in evidence.overall.gains if not gain.is_with_itself]):
        return None
    return _table(
        f"What averaging changed in {metric_name(evidence.metric)}", comparisons, evidence
    )


def differences(evidence: Evidence) -> Table | None:
    if not (comparisons := _comparisons(evidence)):
        return None
    return _table(f"Differences in {metric_name(evidence.metric)}", comparisons, evidence)


def _table(title: str, comparisons: Sequence[Comparison], evidence: Evidence) -> Table:
    like = estimate(evidence.ensemble, evidence.metric).like
    is_tested = any(comparison.p_value is not None for comparison in comparisons)
    rows = []
    for comparison in comparisons:
        difference, interval = difference_texts(comparison.difference, comparison.interval, like)
        cells: list[Cell | str] = [Cell(_name(comparison.a), f"minus {_name(comparison.b)}")]
        cells.append(Cell(difference, interval))
        cells += only_if(is_tested, [_p_value(comparison.p_value)])
        rows.append(Row([*cells, _verdict(comparison)]))
    note = only_if(
        any(c.interval for c in comparisons), "Ranges are 95% intervals of paired differences. "
    )
    if is_tested:
        note += f"p is Holm-adjusted, and the verdict is at {_ALPHA}. Intervals are not adjusted."
    elif evidence.is_validation:
        note += "Nothing is tested on validation rows, since the choices were made on them."
    header = ["Predictors", "Difference", *only_if(is_tested, ["p"]), "Verdict"]
    return Table(title, header, rows, note, words=(0, len(header) - 1))


def _comparisons(evidence: Evidence) -> list[Comparison]:
    return [
        c
        for c in evidence.summary.distinct_comparisons
        if c.b == "baseline" or not c.is_with_itself
    ]


def _gain(difference: float, metric: str) -> float:
    return difference if mode_of(metric) == "max" else -difference


def _verdict(comparison: Comparison) -> str:
    """Never contradict the interval, which unlike the p-value is not adjusted."""
    interval, p_value = comparison.interval, comparison.p_value
    has_zero = interval is not None and interval[0] <= 0 <= interval[1]
    if p_value is None or comparison.difference is None:
        return f"interval {'includes' if has_zero else 'excludes'} 0" if interval else "not tested"
    side = "better" if _gain(comparison.difference, comparison.metric) > 0 else "worse"
    if p_value < _ALPHA and not has_zero:
        return side
    return f"{side}, but {_UNADJUSTED}" if interval and not has_zero else "could be noise"


def _p_value(p_value: float | None) -> str:
    if p_value is None:
        return ""
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _name(predictor: str) -> str:
    if predictor.startswith("members."):
        return "its seeds' mean score"
    return _NAMES.get(predictor, predictor.removeprefix("models."))
