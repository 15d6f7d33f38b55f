"""The ensembles, models, members and baseline, in the order that tables and plots list them."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from heldout.metrics.score import Score
from heldout.metrics.spread import spread
from heldout.report.estimates import Estimate, estimate
from heldout.report.evidence import Evidence
from heldout.report.numbers import number, sd_text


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
        return f"{number(self.seed_mean, like)} ± {sd_text(self.seed_sd, like)}"


def other_metrics(evidence: Evidence) -> list[str]:
    others = [name for name in evidence.terms.beside_the_headline if name != evidence.metric]
    return others[:3]


def model_rows(evidence: Evidence) -> Iterator[ModelRow]:
    results, metric = evidence.results, evidence.metric
    names = [metric, *other_metrics(evidence)]
    likes = {name: estimate(evidence.ensembles, name).like for name in names}

    def measured(scores: Sequence[Score]) -> tuple[dict[str, Estimate], Estimate]:
        estimates = {name: estimate(scores, name, likes[name]) for name in names}
        return estimates, estimates[metric]

    yield ModelRow("Selected ensemble", "ensemble", *measured(evidence.ensembles))
    # With one model and no calibration, it would be the same row a third time.
    if len(results[0].models) > 1 or evidence.config.select.calibration != "none":
        scores = [metrics.equal_weight for metrics in results]
        yield ModelRow("Equal weights", "equal_weight", *measured(scores))
    for name in results[0].models:
        by_split = [metrics.models[name] for metrics in results]
        seeds = list(by_split[0].members) if len(by_split[0].members) > 1 else []
        yield ModelRow(
            name,
            "model",
            *measured([model.ensemble for model in by_split]),
            weight=statistics.fmean(selection.weights[name] for selection in evidence.selections),
            members=[
                ModelRow(
                    seed.replace("-", " "), "member", *measured([m.members[seed] for m in by_split])
                )
                for seed in seeds
            ],
            seed_mean=spread([model.mean[metric] for model in by_split])[0] if seeds else None,
            seed_sd=spread([model.sd[metric] for model in by_split])[0],
        )
    yield ModelRow("Baseline", "baseline", *measured([metrics.baseline for metrics in results]))
