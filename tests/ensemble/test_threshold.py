import numpy as np
import pytest

from heldout.core.outcome import Outcome
from heldout.ensemble.threshold import choose_threshold
from heldout.errors import HeldoutError
from tests.support.predictions import tied


def rates(labels, decided):
    tp, fp = (decided & (labels == 1)).sum(), (decided & (labels == 0)).sum()
    recall, specificity = tp / labels.sum(), ((labels == 0).sum() - fp) / (labels == 0).sum()
    return {
        "precision": tp / (tp + fp),
        "recall": recall,
        "specificity": specificity,
        "f1": 2 * tp / (labels.sum() + decided.sum()),
        "youden": recall + specificity - 1,
    }


def chosen_and_all(rule, seed):
    labels, predictions = tied("binary", seed)
    p = predictions.values[:, 0]
    threshold, evidence = choose_threshold(rule, Outcome(labels), p)
    chosen = rates(labels, p >= threshold)
    for name in ("precision", "recall", "specificity", "f1"):
        assert evidence[name] == pytest.approx(chosen[name])
    return chosen, [rates(labels, p >= candidate) for candidate in set(p)]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rule", ["f1", "youden"])
def test_a_rule_finds_the_best_of_all_thresholds(rule, seed):
    chosen, candidates = chosen_and_all(rule, seed)
    assert chosen[rule] == pytest.approx(max(candidate[rule] for candidate in candidates))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("floored", "first", "second"),
    [
        ("recall", "specificity", "recall"),
        ("precision", "recall", "specificity"),
        ("specificity", "recall", "specificity"),
    ],
)
def test_a_floor_is_met_at_the_least_cost(floored, first, second, seed):
    chosen, candidates = chosen_and_all({floored: 0.7}, seed)
    meeting = [candidate for candidate in candidates if candidate[floored] >= 0.7]
    assert chosen == max(meeting, key=lambda candidate: (candidate[first], candidate[second]))


def test_a_given_threshold_is_kept():
    assert choose_threshold(0.3, Outcome([0, 1]), np.array([0.8, 0.9]))[0] == 0.3


def test_the_threshold_lies_halfway_to_the_next_score():
    assert choose_threshold("f1", Outcome([0, 1]), np.array([0.25, 0.75]))[0] == 0.5


def test_neighbouring_floats_are_still_parted():
    p = np.array([0.5, np.nextafter(0.5, 1)])
    assert choose_threshold("f1", Outcome([0, 1]), p)[0] == p[1]


def test_a_floor_that_is_met_exactly_counts():
    labels, p = np.array([1.0] * 9 + [0, 1]), np.linspace(0.9, 0.1, 11)
    assert choose_threshold({"recall": 0.9}, Outcome(labels), p)[1]["specificity"] == 1


@pytest.mark.parametrize(("positives", "size", "best"), [(2, 3, 0.6666), (57, 100, 0.57)])
def test_a_floor_out_of_reach_names_one_that_works(positives, size, best):
    labels, p = 1.0 * (np.arange(size) < positives), np.full(size, 0.5)
    with pytest.raises(HeldoutError, match=rf"precision of 0\.9 .*attainable is {best}\. Lower"):
        choose_threshold({"precision": 0.9}, Outcome(labels), p)
    assert choose_threshold({"precision": best}, Outcome(labels), p)[1]["precision"] >= best
