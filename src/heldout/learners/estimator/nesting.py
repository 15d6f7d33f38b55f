"""The estimators inside an estimator: a pipeline's steps, a search's candidates, fitted copies."""

from collections.abc import Iterator
from typing import Any

BOOSTERS = ("xgboost", "lightgbm", "catboost")


def parts_of(estimator: Any) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Yield the estimator and each one inside it, once, with those that enclose it."""
    seen: set[int] = set()
    stack: list[tuple[Any, tuple[Any, ...]]] = [(estimator, ())]
    while stack:
        value, around = stack.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if is_estimator(value):
            yield value, around
            around = (*around, value)
        stack += ((inner, around) for inner in _held_by(value))


def libraries_of(estimator: Any) -> set[str]:
    classes = (kind for part, _ in parts_of(estimator) for kind in type(part).__mro__)
    return {kind.__module__.partition(".")[0] for kind in classes}


def is_estimator(value: Any) -> bool:
    return not isinstance(value, type) and all(
        hasattr(value, name) for name in ("fit", "get_params", "set_params")
    )


def is_a(part: Any, *names: str) -> bool:
    """Say whether it inherits from a class of one of these names, which needn't be installed."""
    return any(base.__name__ in names for base in type(part).__mro__)


def _held_by(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return list(value.values())
    # CalibratedClassifierCV keeps its fitted copies in objects that only predict.
    if is_estimator(value) or hasattr(value, "predict_proba"):
        return list(getattr(value, "__dict__", {}).values())
    return []
