"""Signatures and added value, through Snakemake."""

import numpy as np
import pandas as pd
import pytest

from tests.support.studies import Study, patients

pytestmark = pytest.mark.slow


def test_a_signature_is_listed_explained_and_exported_with_its_own_columns(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(160, 510))).add_prefix("g")
    table = patients(160)[["id", "a", "b", "outcome"]].join(noise)
    study = Study.create(
        tmp_path,
        table,
        data={"features": None},
        split={"folds": 2, "refit": True},
        models={"line": {"kind": "glm", "penalty": "lasso", "grid": {"screen": [2, 4]}}},
        evaluate={"importance": True},
    )
    study.run("final")
    selected = pd.read_csv(study / "results/selected.csv", index_col="column")
    assert selected.loc["a", ["kept", "fits", "in_refit"]].tolist() == [2, 2, True]
    terms = pd.read_csv(study / "results/coefficients.csv")["term"]
    assert set(terms[1:].str.removesuffix("=(missing)")) == set(selected.query("in_refit").index)
    assert len(set(pd.read_csv(study / "results/test/importance.csv")["column"])) <= 8
    assert "Columns that line kept" in (study / "results/test/report.html").read_text()

    assert study.command("export", "--output", "model").status == 0
    (fit,) = (study / "model").rglob("preprocessing.json")
    dropped = study.json(fit.relative_to(study / "model/fits"))["screened_out"]
    study.write("few.csv", table.drop(columns=list(dropped)))
    run = study.command("predict", "few.csv", "--output", "few.parquet", "-d", "model")
    assert run.status == 0, run.output
    found = pd.read_parquet(study / "few.parquet")["probability"]
    np.testing.assert_array_equal(found, study.predict("table.csv")["probability"])


def test_the_likelihood_ratio_on_asah_is_the_reference_value(real_data, tmp_path):
    plain = {"kind": "glm", "penalty": "none"}
    study = Study.create(
        tmp_path,
        pd.read_csv(real_data / "aSAH.csv"),
        data={"id": None, "positive": "Poor", "features": ["age", "wfns", "s100b"]},
        split={"inner_folds": 2, "refit": True},
        models={"line": plain, "clinical": plain | {"exclude": ["s100b"]}},
    )
    study.run()
    assert not (study / "results/term_tests.csv").exists()
    assert "Nested models" not in (study / "results/validation/report.html").read_text()
    study.run("final")
    (test,) = pd.read_csv(study / "results/term_tests.csv").itertuples()
    assert (test.statistic, test.p_value) == pytest.approx((1.09569, 0.29521), abs=1e-5)
    assert "χ² = 1.096" in (study / "results/test/report.html").read_text()
