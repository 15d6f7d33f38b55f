"""Several targets: each scored on its labelled samples, and the mean over those defined."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from heldout.arrays import Floats, Mask
from heldout.metrics.confusion import ZERO_IF_EMPTY
from heldout.metrics.values import Scorer, Values, mean_where


class SeveralScorer:
    def __init__(self, targets: Mapping[str, tuple[Mask, Scorer | None]]) -> None:
        """Take each target's labelled rows and its scorer, which is None if it has no label."""
        self._targets = targets

    def measure(self, counts: Floats, names: Collection[str]) -> Values:
        parts, labelled = {}, []
        for target, (rows, scorer) in self._targets.items():
            its_counts = counts.compress(rows, axis=1)
            labelled.append(drawn := its_counts.any(axis=1))
            parts[target] = {name: np.full(len(counts), np.nan) for name in names}
            if scorer and drawn.any():
                for name, values in scorer.measure(its_counts[drawn], names).metrics.items():
                    parts[target][name][drawn] = values

        means = {}
        for name in names:
            values = np.column_stack([part[name] for part in parts.values()])
            counted = np.column_stack(labelled) if name in ZERO_IF_EMPTY else ~np.isnan(values)
            means[name] = mean_where(values, counted)
        return Values(means, parts)

    def confusion(self) -> dict[str, Any]:
        """Return each target's number of labels, and its counts."""
        return {
            target: (int(rows.sum()), scorer and scorer.confusion())
            for target, (rows, scorer) in self._targets.items()
        }
