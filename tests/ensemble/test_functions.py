from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit, logit

from heldout.core.predictions import Identified, Predictions, align, average
from heldout.core.task import task_for
from heldout.ensemble import ensemble_predictions
from heldout.errors import HeldoutError
from tests.support.predictions import BINARY, MULTICLASS, column, from_logits, predicted

FIRST, SECOND = {"s1": 0.9, "s2": 0.4}, {"s2": 0.1, "s1": 0.6}


def frame(ids=("s1", "s2"), **columns):
    return pd.DataFrame({"sample_id": ids, **columns})


def test_tables_are_joined_by_id():
    assert ensemble_predictions([FIRST, SECOND]) == {"s1": 0.75, "s2": 0.25}


@pytest.mark.parametrize("weights", [[3, 1], [0.75, 0.25], [1.5e308, 0.5e308]])
def test_weights_are_normalised(weights):
    found = ensemble_predictions([FIRST, SECOND], weights)
    assert found == pytest.approx({"s1": 0.825, "s2": 0.325})


def test_a_table_with_no_weight_changes_nothing():
    assert ensemble_predictions([FIRST, SECOND], [2, 0]) == FIRST


def test_ids_are_text():
    table = {"007": 0.1, "07": 0.2, "7": 0.3, "NA": 0.4, "None": 0.5, "nan": 0.6}
    assert ensemble_predictions([table, dict(reversed(table.items()))]) == table


def test_large_whole_numbers_stay_distinct_ids():
    table = {9007199254740992: 0.1, 9007199254740993: 0.2}
    assert ensemble_predictions([table, table]) == table


def test_the_order_of_rows_and_of_tables_changes_no_digit():
    random, ids = np.random.default_rng(0), [f"s{n}" for n in range(50)]
    tables = [frame(ids, probability=expit(x), log_odds=x) for x in random.normal(size=(3, 50))]
    expected = ensemble_predictions(tables)
    for order in permutations(tables):
        shuffled = [table.sample(frac=1, random_state=random) for table in order]
        pd.testing.assert_frame_equal(ensemble_predictions(shuffled), expected, check_exact=True)


def test_class_columns_are_joined_by_name():
    first = frame(probability_low=[0.9, 0.2], probability_high=[0.1, 0.8])
    second = frame(probability_high=[0.3, 0.6], probability_low=[0.7, 0.4])
    assert ensemble_predictions([first, second])["probability_low"].tolist() == pytest.approx(
        [0.8, 0.3]
    )


@pytest.mark.parametrize("drop", [True, False])
def test_regression_values_are_averaged_and_ids_may_be_the_index(drop):
    indexed = frame(["s2", "s1"], prediction=[30, -1]).set_index("sample_id", drop=drop)
    found = ensemble_predictions([frame(prediction=[-5, 10]), indexed])
    assert found.to_dict("list") == {"sample_id": ["s1", "s2"], "prediction": [-3, 20]}


@pytest.mark.parametrize("task", [BINARY, MULTICLASS])
def test_log_odds_are_those_of_the_mean_probability(task):
    logits = np.random.default_rng(0).normal(0, 2, (3, 20, task.n_outputs))
    members = [from_logits(member, task) for member in logits]
    expected = np.average([member.values for member in members], axis=0, weights=[1, 2, 5])
    found = average(members, [1, 2, 5])
    assert found.values == pytest.approx(expected, abs=1e-12)
    assert found.own_scores == pytest.approx(logit(expected), abs=1e-9)


@pytest.mark.parametrize("start", [40, 800, -900])
def test_saturated_members_keep_their_order(start):
    logits = start + np.arange(4.0)
    found = average([from_logits(logits), from_logits(logits + 1)])
    assert np.diff(found.own_scores[:, 0]) == pytest.approx(1)


def test_certain_members_average_without_nan():
    found = average([from_logits([np.inf, np.inf, -np.inf]), predicted([1, 0, 0])])
    assert found.values[:, 0].tolist() == [1, 0.5, 0]
    assert found.own_scores[:, 0].tolist() == [np.inf, 0, -np.inf]


def test_members_that_agree_average_to_their_own_value():
    table = {str(n): n / 100 for n in range(101)}
    assert ensemble_predictions([table] * 3) == table


def test_log_odds_derived_from_probabilities_part_no_tied_means():
    votes = np.random.default_rng(0).integers(0, 5, (3, 200, 1)) / 4
    members = [predicted(values) for values in votes]
    found = average([Predictions(BINARY, m.values, m.linked()) for m in members])
    assert len(np.unique(found.own_scores)) == len(np.unique(votes.sum(axis=0)))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"s1": 0.5}, "1 ID is missing .'s2'"),
        ({**FIRST, "s3": 0.5}, "1 ID is extra .'s3'"),
        ({"s1": 0.5, "S2": 0.5}, "1 ID is missing .'s2'. and 1 ID is extra .'S2'"),
        (frame(["s1", "s1"], probability=0.5), "1 duplicate ID .'s1'"),
        *(({"s1": 0.5, blank: 0.5}, "1 blank ID") for blank in (None, np.nan, pd.NA, " ")),
        (frame(["s1", None], probability=0.5), "1 blank ID"),
        *(({"s1": 0.5, "s2": v}, "NaN or infinite value .'s2'") for v in (np.nan, np.inf, None)),
        *(({"s1": 0.5, "s2": v}, r"outside \[0, 1\] .'s2'.*not logits") for v in (-0.1, 2.2)),
        ({"s1": 0.5, "s2": "high"}, "not a number"),
        (frame(probability=0.5, log_odds=3.0), "log-odds that contradict"),
        (frame(probability_a=0.5, probability_b=0.2), "don't sum to 1"),
        (frame(prediction=0.5), "is regression, but table 1 is binary"),
        (frame(score=0.5), "Predictions are in 'probability'"),
        (pd.DataFrame({"probability": [0.5, 0.5]}), "no column 'sample_id'"),
        ([0.5, 0.5], "is a list"),
        (pa.table({"sample_id": ["s1"], "probability": [0.5]}), "is a Table"),
    ],
)
def test_a_bad_table_is_refused_by_its_number(table, message):
    with pytest.raises(HeldoutError, match=f"table 2 .*{message}"):
        ensemble_predictions([FIRST, table])


def test_duplicate_ids_are_refused_even_if_every_table_has_them():
    with pytest.raises(HeldoutError, match="table 1 has 1 duplicate ID"):
        ensemble_predictions([frame(["s1", "s1"], probability=0.5)] * 2)


def test_other_classes_are_refused():
    tables = [frame(probability_a=0.5, **{f"probability_{name}": 0.5}) for name in "bc"]
    with pytest.raises(HeldoutError, match="classes 'a', 'c', but table 1"):
        ensemble_predictions(tables)


def test_another_positive_class_is_refused():
    flipped = task_for("binary", classes=("yes", "no"))
    tables = [Identified(column("a"), predicted([0.5], t), "file") for t in (BINARY, flipped)]
    with pytest.raises(HeldoutError, match=r"'no' positive, but .* 'yes' positive"):
        align(tables)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1], "1 weight for 2 tables"),
        *(([1, bad], "finite and nonnegative") for bad in (-1, np.nan, np.inf)),
        ([0, 0], "one must be positive"),
        ({"a": 1, "b": 1}, "list of numbers"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(HeldoutError, match=message):
        ensemble_predictions([FIRST, SECOND], weights)


@pytest.mark.parametrize("tables", [[], [{}]])
def test_nothing_to_average_is_refused(tables):
    with pytest.raises(HeldoutError, match="nothing to average"):
        ensemble_predictions(tables)
