"""Fitting a glm to each target's labelled training rows."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from heldout.core.arrays import Floats, Integers
from heldout.core.task import Task
from heldout.errors import HeldoutError
from heldout.models.glm.checks import flagged_columns, reference_levels
from heldout.models.glm.cox import cox_losses, cox_strengths, fit_cox, fit_penalised_cox
from heldout.models.glm.design import Block, Design
from heldout.models.glm.estimates import Estimates
from heldout.models.glm.factors import factors_of
from heldout.models.glm.fitted import Coefficient, FittedGlm, StoredGlm
from heldout.models.glm.imputation import completions, fit_imputer
from heldout.models.glm.inference import GlmRun
from heldout.models.glm.inferring import infer
from heldout.models.glm.penalised import (
    Lasso,
    best_strength,
    fit_lasso,
    fit_ridge,
    held_out_rows,
    lasso_losses,
    ridge_losses,
    ridge_strengths,
)
from heldout.models.glm.response import Response
from heldout.models.glm.settings import IMPUTATIONS, GlmSettings
from heldout.models.glm.terms import INTERCEPT, Terms, position_of
from heldout.models.glm.unpenalised import Solution, fit_unpenalised
from heldout.models.learner import FitContext
from heldout.models.prepared import Prepared
from heldout.phrases import counted, listed, only_if, quoted
from heldout.splits.units import codes_of, first_rows

log = logging.getLogger(__name__)
_INNER_IMPUTATIONS = 5
"""An inner fold only predicts, and no one sees its intervals."""


def fit_glm(model: GlmSettings, train: Prepared, context: FitContext) -> FittedGlm:
    started, task, preprocessing = time.perf_counter(), train.task, train.preprocessing
    train.require_features()
    # The config may also name columns that a screen has dropped.
    kinds = preprocessing.screened_out | {n: its.type for n, its in preprocessing.features.items()}
    factors, interactions = factors_of(model, kinds, "A glm's ")
    factors = [its for its in factors if its.name not in preprocessing.screened_out]
    wanted = reference_levels(model.reference, kinds, task, train.spec.targets, "A glm's ")
    flagged = flagged_columns(model.missing_indicators, kinds, "A glm's ")
    not_imputed = flagged if model.penalty == "none" else kinds
    row_weights = train.outcome.scaled_weights
    design = Design.fit(factors, interactions, preprocessing, train.rows, row_weights, not_imputed)
    if model.penalty == "ridge":
        design = replace(design, blocks={**design.blocks, **_as_one_column_each(design)})
    imputations = IMPUTATIONS if context.is_kept else _INNER_IMPUTATIONS
    terms = Terms(design, wanted)
    main_effects = design.main_effects(train.rows, _molecular(train))
    all_inputs = design.with_products(main_effects)
    weights: list[list[float] | None] = []
    strengths, coefficients, inferences = [], list[Coefficient](), []
    problems = [
        f"In some training rows of a glm, {quoted(its.name)} has too few values for {its.knots} "
        "knots, so it got a straight line."
        for its in factors
        if its.knots and not design.blocks[its.name].knots
    ]
    problems += [
        f"In some training rows of a glm, the reference level of {quoted(name)} is absent or too "
        "rare for a term, so the most common level took its place."
        for name in terms.lacking
    ]
    timed = (its for _, its in train.outcome.targets() if its.had_event.any())
    causes = [Response.of(its, task) for its in timed]
    for target, (rows, outcome) in zip(train.spec.targets, train.outcome.targets(), strict=True):
        if not rows.any():
            raise HeldoutError(f"{quoted(target)} has no label in the training rows. Remove it.")
        inputs = all_inputs if rows.all() else all_inputs[rows]
        response = Response.of(outcome, task)
        groups = _if_shared(None if train.groups is None else train.groups[rows])
        if len(response.classes) == 1:  # One of several targets can have one class.
            strength, solution = 0.0, _of_one_class(inputs, response)
        elif model.penalty == "none":
            _require_enough_rows(terms, design.missing_together, inputs)
            if groups is not None and not train.spec.has_groups:
                groups = _if_dependent(groups, inputs, outcome.codes())
            own_rows = inputs[:, : main_effects.shape[1]]
            # Competing causes are one outcome. Other targets have rows of their own.
            known = causes or [response]
            strength, solution = (
                0.0,
                _unpenalised(own_rows, design, response, known, groups, imputations),
            )
        else:
            strength, solution = _penalised(model, inputs, response, groups)
        estimates = Estimates(
            terms, inputs, response, groups, solution, bool(preprocessing.screened_out)
        )
        strengths.append(strength)
        weights += _of_each_output(solution.weights, response, task)
        coefficients += (own := list(_coefficients(estimates, task, target, wanted.get(target))))
        if context.is_kept and len(response.classes) != 1:
            bent = {
                name: (block.knots, design.column(name, train.rows).filter(rows))
                for name, block in design.blocks.items()
                if block.knots
            }
            inferences.append(infer(estimates, own, bent, task))
        problems += estimates.problems(target if task.targets else "")

    problems = list(dict.fromkeys(problems))
    for line in [*problems, *only_if(any(strengths), [f"Strength of the penalty: {strengths}."])]:
        log.info("%s", line)
    imputer, spans = None, list(design.missing_together.values())
    if any(block.is_imputed for block in design.blocks.values()):
        imputer = fit_imputer(main_effects[:, : spans[-1].stop], row_weights, spans)
    stored = StoredGlm(
        task=task,
        blocks=design.blocks,
        interactions=interactions,
        has_molecules=bool(preprocessing.molecules),
        weights=weights,
        strengths=strengths,
        coefficients=coefficients,
        problems=problems,
        is_sparse=bool(model.lasso_share),
        imputer=imputer,
        if_missing=terms.if_missing(imputer) if imputer else {},
        incomplete=[
            term.name
            for term in terms.each
            if not term.multiplies and np.isnan(all_inputs[:, term.position]).any()
        ],
    )
    seconds = round(time.perf_counter() - started, 3)
    run = GlmRun(seed=context.seed, threads=context.threads, seconds=seconds, inferences=inferences)
    return FittedGlm(stored, preprocessing, run)


def _as_one_column_each(design: Design) -> dict[str, Block]:
    """Give a whole embedding the variance of one column.

    Otherwise the penalty that its hundreds of numbers need would flatten the other columns too.
    """
    blocks = design.blocks
    return {
        name: blocks[name].model_copy(update={"scales": [scale * len(its.features) ** 0.5]})
        for its in design.preprocessing.derived.values()
        for name in its.features
        for scale in blocks[name].scales
        if isinstance(its.by, str)
    }


def _molecular(train: Prepared) -> Floats:
    """`Prepared.rows` has only the SMILES, so these come from the shared inputs."""
    if not train.preprocessing.molecules:
        return np.empty((len(train.rows), 0))
    width = len(train.preprocessing.molecules.columns())
    return train.inputs.unpack()[:, -width:].astype(np.float64)


def _if_shared(groups: Integers | None) -> Integers | None:
    return None if groups is None or len(np.unique(groups)) == len(groups) else groups


def _if_dependent(groups: Integers, inputs: Floats, labels: Integers) -> Integers | None:
    """Drop undeclared groups that are only rows with identical features, unless they are copies.

    Copies share their outcome, which rows that coincide do only by chance. And they matter only
    if there are enough of them to add a tenth to a variance.
    """
    codes = codes_of(groups)
    firsts = first_rows(codes)
    repeats = np.flatnonzero(firsts != np.arange(len(codes)))
    if not np.array_equal(inputs[repeats], inputs[firsts[repeats]], equal_nan=True):
        return groups  # Such as the molecules of a scaffold.
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    differ, by_chance = np.mean(labels[repeats] != labels[firsts[repeats]]), 1 - shares @ shares
    are_many = len(repeats) >= 5 and np.bincount(codes)[codes].mean() > 1.1
    return groups if are_many and differ < by_chance / 2 else None


def _of_one_class(inputs: Floats, response: Response) -> Solution:
    weights = np.zeros((1 + inputs.shape[1], 1))
    weights[0] = np.log(2 * len(inputs) + 1) * (1 if response.classes[0] else -1)
    return Solution(weights)


def _unpenalised(
    main_effects: Floats,
    design: Design,
    response: Response,
    known: list[Response],
    groups: Integers | None,
    imputations: int,
) -> Solution:
    def fit(filled: Floats) -> Solution:
        complete = design.with_products(filled)
        if response.times is not None:
            return fit_cox(complete, response.times, response.horizon, groups)
        return fit_unpenalised(complete, response, groups)

    if not np.isnan(main_effects).any():
        return fit(main_effects)
    completed = completions(main_effects, response.row_weights, design, known, groups, imputations)
    return Solution.pooled([fit(each) for each in completed])


def _penalised(
    model: GlmSettings, inputs: Floats, response: Response, groups: Integers | None
) -> tuple[float, Solution]:
    strength, share = model.strength or _choose(model, inputs, response, groups), model.lasso_share
    if response.times is not None:
        return strength, fit_penalised_cox(
            inputs, response.times, response.horizon, share, strength
        )
    if share:
        return strength, Solution(fit_lasso(inputs, response, share, strength))
    return strength, Solution(fit_ridge(inputs, response, strength))


def _choose(
    model: GlmSettings, inputs: Floats, response: Response, groups: Integers | None
) -> float:
    held_out, share = held_out_rows(response, groups, model.strength_folds), model.lasso_share
    if not held_out.any():
        return 1 / len(inputs)  # Nothing can be held out. This is scikit-learn's default.
    if (times := response.times) is not None:
        strengths = cox_strengths(inputs, times, share)
        return best_strength(strengths, cox_losses(inputs, times, share, held_out, strengths))
    if share:
        strengths = Lasso(inputs, response, share, np.ones(len(inputs), bool)).strengths()
        return best_strength(strengths, lasso_losses(inputs, response, share, held_out, strengths))
    strengths = ridge_strengths(inputs, response)
    return best_strength(strengths, ridge_losses(inputs, response, held_out, strengths))


def _require_enough_rows(terms: Terms, spans: Mapping[str, slice], inputs: Floats) -> None:
    if (rows := len(inputs)) <= (count := len(terms.each) + 1):
        most = Counter(term.column for term in terms.each).most_common(5)
        raise HeldoutError(
            f"A glm without a penalty needs more rows than terms, but has {counted(count, 'term')} "
            f"and {counted(rows, 'training row')} in one fit. The columns with the most terms are "
            f"{listed(f'{quoted(name)} ({its:,})' for name, its in most)}. Give it fewer "
            "`features`, or use `penalty: ridge`."
        )
    for name, span in spans.items():
        if (known := int(np.isfinite(inputs[:, span.start]).sum())) <= count:
            raise HeldoutError(
                f"A glm without a penalty can't impute {quoted(name)}, which has a value in only "
                f"{counted(known, 'training row')} of one fit, for {counted(count, 'term')}. Put "
                "it in the model's `exclude` or `missing_indicators`, or use `penalty: ridge`."
            )


def _of_each_output(weights: Floats, response: Response, task: Task) -> list[list[float] | None]:
    weights = weights * response.scaling.scale
    weights[0] += response.scaling.center
    if not task.has_an_output_per_class:
        return [weights[:, 0].tolist()]
    by_class = dict(zip(response.classes, _per_class(weights, response).T.tolist(), strict=True))
    return [by_class.get(label) for label in range(task.n_outputs)]


def _per_class(weights: Floats, response: Response) -> Floats:
    return np.pad(weights, ((0, 0), (1, 0))) if len(response.classes) == 2 else weights


def _coefficients(
    estimates: Estimates, task: Task, target: str, wanted: str | None
) -> Iterator[Coefficient]:
    response, name = estimates.response, target if task.targets else ""
    if len(response.classes) == 1:
        note = "no estimate: the training rows have one class"
        yield Coefficient(term=INTERCEPT, outcome=name, note=note)
    elif not task.has_an_output_per_class:
        yield from estimates.coefficients(0, None, outcome=name)
    elif len(classes := [task.classes[label] for label in response.classes]) == 2:
        yield from estimates.coefficients(0, None, outcome=classes[1], reference_class=classes[0])
    else:
        base = position_of(wanted, classes)
        if base is None:  # Rounded, since weights are often made to balance the classes.
            base = int(np.bincount(response.labels, response.row_weights).round(6).argmax())
        for at, each in enumerate(classes):
            if at != base:
                names = {"outcome": each, "reference_class": classes[base]}
                yield from estimates.coefficients(at, base, **names)
