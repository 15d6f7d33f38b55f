"""What a release stored opens in every later one, with the same numbers and the same looks.

Each study-<format>-<name>.tar.xz here is a finished study of made-up rows, and meets every test.
Add one for each format, and never edit one. Where an archive has them, predicted.parquet is what
its release predicted for new_rows.csv, and model/ is its export.
"""

import json
import os
import signal
import tarfile
import time
from pathlib import Path

import pandas as pd
import pytest

import heldout
from heldout.cli import main
from heldout.errors import HeldoutError
from heldout.report.wording import about_tries
from heldout.storage.migrate import FORMAT
from heldout.study.study import Study as Judge
from tests.support.studies import Study

HERE = Path(__file__).parent
NAMES = sorted(path.name.removesuffix(".tar.xz") for path in HERE.glob("study-*.tar.xz"))
QUICKEST = "study-1-survival"


def unpacked(name, folder):
    with tarfile.open(HERE / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Study(folder)


def on_disk(folder):
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


@pytest.fixture(scope="module", params=NAMES)
def archived(request, tmp_path_factory):
    return unpacked(request.param, tmp_path_factory.mktemp("stored") / "study")


@pytest.fixture
def stored(archived):
    """A study to read. The test fails if that changes a byte or a date."""
    before = on_disk(archived.folder)
    yield archived
    after = on_disk(archived.folder)
    assert [path for path in before | after if before.get(path) != after.get(path)] == []


@pytest.fixture
def command(capsys):
    def run(*arguments):
        status, output = main(list(map(str, arguments))), capsys.readouterr()
        assert status == 0, output
        return " ".join(output.out.split())

    return run


def sets_of(study):
    external = study.config["data"].get("external", {})
    return ["validation", "test", *(f"external/{name}" for name in external)]


def summary_of(study, rows):
    """Return the rows of summary.csv that are about all splits, by model."""
    table = pd.read_csv(study / f"results/{rows}/summary.csv", dtype={"split": str})
    table = table[table["split"] == ("mean" if "mean" in set(table["split"]) else "0")]
    table = table[table["predictor"].isin(["ensemble", "equal_weight", "model", "baseline"])]
    return without_blank_names(table)


def without_blank_names(table):
    target = table["target"].fillna("") if "target" in table else ""
    return table.assign(model=table["model"].fillna(table["predictor"]), target=target)


def assert_scores_equal(found, summary):
    """`found` has a row for each model, target and metric."""
    found, expected = without_blank_names(found), summary.set_index(["model", "target"])
    for row in found.itertuples():
        columns = [row.metric, f"{row.metric}_low", f"{row.metric}_high"]
        was = expected.loc[row.model, row.target].reindex(columns).tolist()
        assert [row.value, row.low, row.high] == pytest.approx(was, rel=1e-9, nan_ok=True), row
    assert set(found["model"]) >= set(summary["model"]) - {"equal_weight"}


def new_rows_of(study):
    """Return a table's path, and what the release predicted for its rows, or for some of them."""
    if (study / "predicted.parquet").exists():
        return study / "new_rows.csv", pd.read_parquet(study / "predicted.parquet")
    return study / "table.csv", study.table("split-0/test/ensemble.parquet")


def assert_predictions_equal(found, was):
    now = found.set_index("sample_id").loc[was["sample_id"]].reset_index()
    pd.testing.assert_frame_equal(now[was.columns], was, rtol=0, atol=1e-6)


# study-1-imports was stored without its pages.
@pytest.mark.parametrize("archived", sorted({*NAMES} - {"study-1-imports"}), indirect=True)
def test_it_verifies(stored, command):
    files = len(list((stored / "results").rglob("metrics.json")))
    assert f"recomputed {files} metrics files" in command("verify", "-d", stored.folder)


@pytest.mark.parametrize(
    ("archived", "redefined"),
    [("study-1", "baseline"), ("study-1-survival", "Brier score")],
    indirect=["archived"],
)
def test_verify_names_the_scores_that_now_come_out_otherwise(stored, redefined, command):
    assert redefined in command("verify", "-d", stored.folder)


def test_it_gives_its_scores_and_intervals(stored):
    for rows in sets_of(stored):
        scores, summary = heldout.open(stored.folder).scores(rows), summary_of(stored, rows)
        assert_scores_equal(scores[scores["predictor"] != "pooled"], summary)
        if rows != "validation":
            assert set(scores["looks"]) == set(summary["looks"])


def test_it_gives_its_predictions(stored):
    for rows in sets_of(stored):
        place = rows if "/" in rows else f"split-*/{rows}"
        files = sorted(stored.folder.glob(f"results/{place}/ensemble.parquet"))
        was = pd.concat(map(pd.read_parquet, files), ignore_index=True)
        found = heldout.open(stored.folder).predictions(rows)
        pd.testing.assert_frame_equal(found[was.columns], was, check_exact=True)


def test_it_and_its_exports_predict_as_they_did(stored, command, tmp_path):
    table, was = new_rows_of(stored)
    command("export", "--output", tmp_path / "model", "-d", stored.folder)
    for at, folder in enumerate([stored.folder, tmp_path / "model", *stored.folder.glob("model")]):
        output = tmp_path / f"{at}.parquet"
        command("predict", table, "--output", output, "--device", "cpu", "-d", folder)
        assert_predictions_equal(pd.read_parquet(output), was)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning:heldout", "ignore::UserWarning:tests")
def test_python_predicts_the_same(stored):
    table, was = new_rows_of(stored)
    rows = pd.read_csv(table)
    exports = (heldout.load_model(folder).predict_table for folder in stored.folder.glob("model"))
    for predict in (heldout.open(stored.folder).predict, *exports):
        found = predict(rows).assign(sample_id=rows["id"])
        assert_predictions_equal(found, was)


@pytest.mark.parametrize("archived", ["study-1-targets"], indirect=True)
def test_an_export_takes_an_array_in_the_order_that_it_did(stored):
    names = heldout.load_model(stored / "model").feature_names_in_
    manifest = json.loads((stored / "model/model.json").read_text())
    assert list(names) == list(manifest["inputs"]["columns"]["features"])


def test_an_earlier_default_is_no_edit_but_writing_the_present_one_is(tmp_path):
    study = unpacked("study-1-targets", tmp_path).set(select={"metric": "rmse"})
    assert not heldout.open(study.folder).scores().empty
    with pytest.raises(HeldoutError, match="stale: `select`"):
        heldout.open(study.set(select={"metric": "r2"}).folder).scores()


def test_status_counts_every_look_and_blames_no_setting(stored, command):
    text = command("status", "-d", stored.folder)
    for name in {line["external"] for line in stored.looks()}:
        count = len({line["look"] for line in stored.looks() if line["external"] == name})
        assert f"Looks at the {f'external set {name}' if name else 'test set'}: {count}," in text
    assert "settings" not in text


def test_its_number_of_tries_is_unknown(stored):
    assert heldout.open(stored.folder).tries().empty
    assert "number of earlier tries is unknown" in about_tries(Judge(stored.folder).metrics("test"))


def test_compare_shows_its_scores(stored, command, tmp_path):
    command("compare", stored.folder, "--allow-stale", "--output", tmp_path)
    found = pd.read_csv(tmp_path / "scores.csv").rename(columns={"score": "value"})
    assert_scores_equal(found, summary_of(stored, "test").query("target == ''"))


def assert_has_the_looks(study, ledger):
    """A line of the first release may gain the keys that it lacks. Nothing else may change."""
    lines = (study / "test-ledger.jsonl").read_bytes().splitlines()
    for was, now in zip(ledger.splitlines(), lines[: ledger.count(b"\n")], strict=True):
        assert now == was or (b'"imported"' not in was and now.startswith(was[:-1]))
    looks = {json.loads(line)["look"] for line in ledger.splitlines()}
    assert {line["look"] for line in study.looks()} == looks


def counts_of(study):
    return [set(summary_of(study, rows)["looks"]) for rows in sets_of(study)[1:]]


def assignments_of(study):
    return pd.concat(map(pd.read_parquet, sorted(study.folder.rglob("assignment.parquet"))))


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n == QUICKEST else pytest.mark.slow) for n in NAMES]
)
def test_running_it_again_is_the_same_look_at_the_same_rows(name, command, tmp_path):
    study = unpacked(name, tmp_path)
    ledger = (study / "test-ledger.jsonl").read_bytes()
    counts, assignments = counts_of(study), assignments_of(study)
    study.run("final")
    assert_has_the_looks(study, ledger)
    assert counts_of(study) == counts
    pd.testing.assert_frame_equal(assignments_of(study), assignments)
    assert study.json("test/summary.json")["format"] == FORMAT
    assert study.json("test/summary.json")["tries"] is None
    assert "earlier release" not in command("verify", "-d", study.folder)
    assert not study.run("final").jobs


@pytest.mark.slow
def test_another_choice_is_counted_with_the_stored_looks(tmp_path):
    study = unpacked("study-1-two-looks", tmp_path)
    study.set(select={"threshold": 0.3}).run("final")
    assert counts_of(study) == [{3}, {3}]


@pytest.mark.slow
def test_training_again_gives_the_predictions_of_the_first_release(tmp_path):
    """Its other models embed a date, whose edges are now periods."""
    study = unpacked("study-1", tmp_path)
    members = [f"split-0/test/predictions/{n}/seed-0.parquet" for n in ("line", "mine", "logistic")]
    before = list(map(study.table, members))
    study.run("final")
    for name, predictions in zip(members, before, strict=True):
        pd.testing.assert_frame_equal(study.table(name), predictions, rtol=0, atol=1e-5)


@pytest.mark.slow
def test_a_run_that_is_killed_again_and_again_loses_no_look_and_finishes(command, tmp_path):
    study = unpacked("study-1-targets", tmp_path / "study")
    ledger, counts = (study / "test-ledger.jsonl").read_bytes(), counts_of(study)
    for name in ("study.json", "split-0/selection.json", "test/opening.json"):
        with (tmp_path / "output.txt").open("w") as output:
            run = study.start("final", output=output)
        while not is_remade(study / "results" / name):
            assert run.poll() is None, (tmp_path / "output.txt").read_text()
            time.sleep(0.005)
        os.killpg(run.pid, signal.SIGKILL)
        assert run.wait() == -signal.SIGKILL
        assert_has_the_looks(study, ledger)
        assert "Looks at the test set: 2," in command("status", "-d", study.folder)
        with pytest.raises(HeldoutError, match="Run"):  # Half of it is from the earlier run.
            heldout.open(study.folder).scores("test")
    study.run("final")
    assert_has_the_looks(study, ledger)
    assert counts_of(study) == counts
    command("verify", "-d", study.folder)


def is_remade(path):
    try:
        return json.loads(path.read_bytes())["format"] == FORMAT
    except FileNotFoundError:
        return False


@pytest.fixture
def with_a_module(tmp_path):
    """A finished study of the first release, whose model imports a module that it doesn't watch."""
    return unpacked("study-1-imports", tmp_path)


@pytest.mark.slow
def test_an_imported_module_adds_no_look_until_it_is_edited(with_a_module):
    assert "the first evaluation on these test rows" in with_a_module.run("final").words
    (with_a_module / "strength.py").write_text("C = 0.001\n")
    assert "have been used 2 times" in with_a_module.run("final").words


@pytest.mark.slow
def test_another_result_than_the_stored_one_is_noticed(with_a_module):
    run = with_a_module.run("final", env={"LUCK": "1"})
    assert "scored again with another result" in run.words
    assert with_a_module.metrics("test")["looks"] == 1
