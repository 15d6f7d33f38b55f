"""The mean of several splits' scores, without intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from heldout.metrics.score import Score
from heldout.metrics.spread import spread


def mean_score(scores: Sequence[Score], *, where_defined: bool = False) -> Score:
    """Average each metric, also of each class and target, and add up the counts.

    A metric that is null in one score is null in the mean, unless `where_defined`.
    """
    first, metrics, undefined = scores[0], {}, {}
    for name in first.metrics:
        defined = [score for score in scores if name not in score.undefined]
        counted = defined if where_defined and defined else scores
        metrics[name] = spread([score.metrics[name] for score in counted])[0]
        if reasons := [score.undefined[name] for score in counted if name in score.undefined]:
            where = f"in {len(reasons)} of {len(scores)} splits, " if defined else ""
            undefined[name] = where + reasons[0]

    def of_parts(parts: Sequence[Mapping[str, Score] | None]) -> dict[str, Score]:
        return {
            name: mean_score([its[name] for its in parts if its], where_defined=where_defined)
            for name in parts[0] or {}
        }

    parts: dict[str, Any] = {}
    if first.classes:
        parts["classes"] = of_parts([score.classes for score in scores])
        parts["classes_averaged"] = _fewest([score.classes_averaged for score in scores])
    if first.targets:
        parts["targets"] = of_parts([score.targets for score in scores])
        parts["targets_averaged"] = _fewest([score.targets_averaged for score in scores])
    confusion = _summed([score.confusion for score in scores if score.confusion])
    return Score(metrics=metrics, confusion=confusion, undefined=undefined, **parts)


def _fewest(counts: Sequence[Mapping[str, int] | None]) -> dict[str, int]:
    return {name: min(its[name] for its in counts if its) for name in counts[0] or {}}


def _summed(confusions: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    if not confusions:
        return None
    return {
        key: value if key == "classes" else np.sum([c[key] for c in confusions], axis=0).tolist()
        for key, value in confusions[0].items()
    }
