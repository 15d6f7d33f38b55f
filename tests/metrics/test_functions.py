import numpy as np
import pandas as pd
import pytest

from benchmarks.speed.plain_metrics import all_metrics
from heldout.errors import HeldoutError
from heldout.metrics import binary_metrics, bootstrap_intervals
from tests.support.predictions import tied


def test_logits_whose_probabilities_round_to_one_are_still_ranked():
    found = binary_metrics([0, 0, 1, 1], [40, 41, 42, 43], kind="log_odds")
    assert (found["roc_auc"], found["average_precision"]) == (1, 1)


def test_many_blocks_of_tied_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    scores = random.uniform(0.01, 0.99, 50_001).round(4)
    labels = (random.random(len(scores)) < scores).astype(int)
    found, expected = binary_metrics(labels, scores), all_metrics(labels, scores)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-12)


def test_the_kind_of_score_is_declared_and_never_guessed():
    assert binary_metrics([0, 0, 1, 1], [0.8, 0.9, 1.1, 1.3], kind="log_odds")["roc_auc"] == 1
    assert binary_metrics([0, 1], [0.1, 0.9], kind="log_odds")["specificity"] == 0
    with pytest.raises(HeldoutError, match="kind='log_odds'"):
        binary_metrics([0, 0, 1, 1], [0.8, 0.9, 1.1, 1.3])


def test_a_constant_score_has_the_prevalence_as_its_average_precision():
    found = binary_metrics([1, 0, 0, 0, 0], [0.3] * 5)
    assert (found["average_precision"], found["roc_auc"]) == (0.2, 0.5)


@pytest.mark.parametrize("labels", [[1, 1, 0, 0], [1, 0, 1, 0]])
def test_tied_scores_are_one_operating_point(labels):
    found = binary_metrics(labels, [0.9, 0.4, 0.4, 0.1])
    assert (found["average_precision"], found["roc_auc"]) == pytest.approx((5 / 6, 0.875))


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_has_no_auc_and_no_average_precision(label):
    found = binary_metrics([label] * 3, [0.2, 0.5, 0.9])
    assert (found["roc_auc"], found["average_precision"]) == (None, None)


def test_a_probability_equal_to_the_threshold_is_positive():
    assert binary_metrics([1, 0], [0.3, 0.29], threshold=0.3)["accuracy"] == 1
    assert binary_metrics([1, 0], [0.0, -0.01], kind="log_odds")["accuracy"] == 1


def test_log_loss_clips_a_certain_mistake():
    assert binary_metrics([1, 0], [0, 1])["log_loss"] == pytest.approx(-np.log(1e-15))


def test_a_column_of_scores_does_not_broadcast_against_the_labels():
    assert binary_metrics([1, 0, 1], [[1], [0], [1]])["brier_score"] == 0


@pytest.mark.parametrize(
    ("labels", "scores", "options", "message"),
    [
        ([0, 2], [0.1, 0.2], {}, "labels holds 2"),
        ([0, np.nan], [0.1, 0.2], {}, "labels holds nan"),
        (["no", "yes"], [0.1, 0.2], {}, "labels must be numbers"),
        ([], [], {}, r"labels has shape \(0,\)"),
        ([0, 1], [0.1], {}, "1 values for 2 labels"),
        ([0, 1], [[0.9, 0.1], [0.2, 0.8]], {}, r"scores has shape \(2, 2\)"),
        ([0, 1], [0.1, np.nan], {}, "scores holds NaN"),
        ([0, 1], [0.1, 0.2], {"threshold": 50}, "threshold is 50"),
        ([0, 1], [0.1, 0.2], {"kind": "logit"}, "kind is 'logit'"),
    ],
)
def test_bad_input_is_refused_by_name(labels, scores, options, message):
    with pytest.raises(HeldoutError, match=message):
        binary_metrics(labels, scores, **options)


@pytest.mark.parametrize("grouped", [False, True])
def test_intervals_depend_on_the_seed_and_not_on_row_order(grouped):
    labels, predictions = tied("binary", 0)

    def intervals(rows, seed):
        groups = rows % 16 if grouped else None
        scores = predictions.values[rows]
        return bootstrap_intervals(labels[rows], scores, resamples=50, groups=groups, seed=seed)

    rows = np.arange(len(labels))
    assert intervals(np.random.default_rng(0).permutation(rows), 0) == intervals(rows, 0)
    assert intervals(rows, 1) != intervals(rows, 0)


def test_copies_of_a_sample_in_one_group_do_not_narrow_an_interval():
    labels, predictions = tied("binary", 0)
    scores, groups = predictions.values[:, 0], np.arange(len(labels))

    def width(copies, groups):
        rows = labels.repeat(copies), scores.repeat(copies)
        return np.ptp(bootstrap_intervals(*rows, resamples=300, groups=groups)["roc_auc"])

    assert width(9, groups.repeat(9)) == pytest.approx(width(1, groups))
    assert width(9, None) < width(1, groups) / 2


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, ""])
def test_a_blank_group_is_refused(blank):
    with pytest.raises(HeldoutError, match="groups holds a blank"):
        bootstrap_intervals([0, 1, 1], [0.1, 0.2, 0.3], resamples=10, groups=["a", "b", blank])


@pytest.mark.parametrize("resamples", [1, -5, 2.5])
def test_a_count_of_resamples_that_gives_no_spread_is_refused(resamples):
    with pytest.raises(HeldoutError, match=f"resamples is {resamples}"):
        bootstrap_intervals([0, 1], [0.1, 0.2], resamples=resamples)
