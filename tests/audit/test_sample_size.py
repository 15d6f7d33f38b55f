"""Riley's criteria. The expected rows are those that pmsampsize gives."""

import numpy as np
import pytest
from scipy.stats import t

from heldout.audit.characteristics import describe_labels
from heldout.audit.record import Labels
from heldout.audit.sample_size import PRECISE_MEAN, for_a_mean, for_classes, rows_needed, shortage
from heldout.core.task import task_for
from tests.support.predictions import BINARY
from tests.support.samples import audit_of, plain, samples_of


@pytest.mark.parametrize(
    ("share", "parameters", "fit", "rows"),
    [
        (0.363, 5, 0.15, [384, 127, 356]),
        (0.4, 10, 0.8, [94, 172, 369]),
        (0.05, 30, 0.15, [5359, 1771, 73]),
    ],
)
def test_a_binary_outcome(share, parameters, fit, rows):
    # pmsampsize rounds the Cox-Snell R² to three decimals.
    assert list(
        rows_needed(BINARY, Labels(rows=1), [share], parameters, fit).values()
    ) == pytest.approx(rows, rel=0.006)


@pytest.mark.parametrize(
    ("parameters", "fit", "rows"),
    [(25, 0.2, [918, 401, 259]), (8, 0.7, [43, 50, 242]), (100, 0.15, [5409, 1701, 334])],
)
def test_a_continuous_outcome(parameters, fit, rows):
    assert list(for_a_mean(parameters, fit).values()) == rows


def test_the_mean_of_a_skewed_amount_is_known_to_within_a_tenth():
    rows = for_a_mean(5, 0.2, variation=3)[PRECISE_MEAN]
    margins = [t.ppf(0.975, n - 6) * 3 * np.sqrt(0.8 / n) for n in (rows - 1, rows)]
    assert margins[0] > 0.1 >= margins[1]


@pytest.mark.parametrize(("shift", "is_short"), [(0, True), (-1, False)])
def test_the_mean_has_a_criterion_only_if_the_target_is_never_negative(shift, is_short):
    samples = samples_of(plain(600, y=np.tile([0, 0, 0, 0, 9.5], 120) + shift), task="regression")
    assert shortage(samples, np.ones(600, bool))[0] == is_short


@pytest.mark.parametrize(
    ("r2", "parameters", "rate", "follow_up", "horizon", "rows"),
    [
        (0.051, 30, 0.065, 2.07, 2, [5143, 1039]),
        (0.051, 25, 0.065, 2.07, 4, [4286, 875]),
        (0.051, 25, 0.065, 4, 2, [4286, 684]),
        (0.06, 40, 0.08, 5, 3, [5798, 974]),
        (0.3, 80, 0.03, 5, 1, [1974, 2279]),
    ],
)
def test_a_time_to_an_event(r2, parameters, rate, follow_up, horizon, rows):
    """The example in the R package's manual, and cases from its tests. It rounds on the way."""
    share, risk = rate * follow_up, 1 - np.exp(-rate * horizon)
    fit = r2 / (1 - np.exp(2 * (share * np.log(share) - share)))
    train = Labels(rows=100_000, events=round(100_000 * share))
    *found, for_the_risk = rows_needed(
        task_for("survival"), train, [risk], parameters, fit
    ).values()
    assert found == pytest.approx(rows, rel=0.012)
    lowest = rate - 1.96 * np.sqrt(rate / (follow_up * np.array([for_the_risk - 1, for_the_risk])))
    margins = risk - (1 - np.exp(-lowest * horizon))
    assert margins[0] > 0.05 >= margins[1]


def test_the_rarest_pair_of_classes_decides():
    pair, three = (for_classes(shares, 5, 0.15) for shares in ([0.5, 0.5], [0.8, 0.1, 0.1]))
    assert max(three.values()) == pytest.approx(5 * next(iter(pair.values())), abs=5)


def test_every_term_is_a_parameter_and_only_training_rows_count():
    columns = plain(
        500,
        ward=list("abcd") * 125,
        dose=[None, *range(499)],
        seen=[str(np.datetime64("2020-01-01") + 3 * day) for day in range(500)],
    )
    is_short, sentence = shortage(samples_of(columns), np.arange(500) < 400)
    assert is_short
    # x, three wards, a dose with its indicator, and a trend with waves for the year and the week.
    assert "with 11 parameters" in sentence
    assert "400 will train" in sentence
    assert not shortage(samples_of(plain(400)), np.ones(400, bool))[0]
    assert shortage(samples_of(plain(400)), np.arange(400) < 280)[0]


def test_a_few_heavy_rows_are_not_enough():
    columns = plain(800, w=np.where(np.arange(800) < 40, 100, 1))
    is_short, sentence = shortage(samples_of(columns, weight="w"), np.ones(800, bool))
    assert is_short
    assert f"such a sample of {round(4760**2 / 400760)}." in sentence


def test_a_case_control_sample_is_worth_the_cohort_that_gives_as_precise_an_odds_ratio():
    samples = samples_of(plain(400, w=[99, 1] * 200), weight="w")
    worth = describe_labels(samples, {"train": np.ones(400, bool)}, samples.ids)["train"].population
    # Woolf's variance of a log odds ratio goes by 1 / cases + 1 / controls.
    cohort = 1 / (0.01 * worth.rows) + 1 / (0.99 * worth.rows)
    assert cohort == pytest.approx(1 / 200 + 1 / 200, rel=1e-3)


def test_weights_that_follow_the_label_raise_no_alarm():
    columns = plain(400, w=[99, 1] * 200)
    assert [its.check for its in audit_of(columns).findings] == ["target_leak"]
    assert not audit_of(columns, weight="w").findings
    columns |= {"e": columns["y"], "y": np.random.default_rng(0).exponential(size=400)}
    assert not audit_of(columns, weight="w", task="survival", event="e", horizon=1).findings
