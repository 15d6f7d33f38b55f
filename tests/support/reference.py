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


def bootstrap_error(values, units):
    return np.std(values, ddof=1) * np.sqrt(units / (units - 1))


def student(estimate, error, freedom):
    return stats.t.interval(0.95, freedom, estimate, error)


def wilson(estimate, values, units, size, bounds=(0, 1)):
    """Search for the ends at which the score test starts to reject."""
    low, span = bounds[0], bounds[1] - bounds[0]
    share, error = (estimate - low) / span, bootstrap_error(values, units) / span
    trials = (share * (1 - share) + 0.5 / size) / (error**2 + 0.5 / size**2)
    t = stats.t.ppf(0.975, min(units - 1, 2 * size))

    def excess(p):
        return abs(share - p) - t * np.sqrt(p * (1 - p) / trials)

    ends = (
        optimize.brentq(excess, 0, min(share, 1 - 1e-12), xtol=1e-14),
        optimize.brentq(excess, max(share, 1e-12), 1, xtol=1e-14),
    )
    return tuple(low + span * end for end in ends)


def studentised(losses, units, resamples, weights=None):
    """Return the interval of sum(losses) / sum(weights), with a sandwich error in each draw."""
    weights = np.ones(len(losses)) if weights is None else weights
    count = max(units) + 1
    sums = np.array([[losses[units == u].sum(), weights[units == u].sum()] for u in range(count)])

    def mean_and_error(drawn):
        above, below = sums[drawn].T
        mean = above.sum() / below.sum()
        return mean, np.linalg.norm(above - mean * below) / below.sum()

    mean, error = mean_and_error(np.arange(count))
    redrawn = [mean_and_error(drawn) for drawn in draws(np.arange(count), resamples)]
    statistics = [(its - mean) / max(its_error, error / 4) for its, its_error in redrawn]
    low, high = mean - error * np.quantile(statistics, [0.975, 0.025])
    known = np.count_nonzero(sums[:, 1])
    on_logs = np.exp(student(np.log(mean), error / mean * np.sqrt(known / (known - 1)), known - 1))
    ends = [low, high, *on_logs, *expanded_percentiles([its for its, _ in redrawn], count)]
    return max(0, min(ends)), max(ends)
