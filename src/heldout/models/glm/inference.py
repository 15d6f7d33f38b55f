"""A glm's run.json: what its tests and plots need. No export has it."""

from typing import Literal, Self

import numpy as np
from scipy.special import chdtrc, fdtrc

from heldout.models.learner import Run
from heldout.storage.records import Record

Method = Literal[
    "likelihood ratio",
    "F",
    "Wald",
    "robust Wald",
    "pooled Wald",
    "pooled robust Wald",
    "weighted robust Wald",
    "pooled weighted robust Wald",
]


class JointTest(Record):
    """Of several terms at once. The statistic is F if it has `df_error`, and else chi-square."""

    method: Method
    statistic: float | None = None
    df: int | None = None
    df_error: float | None = None
    p_value: float | None = None
    note: str = ""
    """Why there is no statistic."""

    @classmethod
    def of(cls, method: Method, chi_square: float, df: int, df_error: float = np.inf) -> Self:
        if np.isinf(df_error):
            return cls(method=method, statistic=chi_square, df=df, p_value=chdtrc(df, chi_square))
        f = chi_square / df
        return cls(
            method=method, statistic=f, df=df, df_error=df_error, p_value=fdtrc(df, df_error, f)
        )


class Covariance(Record):
    """Of the terms, with all of a term's classes in a row. The intercepts are left out."""

    estimates: list[list[float] | None]
    """None for a term that has no interval."""
    within: list[list[float]]
    between: list[list[float]] | None
    """What imputations add."""
    imputations: int
    has_groups: bool
    is_weighted: bool = False
    freedom: float | None

    def wald(self, terms: list[int]) -> JointTest:
        """Test that these terms are all zero. Under imputation, this is Li and others' D1."""
        method = self._method
        if not all(known := [self.estimates[at] for at in terms]):
            return JointTest(method=method, note="a term has no interval")
        values = np.array(known)
        rows = (np.array(terms)[:, None] * values.shape[1] + np.arange(values.shape[1])).ravel()
        within, df = np.array(self.within)[np.ix_(rows, rows)], len(rows)
        freedom, errors = self.freedom or np.inf, np.sqrt(within.diagonal())
        if not errors.all() or np.linalg.cond(within / errors / errors[:, None]) > 1e12:
            why = "too few groups for so many terms" if self.has_groups else "the fit is exact"
            return JointTest(method=method, note=why)
        chi_square = float(values.ravel() @ np.linalg.solve(within, values.ravel()))
        # As in Hotelling's test, a robust covariance is itself a sample's.
        if self.has_groups or self.is_weighted:
            if df > freedom:
                return JointTest(method=method, note="too few groups for so many terms")
            chi_square, freedom = chi_square * (freedom - df + 1) / freedom, freedom - df + 1
        if self.between is not None:
            added = (
                np.trace(np.linalg.solve(within, np.array(self.between)[np.ix_(rows, rows)])) / df
            )
            added, count = max(added, 1e-12), df * (self.imputations - 1)
            of_draws = 4 + (count - 4) * (1 + (1 - 2 / count) / added) ** 2
            observed = freedom * (1 - 2 / (freedom + 3)) / (1 + added)
            chi_square, freedom = chi_square / (1 + added), 1 / (1 / of_draws + 1 / observed)
        return JointTest.of(method, chi_square, df, freedom)

    @property
    def _method(self) -> Method:
        if self.is_weighted:
            return "weighted robust Wald" if self.between is None else "pooled weighted robust Wald"
        if self.between is None:
            return "robust Wald" if self.has_groups else "Wald"
        return "pooled robust Wald" if self.has_groups else "pooled Wald"


class Likelihood(Record):
    """What shows whether one fit is nested in another, and what the other adds."""

    terms: list[str]
    positions: list[int]
    """Of each term's input."""
    fingerprints: list[float | None]
    """Of each input's values in the training rows, unless it is constant. They hold in any unit,
    under any name and with any reference level."""
    parameters: int
    """Those that the rows determine, without the intercepts."""
    log_likelihood: float | None
    """None with groups, weights or imputations, which need the `covariance`."""
    least_squares_rows: int | None
    covariance: Covariance | None


class Effect(Record):
    """A spline's linear predictor along its column, minus that at the median."""

    outcome: str
    values: list[float]
    low: list[float] | None
    high: list[float] | None


class Spline(Record):
    column: str
    grid: list[float]
    median: float
    effects: list[Effect]
    """One, or one for each class but the reference."""
    where: str
    """Where the effects hold, if an interaction lets them differ elsewhere."""
    nonlinear_terms: list[str]
    nonlinearity: JointTest | None
    """None under a penalty or a screen."""


class Inference(Record):
    outcome: str
    """The target, if there are several."""
    likelihood: Likelihood | None
    """None under a penalty or a screen."""
    splines: list[Spline]


class GlmRun(Run):
    inferences: list[Inference] = []
