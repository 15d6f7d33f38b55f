"""results/coefficients.csv, through Snakemake."""

import numpy as np
import pandas as pd
import pytest

from tests.support.studies import Study, patients

HEADER = ["model", "term", "estimate", "low", "high", "ratio", "ratio_low", "ratio_high"]
ODDS_RATIOS = {
    "gender=Male": [3.01165, 1.11943, 8.10233],
    "age": [1.03407, 0.99770, 1.07175],
    "s100b": [147.749, 12.1209, 1801.01],
    "ndka": [1.02946, 0.99613, 1.06391],
}


@pytest.mark.slow
def test_the_odds_ratios_on_asah_are_the_reference_values(real_data, tmp_path):
    features = ["gender", "age", "s100b", "ndka"]
    study = Study.create(
        tmp_path,
        pd.read_csv(real_data / "aSAH.csv"),
        data={"id": None, "positive": "Poor", "features": [*features, "wfns"]},
        split={"inner_folds": 5, "refit": True},
        models={"line": {"kind": "glm", "penalty": "none", "features": features}},
    )
    assert "the target `final` writes results/coefficients.csv" in study.run().words
    assert not (study / "results/coefficients.csv").exists()
    assert f"Coefficients: {study.folder}/results/coefficients.csv" in study.run("final").words
    table = pd.read_csv(study / "results/coefficients.csv")
    assert list(table)[:8] == HEADER
    rows = table.set_index("term").loc[list(ODDS_RATIOS)]
    np.testing.assert_allclose(rows[HEADER[5:]], list(ODDS_RATIOS.values()), rtol=1e-5)
    assert rows.loc["gender=Male", "reference"] == "Female"


@pytest.mark.slow
def test_the_table_follows_the_grids_winner_and_the_design(tmp_path):
    table = patients(120)
    table.loc[:9, ["colour", "outcome"]] = ["teal", "well"]
    plain = {"kind": "glm", "penalty": "none"}
    study = Study.create(
        tmp_path,
        table,
        split={"inner_folds": 2},
        models={"line": plain, "tuned": {"kind": "glm", "grid": {"strength": [0.01, 1e6]}}},
        select={"metric": "log_loss"},
    )
    assert study.run().words.count("'colour' separates the classes") == 1
    rows = pd.read_csv(study / "results/coefficients.csv", index_col=["model", "term"])
    assert rows.loc[("line", "colour=teal"), "estimate":"ratio_high"].isna().all()
    assert rows.loc[("tuned", "a"), "estimate"] > 0.5

    study.set(split={"folds": 2}, models={"tuned": None})
    words = study.run().words
    assert "For one table, set `refit: true`" in words
    assert "results/coefficients.csv" in words.partition("no longer used")[2]
