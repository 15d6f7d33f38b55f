"""A stored fit is passed on in exports, so it holds no rare level's name and no row's date."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.core.disclosure import period_starts
from heldout.features.preprocessing import Preprocessing
from tests.support.members import Bench
from tests.support.properties import seeded
from tests.support.studies import patients

DAYS = np.random.default_rng(0).choice(np.arange(-10_000, 10_000), 600, replace=False)
MODELS = {
    "lightgbm": {"kind": "lightgbm", "rounds": 10},
    "catboost": {"kind": "catboost", "rounds": 10},
    "forest": {"kind": "forest", "trees": 5, "extra_trees": False},
    "mlp": {"kind": "mlp", "hidden": [4], "embeddings": "piecewise"},
    "glm": {"kind": "glm"},
    "table": {
        "kind": "sklearn",
        "estimator": "sklearn.ensemble.HistGradientBoostingClassifier",
        "inputs": "table",
        "exclude": ["born"],
        "params": {"max_iter": 2},
    },
}


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = patients(600).assign(born=DAYS.astype("datetime64[D]").astype(str))
    table["job"] = ["astronaut", *["lighthouse keeper"] * 4, *["beekeeper"] * 5, *["clerk"] * 590]
    return Bench(table=table, features=["a", "born", "job"])


def text_of(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("kind", MODELS)
def test_only_levels_of_five_rows_or_more_are_named(bench, kind):
    bench.fit(MODELS[kind])
    stored = text_of(bench.weights) + bench.preprocessing.model_dump_json().encode()
    assert b"beekeeper" in stored
    assert b"astronaut" not in stored
    assert b"lighthouse" not in stored


@pytest.mark.parametrize("kind", ["lightgbm", "catboost", "forest"])
def test_trees_know_a_date_only_by_its_period(bench, kind):
    fitted = bench.fit(MODELS[kind] | {"features": ["born"]})
    with zipfile.ZipFile(Path("trees.zip")) as archive:
        coding = json.loads(archive.read("heldout.json"))["coding"]
    numbers = np.array([*coding["periods"]["0"], *coding["ranks"][0]["values"]])
    assert not np.isin(numbers / 86_400e6, DAYS).any()
    inputs = fitted.coding.of_rows(bench.samples["train"].table, fitted.preprocessing).numbers
    assert 20 < len(np.unique(inputs[:, 0])) <= 400 / 5 + 1


def test_the_edges_of_a_dates_embedding_are_no_rows_dates(bench):
    fitted = bench.fit(MODELS["mlp"] | {"features": ["born"]})
    edges = np.array(fitted.checkpoint.blueprint.bins[0])
    days = bench.preprocessing.features["born"].trend.scaling.invert(edges)
    assert len(days) > 5
    assert np.abs(days[:, None] - DAYS).min() > 0.01


def test_a_date_that_one_row_has_is_not_the_centre_of_its_column(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = patients(600).assign(seen=["2021-07-14", *[""] * 599])
    centre = (
        Bench(table=table, features=["seen"]).preprocessing.features["seen"].trend.scaling.center
    )
    assert abs(pd.Timestamp(0) + pd.Timedelta(days=centre) - pd.Timestamp("2021-01-01")).days <= 1


@seeded
@given(st.integers(-9999, 9999), st.lists(st.integers(10, 40), min_size=2, max_size=9))
def test_months_that_many_rows_share_stay_apart(first, rows):
    days = first + 30.0 * np.arange(len(rows))
    starts = period_starts(np.repeat(days, rows))
    assert (np.diff(starts) > 0).all()
    assert len(set(np.searchsorted(starts, days, side="right"))) == len(days)


def test_a_rare_level_that_the_config_names_is_kept(bench):
    fitted = Preprocessing.fit(bench.samples["train"], [("Job", "Astronaut")])
    assert fitted.features["job"].levels == ["astronaut", "beekeeper", "clerk"]
