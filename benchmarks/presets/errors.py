"""Errors, by scikit-learn and not by heldout, and the geometric mean of their ratios."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error


def error(task: str, labels: pd.Series, predicted: pd.DataFrame) -> float:
    """Return 1 - AUC, log loss or RMSE. Columns are `prediction` or `probability_<class>`."""
    assert sorted(predicted.index) == sorted(labels.index)
    predicted = predicted.loc[labels.index]
    if task == "regression":
        return root_mean_squared_error(labels, predicted["prediction"])
    predicted = predicted.filter(like="probability_").rename(columns=lambda c: c.partition("_")[2])
    if task == "binary":
        positive = predicted.columns[-1]
        return 1 - roc_auc_score(labels == positive, predicted[positive])
    return log_loss(labels, predicted[sorted(predicted)])


def mean_ratio(ratios: Mapping[str, Sequence[float]]) -> str:
    """Count each table once. The interval is Student's, over tables: their splits share rows."""
    logs = np.array([np.log(its).mean() for its in ratios.values()])
    half = stats.t.ppf(0.975, len(logs) - 1) * stats.sem(logs) if len(logs) > 1 else np.nan
    mean, low, high = np.exp(logs.mean() + np.array([0, -half, half]))
    return f"{mean:.3f} ({low:.3f} to {high:.3f})"
