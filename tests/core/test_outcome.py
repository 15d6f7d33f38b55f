import numpy as np
import pytest

from heldout.core.outcome import Outcome
from heldout.core.task import TASKS, metric_named, task_for


def parts_of(outcome):
    return list(zip(outcome.values, outcome.events, outcome.weights, strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_times_events_and_weights_stay_together(seed):
    random = np.random.default_rng(seed)
    times, events, weights = random.integers([0, 0, 1], [4, 2, 9], (30, 3)).T
    outcome, rows = Outcome(times, events, weights), random.permutation(30)
    expected = [(times[row], events[row], weights[row]) for row in rows]
    assert parts_of(Outcome.join([outcome[rows[:7]], outcome[rows[7:]]])) == expected
    assert parts_of(outcome[rows].censored_at(2)) == [
        (min(time, 2), event and time <= 2, weight) for time, event, weight in expected
    ]
    codes = outcome.codes()
    are_equal = (times[:, None] == times) & (events[:, None] == events)
    assert np.array_equal(codes[:, None] == codes, are_equal)


def test_each_of_several_targets_has_its_labelled_rows():
    outcome = Outcome([[1, np.nan], [0, 5], [np.nan, 7]], weights=[1, 2, 3])
    found = [(list(rows), list(its.values), list(its.weights)) for rows, its in outcome.targets()]
    assert found == [([True, True, False], [1, 0], [1, 2]), ([False, True, True], [5, 7], [2, 3])]


@pytest.mark.parametrize("kind", TASKS)
def test_a_metrics_name_means_the_same_in_every_task(kind):
    for metric in task_for(kind).metrics:
        assert vars(metric) | {"bounds": None} == vars(metric_named(metric.name)) | {"bounds": None}
