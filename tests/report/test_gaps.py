"""How often the first screen says that two subgroups differ."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from heldout.evaluation.results import Subgroup
from heldout.evaluation.scoring import build_metrics
from heldout.report.sections.subgroups import weak_subgroups
from tests.support.predictions import REGRESSION, labelled, noisy
from tests.support.reports import made_up


def finds_a_gap(evidence, slices):
    metrics = evidence.overall.model_copy(update={"slices": slices})
    return "against" in " ".join(weak_subgroups(replace(evidence, overall=metrics)))


def with_error(rmse, error=0.1):
    interval = stats.norm.interval(0.95, rmse, error)
    return Subgroup(
        samples=10**6, units=10**6, metrics={"rmse": rmse}, intervals={"rmse": interval}
    )


@pytest.mark.parametrize(("columns", "level"), [(1, 0.05), (3, 0.04), (20, 0.04)])
def test_a_gap_is_clear_from_bonferronis_level_on(columns, level, tmp_path):
    evidence = made_up(tmp_path, REGRESSION)
    critical = stats.norm.isf(level / 2 / columns) * np.hypot(0.1, 0.1)
    slices = {f"c{n}": {"a": with_error(5), "b": with_error(5)} for n in range(columns)}
    for factor in (0.99, 1.01):
        slices["c0"]["b"] = with_error(5 + factor * critical)
        assert finds_a_gap(evidence, slices) == (factor > 1)


@pytest.mark.slow
@pytest.mark.parametrize(("noise", "studies"), [(1, 200), (3, 30)], ids=["no gap", "a real gap"])
def test_chance_makes_few_gaps_and_a_real_one_is_found(noise, studies, tmp_path):
    evidence, found = made_up(tmp_path), 0
    for seed in range(studies):
        random = np.random.default_rng([seed, 1])
        labels = 1.0 * (random.random(800) < 0.4)
        columns = {f"c{levels}": random.integers(levels, size=800) for levels in (2, 4, 5)}
        slices = {
            name: {str(level): its == level for level in np.unique(its)}
            for name, its in columns.items()
        }
        model = noisy(labels, np.where(columns["c2"], noise, 1), seed)
        metrics = build_metrics(labelled(labels, {"m": [model]}, slices=slices), 100)
        found += finds_a_gap(evidence, metrics.slices)
    if noise == 1:
        assert stats.binomtest(found, studies, 0.05, "greater").pvalue > 0.01
    else:
        assert found > 0.9 * studies
