"""Missing inputs, which are NaN: multiple imputation for fitting, and their means for predicting.

`spans` says which inputs belong to each column of the table. They are missing together.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import pairwise_distances_argmin

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.disclosure import FEWEST_ROWS
from heldout.metrics.survival.follow_up import FollowUp
from heldout.models.glm.cox import fit_penalised_cox
from heldout.models.glm.design import Design, Imputer, pairwise_products, rows_by_pattern
from heldout.models.glm.response import Response
from heldout.models.glm.unpenalised import whitened

_ROUNDS, _ROUNDS_WITH_INTERACTIONS = 5, 2
_MOST_VALUES = 101
"""Beyond this, a column's values are merged with their neighbours. A category's levels all fit."""
_PRIOR_SPREAD = 2.5
"""Of a standardised log odds ratio. It keeps a level possible that the known rows rule out."""


def completions(
    inputs: Floats,
    row_weights: Floats,
    design: Design,
    outcomes: Sequence[Response],
    groups: Integers | None,
    count: int,
) -> Iterator[Floats]:
    """Yield the inputs with each gap drawn given its row's other inputs and outcome.

    Each completion has its own Bayesian bootstrap of the groups. Without one, all would share an
    imputation model, and the intervals would leave out its uncertainty.
    """
    random, products = np.random.default_rng(0), design.with_products(inputs)
    given = np.hstack([_as_predictors(its, products) for its in outcomes])
    codes = np.arange(len(inputs)) if groups is None else np.unique(groups, return_inverse=True)[1]
    redrawn = [
        (source, span)
        for source, span in design.missing_together.items()
        if np.isnan(inputs[:, span]).any()
        if design.interactions or _is_not_normal(inputs[:, span])
    ]
    # The chain knows no interaction, so what one column drew from it would mislead the next.
    redrawn *= _ROUNDS_WITH_INTERACTIONS if design.interactions and len(redrawn) > 1 else 1
    for _ in range(count):
        weights = random.exponential(size=codes.max() + 1)[codes] * row_weights
        filled = _chained(inputs, given, weights, random)
        for source, span in redrawn:
            own, others = inputs[:, span], [np.delete(filled, span, axis=1), given]
            for names in design.interactions:
                partners = [name for name in names if design.sources[name] != source]
                others.append(product := design.product(partners, filled))
                if len(partners) < len(names):
                    # Its relation to the outcome, and so its spread, depend on the partners.
                    others += [pairwise_products(product, given), product**2]
                    own = np.column_stack([own, own**2]) if own.shape[1] == 1 else own
            drawn = _from_known_values(own, np.column_stack(others), weights, random)
            filled[:, span] = drawn[:, : span.stop - span.start]
        yield filled


def fit_imputer(inputs: Floats, row_weights: Floats, spans: Sequence[slice]) -> Imputer:
    """Fit each input's regression on the other columns. No outcome is involved."""
    inputs, rows = inputs.copy(), len(inputs)
    for span in spans:
        # The regression on a level of one row would spell out that row's other values.
        own, is_kept = inputs[:, span], ~np.isnan(inputs[:, span.start])
        is_unusual = np.abs(own - np.median(own[is_kept], axis=0)) > 0
        is_kept &= ~is_unusual[:, is_unusual.sum(axis=0) < FEWEST_ROWS].any(axis=1)
        own[~is_kept] = np.nan
        if is_kept.sum() < FEWEST_ROWS:
            own[:] = 0
    random, count = np.random.default_rng(0), 3 if np.isnan(inputs).any() else 1
    filled = np.vstack(
        [_chained(inputs, np.empty((rows, 0)), row_weights, random) for _ in range(count)]
    )
    means = np.average(filled, 0, stacked := np.tile(row_weights, count))
    filled = (filled - means) * np.sqrt(stacked)[:, None]
    precision = np.linalg.inv(filled.T @ filled / count + np.eye(len(means)))
    slopes = np.zeros_like(precision)
    for span in spans:
        slopes[span] = -np.linalg.solve(precision[span, span], precision[span])
        slopes[span, span] = 0
    return Imputer(intercepts=(means - slopes @ means).tolist(), slopes=slopes.tolist())


def _as_predictors(response: Response, inputs: Floats) -> Floats:
    """Return the outcome as the imputation models take it.

    For Cox's model, White and Royston (2009) advise the event and Nelson and Aalen's hazard. With
    strong predictors that weakens hazard ratios, so each row's own cumulative hazard is added, from
    a model of the complete inputs.
    """
    if response.times is None:
        return response.values.T
    follow_up, events = FollowUp(response.times), response.values[0]
    complete = np.where(np.isnan(inputs).any(axis=0), 0, inputs)
    model = fit_penalised_cox(complete, response.times, response.horizon, 0, 1 / len(inputs))
    linear = complete @ model.weights[1:, 0]
    relative, steps = np.exp(linear - linear.max()), follow_up.step_of_row + 1
    own = follow_up.cumulative_hazards(relative)[steps] * relative
    common = follow_up.cumulative_hazards()[steps]
    return np.column_stack([events, common, own, np.log1p(own), events * np.log1p(own)])


def _chained(inputs: Floats, given: Floats, weights: Floats, random: np.random.Generator) -> Floats:
    """Fill every gap by chained linear regressions with normal errors.

    Inputs that are missing together are drawn as uncorrelated components. A chain would take
    hundreds of rounds to move two inputs that nearly determine each other.
    """
    filled, is_missing = inputs.copy(), np.isnan(inputs)
    if not is_missing.any():
        return filled
    sets = rows_by_pattern(is_missing.T)
    parts, maps = [], []
    for gaps, columns in sets:
        known = inputs[~gaps][:, columns]
        onto = whitened(known)[0][1:, 1:]
        parts.append((inputs[:, columns] - known.mean(axis=0)) @ onto)
        maps.append((known.mean(axis=0), np.linalg.pinv(onto)))
    table = np.column_stack([*parts, inputs[:, ~is_missing.any(axis=0)], given, weights])
    imputer = IterativeImputer(
        _WeightedRegression(),
        sample_posterior=True,
        max_iter=_ROUNDS if np.isnan(table).any(axis=0).sum() > 1 else 1,
        skip_complete=True,
        random_state=random.integers(2**31),
    )
    drawn = np.split(imputer.fit_transform(table), np.cumsum([p.shape[1] for p in parts]), axis=1)
    for (gaps, columns), part, (means, back) in zip(sets, drawn[:-1], maps, strict=True):
        filled[np.ix_(gaps, columns)] = means + part[gaps] @ back
    return filled


class _WeightedRegression(BaseEstimator):  # type: ignore[misc]
    """Least squares. The imputer passes on no weights, so they come as the last column.

    Its default, `BayesianRidge`, would shrink the outcome's part, and so the coefficients.
    """

    def fit(self, table: Floats, values: Floats) -> Self:
        design, weights = _with_intercept(table[:, :-1]), table[:, -1]
        inverse = np.linalg.pinv((design.T * weights) @ design, 1e-11, hermitian=True)
        self.slopes_ = inverse @ (design.T @ (weights * values))
        leverages = weights * ((design @ inverse) * design).sum(axis=1)
        squares = (values - design @ self.slopes_) ** 2 / np.maximum(1 - leverages, 1e-6)
        self.spread_ = np.sqrt(np.average(squares, weights=weights))
        return self

    def predict(self, table: Floats, return_std: bool) -> tuple[Floats, Floats]:
        return _with_intercept(table[:, :-1]) @ self.slopes_, np.full(len(table), self.spread_)


def _is_not_normal(inputs: Floats) -> bool:
    """Whether a column is a category or a 0/1 number, or has several terms, as a spline does."""
    known = inputs[~np.isnan(inputs[:, 0])]
    varying = known[:, np.ptp(known, axis=0) > 0]
    return varying.shape[1] > 1 or len(np.unique(varying)) == 2


def _from_known_values(
    inputs: Floats, others: Floats, weights: Floats, random: np.random.Generator
) -> Floats:
    """Draw one column's gaps from its known values, by Chen, Xie and Qian's (2011) model.

    A value's log-odds are its own constant, plus its inputs times a linear function of the
    others. For a category that is multinomial regression. For a spline it keeps a curved effect,
    which a linear imputation would flatten.
    """
    known: Mask = ~np.isnan(inputs[:, 0])
    own = (inputs[known] - inputs[known].mean(axis=0)) @ whitened(inputs[known])[0][1:, 1:]
    distinct = own[np.unique(inputs[known], axis=0, return_index=True)[1]]
    anchors = distinct[
        np.unique(np.linspace(0, len(distinct) - 1, _MOST_VALUES).round()).astype(int)
    ]
    nearest = pairwise_distances_argmin(own, anchors)
    _, codes, counts = np.unique(nearest, return_inverse=True, return_counts=True)
    basis = np.column_stack([np.bincount(codes, its) / counts for its in own.T])
    others = (others - others.mean(axis=0)) @ whitened(others)[0][1:, 1:]
    design, weights = others[known], weights[known]
    units = np.append(counts, np.full(design.shape[1] * basis.shape[1], len(codes))) ** -0.5

    def scores(flat: Floats, rows: Floats) -> Floats:
        slopes = flat[len(counts) :].reshape(rows.shape[1], basis.shape[1])
        return np.asarray(np.log(counts) + flat[: len(counts)] + rows @ slopes @ basis.T)

    def objective(steps: Floats) -> tuple[float, Floats]:
        flat, truth = steps * units, (np.arange(len(codes)), codes)
        log_p = log_softmax(scores(flat, design), axis=1)
        errors = np.exp(log_p) * weights[:, None]
        errors[truth] -= weights
        prior = np.append(np.zeros(len(counts)), flat[len(counts) :]) / _PRIOR_SPREAD**2
        gradient = np.append(errors.sum(axis=0), design.T @ (errors @ basis)) + prior
        return float(prior @ flat / 2 - weights @ log_p[truth]), gradient * units

    options: Any = {"gtol": 0.01, "ftol": 0, "maxiter": 200}
    found = minimize(objective, 0 * units, jac=True, method="L-BFGS-B", options=options)
    shares = softmax(scores(found.x * units, others[~known]), axis=1)
    drawn = random.multinomial(1, shares).argmax(axis=1)
    donors = (counts.cumsum() - counts)[drawn] + random.integers(counts[drawn])
    filled = inputs.copy()
    filled[~known] = inputs[known][np.argsort(codes, kind="stable")[donors]]
    return filled


def _with_intercept(table: Floats) -> Floats:
    return np.column_stack([np.ones(len(table)), table])
