"""Slow, obvious metrics on plain rows, from scikit-learn and SciPy where they have them."""

from fractions import Fraction

import numpy as np
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression


def reference(labels, predictions, threshold=0.5):
    match predictions.task.kind:
        case "binary":
            return binary(labels, predictions.values[:, 0], threshold)
        case "multiclass":
            return multiclass(labels, predictions.values)
        case "regression":
            return regression(labels, predictions.values[:, 0])


def binary(y, p, threshold):
    decided = 1.0 * (p >= threshold)
    precisions, recalls, f1s, _ = metrics.precision_recall_fscore_support(
        y, decided, zero_division=0
    )
    return {
        "roc_auc": metrics.roc_auc_score(y, p),
        "average_precision": metrics.average_precision_score(y, p),
        "log_loss": metrics.log_loss(y, p),
        "brier_score": metrics.brier_score_loss(y, p),
        "ece": ece(y, p),
        "accuracy": metrics.accuracy_score(y, decided),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, decided),
        "precision": precisions[1],
        "recall": recalls[1],
        "specificity": recalls[0],
        "npv": precisions[0],
        "f1": f1s[1],
        "mcc": metrics.matthews_corrcoef(y, decided),
    }


def multiclass(y, p):
    decided, one_hot = p.argmax(axis=1), np.eye(p.shape[1])[y.astype(int)]
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y, decided, average="macro", zero_division=0
    )
    return {
        "roc_auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(one_hot, p),
        "log_loss": metrics.log_loss(y, p),
        "brier_score": ((p - one_hot) ** 2).sum(axis=1).mean(),
        "ece": ece(decided == y, p.max(axis=1)),
        "accuracy": metrics.accuracy_score(y, decided),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, decided),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "mcc": metrics.matthews_corrcoef(y, decided),
    }


def regression(y, values):
    return {
        "mae": metrics.mean_absolute_error(y, values),
        "mse": metrics.mean_squared_error(y, values),
        "rmse": metrics.root_mean_squared_error(y, values),
        "r2": metrics.r2_score(y, values),
        "spearman": stats.spearmanr(y, values).statistic,
    }


def ece(hits, probabilities):
    gaps = [0.0] * 15
    for hit, p in zip(hits, probabilities, strict=True):
        # As a fraction, 0.2 is exactly on the edge 3/15.
        gaps[min(int(Fraction(p).limit_denominator(10**9) * 15), 14)] += hit - p
    return sum(map(abs, gaps)) / len(hits)


def logistic_fit(x, y, weights=None):
    """Return the intercept and the slope, without a penalty."""
    model = LogisticRegression(C=1e30, solver="newton-cholesky", tol=1e-12)
    model.fit(x[:, None], y, weights)
    return model.intercept_[0], model.coef_[0, 0]


def calibration(y, p):
    x = special.logit(p)
    return {
        "calibration_slope": logistic_fit(x, y)[1],
        "calibration_intercept": optimize.brentq(
            lambda shift: (y - special.expit(shift + x)).sum(), -20, 20
        ),
        "observed_expected": y.sum() / p.sum(),
    }


def draws(units, resamples, seed=0):
    """Yield the rows of each resample: every row of every unit that it draws."""
    random, count = np.random.default_rng(seed), max(units) + 1
    for _ in range(resamples):
        drawn = random.integers(count, size=count)
        yield np.concatenate([np.flatnonzero(units == unit) for unit in drawn])


def expanded_percentiles(values, units):
    tail = stats.norm.cdf(np.sqrt(units / (units - 1)) * stats.t.ppf(0.025, units - 1))
    return tuple(np.quantile(values, [tail, 1 - tail]))
