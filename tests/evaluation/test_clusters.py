"""`evaluate.cluster`, from stored samples to the units that intervals draw."""

import numpy as np
import pytest
import statsmodels.api as sm

from heldout.config.file import load_config
from heldout.config.split import Split
from heldout.config.stages import Scoring
from heldout.errors import HeldoutError
from heldout.evaluation.dependence import dependence_of
from heldout.explain.rows import HeldOutRows
from heldout.metrics.bootstrap import Bootstrap
from heldout.splits.methods import make_split
from heldout.splits.units import codes_of
from heldout.storage.layout import JobKey
from tests.support.predictions import REGRESSION, predicted, score
from tests.support.samples import plain, samples_of

ROWS = np.arange(1200)
PANEL = plain(1200, t=ROWS // 60, customer=[f"c{row % 60}" for row in ROWS])
BY_TIME = {"method": "time", "column": "t"}


@pytest.fixture
def found(tmp_path):
    def dependence(columns, split, cluster="customer", partition="test"):
        data = {"path": "t.csv", "target": "y", "task": "binary"}
        config = load_config({"data": data, "split": split, "evaluate": {"cluster": cluster}})
        samples = samples_of(columns, config.split, features=["x"])
        samples.save(path := tmp_path / "samples", {})
        assignments = [make_split(samples, config.split, n) for n in range(config.split.count)]
        assignments[0].save(tmp_path / "assignments", {})
        masks = [its.rows("test") for its in assignments]
        scoring = Scoring.for_job(config, JobKey()).model_copy(update={"partition": partition})
        halves = [predicted(np.full(rows.sum(), 0.5)) for rows in masks]
        scored = samples.where(np.logical_or.reduce(masks)).table
        return dependence_of(scoring, path, samples, assignments, masks, halves), scored

    return dependence


@pytest.mark.parametrize(
    "split", [{}, {"folds": 3}, BY_TIME, BY_TIME | {"test": 0.5}, BY_TIME | {"folds": 3}]
)
def test_a_customers_rows_are_one_unit_under_any_split(found, split):
    dependence, scored = found(PANEL, split, "Customer")
    assert dependence.unit == "cluster"
    assert np.array_equal(dependence.codes, codes_of(scored["customer"]))
    # Several periods' scores show what a month shares, and one period's can't.
    is_one_period = "method" in split and "folds" not in split
    assert ["a bad month" in note for note in dependence.notes] == [True] * is_one_period


def test_the_interval_is_that_of_a_cluster_robust_standard_error(found):
    dependence, _ = found(PANEL, BY_TIME | {"test": 0.5})
    random, codes = np.random.default_rng(0), dependence.codes
    errors = 10 + random.normal(size=60)[codes] + random.normal(size=len(codes))
    model, bootstrap = predicted(errors, REGRESSION), Bootstrap(codes, 2000)
    low, high = score(0 * errors, model, ["mae"], bootstrap=bootstrap).intervals["mae"]
    fit = sm.OLS(errors, np.ones(len(errors)))
    ((first, last),) = fit.fit(
        cov_type="cluster", cov_kwds={"groups": codes}, use_t=True
    ).conf_int()
    assert high - low == pytest.approx(last - first, rel=0.1)


def test_short_stays_lie_whole_in_blocks(found):
    dependence, scored = found(plain(1200, t=ROWS, customer=ROWS // 7), BY_TIME)
    assert dependence.unit == "block"
    stays = codes_of(scored["customer"])
    assert all(np.ptp(dependence.codes[stays == stay]) == 0 for stay in set(stays))


def test_blank_cells_are_no_cluster_together(found):
    names = np.where(ROWS % 60 < 10, ["", "NA"] * 600, PANEL["customer"])
    dependence, _ = found(PANEL | {"customer": names}, BY_TIME)
    assert dependence.codes.max() + 1 == 50 + 30
    assert "'customer' is blank in 30 rows" in dependence.notes[0]


def test_groups_stay_whole_and_a_note_says_if_they_link_the_clusters(found):
    dependence, _ = found(PANEL | {"g": ROWS // 3}, {"group": "g", "folds": 3})
    assert dependence.codes.max() + 1 == 20
    assert "link the 60 values of 'customer'" in dependence.notes[0]


def test_a_set_with_one_cluster_still_has_units(found):
    dependence, _ = found(PANEL | {"customer": ["a"] * 1200}, {})
    assert dependence.unit == "sample"
    assert "for that one alone" in dependence.notes[0]


def test_only_an_external_set_may_lack_the_column(found):
    dependence, _ = found(PANEL, {}, "client", "external")
    assert dependence.unit == "sample"
    assert "has no column 'client'" in dependence.notes[0]
    with pytest.raises(HeldoutError, match=r"evaluate\.cluster: the data has no column 'client'"):
        found(PANEL, {}, "client")


def test_importance_draws_the_same_clusters(found, tmp_path):
    dependence, _ = found(PANEL, BY_TIME)

    def inputs(role):
        return [path for path in tmp_path.iterdir() if path.name == role]

    rows = HeldOutRows.load(inputs, Split(**BY_TIME), "test", "customer")
    assert np.array_equal(rows.units, dependence.codes)
