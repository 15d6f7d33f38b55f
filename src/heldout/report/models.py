"""The ensembles, models, members and baseline, in the order that tables and plots list them."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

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
    seed_sd: float | None = None

    @property
    def seeds(self) -> str:
        if self.seed_mean is None or self.seed_sd is None:
            return ""
        like = self.headline.like
        return f"{number(self.seed_mean, like)} ± {apart_from_zero(self.seed_sd, like)}"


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
        by_split = [metrics.models[name] for metrics in evidence.results]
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
            seed_sd=spread([its.sd[metric] for its in by_split])[0],
        )
    yield ModelRow("Baseline", "baseline", *measured(overall.baseline))
