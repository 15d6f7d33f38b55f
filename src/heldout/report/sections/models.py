"""The scores of models, members and ensembles."""

import statistics
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from heldout.core.task import metric_name
from heldout.evaluation.results import Metrics
from heldout.metrics.scores import Score, spread
from heldout.phrases import listed, only_if, shortest
from heldout.report.design import interval_note, listed_splits, words
from heldout.report.evidence import Evidence
from heldout.report.sections.performance import baseline_note
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import (
    Estimate,
    apart_from_zero,
    estimate,
    metric_title,
    number,
    threshold_text,
)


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
    # An equation's update changes its calibration, and not how it ranks.
    has_equation = any(its.kind == "equation" for its in evidence.config.models.values())
    if has_equation and "observed_expected" in evidence.ensemble.metrics:
        return [*others[:2], "observed_expected"]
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
    """Write the mean and sd of a model's members. Beside a mean over splits, the sd is one too."""
    mean = overall.models[model].mean[overall.metric]
    scored = [overall] if overall.sites_pooled else by_split
    sd, _ = spread([its.models[model].sd[overall.metric] for its in scored])
    return "" if sd is None else f"{number(mean, like)} ± {apart_from_zero(sd, like)}"


def scores(evidence: Evidence) -> Table:
    models, others = list(model_rows(evidence)), other_metrics(evidence)
    has_seeds = any(model.members for model in models)

    def row(model: ModelRow) -> Row:
        cells: list[Cell | str] = [model.name, Cell.of(model.headline)]
        cells += only_if(has_seeds, [model.seeds])
        cells += [model.estimates[name].text for name in others]
        has_weight = model.weight is not None and len(evidence.config.in_the_ensemble) > 1
        is_outside = model.name in evidence.config.outside_the_ensemble
        weight = "left out" if is_outside else f"{model.weight or 0:.3f}"
        cells.append(only_if(has_weight, weight))
        return Row(cells, model.kind + only_if(model.name == evidence.subject, " ensemble"))

    said = words(evidence)
    notes = [
        said.values,
        *which_is_which(evidence),
        *existing_scores(evidence, evidence.config.models),
    ]
    if (
        "observed_expected" in others
        and evidence.overall.shown_score("observed_expected") is not evidence.ensemble
    ):
        notes.append(
            "The table of every metric takes the observed/expected ratio from all folds together."
        )
    if evidence.task.targets:
        notes.append("Each metric is the mean over the targets where it is defined.")
    if has_seeds:
        notes += ["A model's own score is that of its seeds' averaged predictions.", said.seeds]
    if len(evidence.config.in_the_ensemble) > 1:
        notes.append(said.weights)
    return Table(
        f"Scores ({metric_name(evidence.metric)}: {evidence.overall.headline.direction})",
        [
            "Model",
            metric_title(evidence.metric),
            *only_if(has_seeds, ["Seeds: mean ± sd"]),
            *map(metric_title, others),
            said.weight,
        ],
        [row(each) for model in models for each in (model, *model.members)],
        " ".join(filter(None, [*notes, said.external, baseline_note(evidence)])),
        style="scores",
    )


def which_is_which(evidence: Evidence) -> Iterator[str]:
    """Tell the score to report from the lines that look like it."""
    if any(its.kind == "equal_weight" for its in model_rows(evidence)):
        calibrated = only_if(evidence.config.select.calibration != "none", ", uncalibrated")
        yield (
            "The ensemble is the study's model. “Equal weights” is the plain average of the "
            f"same models{calibrated}, for comparison."
        )
    elif len(evidence.config.in_the_ensemble) == 1 and not evidence.is_one_model:
        yield f"The study's model is {evidence.subject}. The others are uncalibrated."


def existing_scores(evidence: Evidence, models: Container[str | None]) -> Iterator[str]:
    """Say which column each of these models is, if it is one."""
    for name, model in evidence.config.column_scores().items():
        if name in models and [name] != list(model.column):
            yield (
                f"The model {name} is the existing score in "
                f"{listed(map(evidence.quoted, model.column))}."
            )


def final_model(evidence: Evidence) -> str:
    """Say what the refit chose, if it had any choice."""
    if not (refit := evidence.refit):
        return ""
    weights = [f"{n} {weight:.3g}" for n, weight in refit.weights.items() if weight]
    choices = only_if(
        len(evidence.config.in_the_ensemble) > 1,
        [f"the weight{'s' * (len(weights) > 1)} {listed(weights)}"],
    )
    averages = []
    for model, grid in refit.grids.items():
        if len(grid.shares) > 1:
            averages.append(f" Its {model} is an average of {len(grid.shares)} trials.")
            continue
        values = grid.candidates[grid.winner].values.items()
        choices.append(
            f"{listed(f'{key} = {shortest(value)}' for key, value in values)} for {model}"
        )
    if refit.is_threshold_fitted and isinstance(refit.threshold, float):
        choices.append(f"the threshold {threshold_text(refit.threshold)}")
    own = only_if(
        not evidence.is_of_the_refit,
        " Those were chosen anew for it. The scores here rest on each split's own choices.",
    )
    return only_if(choices, f"The final model has {'; '.join(choices)}.{own}") + "".join(averages)


def per_split(evidence: Evidence) -> Table | None:
    if not (splits := listed_splits(evidence)):
        return None
    like = estimate(evidence.ensemble, evidence.metric).like
    has_threshold = isinstance(evidence.by_split[0].threshold, float)
    rows = []
    for name, metrics in splits.items():
        score = Cell.of(estimate(metrics.ensemble, evidence.metric, like))
        threshold = [threshold_text(t) for t in [metrics.threshold] if isinstance(t, float)]
        rows.append(Row([name, score, f"{metrics.samples:,}", *threshold]))
    header = [
        "Split",
        metric_title(evidence.metric),
        "Rows",
        *only_if(has_threshold, ["Threshold"]),
    ]
    note = only_if(evidence.ensemble.intervals, interval_note(evidence))
    return Table(f"The score of {evidence.subject} in each split", header, rows, note)
