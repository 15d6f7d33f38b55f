"""Which glms are nested in which, and the test of what the larger one adds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations, product

from heldout.models.glm.inference import Inference, JointTest, Likelihood

Inferences = Mapping[str, Sequence[Inference]]
"""By model, for each target. All come from the same training rows."""


@dataclass(frozen=True)
class NamedTest:
    model: str
    against: str
    """The nested model or, for a spline, "a straight line"."""
    outcome: str
    terms: list[str]
    test: JointTest


def all_tests(models: Inferences) -> list[NamedTest]:
    return [*nested_tests(models), *nonlinearity_tests(models)]


def nested_tests(models: Inferences) -> Iterator[NamedTest]:
    for name, other in permutations(models, 2):
        for own, its in product(models[name], models[other]):
            large, small = own.likelihood, its.likelihood
            if large and small and own.outcome == its.outcome and (added := _added(large, small)):
                terms = [large.terms[at] for at in added]
                yield NamedTest(name, other, own.outcome, terms, _test(large, small, added))


def nonlinearity_tests(models: Inferences) -> Iterator[NamedTest]:
    for name, own in ((name, own) for name, targets in models.items() for own in targets):
        for its in own.splines:
            if test := its.nonlinearity:
                yield NamedTest(name, "a straight line", own.outcome, its.nonlinear_terms, test)


def _added(large: Likelihood, small: Likelihood) -> list[int]:
    """Return the terms that one has beyond the other's, if it has all of those."""
    ours, theirs = large.fingerprints, small.fingerprints
    if large.parameters <= small.parameters or any(_is_beyond(its, ours) for its in theirs):
        return []
    return [term for term, at in enumerate(large.positions) if _is_beyond(ours[at], theirs)]


def _is_beyond(own: float | None, others: Sequence[float | None]) -> bool:
    return own is not None and all(its is None or abs(own - its) > 1e-9 for its in others)


def _test(large: Likelihood, small: Likelihood, added: list[int]) -> JointTest:
    df = large.parameters - small.parameters
    if large.covariance:
        test = large.covariance.wald(added)
        note = "the two models code a column differently. Give both the same `reference`"
        return test if test.df in (None, df) else JointTest(method=test.method, note=note)
    if large.log_likelihood is None or small.log_likelihood is None:
        note = (
            "only the smaller model takes some rows for copies. Set split.duplicates: independent"
        )
        return JointTest(method="likelihood ratio", note=note)
    ratio = max(2 * (large.log_likelihood - small.log_likelihood), 0)
    if rows := large.least_squares_rows:  # There the ratio has an exact distribution.
        left = rows - 1 - large.parameters
        return JointTest.of("F", left * math.expm1(ratio / rows), df, left)
    return JointTest.of("likelihood ratio", ratio, df)
