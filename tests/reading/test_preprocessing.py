import json
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from heldout.core.links import Link
from heldout.features.preprocessing import MAX_LEVELS, Categorical, Date, Numeric, Preprocessing
from heldout.tasks.regression import Regression
from tests.support.samples import plain, samples_of

TRAIN = "dose,city,seen,y\n1,Lyon,2020-01-01,10\n3,Bern,2021-06-01,30\n"


def encode(kind, train, rows=None):
    encoder = kind.fit(pa.chunked_array([train]))
    rows = pa.chunked_array([train if rows is None else rows], pa.array(train).type)
    inputs = np.zeros((len(rows), encoder.width), np.float32)
    encoder.write(rows, inputs)
    return inputs


def test_rows_outside_training_change_nothing_that_is_fitted(read):
    samples = read(TRAIN + "9e9,Oslo,1999-01-01,-5\n,,,7\n", task="regression")
    fitted = Preprocessing.fit(samples.where(np.array([True, True, False, False])))
    assert fitted == Preprocessing.fit(read(TRAIN, task="regression"))
    assert (fitted.target.columns[0].center, fitted.target.columns[0].scale) == pytest.approx(
        (20, 10)
    )


def test_what_is_fitted_is_stored_as_plain_values(read, tmp_path):
    samples, path = read(TRAIN, task="regression"), tmp_path / "preprocessing.json"
    fitted = Preprocessing.fit(samples)
    fitted.save(path, {})
    stored = json.loads(path.read_text())["features"]
    assert stored["city"] == {"type": "categorical", "levels": [], "pooled_levels": 2}
    assert stored["dose"]["scaling"] == pytest.approx({"center": 2, "scale": 1})
    assert Preprocessing.load(path) == fitted


def test_a_missing_number_is_the_center_and_is_flagged():
    assert encode(Numeric, [1.0, None, 3.0]).tolist() == [[-1, 0], [0, 1], [1, 0]]


def test_a_missing_number_that_training_never_had_is_the_center():
    assert encode(Numeric, [1.0, 3.0], [None]).tolist() == [[0]]


def test_a_constant_column_gives_a_small_value_to_another_number():
    assert encode(Numeric, [0.1] * 7, [0.1, 0.2]).ravel() == pytest.approx([0, 0.1])


@pytest.mark.parametrize("train", [[1e-9, 3e-9], [1e9, 1e9 + 2], [-1e300, 1e300]])
def test_a_column_scales_whatever_its_unit(train):
    assert encode(Numeric, train).ravel() == pytest.approx([-1, 1])


def test_one_wild_value_does_not_flatten_the_others():
    values = np.random.default_rng(0).normal(size=1000).tolist()
    inputs = encode(Numeric, [*values, 1e28])
    assert inputs[:-1].std() == pytest.approx(1, abs=0.05)
    assert inputs[-1] == 10


@pytest.mark.parametrize("seed", range(10))
def test_scaled_inputs_are_bounded_and_keep_their_order(seed):
    rng = np.random.default_rng(seed)
    train = rng.lognormal(sigma=rng.uniform(0.1, 20), size=rng.integers(1, 500))
    rows = np.sort([*train, -1.7e308, 0, 1e28, 1.7e308])
    inputs = encode(Numeric, train, rows).ravel()
    assert np.abs(inputs).max() <= 10
    assert (np.diff(inputs) >= 0).all()


def test_an_unseen_category_has_no_code_of_a_seen_one():
    inputs = encode(Categorical, ["blue", "red"] * 5, ["blue", "red", "teal"])
    assert inputs.tolist() == [[1, 0], [0, 1], [0, 0]]


def test_a_missing_category_is_a_level():
    assert encode(Categorical, ["red"] * 5 + [None], ["red", None]).tolist() == [[0, 1], [1, 0]]


def test_a_few_rare_rows_get_no_input_that_every_unseen_category_would_share():
    inputs = encode(Categorical, ["common"] * 5 + ["odd"] * 4, ["common", "odd", "new"])
    assert inputs.tolist() == [[1], [0], [0]]


def test_rare_and_unseen_categories_share_one_input():
    train = ["common"] * 5 + [f"name {n}" for n in range(5000)]
    inputs = encode(Categorical, train, ["common", "name 7", "new"])
    assert inputs.tolist() == [[1, 0], [0, 1], [0, 1]]


def test_only_the_most_common_categories_get_their_own_input():
    fitted = Categorical.fit(pa.chunked_array([[f"c{n}" for n in range(500)] * 5 + ["z"] * 6]))
    assert fitted.width == MAX_LEVELS + 1
    assert "z" in fitted.levels


def test_dates_give_a_trend_and_the_cycles_that_training_covers():
    month = [datetime(2021, 3, 1) + timedelta(days=n) for n in range(30)]
    inputs = encode(Date, month)
    assert Date.fit(pa.chunked_array([month])).cycles == ["week"]
    assert (np.diff(inputs[:, 0]) > 0).all()
    assert inputs[7:, 1:] == pytest.approx(inputs[:-7, 1:], abs=1e-6)
    assert len(np.unique(inputs[:7, 1:], axis=0)) == 7


def test_a_missing_date_gives_zeros():
    assert not encode(Date, [datetime(2020, 1, 1), datetime(2021, 6, 1)], [None]).any()


def test_columns_that_are_blank_in_training_give_finite_inputs(read):
    samples = read(TRAIN + ",,,7\n,,,8\n", task="regression")
    fitted = Preprocessing.fit(samples.where(np.array([False, False, True, True])))
    assert np.isfinite(fitted.transform(samples.table)).all()


def test_a_target_is_standardised_only_under_the_identity_link(monkeypatch):
    class Log(Link):
        def predict(self, outputs):
            return np.exp(outputs), None

    counts = np.arange(40.0)[:, None]
    samples = samples_of(plain(40, y=counts[:, 0]), task="regression")
    assert Preprocessing.fit(samples).target.apply(counts).std() == pytest.approx(1)
    monkeypatch.setattr(Regression, "link", Log())
    assert np.array_equal(Preprocessing.fit(samples).target.apply(counts), counts)
