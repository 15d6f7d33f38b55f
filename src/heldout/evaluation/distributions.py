"""One column's distribution in each of some groups of rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats
from heldout.data.columns import type_of
from heldout.data.disclosure import OTHER, nameable_levels, periods_of
from heldout.evaluation.characteristics import Characteristic, Distribution

_LEVELS = 12
_FEW_NUMBERS = 6
_SKEWED = 1.0
_YEARS = (1800, 2200)


def characteristic(
    name: str, groups: Sequence[pa.ChunkedArray], *, is_target: bool = False
) -> Characteristic:
    """All groups get the same levels and the same kind of summary."""
    known = [group.drop_null() for group in groups]
    together = pa.chunked_array([c for its in known for c in its.chunks], groups[0].type)
    kind, is_whole, difference = type_of(together), False, None
    found: list[dict[str, Any]]
    if kind == "numeric":
        values = np.asarray(together)
        is_whole = bool((values == values.round()).all())
    if kind == "categorical" or (is_whole and len(pc.unique(together)) <= _FEW_NUMBERS):
        shown_as, counts = "counts", _counts(known, together, is_target)
        found = [{"counts": its} for its in counts]
        difference = _between_shares(*counts[-2:]) if len(groups) > 1 else None
    elif kind == "numeric":
        are_years = is_whole and _YEARS[0] <= values.min() and values.max() <= _YEARS[1]
        shown_as = "median" if are_years or abs(_skewness(values)) > _SKEWED else "mean"
        numbers = [_numbers(np.asarray(its)) for its in known]
        found = [{"numbers": its} for its in numbers]
        difference = _between_means(*numbers[-2:]) if len(groups) > 1 else None
    else:
        shown_as, found = "ends", [{"ends": _ends(its, together)} for its in known]
    return Characteristic(
        column=name,
        is_target=is_target,
        shown_as=shown_as,
        is_whole=is_whole,
        groups=[
            Distribution(missing=group.null_count, **its)
            for group, its in zip(groups, found, strict=True)
        ],
        difference=difference,
    )


def _counts(
    groups: Sequence[pa.ChunkedArray], together: pa.ChunkedArray, is_target: bool
) -> list[dict[str, int]]:
    totals = pc.value_counts(together)
    distinct = len(totals)
    if not is_target:  # Groups can overlap, so a level needs enough rows in one of them.
        common = pa.concat_arrays(list(map(nameable_levels, groups)))
        totals = totals.filter(pc.is_in(totals.field("values"), common))
    order = pc.sort_indices(totals, [("counts", "descending"), ("values", "ascending")])
    levels = totals.field("values").take(order[:_LEVELS]).sort()
    names = [its if isinstance(its, str) else f"{its:.0f}" for its in levels.to_pylist()]
    found = []
    for group in groups:
        positions = np.asarray(pc.index_in(group, levels).fill_null(len(levels)), np.intp)
        *sizes, others = np.bincount(positions, minlength=len(levels) + 1).tolist()
        found.append(dict(zip(names, sizes, strict=True)))
        if distinct > len(levels):
            found[-1][OTHER] = found[-1].get(OTHER, 0) + others
    return found


def _numbers(values: Floats) -> dict[str, float]:
    if not len(values):
        return {}
    unit = np.abs(values).max() or 1  # Keeps the squares from overflowing.
    quartiles = 2 * np.quantile(values / 2, [0.25, 0.5, 0.75])
    found = dict(zip(("q1", "median", "q3"), quartiles.tolist(), strict=True))
    found["mean"] = float(unit * (values / unit).mean())
    return found | ({"sd": float(unit * (values / unit).std(ddof=1))} if len(values) > 1 else {})


def _skewness(values: Floats) -> float:
    centred = (scaled := values / np.abs(values).max()) - scaled.mean()
    return float((centred**3).mean() / centred.std() ** 3) if centred.std() else 0.0


def _ends(times: pa.ChunkedArray, together: pa.ChunkedArray) -> tuple[str, str] | None:
    if not len(times):
        return None
    if type_of(times) == "date":
        periods = np.asarray(times).astype(periods_of(together).dtype)
        return str(periods.min()), str(periods.max())
    first, last = (end.isoformat() for end in pc.min_max(times).as_py().values())
    return first, last


def _between_means(first: dict[str, float], second: dict[str, float]) -> float | None:
    if "sd" not in first or "sd" not in second or not (sd := math.hypot(first["sd"], second["sd"])):
        return None
    return abs(first["mean"] / sd - second["mean"] / sd) * math.sqrt(2)


def _between_shares(*counts: dict[str, int]) -> float | None:
    """Yang and Dalton's difference: the Mahalanobis distance between the levels' shares."""
    sizes = np.array([list(its.values()) for its in counts], float)
    if not sizes.sum(axis=1).all():
        return None
    first, second = sizes / sizes.sum(axis=1, keepdims=True)
    if not first @ second:
        return None  # With no level in common, it is infinite.
    covariance = sum(np.diag(its) - np.outer(its, its) for its in (first, second)) / 2
    squared = (first - second) @ np.linalg.pinv(covariance, 1e-10) @ (first - second)
    return math.sqrt(max(squared, 0))
