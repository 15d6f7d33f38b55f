"""Public data sets, by config alone."""

import pandas as pd
import pytest

from tests.support.studies import Study

pytestmark = pytest.mark.slow

ADULT = {"target": "income", "task": "binary", "positive": ">50K"}


def study_of(folder, path, data, **sections):
    study = Study(folder)
    study.save_config({"data": {"path": str(path), **data}, **sections})
    return study


@pytest.mark.parametrize(
    ("file", "data", "split", "metric", "bounds"),
    [
        (
            "adult.csv.gz",
            ADULT,
            {"method": "column", "column": "partition"},
            "roc_auc",
            (0.905, 0.94),
        ),
        (
            "california_8_features.csv.gz",
            {"target": "MedHouseVal", "task": "regression"},
            {},
            "rmse",
            (0.4, 0.53),
        ),
        ("penguins.csv", {"target": "species", "task": "multiclass"}, {}, "accuracy", (0.94, 1)),
    ],
    ids=["adult", "california", "penguins"],
)
def test_the_default_model_is_sound(tmp_path, real_data, file, data, split, metric, bounds):
    study = study_of(tmp_path, real_data / file, data, split=split, seeds=[0, 1, 2])
    study.run("final")
    assert bounds[0] <= study.metrics("test")["ensemble"]["metrics"][metric] <= bounds[1]


def tables(real_data):
    names = pd.read_csv(real_data / "adult.csv.gz", nrows=0).columns.drop("partition").tolist()
    return {
        "adult.data.gz": (ADULT | {"columns": names}, {}),
        "california_raw.csv.gz": ({"target": "median_house_value", "task": "regression"}, {}),
        "parkinsons_telemonitoring.csv.gz": (
            {"target": "total_UPDRS", "task": "regression"},
            {"group": "subject#"},
        ),
        "bike_hourly.csv.gz": (
            {"target": "cnt", "task": "regression", "id": "instant"},
            {"method": "time", "column": "dteday"},
        ),
        "penguins_raw.csv": (
            {"target": "Species", "task": "multiclass"},
            {"ungrouped": "Individual ID"},
        ),
        "aSAH.csv": ({"target": "outcome", "task": "binary", "positive": "Poor"}, {}),
    }


@pytest.mark.parametrize("start", ["adult", "california", "parkinsons", "bike", "penguins", "aSAH"])
def test_the_other_tables_beat_their_baseline(tmp_path, real_data, start):
    file, (data, split) = next(
        item for item in tables(real_data).items() if item[0].startswith(start)
    )
    quick = {"seeds": [0], "train": {"max_epochs": 10}, "evaluate": {"bootstrap": 20}}
    study = study_of(tmp_path, real_data / file, data, split=split, **quick)
    study.run()
    stored = study.metrics("validation")
    loss = "rmse" if data["task"] == "regression" else "log_loss"
    assert stored["ensemble"]["metrics"][loss] < stored["baseline"]["metrics"][loss]
