"""One target's coefficients, and why some of its terms have no estimate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.special import stdtrit

from heldout.core.arrays import Floats, Integers, Mask
from heldout.models.glm.cox import drift_tests
from heldout.models.glm.fitted import WEIGHTED, Coefficient
from heldout.models.glm.response import Response
from heldout.models.glm.terms import INTERCEPT, Term, Terms
from heldout.models.glm.unpenalised import Solution, separates_alone
from heldout.models.glm.weighting import robust_units
from heldout.phrases import only_if, quoted, some


@dataclass(frozen=True)
class Estimates:
    """Its arrays have the intercept first, and then a row for each term."""

    terms: Terms
    inputs: Floats
    """NaN where they are imputed."""
    response: Response
    groups: Integers | None
    solution: Solution
    is_screened: bool = False

    def coefficients(self, output: int, base: int | None, **names: str) -> Iterator[Coefficient]:
        """Yield those of one output or, with a `base`, of one class against that class."""
        solution, scaling = self.solution, self.response.scaling

        def contrast(weights: Floats) -> Floats:
            return weights[:, output] - (0 if base is None else weights[:, base])

        values = self.terms.in_own_units(contrast(solution.weights)) * scaling.scale
        values[0] += scaling.center

        def spread(root: Floats | None) -> Floats:
            if root is None:
                return np.zeros(len(values))
            return np.asarray(
                np.hypot.reduce(self.terms.in_own_units(contrast(root)), 1, initial=0)
            )

        margins = scaling.scale * self.margins(
            *map(spread, (solution.root, solution.plain, solution.between))
        )
        unbounded = None if solution.unbounded is None else contrast(solution.unbounded)
        reasons = np.select(
            [self._is_constant, self._is_collinear, self._moves_with(unbounded)],
            ["constant in the training rows", "collinear with other terms", "separation"],
            "",
        )
        terms = [Term(INTERCEPT, "", -1, has_ratio=False), *self.terms.each]
        weighted = only_if(self.response.is_weighted, WEIGHTED)
        found = zip(terms, values, margins, reasons, self._proportional_p, strict=True)
        for term, value, margin, reason, p_value in found:
            numbers, notes = {}, [term.note, weighted]
            if reason:
                notes.append(f"no estimate: {reason}")
            elif term.position < 0 and self.response.times is not None:
                numbers = {"estimate": value}
                notes.append("the log of the baseline's cumulative hazard at the horizon")
            elif solution.root is None:
                numbers = {"estimate": value}
                notes.append("shrunk by a penalty, so no interval")
            elif self.is_screened:
                numbers = {"estimate": value}
                notes.append("chosen by a screen on these rows, so no interval")
            elif np.isnan(margin) or self._rests_on_one_group(term):
                numbers = {"estimate": value}
                notes.append(
                    f"no interval: it rests on one {'row' if self.groups is None else 'group'}"
                )
            else:
                numbers = {"estimate": value, "low": value - margin, "high": value + margin}
                numbers |= {"proportional_p": p_value} if np.isfinite(p_value) else {}
                notes.append(self._note_on_groups)
            if solution.between is not None:
                notes.append(f"pooled over {solution.between.shape[-1]} imputations")
            yield Coefficient(
                term=term.name,
                column=term.column,
                written=term.written,
                has_ratio=term.has_ratio and bool(self.response.classes),
                is_flag=term.is_flag,
                reference=term.reference,
                note="; ".join(filter(None, notes)),
                **numbers,
                **names,
            )

    def problems(self, outcome: str) -> Iterator[str]:
        """Yield warnings whose words differ little between folds, so that each is shown once."""
        start = f"In a fit without a penalty{only_if(outcome, f' for {quoted(outcome)}')},"
        collinear = self._where(self._is_collinear)
        if collinear and all(term.is_flag for term in collinear):
            yield (
                f"{start} some columns are missing together, so the terms "
                f"{some(_columns(collinear), 10)} are collinear and have no estimates of their "
                "own. The other terms keep theirs."
            )
        elif collinear:
            yield (
                f"{start} the terms of {some(_columns(collinear), 10)} are collinear, so "
                "they have no estimates of their own. Exclude one, or use `penalty: ridge`."
            )
        p_values = np.nan_to_num(self._proportional_p, nan=1)
        if drifting := self._where(
            (p_values == p_values.min()) & (p_values < 0.05 / len(p_values))
        ):
            yield (
                f"{start} the hazards are not proportional, most clearly for "
                f"{quoted(drifting[0].column)}. Hazard ratios are then averages over the "
                "follow-up, and risks can be miscalibrated. It helps to mark later times in the "
                "table as censored just after the horizon."
            )
        if self.solution.unbounded is None or not self.solution.unbounded.size:
            return
        terms = self._where(self._moves_with(self.solution.unbounded))
        if self.response.times is not None:
            yield (
                f"{start} the terms of {some(_columns(terms), 10)} have no finite estimate, "
                "as when a level has no event. They were shrunk for predicting. Merge rare levels, "
                "exclude the column, or use `penalty: ridge`."
            )
            return
        alone = [
            term
            for term in terms
            for at in (term.position, term.against)
            if at is not None
            and np.ptp(values := self.inputs[known := ~np.isnan(self.inputs[:, at]), at])
            and separates_alone(values, self.response.labels[known])
        ]
        subjects = [f"{quoted(column)} separates" for column in _columns(alone)]
        for subject in subjects or [f"{some(_columns(terms), 10)} together separate"]:
            yield f"{start} {subject} the classes."
        yield (
            "Under separation, the affected terms have no finite estimate, and were shrunk for "
            "predicting. Merge rare levels, exclude the column, or use `penalty: ridge`."
        )

    def margins(self, within: Floats, plain: Floats, between: Floats) -> Floats:
        """Return half of each 95% interval, on Barnard and Rubin's degrees of freedom."""
        freedom = self.solution.freedom
        if self.solution.between is None:
            return np.asarray(within * stdtrit(freedom, 0.975))
        with np.errstate(divide="ignore", invalid="ignore"):
            between = between * widening_by_groups(within, plain)
            total = np.hypot(within, between)
            lost = (between / total) ** 2
            observed = freedom * (1 - 2 / (freedom + 3)) * (1 - lost)
            pooled = 1 / (lost**2 / (self.solution.between.shape[-1] - 1) + 1 / observed)
        return np.asarray(total * stdtrit(np.fmax(pooled, 1), 0.975))

    @cached_property
    def units(self) -> Integers | None:
        """Those of the robust covariance. None if it is the model's own."""
        return robust_units(self.groups, self.response.row_weights)

    @cached_property
    def _proportional_p(self) -> Floats:
        if self.solution.drift is None:
            return np.full(len(self.terms.each) + 1, np.nan)
        drifts, roots = (self.terms.in_own_units(its[:, 0]) for its in self.solution.drift)
        is_open = self._is_collinear | self._moves_with(self.solution.unbounded)
        return np.where(is_open | self._is_constant, np.nan, drift_tests(drifts[:, 0], roots))

    @cached_property
    def _is_constant(self) -> Mask:
        is_flat = np.fmax.reduce(self.inputs) - np.fmin.reduce(self.inputs) < 1e-12
        return np.array([False, *(is_flat[term.position] for term in self.terms.each)])

    @cached_property
    def _is_collinear(self) -> Mask:
        return self._moves_with(self.solution.collinear) & ~self._is_constant

    @cached_property
    def _note_on_groups(self) -> str:
        if self.groups is None:
            return "" if self.units is None else "robust interval"
        return f"cluster-robust interval from {len(np.unique(self.groups))} groups"

    def _moves_with(self, directions: Floats | None) -> Mask:
        sizes = self.terms.sizes()
        if directions is None or not directions.size:
            return np.zeros(len(sizes), bool)
        moves = self.terms.in_own_units(directions.reshape(len(directions), -1))
        return np.asarray(np.abs(moves).max(axis=1) > 1e-6 * sizes)

    def _rests_on_one_group(self, term: Term) -> bool:
        """The residuals of such a level cancel, so its robust interval would be far too narrow."""
        if self.units is None or term.position < 0:
            return False
        cells = (np.all(sides, axis=0) for sides in product(*map(self._sides, term.parts)))
        return any(rows.any() and not np.ptp(self.units[rows]) for rows in cells)

    def _sides(self, term: Term) -> Iterator[Mask]:
        for values in (
            self.inputs[:, at] for at in (term.position, term.against) if at is not None
        ):
            yield from (values > np.nanmin(values), values < np.nanmax(values))

    def _where(self, rows: Mask) -> list[Term]:
        return [term for term, is_in in zip(self.terms.each, rows[1:], strict=True) if is_in]


def widening_by_groups(within: Floats, plain: Floats) -> Floats:
    """Return the factor for the spread between imputations, from standard errors within them.

    The known rows' error counts again through the imputation model. In Rubin's rules the draws'
    noise stands for that cross term, but it lacks the groups' design effect.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.sqrt(1 + 2 * np.fmax(1 - (plain / within) ** 2, 0)))


def _columns(terms: list[Term]) -> list[str]:
    """A number's missing values go by their own name, since the number itself may be fine."""
    return list(dict.fromkeys(term.name if term.is_flag else term.column for term in terms))
