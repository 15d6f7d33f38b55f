"""From one target's fit to its likelihood, and to the curves and tests of its splines."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Floats
from heldout.core.disclosure import FEWEST_ROWS
from heldout.core.task import Task
from heldout.models.glm.design import nonlinear_terms
from heldout.models.glm.estimates import Estimates, widening_by_groups
from heldout.models.glm.fitted import Coefficient
from heldout.models.glm.inference import Covariance, Effect, Inference, Likelihood, Spline
from heldout.models.glm.weighting import quantiles

_POINTS, _TAIL = 60, 0.01
Bent = tuple[list[float], pa.ChunkedArray]
"""A spline's knots, and its column in the training rows."""


def infer(
    estimates: Estimates, table: Sequence[Coefficient], splines: Mapping[str, Bent], task: Task
) -> Inference:
    """`table` has the target's coefficients, class after class."""
    fit = _Fit(estimates, [list(its)[1:] for _, its in groupby(table, lambda c: c.outcome)], task)
    covariance = fit.covariance() if fit.can_be_tested else None
    return Inference(
        outcome="" if task.has_an_output_per_class else table[0].outcome,
        likelihood=fit.likelihood(covariance) if covariance else None,
        splines=[fit.spline(name, *its, covariance) for name, its in splines.items()],
    )


class _Fit:
    def __init__(self, estimates: Estimates, by_class: list[list[Coefficient]], task: Task) -> None:
        self._estimates, self._by_class, self._task = estimates, by_class, task
        self._names = [term.name for term in estimates.terms.each]
        solution = estimates.solution
        self.can_be_tested = solution.root is not None and not estimates.is_screened
        self._roots = [solution.root, solution.plain, solution.between]

    def covariance(self) -> Covariance:
        solution = self._estimates.solution
        within, plain, between = (
            np.nan_to_num(its.reshape(len(self._names) * len(self._by_class), its.shape[-1]))
            for its in map(self._of_terms, self._roots)
        )
        between *= widening_by_groups(*(np.linalg.norm(its, axis=1) for its in (within, plain)))[
            :, None
        ]
        return Covariance(
            estimates=[
                None if any(its.low is None for its in term) else [its.estimate for its in term]
                for term in zip(*self._by_class, strict=True)
            ],
            within=(within @ within.T).tolist(),
            between=None if solution.between is None else (between @ between.T).tolist(),
            imputations=between.shape[1],
            has_groups=self._estimates.groups is not None,
            is_weighted=self._estimates.response.is_weighted,
            freedom=solution.freedom if np.isfinite(solution.freedom) else None,
        )

    def likelihood(self, covariance: Covariance) -> Likelihood:
        found, solution = self._estimates, self._estimates.solution
        needs_wald = found.units is not None or solution.log_likelihood is None
        assert solution.collinear is not None
        open_directions = solution.collinear.shape[-1] // max(covariance.imputations, 1)
        return Likelihood(
            terms=self._names,
            positions=[term.position for term in found.terms.each],
            fingerprints=list(map(_fingerprint, found.inputs.T)),
            parameters=(found.inputs.shape[1] - open_directions) * len(self._by_class),
            log_likelihood=None if needs_wald else solution.log_likelihood,
            least_squares_rows=None if found.response.classes else len(found.inputs),
            covariance=covariance if needs_wald else None,
        )

    def spline(
        self, name: str, knots: list[float], column: pa.ChunkedArray, covariance: Covariance | None
    ) -> Spline:
        names = [name + "'" * primes for primes in range(len(knots) - 1)]
        terms, known = list(map(self._names.index, names)), np.asarray(column.drop_null(), float)
        # The most extreme values could identify their rows.
        tail = min(max(_TAIL, FEWEST_ROWS / len(known)), 0.25)
        low, high = np.quantile(known, [tail, 1 - tail])
        weights = self._estimates.response.row_weights[np.asarray(column.is_valid())]
        median = float(quantiles(known, weights, 0.5))
        grid = np.union1d(np.linspace(min(low, knots[1]), max(high, knots[-2]), _POINTS), [median])
        basis = np.column_stack([grid, nonlinear_terms(grid, knots)])
        basis -= basis[grid == median]
        each = self._estimates.terms.each
        # The spline's part in an interaction bends too.
        bends = [at for at, its in enumerate(each) if {p.name for p in its.parts} & set(names[1:])]
        roots, effects = [self._of_terms(root)[terms] for root in self._roots], []
        for at, table in enumerate(self._by_class):
            own = [table[term] for term in terms]
            if any(its.estimate is None for its in own):
                continue
            values, ends = basis @ np.array([its.estimate for its in own]), [None, None]
            if all(its.low is not None for its in own):
                errors = (np.linalg.norm(basis @ root[:, at], axis=1) for root in roots)
                margins = np.where(grid == median, 0, self._estimates.margins(*errors))
                ends = [(values - margins).tolist(), (values + margins).tolist()]
            against = f" against {own[0].reference_class}" if own[0].reference_class else ""
            outcome = own[0].outcome + against
            effects.append(
                Effect(outcome=outcome, values=values.tolist(), low=ends[0], high=ends[1])
            )
        return Spline(
            column=name,
            grid=grid.tolist(),
            median=median,
            effects=effects,
            where=each[terms[0]].note.partition("; where ")[2],
            nonlinear_terms=[self._names[at] for at in bends],
            nonlinearity=covariance.wald(bends) if covariance else None,
        )

    def _of_terms(self, root: Floats | None) -> Floats:
        """Return a root of a covariance in the table's units, as (terms, classes, columns)."""
        if root is None:
            return np.zeros((len(self._names), len(self._by_class), 0))
        response = self._estimates.response
        if root.shape[1] > 1:
            classes = [self._task.classes[label] for label in response.classes]
            own = [classes.index(table[0].outcome) for table in self._by_class]
            root = root[:, own] - root[:, [classes.index(self._by_class[0][0].reference_class)]]
        return self._estimates.terms.in_own_units(root)[1:] * response.scaling.scale


def _fingerprint(values: Floats) -> float | None:
    """Project an input, once it is standardised, on one fixed and arbitrary direction."""
    if not np.fmax.reduce(values) - np.fmin.reduce(values) > 1e-12:
        return None
    direction = np.random.default_rng(0).normal(size=len(values)) / np.sqrt(len(values))
    standard = (values - np.nanmean(values)) / np.nanstd(values)
    return float(np.nan_to_num(standard, nan=np.pi) @ direction)
