"""summary.json: each split's scores, their mean and spread, and comparisons across splits."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from heldout.audit.record import Audit
from heldout.config.split import Split
from heldout.core.task import Threshold
from heldout.evaluation.comparisons import first_alike
from heldout.evaluation.results import Comparison, Metrics, PooledMetrics
from heldout.metrics.scores import Score, spread
from heldout.phrases import only_if
from heldout.storage.records import Record, Stored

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
    samples: int | None = None
    """The rows that are scored, each counted once."""
    new_site: dict[str, tuple[float, float]] = {}
    """Under `leave_out`: the prediction intervals of the ensemble's metrics at another site."""

    @property
    def distinct_comparisons(self) -> list[Comparison]:
        every = self.comparisons
        return [each for at, each in enumerate(every) if first_alike(each, every) == at]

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
        samples=metrics.samples,
        rows=list(_rows(0, metrics)),
        pooled_confusion=None,
    )


def summarise(
    results: Sequence[Metrics], pooled: PooledMetrics | None, audits: Sequence[Audit], split: Split
) -> Summary:
    overall = pooled or results[0]
    by_split = [list(_rows(number, metrics)) for number, metrics in enumerate(results)]
    rows = [row for its_rows in by_split for row in its_rows]
    rows += _across_splits(by_split, pooled) if pooled else []
    is_tiled = split.has_folds and split.repeats == 1 and overall.partition == "test"
    return Summary(
        partition=overall.partition,
        metric=overall.metric,
        best_model=overall.best_model,
        samples=overall.samples,
        splits=[
            SplitFacts(
                samples=metrics.samples, held_out=audit.held_out, threshold=metrics.threshold
            )
            for metrics, audit in zip(results, audits, strict=True)
        ],
        rows=rows,
        comparisons=overall.comparisons,
        new_site=pooled.new_site if pooled else {},
        pooled_confusion=_confusion(overall.ensemble) if is_tiled else None,
        notes=overall.notes + only_if(overall.partition == "external", _warnings(audits[0])),
        looks=overall.looks,
        independent=overall.independent,
        results=overall.results,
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


def _across_splits(
    by_split: Sequence[Sequence[SummaryRow]], pooled: PooledMetrics
) -> Iterator[SummaryRow]:
    for position, statistic in enumerate(("mean", "sd")):
        for together, *rows in zip(_rows(0, pooled), *by_split, strict=True):
            values = {
                name: spread([row.metrics[name] for row in rows])[position]
                for name in together.metrics
            }
            intervals = together.intervals if statistic == "mean" else {}
            yield together.model_copy(
                update={"split": statistic, "metrics": values, "intervals": intervals}
            )


def _confusion(score: Score) -> dict[str, Any] | None:
    by_target = {name: its.confusion for name, its in (score.targets or {}).items()}
    return {"targets": by_target} if any(by_target.values()) else score.confusion


def _warnings(audit: Audit) -> list[str]:
    return [f"{FROM_AUDIT}{finding.message}" for finding in audit.findings]
