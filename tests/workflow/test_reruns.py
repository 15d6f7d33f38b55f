"""Contract 15: each row of the rerun table, by which jobs ran."""

import os

import pandas as pd
import pytest
import yaml

from tests.support.copies import reinstall, replace_in
from tests.support.editing import with_version
from tests.support.studies import Study, patients

GATHERING = "gather_predictions/split-0/validation"
SCORING = {"build_metrics/split-0/validation", "report/validation"}
SELECTING = {"select/split-0", "ensemble/split-0/validation", "keep_try", *SCORING}


def member(model, seed=0):
    return {f"train/split-0/{model}/seed-{seed}", GATHERING}


TRAINING = {*member("line"), *member("net"), *SELECTING}
SPLITTING = {
    "make_split/split-0",
    "review_audits",
    "prepare/split-0",
    "describe_rows/validation",
    *TRAINING,
}


def ran(study, *arguments, **options):
    # study.json holds the whole config, so any change rewrites it.
    return study.run(*arguments, **options).jobs - {"record_study"}


def test_nothing_runs_twice(finished):
    run = finished.run("final")
    assert run.jobs == set()
    assert "Test: 36 rows" in run.output


def test_touched_files_comments_and_key_order_rerun_nothing(developed):
    for path in [developed / "table.csv", *(developed / "results").rglob("*.parquet")]:
        os.utime(path)
    config = developed.config
    config["data"]["features"].reverse()
    config["split"] = {"seed": 0}
    (developed / "config.yaml").write_text("# A comment\n" + yaml.safe_dump(config, sort_keys=True))
    assert developed.run().jobs == set()


def test_evaluate_reruns_the_metrics_and_the_report(developed):
    assert ran(developed.set(evaluate={"slices": ["site"]})) == SCORING
    assert list(developed.metrics("validation")["slices"]["site"]) == ["north", "south", "west"]


def test_select_trains_nothing(developed):
    assert ran(developed.set(select={"threshold": "f1", "calibration": "platt"})) == SELECTING


def test_an_added_seed_trains_alone(developed):
    jobs = ran(developed.set(seeds=[0, 7]))
    assert jobs == member("line", 7) | member("net", 7) | SELECTING
    assert list(developed.metrics("validation")["models"]["net"]["members"]) == ["seed-0", "seed-7"]


@pytest.mark.slow
def test_an_added_model_trains_alone(developed):
    assert ran(developed.set(models={"more": {"kind": "linear"}})) == member("more") | SELECTING


def test_a_removed_model_leaves_the_scores_though_its_files_stay(developed):
    run = developed.set(models={"net": None}).run()
    assert run.jobs - {"record_study"} == {GATHERING, *SELECTING}
    assert list(developed.metrics("validation")["models"]) == ["line"]
    assert not (developed / "results/split-0/validation/predictions/net").exists()
    assert "no longer used: results/split-0/runs/net" in run.words


def test_one_models_settings_retrain_that_model(developed):
    developed.set(models={"net": {"kind": "mlp", "hidden": [9]}})
    assert ran(developed) == member("net") | SELECTING


@pytest.mark.slow
def test_the_split_reruns_everything_from_there(developed):
    assert ran(developed.set(split={"seed": 1})) == SPLITTING


def test_new_bytes_under_an_old_date_and_size_rerun_everything(developed):
    path = developed / "table.csv"
    before = path.stat()
    path.write_text(path.read_text().replace("p0001", "q0001"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ran(developed) == {"read", *SPLITTING}


def test_a_copy_without_snakemakes_records_reruns_only_what_changed(developed_once, tmp_path):
    study = developed_once.copy(tmp_path / "copy", ".snakemake")
    assert ran(study) == set()
    assert ran(study.set(select={"threshold": 0.3})) == SELECTING
    assert study.metrics("validation")["threshold"] == 0.3


def test_an_edited_result_is_made_again_and_what_follows_it_stands(developed):
    path = developed / "results/split-0/validation/ensemble.parquet"
    original = pd.read_parquet(path)
    original.assign(probability=0.5).to_parquet(path)
    assert ran(developed) == {"ensemble/split-0/validation"}
    pd.testing.assert_frame_equal(pd.read_parquet(path), original)


def test_a_reinstall_of_the_same_code_reruns_nothing(developed, tmp_path):
    package, env = reinstall(developed, tmp_path / "heldout")
    for path in package.rglob("*.py"):
        os.utime(path)
    assert ran(developed, env=env) == set()


def test_an_edit_to_the_reports_code_reruns_the_report_alone(developed, tmp_path):
    package, env = reinstall(developed, tmp_path / "heldout")
    (styles,) = package.glob("report/**/*.css")
    styles.write_text(styles.read_text() + ".edited { color: red }")
    assert ran(developed, env=env) == {"report/validation"}
    assert ".edited" in (developed / "results/validation/report.html").read_text()


@pytest.mark.slow
def test_a_reworded_warning_of_the_reader_retrains_nothing(tmp_path):
    study = Study.create(tmp_path / "study", patients().assign(outcome=lambda t: t["outcome"][1:]))
    study.run()
    package, env = reinstall(study, tmp_path / "heldout")
    replace_in(package / "reading/samples.py", "with no label in", "lacking a label in")
    run = study.run(env=env)
    assert "1 row lacking a label in" in run.words
    assert "train" not in run.stages


@pytest.mark.slow
def test_another_torch_version_retrains(developed, tmp_path):
    assert ran(developed, env=with_version(tmp_path / "upgraded", "torch", 99)) == TRAINING


def test_the_reports_words_rerun_it_alone_and_are_no_look_and_no_try(finished):
    ledgers = [finished / f"{name}-ledger.jsonl" for name in ("test", "try")]
    before = [path.read_text() for path in ledgers]
    finished.set(report={"title": "Relapse", "rows": "patients", "labels": {"a": "Age", "z": "Z"}})
    run = finished.run("final")
    assert run.jobs == {"record_study", "report/validation", "report/test"}
    assert [path.read_text() for path in ledgers] == before
    page = (finished / "results/test/report.html").read_text()
    assert "<h1>Relapse</h1>" in page
    assert "36 test patients" in page
    assert ">Age" in page
    assert "report.labels has 'z'" in run.words
    assert "report.labels" not in page
