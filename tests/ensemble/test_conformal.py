import numpy as np
import pytest
from mapie.classification import SplitConformalClassifier
from mapie.regression import SplitConformalRegressor
from scipy.stats import norm
from sklearn.linear_model import LinearRegression, LogisticRegression

from heldout.config.select import Select
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.ensemble.conformal import fit_conformal, rows_needed
from heldout.ensemble.selection import Selection, choose, pool
from heldout.errors import HeldoutError
from tests.support.predictions import BINARY, REGRESSION, TASKS, column, noisy, predicted, tied

CASES = [(19, 0.9), (20, 0.8), (99, 0.9), (100, 0.95), (333, 0.9)]


def zeros(rows):
    return Predictions(REGRESSION, np.zeros((rows, 1)))


def chosen(labels, predictions, **keys):
    select = Select(**{"metric": predictions.task.headline, "conformal": 0.9} | keys)
    return choose(select, {"model": predictions}, Outcome(labels), Outcome(labels))


@pytest.mark.parametrize(("rows", "level"), CASES)
def test_ranges_equal_mapies(rows, level):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows + 100, 2))
    y = x[:, 0] + random.standard_t(2, len(x))
    model = LinearRegression().fit(x[-50:], y[-50:])
    theirs = SplitConformalRegressor(model, level).conformalize(x[:rows], y[:rows])
    conformal = fit_conformal(
        level, Outcome(y[:rows]), predicted(model.predict(x[:rows]), REGRESSION)
    )
    ours = conformal.regions(predicted(model.predict(x), REGRESSION))
    np.testing.assert_allclose(
        np.column_stack([ours.low, ours.high]), theirs.predict_interval(x)[1][..., 0], atol=1e-12
    )


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
@pytest.mark.parametrize(("rows", "level"), CASES)
def test_sets_equal_mapies(kind, rows, level):
    random, task = np.random.default_rng(rows), TASKS[kind]
    x = random.normal(size=(rows + 500, len(task.classes)))
    y = (x + random.gumbel(size=x.shape)).argmax(axis=1)
    model = LogisticRegression().fit(x[-50:], y[-50:])
    theirs = SplitConformalClassifier(model, level, "lac").conformalize(x[:rows], y[:rows])
    predictions = predicted(model.predict_proba(x)[:, -task.n_outputs :], task)
    conformal = fit_conformal(level, Outcome(1.0 * y[:rows]), predictions.take(np.arange(rows)))
    ours = conformal.regions(predictions).inside
    np.testing.assert_array_equal(ours, theirs.predict_set(x)[1][..., 0])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", TASKS)
def test_each_row_is_covered_by_the_others_as_often_as_promised_even_with_ties(kind, seed):
    labels, predictions = tied(kind, seed, size=37)
    hits = []
    for row in range(37):
        others = np.arange(37) != row
        conformal = fit_conformal(0.8, Outcome(labels[others]), predictions.take(others))
        hits.append(conformal.regions(predictions).hold(labels)[row])
    assert np.mean(hits) >= 0.8


@pytest.mark.parametrize(("rows", "level", "rank"), [(9, 0.9, 9), (99, 0.55, 55), (100, 0.9, 91)])
def test_the_bound_is_the_textbooks_order_statistic(rows, level, rank):
    errors = np.random.default_rng(0).permutation(rows) + 1.0
    assert fit_conformal(level, Outcome(errors), zeros(rows)).bound == rank


def test_rounding_leaves_out_no_label_that_ties_with_the_bound():
    for label, value in np.random.default_rng(0).normal(0, 10, (200, 2)).round(1):
        labels, predictions = np.full(9, label), predicted([value] * 9, REGRESSION)
        assert (
            fit_conformal(0.9, Outcome(labels), predictions).regions(predictions).hold(labels).all()
        )


@pytest.mark.parametrize(("level", "needed"), [(0.5, 1), (0.9, 9), (0.93, 14), (0.99, 99)])
def test_the_rows_needed_are_the_fewest_that_give_a_bound(level, needed):
    assert rows_needed(level) == needed
    assert fit_conformal(level, Outcome(np.ones(needed)), zeros(needed)).bound == 1
    assert fit_conformal(level, Outcome(np.ones(needed - 1)), zeros(needed - 1)).bound is None


@pytest.mark.parametrize("kind", TASKS)
def test_too_few_rows_leave_nothing_out_and_say_how_many_are_needed(kind, tmp_path):
    labels, predictions = tied(kind, 0, size=18)
    chosen(labels, predictions, conformal=0.95).save(tmp_path / "selection.json", {})
    selection = Selection.load(tmp_path / "selection.json")
    assert "at least 19 validation rows, and a split has 18 rows" in selection.warnings[0]
    sizes = selection.conformal.regions(predictions).sizes()
    assert (sizes == (len(predictions.task.classes) or np.inf)).all()


def test_it_is_sized_after_calibration_and_changes_no_other_choice():
    labels = np.resize([0.0, 1.0], 200)
    predictions = noisy(labels, 2, seed=0)
    selection = chosen(labels, predictions, calibration="platt")
    calibrated = selection.calibration.apply(predictions)
    assert selection.conformal.regions(calibrated).hold(labels).sum() == 181
    without = chosen(labels, predictions, calibration="platt", conformal=None)
    assert selection.model_copy(update={"conformal": None}) == without
    names = without.ensemble_of([]).table_of(column(map(str, range(200))), calibrated).column_names
    assert names == ["sample_id", "probability", "log_odds"]


@pytest.mark.parametrize(("rows", "bound"), [(8, None), (20, 19)])
def test_a_row_that_several_splits_share_counts_once(rows, bound):
    labels, ensemble = np.arange(rows) + 1.0, zeros(rows)
    splits = [[its] * 5 for its in (chosen(labels, ensemble), Outcome(labels), ensemble)]
    pooled = pool(Select(conformal=0.9), *splits, np.tile(np.arange(rows), 5)).conformal
    assert (pooled.samples, pooled.bound) == (rows, bound)


def test_each_target_is_sized_on_its_own_labelled_rows():
    task = task_for("regression", targets=dict.fromkeys(["a", "b"], REGRESSION))
    labels = np.column_stack([np.arange(20.0), [1.0] * 5 + [np.nan] * 15])
    predictions = predicted(np.zeros((20, 2)), task)
    conformal = fit_conformal(0.9, Outcome(labels), predictions)
    first = {name: values[0] for name, values in conformal.columns(predictions)}
    assert first == pytest.approx({"low_a": -18, "high_a": 18, "low_b": -np.inf, "high_b": np.inf})
    (warning,) = conformal.warnings()
    assert "the target 'b' has 5 rows" in warning


def test_two_targets_never_share_a_column():
    targets = {"b": task_for("binary", classes=("no", "yes_a")), "a_b": BINARY}
    labels = np.resize([0.0, 0.0, 1.0, 1.0], (20, 2))
    predictions = predicted(np.full((20, 2), 0.4), task_for("binary", targets=targets))
    ensemble = chosen(labels, predictions).ensemble_of([])
    with pytest.raises(HeldoutError, match="share the column 'in_set_yes_a_b'"):
        ensemble.table_of(column(map(str, range(20))), predictions)


@pytest.mark.parametrize("scale", [1, 10, 0.1])
def test_a_weighted_bound_is_the_quantile_of_repeated_rows(scale):
    errors, weights = np.random.default_rng(0).random(120), np.tile([1, 1, 4], 40)
    found = fit_conformal(0.9, Outcome(errors, weights=scale * weights), zeros(120))
    # 240² / 720 = 80 effective rows, so the rank is 73 of 80, or 219 of 240.
    assert (found.effective, found.bound) == (80, np.sort(errors.repeat(weights))[218])


def test_a_few_heavy_rows_are_too_few():
    found = fit_conformal(0.9, Outcome(np.ones(50), weights=[1000] * 4 + [1] * 46), zeros(50))
    assert found.bound is None
    assert "50 rows, which their weights make worth 4." in found.warnings()[0]


@pytest.mark.parametrize("spreads", [(1, 3), (3, 1)], ids=["rare are hard", "common are hard"])
@pytest.mark.parametrize("rows", [60, 400])
def test_weighted_ranges_cover_the_population(rows, spreads):
    """A tenth of the population gives half of the rows."""
    random, shares, spreads = np.random.default_rng(0), np.array([0.9, 0.1]), np.array(spreads)
    covered = []
    for _ in range(1000):
        strata = random.integers(2, size=rows)
        errors = random.normal(0, spreads[strata])
        outcomes = Outcome(errors, weights=shares[strata]), Outcome(errors)
        bounds = [fit_conformal(0.9, its, zeros(rows)).bound for its in outcomes]
        covered.append([shares @ (2 * norm.cdf(bound / spreads) - 1) for bound in bounds])
    weighted, unweighted = np.mean(covered, axis=0)
    print(rows, spreads, weighted, unweighted)
    assert 0.897 < weighted < 0.903 + 2 / rows
    assert abs(unweighted - 0.9) > 0.04
