"""Scores at `data.more_horizons`. Each is a set of its own, with the same rows."""

from collections.abc import Mapping
from dataclasses import replace

from heldout.evaluation.labelled import LabelledSet
from heldout.evaluation.results import AtHorizon
from heldout.evaluation.uncertainty import ToScore, method_for
from heldout.metrics.bootstrap import Bootstrap


def score_horizons(
    labelled: LabelledSet, to_score: Mapping[str, ToScore], bootstrap: Bootstrap
) -> dict[str, AtHorizon]:
    # Harrell's C is over all of the follow-up, and the threshold is for the risk by the horizon.
    names = [
        m.name for m in labelled.task.metrics if m.name != "harrell_c" and not m.needs_threshold
    ]
    found = {}
    for time in labelled.more_horizons:
        each = {
            name: [its.at(time) for its in to_score[name][0]]
            for name in ("ensemble", *(f"models.{model}" for model in labelled.seeds))
            if all(time in its.earlier for its in to_score[name][0])
        }
        if not each:
            continue
        first = zip(labelled.splits, next(iter(each.values())), strict=True)
        then = replace(labelled, splits=[replace(split, ensemble=its) for split, its in first])
        method = method_for(replace(then, metric="roc_auc"), bootstrap)
        scored = method.score([(its, names) for its in each.values()], then.thresholds)
        scores = {name: its.score for name, its in zip(each, scored, strict=True)}
        ensemble = scores.pop("ensemble", None)
        found[f"{time:.15g}"] = AtHorizon(
            ensemble=ensemble,
            calibration=ensemble and method.calibration(),
            models={name.removeprefix("models."): its for name, its in scores.items()},
        )
    return found
