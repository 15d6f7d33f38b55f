"""Warnings about features that differ between training rows and the rest."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from heldout.arrays import Mask
from heldout.audit.inspected import Inspected, as_numbers
from heldout.data.findings import Finding
from heldout.data.samples import Samples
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
                f"category that no training row has ({some(pc.unique(unseen)[:4].to_pylist(), 3)})."
                " Models treat it as a rare one.",
            )


def shifted_features(inspected: Inspected) -> Iterator[Finding]:
    """Compare the two distributions, less what chance could give."""
    train = inspected.in_train
    noise = np.sqrt(1 / train.sum() + 1 / (~train).sum())
    shifted = []
    for name, kind in inspected.samples.schema.features.items():
        _, ranks = np.unique(as_numbers(inspected.samples.table[name]), return_inverse=True)
        # Each distinct value's share of the training rows, less its share of the others.
        gaps = np.bincount(ranks, np.where(train, 1 / train.sum(), -1 / (~train).sum()))
        if kind == "categorical":
            # The share of rows that would have to move, less its mean without any shift.
            expected = noise * np.sqrt(np.bincount(ranks) / len(ranks) / (2 * np.pi)).sum()
            distance = max(np.abs(gaps).max(), np.abs(gaps).sum() / 2 - expected)
        else:
            distance = np.abs(gaps.cumsum()).max()
        if distance > _STRONG_SHIFT + 1.95 * noise:  # Kolmogorov's bound at p = 0.001
            shifted.append(name)
    if shifted:
        yield Finding(
            check="shift",
            count=len(shifted),
            columns=shifted,
            message=f"Training and validation rows differ strongly in {some(shifted, 10)}. "
            "Models will have to extrapolate.",
        )
