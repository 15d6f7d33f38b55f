"""From a set's predictions, in one split or in several, to everything in metrics.json."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from heldout.core.added_metrics import COST, Added
from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import effective_size
from heldout.core.predictions import Predictions, average
from heldout.core.task import Threshold
from heldout.evaluation.added_value import added_value
from heldout.evaluation.cases import disagreements, worst_errors
from heldout.evaluation.comparisons import pairs_to_compare, with_p_values
from heldout.evaluation.correction import with_tries
from heldout.evaluation.coverage import coverage_of
from heldout.evaluation.horizons import score_horizons
from heldout.evaluation.labelled import LabelledSet
from heldout.evaluation.results import (
    OPTIMISTIC,
    Comparison,
    Metrics,
    ModelScores,
    Reference,
    Site,
    Sites,
    Subgroup,
    Uncertainty,
)
from heldout.evaluation.sites import PooledSites, of_both_classes
from heldout.evaluation.subjects import score_subjects
from heldout.evaluation.uncertainty import Method, S, ToScore, method_for
from heldout.metrics.bootstrap import FEW_UNITS, LEVEL, Bootstrap
from heldout.metrics.curves import bands_of, curves_of
from heldout.metrics.meta_analysis import FEWEST_SITES
from heldout.metrics.scores import NO_INTERVAL, Score
from heldout.metrics.targets import check_own_metrics
from heldout.metrics.wilson import FEW_EQUAL_UNITS, kish_count
from heldout.phrases import counted

_MOST_ROWS = 0.9


def build_metrics(labelled: LabelledSet, resamples: int) -> Metrics:
    task, ids, outcome = labelled.task, labelled.ids, labelled.outcome
    warnings = _warnings_about_own_metrics(labelled)
    bootstrap = Bootstrap(labelled.dependence.codes, resamples)
    method, to_score = method_for(labelled, bootstrap), _to_score(labelled)
    scored = _score(method, to_score)
    scores = {name: its.score for name, its in scored.items()}
    headline, left_out = scores["ensemble"], method.left_out_sites(scored["ensemble"])

    rivals = [] if labelled.favours_the_ensemble else list(labelled.seeds)
    pairs = pairs_to_compare(rivals, labelled.best_model, labelled.reference)
    comparisons = [method.compare(scored, a, b, labelled.metric) for a, b in pairs]
    gains = list(method.gains(scored)) if rivals else []

    # Curves take every prediction as it is. A row's mean is better than any one model's.
    rows = np.concatenate([split.rows for split in labelled.splits])
    together, bands, reference = Predictions.join(to_score["ensemble"][0]), {}, None
    if labelled.is_drawn:
        bands = bands_of(outcome[rows], together, replace(bootstrap, units=bootstrap.units[rows]))
        if len(labelled.seeds) > 1 and (rival := labelled.reference or labelled.best_model):
            curves = curves_of(outcome[rows], Predictions.join(to_score[f"models.{rival}"][0]))
            reference = Reference(model=rival, curves=curves)

    ensemble = _mean_per_row(to_score["ensemble"][0], rows)
    members = [
        _mean_per_row(to_score[f"{seed}/{model}"][0], rows)
        for model, seeds in labelled.seeds.items()
        if model not in labelled.outside
        for seed in seeds
    ]
    per_subgroup = tuple(dict.fromkeys([*task.metric_names, *task.terms.per_subgroup]))
    metrics = Metrics(
        partition=labelled.partition,
        task=task.kind,
        classes=task.classes,
        positive=task.positive,
        samples=len(outcome),
        splits=len(labelled.splits),
        times_scored=_shared(np.unique(np.bincount(rows)).tolist()),
        threshold=_shared(labelled.thresholds),
        metric=labelled.metric,
        best_model=labelled.best_model,
        ensemble=headline,
        equal_weight=scores["equal_weight"],
        baseline=scores["baseline"],
        models={
            model: ModelScores.of(
                scores[f"models.{model}"],
                {seed: scores[f"{seed}/{model}"] for seed in seeds},
                labelled.stopping.get(model),
            )
            for model, seeds in labelled.seeds.items()
        },
        calibration=method.calibration(),
        new_site=left_out.new_site if left_out else {},
        sites_pooled=left_out.counts if left_out else {},
        sites={column: _sites(method, column) for column in labelled.sites},
        without_copies=_without_copies(method),
        comparisons_without_copies=with_p_values(
            list(_compared_without_copies(method, to_score)),
            tested=labelled.partition != "validation",
        ),
        horizons=score_horizons(labelled, to_score, bootstrap),
        conformal=coverage_of(labelled, resamples),
        subjects=score_subjects(labelled, resamples),
        uncertainty=Uncertainty(
            level=LEVEL,
            resamples=resamples,
            unit=labelled.dependence.unit,
            units=bootstrap.n_units,
            sources=method.sources,
        ),
        comparisons=with_p_values(comparisons, tested=labelled.partition != "validation"),
        added_value=with_p_values(list(added_value(method, scored)), tested=False),
        gains=with_p_values(gains, tested=False),
        slices={
            column: {name: _subgroup(method, its, per_subgroup) for name, its in slices.items()}
            for column, slices in labelled.slices.items()
        },
        curves=curves_of(outcome[rows], together),
        bands=bands,
        reference=reference,
        worst_errors=worst_errors(ids, outcome, ensemble, _mean_threshold(labelled.thresholds)),
        disagreements=disagreements(ids, outcome, ensemble, members),
        undefined=headline.undefined,
        notes=[
            *labelled.notes,
            *warnings,
            *_few_sites(left_out, labelled.metric),
            *_cautions(labelled, headline, bootstrap),
        ],
    )
    return with_tries(metrics.model_copy(update=_optional(method, to_score)), labelled, to_score)


def _warnings_about_own_metrics(labelled: LabelledSet) -> list[str]:
    """Return those that hold in every split. A function that fails stops the job."""
    if not labelled.task.added.own:
        return []
    name = labelled.partition or "scored"
    first, *others = (
        check_own_metrics(labelled.outcome[its.rows], its.ensemble, its.threshold, name)
        for its in labelled.splits
    )
    return [warning for warning in first if all(warning in its for its in others)]


def _optional(method: Method[Any], to_score: Mapping[str, ToScore]) -> dict[str, Any]:
    """Return the fields that only a study with weights, costs or added metrics has."""
    labelled, found = method.labelled, dict[str, Any]()
    if (added := labelled.task.added) != Added():
        found["added"] = added
    if added.costs:
        constant = to_score["baseline"][0], [COST]
        found["cost_of_acting_on"] = {
            whom: method.score([constant], labelled.thresholds_of(threshold))[0].score
            for whom, threshold in (("everyone", 0.0), ("no_one", 2.0))
        }
    if labelled.outcome.is_weighted:
        found["effective_samples"] = effective_size(labelled.outcome.weights)
        if labelled.task.has_classes and not labelled.task.targets:
            found["weighted_confusion"] = _weighted_confusion(labelled).tolist()
    return found


def _weighted_confusion(labelled: LabelledSet) -> Floats:
    matrix = np.zeros((len(labelled.task.classes),) * 2)
    for split in labelled.splits:
        assert not isinstance(split.threshold, dict)
        outcome, decided = labelled.outcome[split.rows], split.ensemble.decisions(split.threshold)
        np.add.at(matrix, (outcome.values.astype(np.intp), np.asarray(decided)), outcome.weights)
    return np.asarray(matrix / matrix.sum())


def _to_score(labelled: LabelledSet) -> dict[str, ToScore]:
    """Return all that is scored, by its name in a `Comparison`. A member is "<seed>/<model>"."""
    task, splits = labelled.task, labelled.splits
    plain, full = task.metric_names, tuple(metric.name for metric in task.all_metrics)
    models = {
        model: [average(list(split.members[model].values())) for split in splits]
        for model in labelled.seeds
    }
    inside = [its for model, its in models.items() if model not in labelled.outside]
    found: dict[str, ToScore] = {
        "ensemble": ([split.ensemble for split in splits], full),
        "equal_weight": (list(map(average, zip(*inside, strict=True))), full),
        "baseline": ([split.baseline for split in splits], plain),
    }
    for model, seeds in labelled.seeds.items():
        found[f"models.{model}"] = models[model], full
        for seed in seeds:
            found[f"{seed}/{model}"] = [split.members[model][seed] for split in splits], plain
    return found


def _score(method: Method[S], to_score: Mapping[str, ToScore]) -> dict[str, S]:
    thresholds, of_baseline = method.labelled.thresholds, method.labelled.baseline_thresholds
    scored = dict(zip(to_score, method.score(list(to_score.values()), thresholds), strict=True))
    if of_baseline != thresholds:
        (scored["baseline"],) = method.score([to_score["baseline"]], of_baseline)
    return scored


def _subgroup(method: Method[Any], rows: Mask, names: Sequence[str]) -> Subgroup:
    fields = method.score_rows(rows, names).model_dump(exclude_unset=True)
    units = len(np.unique(method.bootstrap.units[rows]))
    return Subgroup(samples=int(rows.sum()), units=units, **fields)


def _without_copies(method: Method[Any]) -> Subgroup | None:
    copied, metric = method.labelled.copied, method.labelled.metric
    if copied is None or not copied.any():
        return None
    if copied.all():
        undefined = {metric: "every row is a copy"}
        return Subgroup(samples=0, units=0, metrics={metric: None}, undefined=undefined)
    return _subgroup(method, ~copied, [metric])


def _compared_without_copies(
    method: Method[Any], to_score: Mapping[str, ToScore]
) -> Iterator[Comparison]:
    labelled, copied = method.labelled, method.labelled.copied
    if copied is None or not copied.any() or copied.all():
        return
    rivals = {"baseline": labelled.baseline_thresholds}
    if (reference := f"models.{labelled.reference}") in to_score and labelled.reference:
        rivals[reference] = labelled.thresholds
    for name, thresholds in rivals.items():
        yield method.compare_rows(~copied, name, to_score[name][0], thresholds)


def _sites(method: Method[Any], column: str) -> Sites:
    labelled, task = method.labelled, method.labelled.task
    outcome, names, scores = labelled.outcome, [metric.name for metric in task.all_metrics], {}
    has_events = (task.has_events or task.has_threshold) and not task.targets
    is_event = outcome.had_event if task.has_events else outcome.values == 1
    for name, rows in labelled.sites[column].items():
        score = of_both_classes(method.score_rows(rows, names))
        scores[name] = Site(
            **score.model_dump(include={"metrics", "intervals", "undefined"}),
            samples=int(rows.sum()),
            units=len(np.unique(method.bootstrap.units[rows])),
            events=int(is_event[rows].sum()) if has_events else None,
        )
    pooled = method.pool(labelled.sites[column].values(), names)
    # Sites that the model learned from can't say how it would do at a new one.
    are_new = labelled.partition == "external" or labelled.variation == "sites"
    are_new |= labelled.is_published
    return Sites(
        scores=scores,
        pooled=pooled.score,
        sites_pooled=pooled.counts,
        new_site=pooled.new_site if are_new else {},
        is_batch=column in labelled.batches,
    )


def _few_sites(left_out: PooledSites | None, metric: str) -> Iterator[str]:
    if not left_out or metric not in left_out.score.intervals:
        return
    rows = np.array([site.rows for site in left_out.sites if site.has(metric)])
    if len(rows) == 1:
        yield "Only one site has this score, so it and its interval are for that site alone."
    elif len(rows) < FEWEST_SITES:
        yield (
            "Two sites can't show how much sites differ, so the interval of their pooled score is "
            "very wide. Report each site's own score too."
        )
    elif np.sort(rows)[-2:].sum() > _MOST_ROWS * rows.sum():
        yield (
            "Nearly all rows are from one or two sites. The others say little of how much sites "
            "differ, so the pooled interval may be too narrow."
        )


def _shared(values: Sequence[Any]) -> Any:
    """Return what all of them are, or None if they differ."""
    return values[0] if all(value == values[0] for value in values) else None


def _mean_per_row(splits: Sequence[Predictions], rows: Integers) -> Predictions:
    columns = np.concatenate([its.values for its in splits]).T
    sums = np.column_stack([np.bincount(rows, column) for column in columns])
    return Predictions(splits[0].task, sums / np.bincount(rows)[:, None])


def _mean_threshold(thresholds: Sequence[Any]) -> Threshold:
    if isinstance(first := thresholds[0], dict):
        return {target: fmean(its[target] for its in thresholds) for target in first}
    return None if first is None else fmean(thresholds)


def _cautions(labelled: LabelledSet, ensemble: Score, bootstrap: Bootstrap) -> Iterator[str]:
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
    explained = {*ensemble.intervals, *ensemble.undefined, *NO_INTERVAL, *labelled.task.added.own}
    if bootstrap.n_units > 1 and (lacking := [n for n in ensemble.metrics if n not in explained]):
        yield (
            f"There is no interval for {', '.join(lacking)}, since the resamples show no spread. "
            "That reflects too few samples, not certainty."
        )
