"""Getting the rows' weights to every part of an estimator that learns from the outcome."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from itertools import chain, pairwise
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils import get_tags

from heldout.core.arrays import Floats
from heldout.errors import HeldoutError
from heldout.models.estimator.nested import is_a, parts_of

_KEY = "sample_weight"


@contextmanager
def weighting(estimator: Any, weights: Floats | None) -> Iterator[dict[str, Floats]]:
    """Yield the keywords for its `fit`, or refuse a part that would learn without the weights."""
    if weights is None:
        yield {}
        return
    # What is inside any other estimator is that one's own concern.
    parts = [(its, around) for its, around in parts_of(estimator) if all(map(_routes, around))]
    learners = [(its, around) for its, around in parts if _learns(its)]
    for part, _ in learners:
        wraps = _routes(part) and any(around and _learns(its) for its, around in parts_of(part))
        if not (wraps or _takes_weights(part.fit)):
            raise _refusal(
                f"{type(part).__name__}.fit has no parameter {_KEY}",
                "Replace it with an estimator that has one, or remove the model",
            )
    involved = (its for part, around in learners for its in (*around, part))
    if all(is_a(its, "Pipeline") or not _routes(its) for its in involved):
        # By the steps' names, which also serves estimators that know nothing of routing.
        ends = (its for its in learners if not _routes(its[0]))
        yield {_keyword(*around, part): weights for part, around in ends}
        return
    with config_context(enable_metadata_routing=True):
        for part, _ in parts:
            _request(part)
        yield {_KEY: weights}
    # A request refers back to its owner, which skops can't store.
    for part, _ in parts_of(estimator):
        held = (its.values() if isinstance(its, dict) else [its] for its in vars(part).values())
        for owner in [part, *chain.from_iterable(held)]:
            if "_metadata_request" in getattr(owner, "__dict__", ()):
                del owner._metadata_request


def _knows_routing(part: Any) -> bool:
    return is_a(part, "BaseEstimator") and not is_a(part, "_RoutingNotSupportedMixin")


def _routes(part: Any) -> bool:
    """Say whether it passes keywords on to the estimators or scorers inside it."""
    plain = BaseEstimator.get_metadata_routing
    return _knows_routing(part) and type(part).get_metadata_routing is not plain


def _learns(part: Any) -> bool:
    """A step that only scales or encodes the inputs needs no weights."""
    if hasattr(part, "predict") or is_a(part, "_BaseFilter"):
        return True
    return is_a(part, "BaseEstimator") and bool(get_tags(part).target_tags.required)


def _takes_weights(function: Any) -> bool:
    return _KEY in inspect.signature(function).parameters


def _keyword(*path: Any) -> str:
    names = (
        next(name for name, step in outer.steps if step is inner) for outer, inner in pairwise(path)
    )
    return "__".join([*names, _KEY])


def _request(part: Any) -> None:
    if _learns(part) and not _knows_routing(part):
        raise _refusal(
            f"scikit-learn can't route weights to {type(part).__name__} inside another estimator",
            "Use it alone or in a plain Pipeline, with heldout's `grid` for any search",
        )
    for name in ("set_fit_request", "set_score_request"):
        if (request := getattr(part, name, None)) and _takes_weights(request):
            request(sample_weight=_learns(part) or _routes(part))
    if is_a(part, "LogisticRegressionCV", "RFECV"):  # Their default scorers ask for no weights.
        part.scoring = _weighted(part._get_scorer(), part)
    elif _routes(part) and (scoring := getattr(part, "scoring", None)):
        part.scoring = _weighted(scoring, part)


def _weighted(scoring: Any, part: Any) -> Any:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted(its, part) for name, its in scoring.items()}
    scorer = deepcopy(get_scorer(scoring))
    if not (hasattr(scorer, "_score_func") and _takes_weights(scorer._score_func)):
        raise _refusal(
            f"the scoring of {type(part).__name__} can't take weights",
            f"Name another, or use make_scorer on a function that has a parameter {_KEY}",
        )
    return scorer.set_score_request(sample_weight=True)


def _refusal(problem: str, way_out: str) -> HeldoutError:
    return HeldoutError(f"data.weight is set, and {problem}. {way_out}.")
