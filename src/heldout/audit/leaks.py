"""Warnings about features that give the target away."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from heldout.audit.inspected import Inspected, as_numbers, neighbours
from heldout.core.arrays import Floats, Mask
from heldout.core.schema import Finding
from heldout.phrases import quoted, some

_MIX_R2 = 0.99
_MIX_FEATURES = 300
_ADVICE = "If it is not known at the time of a prediction, list it in data.exclude."


def single_features(inspected: Inspected) -> Iterator[Finding]:
    """If rows that are next to each other in a feature share their label, it predicts it."""
    schema = inspected.samples.schema
    almost_perfect = 0.9 if schema.task.classes else 0.95
    for names, kind, values in inspected.features():
        first, second, equal = neighbours(values)
        # Rows of one patient share a height and an outcome, and that is no prediction.
        telling = ~equal | (inspected.units[first] != inspected.units[second])
        equal &= telling
        share = equal.sum(axis=1, keepdims=True) / telling.sum(axis=1, keepdims=True).clip(min=1)
        # Categories have no order, and among few values the steps between them would count.
        if kind == "categorical":
            counted = equal & (share >= 0.5)
        else:
            counted = np.where(share >= 0.75, equal, telling)
        for name in compress(names, inspected.likenesses(first, second, counted) >= almost_perfect):
            yield Finding(
                check="target_leak",
                count=1,
                columns=[name],
                message=f"{quoted(name)} alone predicts the target almost perfectly. {_ADVICE}",
            )


def mixable(inspected: Inspected) -> list[str]:
    """Return the features that `linear_mix` examines."""
    schema, train = inspected.samples.schema, inspected.in_train
    names = [name for name, kind in schema.features.items() if kind == "numeric"]
    is_possible = len(names) > 1 and min(train.sum(), (~train).sum()) >= 5
    return names if is_possible and schema.task.predicts_a_mean else []


def linear_mix(inspected: Inspected) -> Iterator[Finding]:
    """Fit a line on training rows and, if it all but solves validation, name its main terms."""
    samples, train = inspected.samples, inspected.in_train
    if not (names := mixable(inspected)):
        return
    target = _standardised(inspected.labels, train)

    def column(name: str) -> Floats:
        return _standardised(as_numbers(samples.table[name]), train)

    names.sort(key=lambda name: -abs(column(name)[train] @ target[train]))
    names = names[: min(_MIX_FEATURES, int(train.sum()) // 2)]
    inputs = np.column_stack([column(name) for name in names])
    weights, r2 = _fit(inputs, target, train)
    if r2 < _MIX_R2:
        return

    # The fewest terms that leave little more error than all of them do.
    enough = max(_MIX_R2, 1 - 10 * (1 - r2) - 1e-9)
    order = np.argsort(-np.abs(weights))
    sizes = range(1, min(len(names), 10))
    fits = (size for size in sizes if _fit(inputs[:, order[:size]], target, train)[1] >= enough)
    columns = sorted(names[position] for position in order[: next(fits, len(names))])
    if len(columns) > 1:
        yield Finding(
            check="linear_leak",
            count=len(columns),
            columns=columns,
            message=f"A linear mix of {some(columns, 10)} predicts the target almost perfectly "
            f"(validation R2 {r2:.4f}). List any that is not known at the time of a prediction "
            "in data.exclude.",
        )


def _standardised(values: Floats, train: Mask) -> Floats:
    known = values[train & ~np.isnan(values)]
    if not len(known) or known.min() == known.max():
        return np.zeros(len(values))
    unit = np.abs(known).max()
    scaled = (values / unit - (known / unit).mean()) / (known / unit).std()
    return np.asarray(np.nan_to_num(scaled).clip(-1e6, 1e6))


def _fit(inputs: Floats, target: Floats, train: Mask) -> tuple[Floats, float]:
    weights = np.linalg.lstsq(inputs[train], target[train])[0].astype(np.float64)
    spread = target[~train].var()
    errors = target[~train] - inputs[~train] @ weights
    return weights, float(1 - (errors**2).mean() / spread) if spread else 0.0
