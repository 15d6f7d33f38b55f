"""Stored scores and predictions as DataFrames."""

from typing import Any

import pandas as pd

from heldout.evaluation.results import Metrics
from heldout.report.summary import rows_of

_PREDICTORS = ("ensemble", "equal_weight", "model", "baseline")


def scores_of(scores: Metrics) -> pd.DataFrame:
    """Return the rows of summary.csv that are about all splits, with a row for each metric."""
    rows: list[tuple[Any, ...]] = [
        (row.predictor, row.model or row.predictor, row.target, row.metrics, row.intervals)
        for row in rows_of(scores, "mean")
        if row.predictor in _PREDICTORS
    ]
    if calibration := scores.calibration:
        rows.append(("pooled", "pooled", None, calibration.metrics, calibration.intervals))
    table = pd.DataFrame(
        [
            [*names, metric, value, *intervals.get(metric, (None, None))]
            for *names, metrics, intervals in rows
            for metric, value in metrics.items()
        ],
        columns=["predictor", "model", "target", "metric", "value", "low", "high"],
    ).astype(dict.fromkeys(["value", "low", "high"], float))
    table = table if table["target"].notna().any() else table.drop(columns="target")
    return table if scores.looks is None else table.assign(looks=scores.looks)
