"""Calibration and coverage when a sample has every case and a tenth of the controls.

Each study fits a weighted logistic regression. The truth is the score, in 200,000 new rows of the
population, of the model that the interval is for: with folds, the one fitted to all rows.
"""

import argparse
from collections import defaultdict

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from heldout.core.added_metrics import Added
from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.metrics.across_splits import Design, Pool, score_across
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.scores import Score, score_all

CUTS = ["precision_in_top_10%", "recall_in_top_10%", "sensitivity_at_90%_specificity"]
TASK = task_for("binary", added=Added(cuts=CUTS, costs=(1, 10)))
NAMES = [
    *("roc_auc", "average_precision", "log_loss", "brier_score", "precision", "recall"),
    *("specificity", "observed_expected", "calibration_slope", "cost", *CUTS),
]
SLOPES, THRESHOLD, FOLDS = np.array([1, 0.6, 0.3, 0]), 1 / 11, 5


def population(random: np.random.Generator, size: int) -> tuple[Floats, Outcome]:
    x = random.normal(size=(size, len(SLOPES)))
    return x, Outcome(random.random(size) < expit(x @ SLOPES - 3.5))


def sample(random: np.random.Generator, size: int) -> tuple[Floats, Outcome]:
    x, everyone = population(random, size)
    kept = (everyone.values == 1) | (random.random(size) < 0.1)
    return x[kept], Outcome(everyone.values[kept], weights=10 - 9 * everyone.values[kept])


def predict(x: Floats, outcome: Outcome, new: Floats) -> Predictions:
    model = LogisticRegression(C=np.inf).fit(x, outcome.values, outcome.scaled_weights)
    return Predictions.from_outputs(TASK, model.decision_function(new)[:, None])


def on_a_test_set(random: np.random.Generator, size: int, x: Floats, outcome: Outcome) -> Score:
    new, tested = sample(random, size)
    bootstrap = Bootstrap(np.arange(len(new)), 500)
    return score_all(tested, [(predict(x, outcome, new), NAMES)], THRESHOLD, bootstrap)[0].score


def in_folds(x: Floats, outcome: Outcome) -> Score:
    fold = np.arange(len(x)) % FOLDS
    rows = [np.flatnonzero(fold == at) for at in range(FOLDS)]
    each = [predict(x[fold != at], outcome[fold != at], x[fold == at]) for at in range(FOLDS)]
    design, bootstrap = (
        Design("shuffled", rows, [range(FOLDS)], 0.25),
        Bootstrap(np.arange(len(x)), 500),
    )
    return score_across(outcome, [(each, NAMES)], [THRESHOLD] * FOLDS, design, bootstrap)[0].score


def main(studies: int, size: int) -> None:
    random = np.random.default_rng(0)
    new, everyone = population(random, 200_000)
    hits, ratios = defaultdict(list), []
    for _ in range(studies):
        x, outcome = sample(random, size)
        pool = Pool(np.arange(len(new)), everyone, predict(x, outcome, new), THRESHOLD)
        truth = pool.score(NAMES).metrics
        ratios.append(truth["observed_expected"])
        scores = {
            "test set": on_a_test_set(random, size, x, outcome),
            "folds": in_folds(x, outcome),
        }
        for design, score in scores.items():
            for name, (low, high) in score.intervals.items():
                hits[name, design].append(low <= truth[name] <= high)
    print(f"{studies} samples of about {len(x)} rows. Observed/expected: {np.mean(ratios):.3f}")
    for name in NAMES:
        print(f"{name:32}", *(f"{it}: {np.mean(hits[name, it]):.1%} " for it in scores))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--size", type=int, default=3000, help="of the population")
    main(**vars(parser.parse_args()))
