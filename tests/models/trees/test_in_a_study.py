"""The three kinds of trees through real Snakemake, in forks of the warm process."""

import numpy as np
import pytest

from tests.study.test_sources import uncounted_calls
from tests.support.studies import Study, patients

MODELS = {
    "line": None,
    "boost": {"kind": "lightgbm", "rounds": 30, "params": {"reg_alpha": 0.1}},
    "cat": {"kind": "catboost", "rounds": 30},
    "forest": {"kind": "forest", "trees": 10, "target_encoding_above": 2},
}


@pytest.mark.slow
@pytest.mark.parametrize("split", [{}, {"inner_folds": 2}], ids=["plain", "nested"])
def test_they_train_rerun_by_their_own_code_and_predict_new_rows(tmp_path, split):
    study = Study.create(tmp_path / "study", models=MODELS, split=split)
    assert not uncounted_calls(study, tmp_path)
    assert not list(study.folder.rglob("catboost_info"))
    page = (study / "results/test/report.html").read_text()
    assert "from LightGBM" in page
    assert "numbers were standardised" not in page

    study.write("new.csv", patients())
    new, tested = study.predict("new.csv"), study.table("split-0/test/ensemble.parquet")
    np.testing.assert_allclose(new["probability"][tested["sample_id"]], tested["probability"])
