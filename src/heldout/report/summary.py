"""summary.json: each split's scores, their mean and spread, and comparisons across splits."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from heldout.audit.record import Audit
from heldout.config.split import Split
from heldout.evaluation.comparisons import compare_across_splits, pairs_to_compare, with_p_values
from heldout.evaluation.results import Comparison, Metrics
from heldout.metrics.score import Score
from heldout.metrics.spread import spread
from heldout.phrases import only_if
from heldout.selection.record import Selection, mean_scores
from heldout.selection.weights import best_of
from heldout.storage.records import Record, Stored
from heldout.tasks.task import Threshold

FROM_AUDIT = "Audit: "
PredictorKind = Literal["ensemble", "equal_weight", "baseline", "model", "member", "mean", "sd"]


class SummaryRow(Record):
    split: int | Literal["mean", "sd"]
    """A split's number, or the statistic over all splits."""
    predictor: PredictorKind
    """`model` is the ensemble of a model's members. `mean` and `sd` are over those members."""
    model: str | None = None
    seed: int | None = None
    target: str | None = None
    """With several targets: one of them, or None for their mean."""
    metrics: dict[str, float | None]
    intervals: dict[str, tuple[float, float]] = {}


class SplitFacts(Record):
    samples: int
    held_out: str | None
    threshold: Threshold


class Summary(Stored):
    partition: str | None
    metric: str
    best_model: str | None
    splits: list[SplitFacts]
    rows: list[SummaryRow]
    comparisons: list[Comparison]
    pooled_confusion: dict[str, Any] | None
    """The ensemble's counts, summed over test sets that share no row."""
    notes: list[str]
    looks: int | None
    independent: bool | None
    results: int | None = None

    def row(
        self, split: int | str, predictor: PredictorKind, model: str | None = None
    ) -> SummaryRow:
        wanted = split, predictor, model
        return next(row for row in self.rows if (row.split, row.predictor, row.model) == wanted)


def summarise_one(metrics: Metrics) -> Summary:
    facts = SplitFacts(samples=metrics.samples, held_out=None, threshold=metrics.threshold)
    shared = {"partition", "metric", "best_model", "comparisons", "notes", "looks", "independent"}
    return Summary(
        **{name: getattr(metrics, name) for name in shared},
        splits=[facts],
        rows=list(_rows(0, metrics)),
        pooled_confusion=None,
    )


def summarise(
    results: Sequence[Metrics],
    audits: Sequence[Audit],
    selections: Sequence[Selection],
    split: Split,
) -> Summary:
    first = results[0]
    by_split = [list(_rows(number, metrics)) for number, metrics in enumerate(results)]
    rows = [row for its_rows in by_split for row in its_rows]
    best_model = best_of(mean_scores(selections), first.metric)
    comparisons = first.comparisons
    if len(results) > 1:
        rows += _across_splits(by_split)
        # The correction is for splits drawn at random, not for sites or periods.
        is_random = split.method == "random"
        comparisons = _compare(results, audits, best_model) if is_random else []
    is_tiled = split.has_folds and first.partition == "test"
    return Summary(
        partition=first.partition,
        metric=first.metric,
        best_model=best_model,
        splits=[
            SplitFacts(
                samples=metrics.samples, held_out=audit.held_out, threshold=metrics.threshold
            )
            for metrics, audit in zip(results, audits, strict=True)
        ],
        rows=rows,
        comparisons=comparisons,
        pooled_confusion=summed_confusion([m.ensemble for m in results]) if is_tiled else None,
        notes=_notes(results) + only_if(first.partition == "external", _warnings(audits[0])),
        looks=first.looks,
        independent=first.independent,
        results=first.results,
    )


def _rows(split: int, metrics: Metrics) -> Iterator[SummaryRow]:
    def scored(predictor: PredictorKind, score: Score, **names: Any) -> SummaryRow:
        values = {"metrics": score.metrics, "intervals": score.intervals}
        return SummaryRow(split=split, predictor=predictor, **names, **values)

    yield scored("ensemble", metrics.ensemble)
    for target, score in (metrics.ensemble.targets or {}).items():
        yield scored("ensemble", score, target=target)
    yield scored("equal_weight", metrics.equal_weight)
    for name, model in metrics.models.items():
        yield scored("model", model.ensemble, model=name)
        for seed, score in model.members.items():
            yield scored("member", score, model=name, seed=int(seed.removeprefix("seed-")))
        yield SummaryRow(split=split, predictor="mean", model=name, metrics=model.mean)
        yield SummaryRow(split=split, predictor="sd", model=name, metrics=model.sd)
    yield scored("baseline", metrics.baseline)


def _across_splits(by_split: Sequence[Sequence[SummaryRow]]) -> Iterator[SummaryRow]:
    for position, statistic in enumerate(("mean", "sd")):
        for rows in zip(*by_split, strict=True):
            values = {
                name: spread([row.metrics[name] for row in rows])[position]
                for name in rows[0].metrics
            }
            yield rows[0].model_copy(
                update={"split": statistic, "metrics": values, "intervals": {}}
            )


def _compare(results: Sequence[Metrics], audits: Sequence[Audit], best: str) -> list[Comparison]:
    first = results[0]
    fitted = ["train", "validation"] if first.partition == "test" else ["train"]
    fitted_rows = sum(audit.partitions[name].rows for audit in audits for name in fitted)
    ratio = sum(metrics.samples for metrics in results) / fitted_rows
    has_rivals = any(comparison.b != "baseline" for comparison in first.comparisons)
    comparisons = []
    for a, b in pairs_to_compare(list(first.models) if has_rivals else [], best):
        values = [[m.score_of(name).metrics[m.metric] for name in (a, b)] for m in results]
        differences = -np.diff(np.array(values, float))[:, 0]
        if np.isfinite(differences).all():
            comparisons.append(compare_across_splits(a, b, first.metric, list(differences), ratio))
        else:
            comparisons.append(Comparison(a=a, b=b, metric=first.metric, difference=None))
    return with_p_values(comparisons, tested=first.partition == "test")


def summed_confusion(scores: Sequence[Score]) -> dict[str, Any] | None:
    if scores[0].targets:
        by_target = [score.targets or {} for score in scores]
        summed = {name: summed_confusion([its[name] for its in by_target]) for name in by_target[0]}
        return {"targets": summed} if any(summed.values()) else None
    known = [score.confusion for score in scores if score.confusion]
    if not known:
        return None
    return {
        key: value if key == "classes" else np.sum([c[key] for c in known], axis=0).tolist()
        for key, value in known[0].items()
    }


def _notes(results: Sequence[Metrics]) -> list[str]:
    """Keep what holds for every split. The rest is about intervals, or one split's scores."""
    shared = [note for note in results[0].notes if all(note in m.notes for m in results)]
    others = [
        f"split-{number}: {note}"
        for number, metrics in enumerate(results)
        for note in metrics.notes
        if note not in shared
    ]
    return shared + others


def _warnings(audit: Audit) -> list[str]:
    return [f"{FROM_AUDIT}{finding.message}" for finding in audit.findings]
