"""Models, members and ensembles, and the differences between them."""

from collections.abc import Iterator

from heldout.metric_names import mode_of
from heldout.metrics.results import Comparison
from heldout.report.estimates import estimate
from heldout.report.evidence import Evidence
from heldout.report.predictors import Predictor, other_metrics, predictors_of
from heldout.report.tables import Cell, Row, Table, interval_note, uncertainty_note
from heldout.report.text import number
from heldout.report.wording import direction, metric_name, metric_title, threshold_text

_ALPHA = 0.05
_ENSEMBLE_VERDICTS = {
    "better": "The ensemble is better by more than noise.",
    "worse": "The ensemble is worse by more than noise.",
    "could be noise": "That difference could be noise.",
}


def scores(evidence: Evidence) -> Table:
    predictors, others = list(predictors_of(evidence)), other_metrics(evidence)
    has_seeds = any(predictor.members for predictor in predictors)

    def row(predictor: Predictor) -> Row:
        cells: list[Cell | str] = [predictor.name, Cell.of(predictor.headline)]
        cells += [predictor.seeds] * has_seeds
        cells += [predictor.estimates[name].text for name in others]
        has_weight = predictor.weight is not None and len(evidence.config.models) > 1
        cells.append(f"{predictor.weight:.3f}" if has_weight else "")
        return Row(cells, predictor.kind)

    notes = [uncertainty_note(evidence)]
    if evidence.task.targets:
        notes.append("Each metric is the mean over the targets where it is defined.")
    if has_seeds:
        notes.append("A model's row scores the average of its seeds' predictions.")
        if evidence.is_across_splits:
            notes.append("The seeds' mean and sd are taken within each split, then averaged.")
    if len(evidence.selections) > 1 and len(evidence.config.models) > 1:
        notes.append("Weights are the mean over the splits.")
    if evidence.external and len(evidence.selections) > 1:
        notes.append("Every prediction is the mean of all splits' predictions.")
    return Table(
        f"Scores ({metric_name(evidence.metric)}: {direction(evidence.metric)})",
        [
            "Predictor",
            metric_title(evidence.metric),
            *["Seeds: mean ± sd"] * has_seeds,
            *map(metric_title, others),
            "Weight",
        ],
        [row(each) for predictor in predictors for each in (predictor, *predictor.members)],
        " ".join(notes),
    )


def ensembling(evidence: Evidence) -> Iterator[str]:
    """Say whether averaging helped: over a model's seeds, and over the models."""
    ensemble, *others = predictors_of(evidence)
    metric, models = evidence.metric, {p.name: p for p in others if p.kind == "model"}
    gains = {
        name: _gain(model.headline.value - model.seed_mean, metric)
        for name, model in models.items()
        if model.headline.value is not None and model.seed_mean is not None
    }
    if len(gains) == 1:
        model = models[next(iter(gains))]
        yield (
            f"Averaged over its seeds, {model.name} scores {model.headline.text}; a single seed "
            f"scores {model.seeds}."
        )
    elif gains:
        # Equal seeds, as a deterministic estimator has, differ from their average by rounding.
        helped = sum(gain > 1e-9 * abs(ensemble.headline.value or 0) for gain in gains.values())
        yield (
            f"For {helped} of {len(gains)} models, averaging the seeds' predictions beat the "
            f"seeds' mean {metric_name(metric)} (not tested)."
        )
    best = models.get(evidence.summary.best_model or "")
    if len(models) > 1 and best:
        yield (
            f"The selected ensemble scores {ensemble.headline.text}, and {best.name}, the best "
            f"single model on validation data, scores {best.headline.text}."
        )
        for comparison in _comparisons(evidence):
            if (comparison.a, comparison.b) == ("ensemble", f"models.{best.name}"):
                yield _ENSEMBLE_VERDICTS.get(
                    _verdict(comparison), "That difference was not tested."
                )
    if evidence.is_across_splits and not evidence.summary.comparisons:
        yield "Differences are not tested across these splits: the test is for random ones."


def differences(evidence: Evidence) -> Table | None:
    comparisons = _comparisons(evidence)
    if not comparisons:
        return None
    headline = estimate(evidence.ensembles, evidence.metric).like or 1.0
    is_tested = any(comparison.p_value is not None for comparison in comparisons)
    rows = []
    for comparison in comparisons:
        # A difference gets more decimals than the scores where it would round to nothing.
        size = max(map(abs, comparison.interval or [comparison.difference or 0]))
        like = min(headline, 100 * size) or headline
        interval = " to ".join(number(end, like) for end in comparison.interval or ())
        cells: list[Cell | str] = [Cell(_name(comparison.a), f"less {_name(comparison.b)}")]
        cells.append(Cell(number(comparison.difference, like), interval))
        cells += [_p_value(comparison.p_value)] * is_tested
        rows.append(Row([*cells, _verdict(comparison)]))
    note = "Ranges are 95% intervals of paired differences. " * any(c.interval for c in comparisons)
    if is_tested:
        note += f"p is Holm-adjusted, and the verdict is at {_ALPHA}. Intervals are not adjusted."
    elif evidence.is_validation:
        note += "Nothing is tested on validation rows, since the choices were made on them."
    header = ["Predictors", "Difference", *["p"] * is_tested, "Verdict"]
    title = f"Differences in {metric_name(evidence.metric)}"
    return Table(title, header, rows, note, words=(0, len(header) - 1))


def per_split(evidence: Evidence) -> Table | None:
    if not evidence.is_across_splits:
        return None
    like = estimate(evidence.ensembles, evidence.metric).like
    has_threshold = isinstance(evidence.results[0].threshold, float)
    rows = []
    for name, metrics in zip(split_names(evidence), evidence.results, strict=True):
        score = Cell.of(estimate([metrics.ensemble], evidence.metric, like))
        threshold = [threshold_text(t) for t in [metrics.threshold] if isinstance(t, float)]
        rows.append(Row([name, score, f"{metrics.samples:,}", *threshold]))
    header = ["Split", metric_title(evidence.metric), "Samples", *["Threshold"] * has_threshold]
    note = interval_note(evidence) * bool(evidence.ensembles[0].intervals)
    return Table("The selected ensemble in each split", header, rows, note)


def split_names(evidence: Evidence) -> list[str]:
    return [
        f"split-{split}" + (f": {audit.held_out}" if audit.held_out else "")
        for split, audit in enumerate(evidence.audits)
    ]


def _comparisons(evidence: Evidence) -> list[Comparison]:
    """Leave out a predictor against itself, as the ensemble of one model is."""
    return [
        comparison
        for comparison in evidence.summary.comparisons
        if comparison.b == "baseline"
        or comparison.difference != 0
        or comparison.interval not in (None, (0, 0))
    ]


def _gain(difference: float, metric: str) -> float:
    return difference if mode_of(metric) == "max" else -difference


def _verdict(comparison: Comparison) -> str:
    if comparison.p_value is not None and comparison.difference is not None:
        if comparison.p_value >= _ALPHA:
            return "could be noise"
        return "better" if _gain(comparison.difference, comparison.metric) > 0 else "worse"
    if comparison.interval:
        low, high = comparison.interval
        return "interval includes 0" if low <= 0 <= high else "interval excludes 0"
    return "not tested"


def _p_value(p_value: float | None) -> str:
    if p_value is None:
        return ""
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _name(predictor: str) -> str:
    names = {"ensemble": "Selected ensemble", "baseline": "Baseline"}
    return names.get(predictor, predictor.removeprefix("models."))
