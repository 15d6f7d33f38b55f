"""Warnings about features that differ between training rows and the rest."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pyarrow.compute as pc

from heldout.audit.inspected import Inspected
from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.samples import Samples
from heldout.core.schema import Finding
from heldout.phrases import counted, quoted, some

_STRONG_SHIFT = 0.25


def unseen_categories(
    train: Samples, train_rows: Mask, others: Samples, rows: Mask
) -> Iterator[Finding]:
    """Count the `rows` of `others` whose category is in none of the `train_rows`."""
    for name, kind in train.schema.features.items():
        if kind != "categorical":
            continue
        seen = pc.unique(train.table[name].filter(train_rows))
        column = others.table[name].filter(rows).drop_null()
        unseen = column.filter(pc.invert(pc.is_in(column, seen)))
        # A column with a new value in nearly every row gets the warning for identifiers.
        if len(unseen) and len(seen) < max(20, 0.95 * train_rows.sum()):
            yield Finding(
                check="unseen_categories",
                count=len(unseen),
                columns=[name],
                message=f"In {quoted(name)}, {counted(len(unseen), 'row has', 'rows have')} a "
                "category that no training row has. Models treat it as a rare one.",
                examples=f"Unseen: {some(pc.unique(unseen)[:4].to_pylist(), 3)}.",
            )


def shifted_features(inspected: Inspected) -> Iterator[Finding]:
    """Compare the two distributions, less what chance could give."""
    train = inspected.in_train
    noise = np.sqrt(1 / train.sum() + 1 / (~train).sum())
    weights = np.where(train, 1 / train.sum(), -1 / (~train).sum())
    shifted: list[str] = []
    for names, kind, values in inspected.features():
        ranks = _dense_ranks(values)
        # Each distinct value's share of the training rows, less its share of the others.
        gaps = [np.asarray(np.bincount(its, weights), np.float64) for its in ranks]
        if kind == "categorical":
            distances = [_moved(*pair, noise) for pair in zip(gaps, ranks, strict=True)]
        else:
            distances = [np.abs(its.cumsum()).max() for its in gaps]
        # Kolmogorov's bound at p = 0.001
        shifted += compress(names, np.array(distances) > _STRONG_SHIFT + 1.95 * noise)
    if shifted:
        yield Finding(
            check="shift",
            count=len(shifted),
            columns=shifted,
            message=f"Training and validation rows differ strongly in {some(shifted, 10)}. "
            "Models will have to extrapolate.",
        )


def _moved(gaps: Floats, ranks: Integers, noise: float) -> float:
    """Return the share of rows that would have to move, less its mean without any shift."""
    expected = noise * np.sqrt(np.bincount(ranks) / len(ranks) / (2 * np.pi)).sum()
    return float(max(np.abs(gaps).max(), np.abs(gaps).sum() / 2 - expected))


def _dense_ranks(values: Floats) -> Integers:
    """Number each feature's distinct values in their order. Missing is one, and comes last."""
    values = np.where(np.isnan(values), np.inf, values)
    order, ranks = np.argsort(values), np.zeros(values.shape, np.intp)
    ordered = np.take_along_axis(values, order, axis=1)
    np.put_along_axis(ranks, order[:, 1:], (ordered[:, 1:] != ordered[:, :-1]).cumsum(axis=1), 1)
    return ranks
