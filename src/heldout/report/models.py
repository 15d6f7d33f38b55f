"""The ensembles, models, members and baseline, in the order that tables and plots list them."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from heldout.evaluation.results import Metrics
from heldout.metrics.scores import Score, spread
from heldout.report.evidence import Evidence
from heldout.report.wording import Estimate, apart_from_zero, estimate, number


@dataclass(frozen=True)
class ModelRow:
    name: str
    kind: Literal["ensemble", "equal_weight", "model", "member", "baseline"]
    estimates: dict[str, Estimate]
    headline: Estimate
    weight: float | None = None
    members: Sequence["ModelRow"] = ()
    """Of a model with several seeds."""
    seed_mean: float | None = None
    seeds: str = ""
    """Their mean and sd."""


def other_metrics(evidence: Evidence) -> list[str]:
    others = [name for name in evidence.terms.beside_the_headline if name != evidence.metric]
    return others[:3]


def model_rows(evidence: Evidence) -> Iterator[ModelRow]:
    overall, metric = evidence.overall, evidence.metric
    names = [metric, *other_metrics(evidence)]
    likes = {name: estimate(evidence.ensemble, name).like for name in names}

    def measured(score: Score) -> tuple[dict[str, Estimate], Estimate]:
        estimates = {name: estimate(score, name, likes[name]) for name in names}
        return estimates, estimates[metric]

    if not evidence.is_one_model:
        yield ModelRow(evidence.subject_title, "ensemble", *measured(overall.ensemble))
    is_equal = overall.equal_weight.metrics == overall.ensemble.metrics
    if len(evidence.config.in_the_ensemble) > 1 and not is_equal:
        yield ModelRow("Equal weights", "equal_weight", *measured(overall.equal_weight))
    for name, model in overall.models.items():
        seeds = model.members if len(model.members) > 1 else {}
        yield ModelRow(
            name,
            "model",
            *measured(model.ensemble),
            weight=statistics.fmean(selection.weights[name] for selection in evidence.selections),
            members=[
                ModelRow(seed.replace("-", " "), "member", *measured(score))
                for seed, score in seeds.items()
            ],
            seed_mean=model.mean[metric] if seeds else None,
            seeds=over_seeds(overall, evidence.by_split, name, likes[metric]),
        )
    yield ModelRow("Baseline", "baseline", *measured(overall.baseline))


def over_seeds(
    overall: Metrics, by_split: Sequence[Metrics], model: str, like: float | None
) -> str:
    """Write the mean and sd of a model's members. The sd is taken within each split."""
    mean = overall.models[model].mean[overall.metric]
    sd, _ = spread([its.models[model].sd[overall.metric] for its in by_split])
    return "" if sd is None else f"{number(mean, like)} ± {apart_from_zero(sd, like)}"
