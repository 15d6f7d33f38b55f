"""Permutation importance and its interval, for predictors whose true importance is known."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from heldout.core.predictions import Predictions
from heldout.core.samples import DESCRIPTORS, FINGERPRINT
from heldout.explain.dependence import Sweep, _grid_of
from heldout.explain.explanation import Explanation, Importance
from heldout.explain.importance import PermutationScorer, permuted_columns
from heldout.explain.rows import HeldOutRows, draw_groups
from heldout.metrics.across_splits import Design
from heldout.report.spreadsheets import write_importance
from tests.support.samples import samples_of

SLOPES = {"strong": 2.0, "weak": 0.5, "unused": 0.0}


def drawn(random, units, size=1):
    """All rows of a unit are equal, so they tell no more than one."""
    columns = {name: random.normal(size=units) for name in SLOPES}
    columns["y"] = sum(SLOPES[name] * columns[name] for name in SLOPES) + random.normal(size=units)
    return {name: values.repeat(size) for name, values in columns.items()}


def held_out(samples, units=None, folds=1):
    everyone = np.arange(len(samples))
    design = Design("shuffled", np.array_split(everyone, folds), [range(folds)], 0.25)
    units = everyone if units is None else units
    return HeldOutRows(samples, design, range(folds), units, len(samples))


def importances(rows, metric, **options):
    """Explain the true regression line."""
    predictions = []
    for part in range(len(rows.models)):
        table = rows.table_of(part)
        copies = pa.concat_tables(
            [table, *(change.applied_to(table) for change in permuted_columns(rows, part))]
        )
        values = sum(slope * np.asarray(copies[name]) for name, slope in SLOPES.items())
        predictions.append(Predictions(rows.samples.schema.task, values[:, None]))
    scorer = PermutationScorer(rows, metric, [None] * len(predictions), **options)
    return {its.column: its for its in scorer.importances("line", predictions)}


@pytest.fixture(scope="module")
def samples():
    return samples_of(drawn(np.random.default_rng(0), 300), task="regression")


@pytest.mark.parametrize("metric", ["rmse", "r2", "spearman"])
def test_a_needed_column_is_positive_whichever_way_the_metric_points(samples, metric):
    strong, weak, unused = importances(held_out(samples), metric).values()
    assert [strong.column, weak.column, unused.column] == list(SLOPES)
    assert strong.low > weak.high > weak.low > 0
    assert (unused.importance, unused.low, unused.high) == (0, 0, 0)


@pytest.mark.parametrize("size", [1, 4], ids=["samples", "groups"])
def test_the_interval_covers_the_true_rise_in_squared_error(samples, size):
    random, covered, margins, values = np.random.default_rng(1), [], [], []
    for _ in range(150):
        columns = drawn(random, 120, size)
        table = pa.table({"sample_id": np.arange(120 * size).astype(str), **columns})
        rows = held_out(replace(samples, table=table), np.arange(120).repeat(size))
        strong, weak = map(importances(rows, "mse").get, ["strong", "weak"])
        covered.append([its.low < 2 * SLOPES[its.column] ** 2 < its.high for its in (strong, weak)])
        margins.append(strong.high - strong.importance)
        values.append(strong.importance)
    assert np.mean(covered, axis=0).min() >= 0.9
    assert np.mean(margins) == pytest.approx(1.96 * np.std(values), rel=0.2)


def test_folds_give_a_wider_interval_than_their_rows_alone(samples):
    one, five = (importances(held_out(samples, folds=n), "mse")["strong"] for n in (1, 5))
    assert 1.2 < (five.high - five.low) / (one.high - one.low) < 2


def test_an_undefined_metric_or_interval_is_blank(samples):
    assert importances(held_out(samples), "mse", has_intervals=False)["strong"].low is None
    in_one_group = held_out(samples, np.zeros(300, int))
    assert importances(in_one_group, "mse")["strong"].low is None
    at = samples.table.column_names.index("y")
    constant = replace(samples, table=samples.table.set_column(at, "y", pa.repeat(1.0, 300)))
    assert importances(held_out(constant), "r2")["strong"].importance is None


def test_a_sample_takes_whole_groups_unless_they_would_be_too_few():
    small = np.arange(9000) // 7
    is_drawn = draw_groups(small, 2000)
    assert 1993 < is_drawn.sum() <= 2000
    assert not set(small[is_drawn]) & set(small[~is_drawn])
    large = np.arange(9000) // 1500
    is_drawn = draw_groups(large, 2000)
    assert (is_drawn.sum(), len(set(large[is_drawn]))) == (2000, 6)
    assert draw_groups(small, 9000).all()


def test_a_molecule_moves_with_what_is_computed_from_it():
    columns = {"s": ["C" * n + "O" for n in range(1, 21)], "y": np.arange(20) % 2}
    rows = held_out(samples_of(columns, smiles="s"))
    table = rows.table_of(0).select(["s", FINGERPRINT, DESCRIPTORS])
    assert rows.columns == ["s"]
    assert permuted_columns(rows, 0)[0].applied_to(table) == table.take(rows.orders_of(0)[0])


def test_the_leading_columns_get_grids_of_their_own_values():
    row = np.arange(101)
    columns = {
        "note": [f"note {at}" for at in row],
        "dose": row / 10,
        "day": np.datetime64("2020-01-01") + row,
        "ward": np.where(row % 5, np.where(row % 2, "b", None), np.where(row, "a", "rare")),
        "harmful": row % 7,
    }
    rows = held_out(samples_of(columns | {"y": row % 2}, text=["note"]))
    values = zip(columns, [4, 3, 2, 1, -1], strict=True)
    ranked = [Importance(model="ensemble", column=name, importance=its) for name, its in values]
    explanation = Explanation(metric="roc_auc", samples=101, permutations=1, importance=ranked)
    grids = {name: its.to_pylist() for name, its in Sweep.of(rows, explanation).grids.items()}
    assert list(grids) == ["dose", "day", "ward"]
    assert grids["dose"] == pytest.approx(np.arange(0.5, 10))
    assert [day.isoformat()[:10] for day in grids["day"]] == [f"2020-0{m}-01" for m in range(1, 5)]
    assert grids["ward"] == ["b", "a"]


def test_a_columns_name_stays_text_in_the_csv(tmp_path):
    rows = [Importance(model="m", column="=1+1", importance=-0.5)]
    explanation = Explanation(metric="r2", samples=9, permutations=1, importance=rows)
    write_importance(tmp_path / "i.csv", explanation)
    assert (tmp_path / "i.csv").read_text() == "model,column,importance,low,high\nm,'=1+1,-0.5,,\n"


def test_a_column_that_is_mostly_zero_gets_a_grid_over_its_other_values():
    gains = np.concatenate([np.zeros(940), np.linspace(100, 99_999, 60)])
    grid = _grid_of(pa.chunked_array([gains])).to_pylist()
    assert (len(grid), grid[0]) == (10, 0)
    assert grid[-1] > 90_000


def test_weighted_importance_and_its_interval_are_the_populations():
    """Rows with a large `strong` are drawn five times as often, which widens its spread."""
    random, truth, found = np.random.default_rng(0), 2 * SLOPES["strong"] ** 2, []
    like = samples_of(drawn(random, 50) | {"w": np.ones(50)}, task="regression", weight="w")
    for _ in range(150):
        columns = drawn(random, 800)
        weights = np.where(abs(columns["strong"]) > 1.2, 1.0, 5.0)
        table = pa.table({"sample_id": np.arange(800).astype(str), **columns, "w": weights})
        rows = held_out(replace(like, table=table.filter(random.random(800) < 1 / weights)))
        strong = importances(rows, "mse")["strong"]
        found.append([strong.importance, strong.low, strong.high])
    values, lows, highs = np.transpose(found)
    print(
        values.mean(),
        np.mean((lows < truth) & (truth < highs)),
        np.mean(highs - values) / 1.96 / values.std(),
    )
    assert values.mean() == pytest.approx(truth, rel=0.03)
    assert np.mean((lows < truth) & (truth < highs)) >= 0.9
    assert np.mean(highs - values) == pytest.approx(1.96 * values.std(), rel=0.25)
