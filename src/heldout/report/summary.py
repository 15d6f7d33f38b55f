"""summary.json: a set's scores as a table, split by split and over all splits."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from heldout.core.task import Threshold
from heldout.evaluation.results import Comparison, Metrics
from heldout.metrics.scores import Score, spread
from heldout.report.evidence import Evidence
from heldout.storage.records import Record, Stored

PredictorKind = Literal[
    "ensemble", "ensemble_uncorrected", "equal_weight", "baseline", "model", "member", "mean", "sd"
]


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
    """Written for users. heldout itself reads `Metrics`."""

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
    results: int | None
    tries: int | None = None
    samples: int
    """The rows that are scored, each counted once."""
    new_site: dict[str, tuple[float, float]]
    """Under `leave_out`: the prediction intervals of the ensemble's metrics at another site."""


def summarise(evidence: Evidence) -> Summary:
    overall, split = evidence.overall, evidence.config.split
    audits = [evidence.external_audit] if evidence.external_audit else evidence.audits
    by_split = [list(rows_of(its, number)) for number, its in enumerate(evidence.by_split)]
    rows = [row for its in by_split for row in its]
    rows += _over_splits(overall, by_split) if overall.splits > 1 else []
    is_tiled = split.has_folds and split.repeats == 1 and overall.partition == "test"
    return Summary(
        partition=overall.partition,
        metric=overall.metric,
        best_model=overall.best_model,
        samples=overall.samples,
        splits=[
            SplitFacts(samples=its.samples, held_out=audit.held_out, threshold=its.threshold)
            for its, audit in zip(evidence.by_split, audits, strict=True)
        ],
        rows=rows,
        comparisons=overall.comparisons,
        new_site=overall.new_site,
        pooled_confusion=_confusion(overall.ensemble) if is_tiled else None,
        notes=notes_of(evidence),
        looks=overall.looks,
        independent=overall.independent,
        results=overall.results,
        tries=overall.tries,
    )


def notes_of(evidence: Evidence) -> list[str]:
    """Add what the audit of an external set found, which a page shows among its checks."""
    findings = evidence.external_audit.findings if evidence.external_audit else []
    return [*evidence.overall.notes, *(f"Audit: {finding.message}" for finding in findings)]


def rows_of(metrics: Metrics, split: int | Literal["mean"]) -> Iterator[SummaryRow]:
    def scored(predictor: PredictorKind, score: Score, **names: Any) -> SummaryRow:
        values = {"metrics": score.metrics, "intervals": score.intervals}
        return SummaryRow(split=split, predictor=predictor, **names, **values)

    ensembles: dict[PredictorKind, Score | None] = {
        "ensemble": metrics.ensemble,
        "ensemble_uncorrected": metrics.ensemble_uncorrected,
    }
    for predictor, ensemble in ensembles.items():
        if ensemble:
            yield scored(predictor, ensemble)
            for target, score in (ensemble.targets or {}).items():
                yield scored(predictor, score, target=target)
    yield scored("equal_weight", metrics.equal_weight)
    for name, model in metrics.models.items():
        yield scored("model", model.ensemble, model=name)
        for seed, score in model.members.items():
            yield scored("member", score, model=name, seed=int(seed.removeprefix("seed-")))
        yield SummaryRow(split=split, predictor="mean", model=name, metrics=model.mean)
        yield SummaryRow(split=split, predictor="sd", model=name, metrics=model.sd)
    yield scored("baseline", metrics.baseline)


def _over_splits(overall: Metrics, by_split: Sequence[Sequence[SummaryRow]]) -> list[SummaryRow]:
    """A score is the set's own. Beside a plain mean, the seeds' sd is a mean too."""
    means, sds = list(rows_of(overall, "mean")), []
    own = (at for at, row in enumerate(means) if row.predictor != "ensemble_uncorrected")
    for at, *rows in zip(own, *by_split, strict=True):
        spreads = {name: spread([its.metrics[name] for its in rows]) for name in rows[0].metrics}
        mean, sd = ({name: its[which] for name, its in spreads.items()} for which in (0, 1))
        sds.append(rows[0].model_copy(update={"split": "sd", "metrics": sd, "intervals": {}}))
        if means[at].predictor == "sd" and not overall.sites_pooled:
            means[at] = means[at].model_copy(update={"metrics": mean})
    return means + sds


def _confusion(score: Score) -> dict[str, Any] | None:
    by_target = {name: its.confusion for name, its in (score.targets or {}).items()}
    return {"targets": by_target} if any(by_target.values()) else score.confusion
