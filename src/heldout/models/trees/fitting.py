"""Growing trees for each target, on its labelled rows."""

import time
from dataclasses import dataclass, replace

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import Outcome
from heldout.errors import HeldoutError
from heldout.models.learner import TreesRun
from heldout.models.prepared import Prepared
from heldout.models.trees.columns import Categories, Coded, Coding, folds_of
from heldout.models.trees.fitted import FittedTrees, Target
from heldout.models.trees.problem import Grown, Labelled, Labels, Problem
from heldout.models.trees.settings import TreeSettings
from heldout.phrases import counted, quoted


@dataclass(frozen=True)
class _Rows:
    coded: Coded
    targets: list[tuple[Mask, Outcome]]
    """Each one's labelled rows, and their outcome."""


def fit_trees(
    model: TreeSettings,
    train: Prepared,
    validation: Prepared | None,
    seed: int,
    threads: int,
    rounds: list[int] | None = None,
) -> FittedTrees:
    """`rounds` has the number of rounds for each target, if it is already decided."""
    started = time.perf_counter()
    train.require_features()
    coding = Coding.fit(train)
    partitions = [train, validation] if validation and model.stops_early else [train]
    # Rounded first, since exposures to a hazard are computed from the weights.
    outcomes = [
        Outcome(p.outcome.values, p.outcome.events, p.outcome.fit_weights) for p in partitions
    ]
    rows = [
        _Rows(coding.of_prepared(p), [*p.task.for_training(its, outcomes[0]).targets()])
        for p, its in zip(partitions, outcomes, strict=True)
    ]
    groups = np.arange(len(train.outcome)) if train.groups is None else train.groups
    targets: list[Target] = []
    grown: list[Grown | None] = []
    for at, name in enumerate(train.task.targets or train.spec.targets):
        _check_labels(model, name, [each.targets[at][1].values for each in rows])
        target, problem = _problem(model, train, coding, rows, at, folds_of(groups, seed))
        problem = replace(problem, rounds=rounds[at]) if rounds else problem
        targets.append(target)
        grown.append(model.grow(problem, seed, threads) if _has_a_split(problem) else None)
    kept = [trees.rounds if trees else 0 for trees in grown]
    seconds = round(time.perf_counter() - started, 3)
    run = TreesRun(seed=seed, threads=threads, seconds=seconds, rounds=kept)
    return FittedTrees(
        train.task, coding, targets, grown, train.preprocessing, threads, (model, run)
    )


def _check_labels(model: TreeSettings, name: str, partitions: list[Floats]) -> None:
    if not len(partitions[0]):
        raise HeldoutError(
            f"The target {quoted(name)} has no label among the training rows. Remove that target."
        )
    labels = np.concatenate(partitions)
    if model.target_scale == "log" and (negative := int((labels < 0).sum())):
        raise HeldoutError(
            f"target_scale: log needs a target that is never negative, but {quoted(name)} is "
            f"negative in {counted(negative, 'row')}, down to {labels.min():g}. "
            "Use target_scale: linear."
        )


def _problem(
    model: TreeSettings,
    train: Prepared,
    coding: Coding,
    rows: list[_Rows],
    at: int,
    folds: Integers,
) -> tuple[Target, Problem]:
    known, own = rows[0].targets[at]
    coded = rows[0].coded.where(known)
    labels = Labels.fit(own, train.task, is_log=model.target_scale == "log")
    given = labels.for_library(own)
    outcomes, weights = labels.outcomes(given), given.fit_weights
    categories = Categories.fit(
        coded,
        coding.sizes,
        outcomes,
        weights,
        model.most_plain_levels,
        is_native=model.splits_categories,
    )
    inputs = categories.training_inputs(coded, outcomes, folds[known], weights)
    validation = None
    for other in rows[1:]:
        known, held_out = other.targets[at][0], labels.for_library(other.targets[at][1])
        if (is_seen := ~np.isnan(held_out.values)).any():
            coded = other.coded.where(known).where(is_seen)
            validation = Labelled(categories.inputs(coded), held_out[is_seen])
    mean = np.average(outcomes, axis=0, weights=weights).tolist()
    target = Target(labels=labels, categories=categories, n_inputs=inputs.shape[1], mean=mean)
    return target, Problem(
        labels.objective,
        len(labels.classes),
        categories.native,
        Labelled(inputs, given),
        validation,
    )


def _has_a_split(problem: Problem) -> bool:
    """One of several targets can have one class, no event, or so few rows that no input varies."""
    outcome = problem.train.outcome
    has_events = outcome.events is None or outcome.had_event.any()
    return bool(has_events and np.ptp(outcome.codes()) and np.ptp(problem.train.inputs, 0).any())
