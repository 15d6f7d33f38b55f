"""Conformal ranges and sets, from the config to the stored files and `heldout predict`."""

import json

import numpy as np
import pandas as pd
import pytest

from heldout.cli import main
from heldout.storage.layout import Layout
from heldout.study.receipts import Trail
from heldout.study.verify import _differences
from tests.support.studies import Study, patients

LATER = patients(60, seed=3, prefix="x")
ONLY_A_GLM = {"line": None, "glm": {"kind": "glm"}}


def with_a_later_set(folder, target, task, **changes):
    data = {"target": target, "task": task, "positive": None, "external": {"later": "later.csv"}}
    study = Study.create(folder, data=data, **{"models": ONLY_A_GLM} | changes)
    study.write("later.csv", LATER)
    return study


def predicted_as_stored(study):
    stored = study.table("external/later/ensemble.parquet").set_index("sample_id")
    pd.testing.assert_frame_equal(study.predict("later.csv")[stored.columns], stored)
    return stored


@pytest.mark.slow
def test_folds_give_ranges_that_are_stored_scored_verified_and_predicted(tmp_path):
    study = with_a_later_set(
        tmp_path,
        "cost",
        "regression",
        split={"folds": 2, "inner_folds": 2},
        select={"conformal": 0.9},
        evaluate={"slices": ["site"]},
    )
    scores = ["results/test/metrics.json", "results/external/later/metrics.json"]
    study.run(*scores, "results/test/out_of_fold.parquet", "results/validation/summary.csv")
    labels = patients().rename(columns={"id": "sample_id"})

    tested = study.table("test/out_of_fold.parquet").merge(labels)
    tested["hit"] = tested["cost"].between(tested["low"], tested["high"])
    coverage = study.json("test/metrics.json")["conformal"]
    assert coverage["overall"]["coverage"] == pytest.approx(tested["hit"].mean())
    assert coverage["overall"]["size"] == pytest.approx((tested["high"] - tested["low"]).mean())
    by_site = {site: its["coverage"] for site, its in coverage["slices"]["site"].items()}
    assert by_site == pytest.approx(tested.groupby("site")["hit"].mean().to_dict())

    tuned = pd.concat(study.table(f"split-{n}/validation/ensemble.parquet") for n in (0, 1))
    errors = np.sort(tuned.merge(labels).eval("abs(cost - prediction)"))
    later = predicted_as_stored(study)
    np.testing.assert_allclose(later["high"] - later["prediction"], errors[217 - 1])  # ⌈241 * 0.9⌉

    stored, mean = study / "results/external/later/ensemble.parquet", study / "mean.csv"
    files = [str(stored), str(study / "new.parquet")]
    assert main(["ensemble", "--predictions", *files, "--output", str(mean)]) == 0
    assert list(pd.read_csv(mean)) == ["sample_id", "prediction"]

    assert main(["verify", "-d", str(tmp_path)]) == 0
    edited = study.json("test/metrics.json")
    edited["conformal"]["slices"]["site"]["west"]["coverage"] = 0.123
    (study / scores[0]).write_text(json.dumps(edited))
    ((problem, _),) = _differences(Trail(Layout(tmp_path)).writers[scores[0]], tmp_path, scores[0])
    assert "says 0.123 for conformal.slices.site.west.coverage" in problem


@pytest.mark.slow
def test_setting_it_after_final_trains_nothing_and_is_no_look_even_with_a_refit(tmp_path):
    study = with_a_later_set(tmp_path, "grade", "multiclass", split={"refit": True})
    targets = ["results/split-0/test/metrics.json", "results/external/later/metrics.json"]
    study.run(*targets)
    before, ledger = study.table("external/later/ensemble.parquet"), study.looks()

    run = study.set(select={"conformal": 0.8}).run(*targets, "results/validation/summary.csv")
    assert not {"prepare", "train"} & run.stages
    assert study.looks() == ledger
    sets = predicted_as_stored(study)
    pd.testing.assert_frame_equal(sets.reset_index()[before.columns], before)
    bound = study.json("refit/selection.json")["conformal"]["bound"]
    for grade in ("low", "mid", "high"):
        assert (sets[f"in_set_{grade}"] == (1 - sets[f"probability_{grade}"] <= bound)).all()
    assert study.metrics("test")["conformal"]["classes"].keys() == {"low", "mid", "high"}


@pytest.mark.slow
def test_imported_predictions_with_too_few_rows_get_full_sets_and_a_warning(tmp_path):
    theirs = {"kind": "predictions", "validation": "validation.csv", "test": "test.csv"}
    study = Study.create(
        tmp_path,
        split={"method": "column", "column": "part"},
        models={"line": None, "theirs": theirs},
        select={"conformal": 0.99},
    )
    for part, rows in patients().groupby("part"):
        risks = {"sample_id": rows["id"], "probability": 1 / (1 + np.exp(-rows["a"]))}
        study.write(f"{part}.csv", pd.DataFrame(risks))
    assert "needs at least 99 validation rows, and a split has 60" in study.run("final").words
    sets = study.table("split-0/test/ensemble.parquet")[["in_set_well", "in_set_relapse"]]
    assert sets.to_numpy().all()
    assert study.metrics("test")["conformal"]["overall"]["size"] == 2
