"""The correction for tries: its size against what is known, and what it does to a set's scores."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import metric_named
from heldout.evaluation.correction import Correction
from heldout.evaluation.tries import Attempt
from heldout.metrics.across_splits import Pool
from heldout.metrics.optimism import optimism
from tests.support.across import Splits
from tests.support.predictions import BINARY


def independent(scores, chosen=None, above_chance=0):
    """Tries whose errors are independent, with a standard error of 1."""
    scores = np.asarray(scores, float)
    chosen = int(scores.argmax()) if chosen is None else chosen
    return optimism(scores, np.eye(len(scores)), scores, chosen, above_chance)


@pytest.mark.parametrize("gap", [0.5, 1, 2])
def test_two_tries_have_a_closed_form(gap):
    z = gap / 2**0.5
    expected = gap * norm.cdf(-z) + 1.5 * 2**0.5 * norm.pdf(z)
    assert independent([0, gap]) == pytest.approx(expected, abs=0.03)


def test_a_try_that_is_clearly_best_costs_nothing():
    others = np.random.default_rng(0).normal(size=49)
    assert independent([*others, 10]) == pytest.approx(0, abs=1e-3)


def test_tries_with_the_same_predictions_cost_nothing():
    assert optimism(np.ones(5), np.ones((5, 9)), np.ones(5), 3, 0) == pytest.approx(0, abs=1e-9)


def test_a_rival_with_an_easier_test_neither_raises_the_score_nor_hides_the_others():
    scores, validation = np.r_[50, np.zeros(20), 1], np.r_[np.zeros(21), 1]
    assert optimism(scores, np.eye(22), validation, 21, 0) == pytest.approx(1, abs=0.2)


def test_the_luck_of_each_step_of_a_search_adds_up():
    def after(steps):
        """Each step adds one independent error to the last winner's, and gains one by it."""
        deviations = np.tril(np.ones((steps + 1, steps + 1)))
        scores = np.arange(steps + 1.0)
        return optimism(scores, deviations, scores, steps, 0)

    assert after(6) == pytest.approx(6 * after(1), rel=0.05)
    # So it does if the metric was edited, and the earlier tries have no validation score in it.
    unknown = np.append(np.full(6, np.nan), 6)
    assert optimism(np.arange(7.0), np.tril(np.ones((7, 7))), unknown, 6, 0) == after(6)


def attempts_of(study, models, procedures=None):
    outcome = Outcome(study.labels)
    found = []
    for at, model in enumerate(models):
        given = zip(study.design.rows, model, study.thresholds, strict=True)
        splits = [Pool(rows, outcome[rows], its, threshold) for rows, its, threshold in given]
        found.append(Attempt(splits.copy, 0, procedures[at] if procedures else str(at)))
    return found


def mean_of(attempt, metric):
    return np.mean([split.score([metric]).metrics[metric] for split in attempt.splits()])


def shift(tries, chosen, metric, study):
    correction = Correction.of(tries, chosen, metric_named(metric), study.bootstrap.units)
    return correction.optimism_of(tries[chosen].splits(), [metric]).metrics[metric][0]


@pytest.mark.parametrize(
    ("task", "metric", "sign"),
    [("binary", "roc_auc", 1), ("multiclass", "log_loss", -1), ("regression", "rmse", -1)],
)
def test_the_best_of_equally_good_tries_is_brought_back_to_their_mean(task, metric, sign):
    luck, left = [], []
    for seed in range(20):
        study = Splits.of(task, rows=90, repeats=1, seed=seed)
        tries = attempts_of(study, [study.model(signal=0, stable=True) for _ in range(10)])
        scores = np.array([mean_of(its, metric) for its in tries])
        tries = [replace(its, validation=score) for its, score in zip(tries, scores, strict=True)]
        best = int(np.argmax(sign * scores))
        luck.append(sign * (scores[best] - scores.mean()))
        left.append(luck[-1] - sign * shift(tries, best, metric, study))
    # Without fitting, a factor of 1 would leave nothing. That of 1.5 takes 0.5 / √2 more.
    assert np.mean(left) / np.mean(luck) == pytest.approx(-0.35, abs=0.25)


def test_a_better_try_that_was_given_up_changes_nothing():
    study = Splits.of(rows=90)
    tries = attempts_of(study, [study.model(signal=s) for s in (0.2, 0.2, 0.2, 9)])
    tries = [replace(its, validation=v) for its, v in zip(tries, (0.5, 0.6, 0.7, 1), strict=True)]
    assert shift(tries, 2, "roc_auc", study) == shift(tries[:3], 2, "roc_auc", study) > 0


def test_tries_that_differ_only_in_the_seed_give_their_mean():
    study = Splits.of(rows=90)
    tries = attempts_of(study, [study.model(signal=0.3) for _ in range(4)], procedures="aaaa")
    scores = [mean_of(its, "roc_auc") for its in tries]
    for chosen in (np.argmax(scores), np.argmin(scores)):
        corrected = scores[chosen] - shift(tries, chosen, "roc_auc", study)
        assert corrected == pytest.approx(np.mean(scores))


def test_sites_that_differ_hide_no_luck():
    def correction(apart):
        """Each try knows a site's share of positives, and is noise within it."""
        random, tries, rows = np.random.default_rng(0), [], np.arange(400).reshape(5, 80)
        log_odds = np.linspace(-apart, apart, 5).repeat(80)
        outcome = Outcome(random.random(400) < expit(log_odds))
        for name in "abcdefghijkl":
            noisy = Predictions.from_outputs(
                BINARY, (log_odds + random.normal(0, 0.1, 400))[:, None]
            )
            splits = [Pool(its, outcome[its], noisy.take(its), 0.5) for its in rows]
            tries.append(Attempt(splits.copy, 0, name))
        best = int(np.argmax([mean_of(its, "roc_auc") for its in tries]))
        found = Correction.of(tries, best, metric_named("roc_auc"), np.arange(400))
        return found.optimism_of(tries[best].splits(), ["roc_auc"]).metrics["roc_auc"][0]

    assert correction(1.5) > correction(0) / 2 > 0.02


def test_a_worse_seed_of_the_winner_or_an_undefined_score_drops_no_rival():
    study = Splits.of(rows=90)
    tries = attempts_of(study, [study.model(signal=0.2) for _ in range(3)])
    tries = [replace(its, validation=v) for its, v in zip(tries, (0.5, 0.6, 0.7), strict=True)]
    expected = shift(tries, 2, "roc_auc", study)
    assert expected > 0
    assert shift([*tries, replace(tries[2], validation=0.4)], 3, "roc_auc", study) == expected
    assert (
        shift([*tries[:2], replace(tries[2], validation=np.nan)], 2, "roc_auc", study) == expected
    )
