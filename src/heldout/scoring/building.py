"""From aligned predictions to everything in metrics.json."""

from collections.abc import Iterator, Mapping

import numpy as np

from heldout.arrays import Mask
from heldout.averaging import average
from heldout.metric_names import ENSEMBLE_METRICS, METRICS
from heldout.metrics.bootstrap import FEW_UNITS, LEVEL, Bootstrap
from heldout.metrics.score import Score
from heldout.metrics.scores import Scored, score_all
from heldout.metrics.spread import spread
from heldout.phrases import counted
from heldout.scoring.cases import disagreements, worst_errors
from heldout.scoring.comparisons import (
    compare,
    compare_with_members,
    pairs_to_compare,
    with_p_values,
)
from heldout.scoring.contest import Contest
from heldout.scoring.curves import curves_of
from heldout.scoring.results import OPTIMISTIC, Comparison, Metrics, ModelScores, Slice, Uncertainty
from heldout.splits.units import codes_of

_SOURCES = {
    "samples": "intervals: a bootstrap over the units, with the trained models held fixed",
    "seeds": "sd: the spread over a model's members",
    "splits": "summary.csv: the spread over repeats or folds",
}


def build_metrics(contest: Contest, resamples: int) -> Metrics:
    task, ids, labels = contest.ensemble.task, contest.ids, contest.labels
    bootstrap = Bootstrap(contest.dependence.codes, resamples)
    scored = _score_predictors(contest, bootstrap)
    rivals = [] if contest.favours_the_ensemble else list(contest.members)
    comparisons = [
        compare((a, scored[a]), (b, scored[b]), contest.metric, labels, bootstrap)
        for a, b in pairs_to_compare(rivals, contest.best_model)
    ]
    gains = [] if contest.favours_the_ensemble else list(_gains(contest, scored, bootstrap))
    members = [member for seeds in contest.members.values() for member in seeds.values()]
    ensemble = scored["ensemble"].score
    return Metrics(
        partition=contest.partition,
        task=task.kind,
        classes=task.classes,
        positive=task.positive,
        samples=len(labels),
        threshold=contest.threshold,
        metric=contest.metric,
        best_model=contest.best_model,
        ensemble=ensemble,
        equal_weight=scored["equal_weight"].score,
        baseline=scored["baseline"].score,
        models={model: _model_scores(contest, model, scored) for model in contest.members},
        uncertainty=Uncertainty(
            level=LEVEL,
            resamples=resamples,
            unit=contest.dependence.unit,
            units=bootstrap.n_units,
            sources=_SOURCES,
        ),
        comparisons=with_p_values(comparisons, tested=contest.partition != "validation"),
        gains=with_p_values(gains, tested=False),
        slices={
            column: {name: _slice(contest, rows, resamples) for name, rows in slices.items()}
            for column, slices in contest.slices.items()
        },
        curves=curves_of(labels, contest.ensemble),
        worst_errors=worst_errors(ids, labels, contest.ensemble),
        disagreements=disagreements(ids, labels, contest.ensemble, members),
        undefined=ensemble.undefined,
        notes=[*contest.notes, *_cautions(contest, ensemble, bootstrap)],
    )


def _score_predictors(contest: Contest, bootstrap: Bootstrap) -> dict[str, Scored]:
    kind = contest.ensemble.task.kind
    plain, full = METRICS[kind], ENSEMBLE_METRICS[kind]
    models = {model: average(list(seeds.values())) for model, seeds in contest.members.items()}
    predictors = {
        "ensemble": (contest.ensemble, full),
        "equal_weight": (average(list(models.values())), full),
        "baseline": (contest.baseline, plain),
    }
    for model, seeds in contest.members.items():
        predictors[f"models.{model}"] = models[model], full
        predictors |= {f"{seed}/{model}": (member, plain) for seed, member in seeds.items()}
    scored = score_all(contest.labels, list(predictors.values()), contest.threshold, bootstrap)
    return dict(zip(predictors, scored, strict=True))


def _gains(
    contest: Contest, scored: Mapping[str, Scored], bootstrap: Bootstrap
) -> Iterator[Comparison]:
    """Follow the averaging step by step: over seeds, over models, and with the chosen weights."""
    members = {
        model: [scored[f"{seed}/{model}"] for seed in seeds]
        for model, seeds in contest.members.items()
    }

    def named(name: str) -> tuple[str, Scored]:
        return name, scored[name]

    for model, its in members.items():
        if len(its) > 1:
            own = f"members.{model}", [its]
            yield compare_with_members(named(f"models.{model}"), own, contest.metric, bootstrap)
    equal = named("equal_weight")
    if len(members) > 1:
        everyone = "members", list(members.values())
        yield compare_with_members(equal, everyone, contest.metric, bootstrap)
        if contest.best_model:
            best = named(f"models.{contest.best_model}")
            yield compare(equal, best, contest.metric, contest.labels, bootstrap)
    elif np.array_equal(contest.ensemble.values, scored["equal_weight"].predictions.values):
        return  # One model, and no calibration.
    yield compare(named("ensemble"), equal, contest.metric, contest.labels, bootstrap)


def _model_scores(contest: Contest, model: str, scored: Mapping[str, Scored]) -> ModelScores:
    members = {seed: scored[f"{seed}/{model}"].score for seed in contest.members[model]}
    spreads = {
        name: spread([member.metrics[name] for member in members.values()])
        for name in METRICS[contest.ensemble.task.kind]
    }
    return ModelScores(
        ensemble=scored[f"models.{model}"].score,
        members=members,
        mean={name: mean for name, (mean, _) in spreads.items()},
        sd={name: sd for name, (_, sd) in spreads.items()},
        stopping=contest.stopping.get(model),
    )


def _slice(contest: Contest, rows: Mask, resamples: int) -> Slice:
    bootstrap = Bootstrap(codes_of(contest.dependence.codes[rows]), resamples)
    predictor = contest.ensemble.take(rows), METRICS[contest.ensemble.task.kind]
    (scored,) = score_all(contest.labels[rows], [predictor], contest.threshold, bootstrap)
    fields = scored.score.model_dump(exclude_unset=True)
    return Slice(samples=int(rows.sum()), units=bootstrap.n_units, **fields)


def _cautions(contest: Contest, ensemble: Score, bootstrap: Bootstrap) -> Iterator[str]:
    metric, unit = contest.metric, contest.dependence.unit
    if contest.is_threshold_fitted:
        yield (
            "The threshold was fitted for the selected ensemble. Every other predictor is scored "
            "at it too, so their accuracy, F1 and the like may be lower than at their own."
        )
    if contest.favours_the_ensemble:
        yield f"Models are not compared in {metric}, since that threshold favours the ensemble."
    if contest.partition == "validation":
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
    if left_out := ensemble.undefined_resamples.get(metric):
        yield (
            f"{metric} was undefined in {left_out:,} of {bootstrap.resamples:,} resamples, "
            "which its interval leaves out."
        )
    if fixed := [name for name, (low, high) in ensemble.intervals.items() if low == high]:
        yield (
            f"The interval of {', '.join(fixed)} has no width, since the resamples all agree. "
            "That reflects too few samples, not certainty."
        )
