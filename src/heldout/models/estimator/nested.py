"""The estimators inside an estimator, and lending them a job's threads where the user set none.

The threads go to the innermost estimators, so that they never multiply. They are taken back
afterwards, so that a stored estimator follows the job that loads it.
"""

import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs, parallel_config

BOOSTERS = ("xgboost", "lightgbm", "catboost")
_KEYS = ("n_jobs", "nthread", "num_threads", "thread_count")
# Left unset, these take every core of the machine. For the others, unset means one.
_BOOSTER_CLASSES = ("XGBModel", "LGBMModel", "CatBoost")
# Their threads would share a random generator. LogisticRegression also deprecates n_jobs.
_SERIAL = ("LogisticRegression", "CalibratedClassifierCV", "LatentDirichletAllocation")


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


@contextmanager
def fitting_on(threads: int, estimator: Any) -> Iterator[None]:
    parts = list(parts_of(estimator))
    users = [part for part, _ in parts if _count(part) is not None]
    lent = set()
    for part, share in _shares(parts, threads):
        if is_a(part, "CatBoost"):
            if _count(part) is None and not part.is_fitted():
                part.set_params(thread_count=share)
        elif _is_free(part) and (is_a(part, *_BOOSTER_CLASSES) or (share > 1 and _can_share(part))):
            _set_jobs(part, share)
            lent.add((type(part), share))
    # joblib's processes would each copy the rows, and could not import the user's file.
    is_ours = all(_count(part) == 1 or is_a(part, *_BOOSTER_CLASSES) for part in users)
    with parallel_config(prefer="threads") if is_ours else nullcontext():
        yield
    for part, _ in parts_of(estimator):  # Now with the copies that were fitted.
        was_lent = any(type(part) is kind and part.n_jobs == share for kind, share in lent)
        if was_lent and not any(part is own for own in users):
            _set_jobs(part, None)


@contextmanager
def predicting_on(threads: int, estimator: Any) -> Iterator[None]:
    """No prediction depends on the number of threads, or on which of them ends first."""
    with ExitStack() as undo:
        for part, share in _shares(list(parts_of(estimator)), threads):
            name = "predict_proba" if hasattr(part, "predict_proba") else "predict"
            method: Any = getattr(part, name, None)
            if is_a(part, "CatBoost"):  # It takes the number with each call.
                if "thread_count" in inspect.signature(method).parameters:
                    setattr(part, name, partial(method, thread_count=share))
                    undo.callback(delattr, part, name)
            elif is_a(part, *_BOOSTER_CLASSES, "NeighborsBase") and _is_free(part):
                _set_jobs(part, share)
                undo.callback(_set_jobs, part, None)
            elif method and _adds_up_trees(part):
                # With n_jobs, a forest adds its trees in the order in which they end.
                own = _count(part)
                blocks = share if own is None else effective_n_jobs(own)
                if blocks > 1:
                    setattr(part, name, partial(_by_rows, method, blocks))
                    undo.callback(delattr, part, name)
                    _set_jobs(part, None)
                    undo.callback(_set_jobs, part, own)
        yield


def _shares(parts: list[tuple[Any, tuple[Any, ...]]], threads: int) -> list[tuple[Any, int]]:
    """Inside an estimator that the user made parallel, each part gets one thread."""
    return [
        (part, threads if all(_count(outer) in (None, 1) for outer in around) else 1)
        for part, around in parts
    ]


def _count(part: Any) -> Any:
    own = (
        part.get_params()
        if is_a(part, *_BOOSTER_CLASSES)
        else {"n_jobs": getattr(part, "n_jobs", None)}
    )
    return next((own[key] for key in _KEYS if own.get(key) is not None), None)


def _is_free(part: Any) -> bool:
    return "n_jobs" in getattr(part, "__dict__", ()) and _count(part) is None


def _can_share(part: Any) -> bool:
    return not is_a(part, *_SERIAL) and not any(map(is_estimator, part.get_params().values()))


def _adds_up_trees(part: Any) -> bool:
    is_bagged = is_a(part, "BaseBagging") and _is_free(part) and _can_share(part)
    return is_bagged or is_a(part, "BaseForest")


def _set_jobs(part: Any, threads: int | None) -> None:
    part.n_jobs = threads
    if threads and is_a(part, "XGBModel") and part.__sklearn_is_fitted__():
        part.get_booster().set_param("nthread", threads)


def _by_rows(predict: Callable[..., Any], threads: int, inputs: Any, **options: Any) -> Any:
    if not isinstance(inputs, np.ndarray) or len(inputs) < threads:
        return predict(inputs, **options)
    with ThreadPoolExecutor(threads) as pool:
        blocks = pool.map(partial(predict, **options), np.array_split(inputs, threads))
        return np.concatenate(list(blocks))
