import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.studies import ROOT, patients

LINE = "predict new.csv --output out.parquet -d study"


@pytest.fixture
def moved(zoo_once, tmp_path):
    """The study somewhere else, without its data, its config or Snakemake's records."""
    return zoo_once.copy(tmp_path / "study", ".snakemake", "table.csv", "config.yaml", "other_*")


@pytest.fixture
def predict(heldout, moved):
    def run(rows, flags="", **written):
        rows.to_csv("new.csv", index=False, **written)
        heldout(f"{LINE} {flags}")
        return pd.read_parquet("out.parquet").set_index("sample_id")

    return run


def test_the_test_rows_get_the_ensemble_of_final(predict, moved):
    rows = patients().query("part == 'test'").sample(frac=1, random_state=0)
    found = predict(
        rows[["colour", "b", "id", "a"]].rename(columns=str.upper), sep=";", decimal=","
    )
    assert found.index.tolist() == rows["id"].tolist()

    final = moved.table("split-0/test/ensemble.parquet").set_index("sample_id").loc[found.index]
    pd.testing.assert_frame_equal(found[final.columns], final, rtol=0, atol=1e-6)
    is_positive = final["probability"] >= moved.metrics("test")["threshold"]
    assert found["decision"].tolist() == np.where(is_positive, "relapse", "well").tolist()
    members = [
        moved.table(f"split-0/test/predictions/{model}/seed-0.parquet").set_index("sample_id")
        for model in ("line", "tabm", "mine", "trees")
    ]
    spread = pd.concat([member["probability"] for member in members], axis=1).std(axis=1)
    np.testing.assert_allclose(found["spread"], spread[found.index])


def test_a_row_alone_is_predicted_as_in_a_batch(predict):
    rows = patients()
    rows.loc[0, ["b", "colour"]] = np.nan, "teal"
    together = predict(rows)
    for row in (0, 77):
        alone = predict(rows[row : row + 1])
        pd.testing.assert_frame_equal(alone, together[row : row + 1], rtol=0, atol=1e-12)


def test_a_reading_key_can_be_given(heldout, predict):
    rows = patients(5).assign(a="none")
    rows.to_csv("new.csv", index=False)
    assert "--read KEY=VALUE" in heldout(LINE, status=1)
    assert len(predict(rows, "--read missing=[none]")) == 5


def test_a_category_that_the_study_lacks_gets_a_warning(heldout, moved):
    patients(4).assign(colour=["red", "R", "R", None]).to_csv("new.csv", index=False)
    assert "In 'colour', 2 rows have a category that was absent or too rare" in heldout(LINE)


@pytest.mark.parametrize("column", ["b", "id"])
def test_a_missing_column_is_named(heldout, moved, column):
    patients().drop(columns=column).to_csv("new.csv", index=False)
    assert f"has no column '{column}'" in heldout(LINE, status=1)
    assert not Path("out.parquet").exists()


def test_other_weights_are_refused(heldout, moved):
    patients().to_csv("new.csv", index=False)
    runs = moved / "results/split-0/runs"
    (runs / "tabm/seed-0/best.pt").write_bytes((runs / "mine/seed-0/best.pt").read_bytes())
    assert "tabm/seed-0/best.pt has changed" in heldout(LINE, status=1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda study: study.set(select={"threshold": 0.3}), "`select` in config.yaml"),
        (lambda study: study.set(data={"features": ["a"]}), "`data` in config.yaml"),
        (lambda study: study.write("table.csv", patients(seed=1)), "table.csv"),
    ],
)
def test_a_stale_model_is_refused(heldout, developed, change, reason):
    patients().to_csv("new.csv", index=False)
    change(developed)
    assert f"{reason} has changed" in heldout(LINE, status=1)
    assert not Path("out.parquet").exists()


def test_a_study_is_held_to_the_config_that_it_ran_with(heldout, developed):
    patients().to_csv("new.csv", index=False)
    other = developed / "other.yaml"
    other.write_text((developed / "config.yaml").read_text())
    command = [sys.executable, "-m", "snakemake", "-c1", "-s", ROOT / "Snakefile"]
    command += ["--configfile", other.name, "--config", "select={threshold: 0.3}"]
    subprocess.run(command, cwd=developed.folder, check=True, capture_output=True)
    developed.set(seeds=[0, 1])
    heldout(LINE)
    found = pd.read_parquet("out.parquet")
    assert ((found["decision"] == "relapse") == (found["probability"] >= 0.3)).all()

    other.write_text(other.read_text().replace("max_epochs: 12", "max_epochs: 3"))
    assert "`train` in other.yaml" in heldout(LINE, status=1)
    other.unlink()
    assert "Wrote 240 rows" in heldout(LINE)


def test_a_changed_watched_file_is_refused_but_an_absent_one_is_not(heldout, moved):
    patients().to_csv("new.csv", index=False)
    (moved / "scale.txt").write_text("2")
    assert "scale.txt has changed" in heldout(LINE, status=1)
    (moved / "scale.txt").unlink()
    assert "Wrote 240 rows" in heldout(LINE)


def test_an_unopened_external_set_is_not_overwritten(heldout, developed):
    developed.write("later.csv", patients(30, prefix="x"))
    developed.set(data={"external": {"later": "later.csv"}}).run()
    patients().to_csv("new.csv", index=False)
    assert "would be overwritten" in heldout(f"{LINE} --output study/later.csv", status=1)


def test_another_tools_predictions_are_not_overwritten(heldout, zoo):
    patients().to_csv("new.csv", index=False)
    for name in ("other_validation.csv", "other_test.csv"):
        assert "would be overwritten" in heldout(f"{LINE} --output study/{name}", status=1)


@pytest.mark.parametrize("output", ["new.csv", "study/results/samples.parquet"])
def test_no_input_or_result_is_overwritten(heldout, moved, output):
    patients().to_csv("new.csv", index=False)
    before = Path(output).read_bytes()
    heldout(f"{LINE} --output {output}", status=1)
    assert Path(output).read_bytes() == before


def test_a_folder_without_a_study_is_an_error(heldout):
    assert "holds no finished study" in heldout("predict t.csv --output o.csv", status=1)


def test_a_folder_among_the_results_is_not_taken_for_an_export(heldout, moved):
    patients().to_csv("new.csv", index=False)
    assert "is a part of a study's results" in heldout(f"{LINE}/results/split-0", status=1)
