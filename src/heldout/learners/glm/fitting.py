"""Fitting a glm to each target's labelled training rows."""

import logging
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np

from heldout.arrays import Floats, Integers
from heldout.data.prepared import Prepared
from heldout.errors import HeldoutError
from heldout.learners.glm.cox import cox_losses, cox_strengths, fit_cox, fit_penalised_cox
from heldout.learners.glm.design import Block, design_matrix
from heldout.learners.glm.estimates import Estimates
from heldout.learners.glm.fitted import Coefficient, FittedGlm, StoredGlm
from heldout.learners.glm.kind import Glm
from heldout.learners.glm.lasso import Lasso, fit_lasso, lasso_losses
from heldout.learners.glm.named_columns import reference_levels, spline_columns
from heldout.learners.glm.outcome import Outcome
from heldout.learners.glm.ridge import fit_ridge, ridge_losses, ridge_strengths
from heldout.learners.glm.strength import best_strength, held_out_rows
from heldout.learners.glm.terms import INTERCEPT, Terms, position_of
from heldout.learners.glm.unpenalised import Solution, fit_unpenalised
from heldout.learners.learner import FitContext
from heldout.learners.runs import Run
from heldout.phrases import counted, listed, only_if, quoted
from heldout.tasks.task import Task

log = logging.getLogger(__name__)


def fit_glm(model: Glm, train: Prepared, context: FitContext) -> FittedGlm:
    started, task, preprocessing = time.perf_counter(), train.task, train.preprocessing
    train.require_features()
    kinds = {name: encoder.type for name, encoder in preprocessing.features.items()}
    splines = spline_columns(model.splines, kinds, "A glm's ")
    wanted = reference_levels(model.reference, kinds, task, train.spec.targets, "A glm's ")
    blocks = {
        name: Block.fit(train.rows[name], encoder, model.knots if name in splines else 0)
        for name, encoder in preprocessing.features.items()
    }
    terms = Terms(blocks, preprocessing, wanted)
    all_inputs = design_matrix(blocks, preprocessing, train.rows, _molecular(train))
    weights: list[list[float] | None] = []
    strengths, coefficients = [], list[Coefficient]()
    problems = [
        f"In some training rows of a glm, {quoted(name)} has too few values for {model.knots} "
        "knots, so it got a straight line."
        for name in splines
        if not blocks[name].knots
    ]
    problems += [
        f"In some training rows of a glm, the reference level of {quoted(name)} is absent or too "
        "rare for a term, so the most common level took its place."
        for name in terms.lacking
    ]
    columns = train.labels.reshape(len(all_inputs), -1).T
    for target, labels in zip(train.spec.targets, columns, strict=True):
        rows = ~np.isnan(labels)
        if not rows.any():
            raise HeldoutError(f"{quoted(target)} has no label in the training rows. Remove it.")
        inputs = all_inputs if rows.all() else all_inputs[rows]
        outcome = Outcome.of(labels[rows], task)
        groups = _if_shared(None if train.groups is None else train.groups[rows])
        strength, solution = _solve(model, inputs, outcome, groups, terms)
        estimates = Estimates(terms, inputs, outcome, groups, solution)
        strengths.append(strength)
        weights += _of_each_output(solution.weights, outcome, task)
        coefficients += _coefficients(estimates, task, target, wanted.get(target))
        problems += estimates.problems()

    problems = list(dict.fromkeys(problems))
    for line in [*problems, *only_if(any(strengths), [f"Strength of the penalty: {strengths}."])]:
        log.info("%s", line)
    stored = StoredGlm(
        task=task,
        blocks=blocks,
        has_molecules=bool(preprocessing.molecules),
        weights=weights,
        strengths=strengths,
        coefficients=coefficients,
        problems=problems,
    )
    seconds = round(time.perf_counter() - started, 3)
    run = Run(seed=context.seed, threads=context.threads, seconds=seconds)
    return FittedGlm(stored, preprocessing, run)


def _molecular(train: Prepared) -> Floats:
    """`Prepared.rows` has only the SMILES, so these come from the shared inputs."""
    if not train.preprocessing.molecules:
        return np.empty((len(train.rows), 0))
    width = len(train.preprocessing.molecules.columns())
    return train.inputs.unpack()[:, -width:].astype(np.float64)


def _if_shared(groups: Integers | None) -> Integers | None:
    return None if groups is None or len(np.unique(groups)) == len(groups) else groups


def _solve(
    model: Glm, inputs: Floats, outcome: Outcome, groups: Integers | None, terms: Terms
) -> tuple[float, Solution]:
    if len(outcome.classes) == 1:  # One of several targets can have one class.
        weights = np.zeros((1 + inputs.shape[1], 1))
        weights[0] = np.log(2 * len(inputs) + 1) * (1 if outcome.classes[0] else -1)
        return 0.0, Solution(weights)
    if model.penalty == "none":
        _require_enough_rows(terms, len(inputs))
        if outcome.times is not None:
            return 0.0, fit_cox(inputs, outcome.times, outcome.horizon, groups)
        return 0.0, fit_unpenalised(inputs, outcome, groups)
    strength, share = model.strength or _choose(model, inputs, outcome, groups), model.lasso_share
    if outcome.times is not None:
        return strength, fit_penalised_cox(inputs, outcome.times, outcome.horizon, share, strength)
    if share:
        return strength, Solution(fit_lasso(inputs, outcome, share, strength))
    return strength, Solution(fit_ridge(inputs, outcome, strength))


def _choose(model: Glm, inputs: Floats, outcome: Outcome, groups: Integers | None) -> float:
    held_out, share = held_out_rows(outcome, groups, model.strength_folds), model.lasso_share
    if not held_out.any():
        return 1 / len(inputs)  # Nothing can be held out. This is scikit-learn's default.
    if (times := outcome.times) is not None:
        strengths = cox_strengths(inputs, times, share)
        return best_strength(strengths, cox_losses(inputs, times, share, held_out, strengths))
    if share:
        strengths = Lasso(inputs, outcome, share, np.ones(len(inputs), bool)).strengths()
        return best_strength(strengths, lasso_losses(inputs, outcome, share, held_out, strengths))
    strengths = ridge_strengths(inputs, outcome)
    return best_strength(strengths, ridge_losses(inputs, outcome, held_out, strengths))


def _require_enough_rows(terms: Terms, rows: int) -> None:
    if rows <= (count := len(terms.each) + 1):
        most = Counter(term.column for term in terms.each).most_common(5)
        raise HeldoutError(
            f"A glm without a penalty needs more rows than terms, but has {counted(count, 'term')} "
            f"and {counted(rows, 'training row')} in one fit. The columns with the most terms are "
            f"{listed(f'{quoted(name)} ({its:,})' for name, its in most)}. Give it fewer "
            "`features`, or use `penalty: ridge`."
        )


def _of_each_output(weights: Floats, outcome: Outcome, task: Task) -> list[list[float] | None]:
    weights = weights * outcome.scaling.scale
    weights[0] += outcome.scaling.center
    if not task.has_an_output_per_class:
        return [weights[:, 0].tolist()]
    by_class = dict(zip(outcome.classes, _per_class(weights, outcome).T.tolist(), strict=True))
    return [by_class.get(label) for label in range(task.n_outputs)]


def _per_class(weights: Floats, outcome: Outcome) -> Floats:
    return np.pad(weights, ((0, 0), (1, 0))) if len(outcome.classes) == 2 else weights


def _coefficients(
    estimates: Estimates, task: Task, target: str, wanted: str | None
) -> Iterator[Coefficient]:
    outcome, name = estimates.outcome, target if task.targets else ""
    if len(outcome.classes) == 1:
        note = "no estimate: the training rows have one class"
        yield Coefficient(term=INTERCEPT, outcome=name, note=note)
    elif not task.has_an_output_per_class:
        yield from estimates.coefficients(0, None, outcome=name)
    elif len(classes := [task.classes[label] for label in outcome.classes]) == 2:
        yield from estimates.coefficients(0, None, outcome=classes[1], reference_class=classes[0])
    else:
        base = position_of(wanted, classes)
        base = int(np.bincount(outcome.labels).argmax()) if base is None else base
        for at, each in enumerate(classes):
            if at != base:
                names = {"outcome": each, "reference_class": classes[base]}
                yield from estimates.coefficients(at, base, **names)
