"""From aligned predictions to everything in metrics.json."""

from collections.abc import Iterator, Mapping

import numpy as np

from heldout.core.arrays import Mask
from heldout.core.predictions import Predictions, average
from heldout.evaluation.cases import disagreements, worst_errors
from heldout.evaluation.comparisons import (
    compare,
    compare_with_members,
    pairs_to_compare,
    with_p_values,
)
from heldout.evaluation.coverage import coverage_of
from heldout.evaluation.labelled import LabelledPredictions
from heldout.evaluation.results import (
    OPTIMISTIC,
    Comparison,
    Metrics,
    ModelScores,
    Reference,
    Slice,
    Uncertainty,
)
from heldout.metrics.bootstrap import FEW_UNITS, LEVEL, Bootstrap
from heldout.metrics.curves import bands_of, curves_of
from heldout.metrics.scores import NO_INTERVAL, Score, Scored, score_all, spread
from heldout.metrics.wilson import FEW_EQUAL_UNITS, kish_count
from heldout.phrases import counted
from heldout.splits.units import codes_of

_SOURCES = {
    "samples": "intervals: a bootstrap over the units, with the trained models held fixed",
    "seeds": "sd: the spread over a model's members",
    "splits": "summary.csv: the spread over repeats or folds",
}


def build_metrics(labelled: LabelledPredictions, resamples: int) -> Metrics:
    task, ids, outcome = labelled.ensemble.task, labelled.ids, labelled.outcome
    bootstrap = Bootstrap(labelled.dependence.codes, resamples)
    scored = _score_predictors(labelled, bootstrap)
    rivals = [] if labelled.favours_the_ensemble else list(labelled.members)
    comparisons = [
        compare((a, scored[a]), (b, scored[b]), labelled.metric, outcome, bootstrap)
        for a, b in pairs_to_compare(rivals, labelled.best_model, labelled.reference)
    ]
    gains = [] if labelled.favours_the_ensemble else list(_gains(labelled, scored, bootstrap))
    members = [labelled.members[model][seed] for model, seed in labelled.in_the_ensemble]
    scores = {name: its.score for name, its in scored.items()}
    ensemble = scores["ensemble"]
    is_drawn, reference = not labelled.is_one_of_several, None
    if is_drawn and (rival := labelled.rival):
        curves = curves_of(outcome, scored[f"models.{rival}"].predictions)
        reference = Reference(model=rival, curves=curves)
    return Metrics(
        partition=labelled.partition,
        task=task.kind,
        classes=task.classes,
        positive=task.positive,
        samples=len(outcome),
        threshold=labelled.threshold,
        metric=labelled.metric,
        best_model=labelled.best_model,
        ensemble=ensemble,
        equal_weight=scores["equal_weight"],
        baseline=scores["baseline"],
        conformal=coverage_of(labelled, resamples),
        models={model: model_scores(labelled, model, scores) for model in labelled.members},
        uncertainty=Uncertainty(
            level=LEVEL,
            resamples=resamples,
            unit=labelled.dependence.unit,
            units=bootstrap.n_units,
            sources=_SOURCES,
        ),
        comparisons=with_p_values(comparisons, tested=labelled.partition != "validation"),
        gains=with_p_values(gains, tested=False),
        slices={
            column: {name: _slice(labelled, rows, resamples) for name, rows in slices.items()}
            for column, slices in labelled.slices.items()
        },
        curves=curves_of(outcome, labelled.ensemble),
        bands=bands_of(outcome, labelled.ensemble, bootstrap) if is_drawn else {},
        reference=reference,
        worst_errors=worst_errors(ids, outcome, labelled.ensemble, labelled.threshold),
        disagreements=disagreements(ids, outcome, labelled.ensemble, members),
        undefined=ensemble.undefined,
        notes=[*labelled.notes, *cautions(labelled, ensemble, bootstrap)],
    )


def predictors_of(labelled: LabelledPredictions) -> dict[str, tuple[Predictions, tuple[str, ...]]]:
    """Return all that is scored, with the names of its metrics."""
    task = labelled.ensemble.task
    plain, full = task.metric_names, tuple(metric.name for metric in task.metrics)
    models = {model: average(list(seeds.values())) for model, seeds in labelled.members.items()}
    inside = [its for model, its in models.items() if model not in labelled.outside]
    predictors = {
        "ensemble": (labelled.ensemble, full),
        "equal_weight": (average(inside), full),
        "baseline": (labelled.baseline, plain),
    }
    for model, seeds in labelled.members.items():
        predictors[f"models.{model}"] = models[model], full
        predictors |= {f"{seed}/{model}": (member, plain) for seed, member in seeds.items()}
    return predictors


def _score_predictors(labelled: LabelledPredictions, bootstrap: Bootstrap) -> dict[str, Scored]:
    predictors = predictors_of(labelled)
    scored = score_all(labelled.outcome, list(predictors.values()), labelled.threshold, bootstrap)
    named = dict(zip(predictors, scored, strict=True))
    if (threshold := labelled.baseline_threshold) != labelled.threshold:
        baseline = [predictors["baseline"]]
        (named["baseline"],) = score_all(labelled.outcome, baseline, threshold, bootstrap)
    return named


def _gains(
    labelled: LabelledPredictions, scored: Mapping[str, Scored], bootstrap: Bootstrap
) -> Iterator[Comparison]:
    """Follow the averaging step by step: over seeds, over models, and with the chosen weights."""
    members = {
        model: [scored[f"{seed}/{model}"] for seed in seeds]
        for model, seeds in labelled.members.items()
    }

    def named(name: str) -> tuple[str, Scored]:
        return name, scored[name]

    for model, its in members.items():
        if len(its) > 1:
            own = f"members.{model}", [its]
            yield compare_with_members(named(f"models.{model}"), own, labelled.metric, bootstrap)
    equal = named("equal_weight")
    inside = [its for model, its in members.items() if model not in labelled.outside]
    if len(inside) > 1:
        everyone = "members", inside
        yield compare_with_members(equal, everyone, labelled.metric, bootstrap)
        if labelled.best_model:
            best = named(f"models.{labelled.best_model}")
            yield compare(equal, best, labelled.metric, labelled.outcome, bootstrap)
    elif np.array_equal(labelled.ensemble.values, scored["equal_weight"].predictions.values):
        return  # One model, and no calibration.
    yield compare(named("ensemble"), equal, labelled.metric, labelled.outcome, bootstrap)


def model_scores(
    labelled: LabelledPredictions, model: str, scores: Mapping[str, Score]
) -> ModelScores:
    members = {seed: scores[f"{seed}/{model}"] for seed in labelled.members[model]}
    spreads = {
        name: spread([member.metrics[name] for member in members.values()])
        for name in labelled.ensemble.task.metric_names
    }
    return ModelScores(
        ensemble=scores[f"models.{model}"],
        members=members,
        mean={name: mean for name, (mean, _) in spreads.items()},
        sd={name: sd for name, (_, sd) in spreads.items()},
        stopping=labelled.stopping.get(model),
    )


def _slice(labelled: LabelledPredictions, rows: Mask, resamples: int) -> Slice:
    bootstrap = Bootstrap(codes_of(labelled.dependence.codes[rows]), resamples)
    predictor = labelled.ensemble.take(rows), labelled.subgroup_metrics
    (scored,) = score_all(labelled.outcome[rows], [predictor], labelled.threshold, bootstrap)
    fields = scored.score.model_dump(exclude_unset=True)
    return Slice(samples=int(rows.sum()), units=bootstrap.n_units, **fields)


def cautions(labelled: LabelledPredictions, ensemble: Score, bootstrap: Bootstrap) -> Iterator[str]:
    metric, unit = labelled.metric, labelled.dependence.unit
    if labelled.is_threshold_fitted:
        yield (
            "The threshold was fitted for the selected ensemble. Each model and seed is scored "
            "at it too, so its accuracy, F1 and the like may be lower than at its own."
        )
    if labelled.favours_the_ensemble:
        yield f"Models are not compared in {metric}, since that threshold favours the ensemble."
    if labelled.partition == "validation":
        yield OPTIMISTIC
    if metric in ensemble.undefined:
        yield f"{metric} is undefined: {ensemble.undefined[metric]}."
    averaged = (ensemble.targets_averaged or {}).get(metric)
    if averaged and averaged < len(ensemble.targets or {}):
        yield f"{metric} is the mean over the {counted(averaged, 'target')} where it is defined."
    if not bootstrap.resamples:
        return
    if bootstrap.n_units < FEW_UNITS:
        yield (
            f"Intervals rest on only {counted(bootstrap.n_units, unit)}, fewer than {FEW_UNITS}, "
            "and may be too narrow."
        )
    elif (equal := kish_count(bootstrap.units)) < FEW_EQUAL_UNITS:
        yield (
            f"The {counted(bootstrap.n_units, unit)} are so unequal in size that they count as "
            f"about {equal:.0f}, so intervals may be too narrow."
        )
    if left_out := ensemble.undefined_resamples.get(metric):
        yield (
            f"{metric} was undefined in {left_out:,} of {bootstrap.resamples:,} resamples, "
            "which its interval leaves out."
        )
    if fixed := [name for name, (low, high) in ensemble.intervals.items() if low == high]:
        yield (
            f"The interval of {', '.join(fixed)} has no width, since every sample has the same "
            "prediction."
        )
    explained = {*ensemble.intervals, *ensemble.undefined, *NO_INTERVAL}
    if bootstrap.n_units > 1 and (lacking := [n for n in ensemble.metrics if n not in explained]):
        yield (
            f"There is no interval for {', '.join(lacking)}, since the resamples show no spread. "
            "That reflects too few samples, not certainty."
        )
