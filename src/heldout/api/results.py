"""Stored scores and predictions as DataFrames."""

from typing import Any

import pandas as pd

from heldout.metrics.scores import Score
from heldout.report.summary import Summary

_PREDICTORS = ("ensemble", "equal_weight", "model", "baseline")


def scores_of(summary: Summary, calibration: Score | None) -> pd.DataFrame:
    """Return the rows of summary.csv that are about all splits, with a row for each metric."""
    split = "mean" if len(summary.splits) > 1 else 0
    rows: list[tuple[Any, ...]] = [
        (row.predictor, row.model or row.predictor, row.target, row.metrics, row.intervals)
        for row in summary.rows
        if row.split == split and row.predictor in _PREDICTORS
    ]
    if calibration:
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
    return table if summary.looks is None else table.assign(looks=summary.looks)
