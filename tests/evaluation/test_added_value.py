"""Net benefit, and the paired differences from the reference."""

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from heldout.config.file import load_config
from heldout.core.outcome import Outcome
from heldout.core.task import task_for
from heldout.errors import HeldoutError
from heldout.evaluation.scoring import build_metrics
from tests.support.predictions import labelled, noisy, predicted, score, side_by_side
from tests.support.studies import SURVIVAL

LABELS = 1.0 * (np.arange(300) % 3 == 0)


def gains(risks, threshold=0.3):
    return np.where(LABELS == 1, 1, -threshold / (1 - threshold)) * (risks >= threshold)


def two_models(seed=0, old=None):
    models = {"old": [old or noisy(LABELS, 2, seed)], "new": [noisy(LABELS, 1, seed)]}
    return labelled(LABELS, models, threshold=0.3, reference="old", best_model="new")


def differences(rows):
    return {
        its.metric: its for its in build_metrics(rows, 400).added_value if its.a == "models.new"
    }


def test_one_splits_differences_and_margins_are_those_of_the_rows():
    found, (new, old) = (
        differences(two_models()),
        (noisy(LABELS, n, 0).values[:, 0] for n in (1, 2)),
    )
    for name, metric in (("roc_auc", roc_auc_score), ("brier_score", brier_score_loss)):
        assert found[name].difference == pytest.approx(metric(LABELS, new) - metric(LABELS, old))
    each = gains(new) - gains(old)
    assert found["net_benefit"].difference == pytest.approx(each.mean())
    margin = np.ptp(found["net_benefit"].interval) / 2
    assert margin == pytest.approx(1.97 * each.std() / len(each) ** 0.5, rel=0.12)


@pytest.mark.parametrize("variation", ["shuffled", "sites"])
@pytest.mark.parametrize("old", [None, predicted([0.1] * 300)], ids=["weaker", "acts on no row"])
def test_several_splits_give_each_difference_an_interval(variation, old):
    found = differences(side_by_side([two_models(seed, old) for seed in range(3)], variation))
    assert list(found) == ["roc_auc", "brier_score", "net_benefit"]
    assert all(its.interval[0] < its.difference < its.interval[1] < 1 for its in found.values())


def test_net_benefit_weighs_for_censoring():
    """After the row that is censored at 2, each of the other four stands for 5 / 4 rows."""
    outcome = Outcome([1, 2, 3, 6, 7, 8], [1, 0, 1, 0, 1, 0])
    risks = predicted([0.9, 0.9, 0.2, 0.5, 0.1, 0.1], task_for("survival", horizon=5))
    found = score(outcome, risks, ["net_benefit"], threshold=0.2).metrics["net_benefit"]
    assert found == pytest.approx((1 + 5 / 4 - 5 / 4 * 0.2 / 0.8) / 6)


def test_survival_takes_a_number_as_its_threshold_and_no_rule():
    config = {"data": {"path": "t.csv", **SURVIVAL}, "select": {"threshold": 0.2}}
    assert load_config(config).select.threshold == 0.2
    with pytest.raises(HeldoutError, match="takes no rule"):
        load_config(config | {"select": {"threshold": "youden"}})
