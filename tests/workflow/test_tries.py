"""Contract 3: every try is on record, and a cross-validated score is corrected for them."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import heldout
from heldout.errors import HeldoutError
from tests.support.studies import SURVIVAL, Study, followed, patients

RANDOM, TABLE = np.random.default_rng(1), patients(90)
TABLE = TABLE.assign(**{f"x{n}": TABLE["a"] + RANDOM.normal(0, 2, 90) for n in range(3)})
GLM = {"line": {"kind": "glm", "penalty": "none"}}


def tries_of(study):
    return [json.loads(line) for line in (study / "try-ledger.jsonl").read_text().splitlines()]


@pytest.fixture(scope="session")
def tried_once(made_once):
    """Three equally good columns, one after the other, and then back to the best of them."""

    def build(folder):
        study = Study.create(folder, TABLE, split={"folds": 2, "inner_folds": 2}, models=GLM)
        for column in ("x0", "x1", "x2"):
            study.set(data={"features": [column]}).run("results/tries.json")
        best = max(tries_of(study), key=lambda line: line["validation"]["roc_auc"])
        run = study.set(data={"features": best["choices"]["features"]}).run()
        (study / "developing.txt").write_text(run.words)
        (study / "before.txt").write_text(" ".join(map(str, folder.glob("results/**/*test*"))))
        (study / "output.txt").write_text(study.run("final").words)

    return made_once("tried", build)


@pytest.fixture
def tried(tried_once, tmp_path):
    return tried_once.copy(tmp_path / "study")


def test_a_try_is_on_record_before_its_score_is_shown(tmp_path):
    study = Study.create(tmp_path, models=GLM)
    study.run("results/split-0/validation/metrics.json")
    (line,) = tries_of(study)
    assert (
        line["validation"]["roc_auc"]
        == study.metrics("validation")["ensemble"]["metrics"]["roc_auc"]
    )
    (kept,) = map(pd.read_parquet, study.folder.glob("results/tries/*"))
    tuned = study.table("split-0/validation/ensemble.parquet")[["sample_id"]]
    pd.testing.assert_frame_equal(kept, tuned)
    assert not (study / "results/outer_folds").exists()


def test_the_headline_is_corrected_for_the_tries(tried_once):
    metrics = tried_once.json("test/metrics.json")
    assert (metrics["tries"], metrics["looks"], metrics["tries_uncorrected"]) == (3, 1, 0)
    rows = tried_once.table("test/out_of_fold.parquet").merge(
        TABLE, left_on="sample_id", right_on="id"
    )
    folds = [
        roc_auc_score(r["outcome"] == "relapse", r["probability"]) for _, r in rows.groupby("split")
    ]

    table = pd.read_csv(tried_once / "results/test/summary.csv")
    corrected, plain = (
        table.query("split == 'mean'").iloc[0],
        table.query("split == 'mean'").iloc[1],
    )
    assert (corrected["predictor"], plain["predictor"]) == ("ensemble", "ensemble_uncorrected")
    assert plain["roc_auc"] == pytest.approx(np.mean(folds))
    assert corrected["roc_auc"] < plain["roc_auc"] - 0.01
    assert corrected["roc_auc_low"] < plain["roc_auc_low"] - 0.01
    own = table.query("predictor == 'ensemble' and split in ('0', '1')")
    assert own["roc_auc"].tolist() == pytest.approx(folds)
    # The only model is the ensemble, and the gain over guessing follows the corrected score.
    assert metrics["models"]["line"]["ensemble"] == metrics["ensemble"]
    gain = next(its for its in metrics["comparisons"] if its["b"] == "baseline")
    ends = corrected[["roc_auc_low", "roc_auc_high"]].to_numpy(float) - 0.5
    assert [gain["difference"], *gain["interval"]] == pytest.approx(
        [corrected["roc_auc"] - 0.5, *ends]
    )
    assert (gain["p_value"] < 0.05) == (ends[0] > 0 or ends[1] < 0)


def test_every_face_gives_the_corrected_score_and_the_count(tried, tmp_path):
    import docx

    metrics = tried.json("test/metrics.json")
    score, plain = (metrics[k]["metrics"]["roc_auc"] for k in ("ensemble", "ensemble_uncorrected"))
    heldout.open(tried.folder).export(tmp_path / "export")
    word = docx.Document(tried / "results/test/report.docx")
    texts = [
        *((tried / name).read_text() for name in ("output.txt", "results/test/report.html")),
        (tried / "results/test/summary.tex").read_text(),
        " ".join(paragraph.text for paragraph in word.paragraphs),
        (tmp_path / "export/model-card.md").read_text(),
        tried.command("compare", ".", "--output", tmp_path / "board").words,
    ]
    for text in texts:
        assert f"corrected for the choice among 3 tries, and was {plain:.3f} before" in text
        assert f"{score:.3f}" in text
        assert "first evaluation" not in text
    assert tried.command("verify").status == 0


def test_going_back_is_no_new_try_and_the_list_says_what_changed(tried_once):
    listed = heldout.open(tried_once.folder).tries()
    assert listed["changed"].tolist() == [
        "the first try",
        "features gained 'x1'; features lost 'x0'",
        "features gained 'x2'; features lost 'x1'",
    ]
    (current,) = listed.query("is_current").itertuples()
    assert current.validation == listed["validation"].max()
    assert (
        current.validation
        == tried_once.json("validation/metrics.json")["ensemble"]["metrics"]["roc_auc"]
    )
    assert f"This is try {current.number} of 3" in (tried_once / "developing.txt").read_text()
    assert f"{current.validation:.3f} {current.changed}" in tried_once.command("tries").words


def test_a_try_keeps_predictions_alone_and_nothing_scores_them_before_final(tried_once):
    assert not (tried_once / "before.txt").read_text()
    kept = [pd.read_parquet(path) for path in tried_once.folder.glob("results/tries/*")]
    assert [list(table) for table in kept] == [
        ["sample_id", "probability", "log_odds", "split"]
    ] * 3
    name = tried_once.json("tries.json")["current"]
    own = tried_once.table(f"tries/{name}.parquet").sort_values("sample_id", ignore_index=True)
    pd.testing.assert_frame_equal(own, tried_once.table("test/out_of_fold.parquet"))
    assert not [
        name for name in TABLE["id"] if name in (tried_once / "try-ledger.jsonl").read_text()
    ]


def test_without_their_predictions_the_count_stays_and_the_score_is_called_uncorrected(tried):
    plain = tried.json("test/metrics.json")["ensemble_uncorrected"]
    shutil.rmtree(tried / "results/tries")
    (tried / "try-ledger.jsonl").unlink()
    run = tried.run("final")
    assert "train" not in run.stages
    assert "whose predictions were deleted" in run.words
    assert (
        "There were 3 tries, and the score may be optimistic: it is uncorrected for 2" in run.words
    )
    metrics = tried.json("test/metrics.json")
    assert (metrics["tries"], metrics["looks"], metrics["ensemble"]) == (3, 1, plain)
    assert len(tries_of(tried)) == 3


def test_a_try_from_version_control_makes_the_count_stale(tried):
    line = tries_of(tried)[0] | {"name": "other", "recipe": "other"}
    with (tried / "try-ledger.jsonl").open("a") as ledger:
        print(json.dumps(line), file=ledger)
    with pytest.raises(HeldoutError, match=r"stale: try-ledger\.jsonl has changed"):
        heldout.open(tried.folder).scores("test")


def test_a_study_from_before_the_record_has_an_unknown_number_of_tries(tried):
    for name in ("try-ledger.jsonl", "results/try-ledger-copy.jsonl"):
        (tried / name).unlink()
    run = tried.run("final")
    assert "number of earlier tries is unknown" in run.words
    assert "first evaluation" not in run.words
    assert tried.json("test/metrics.json")["tries"] is None


@pytest.mark.slow
def test_tries_on_other_rows_are_counted_and_the_rest_corrected(tried):
    tried.write("table.csv", TABLE[4:])
    tried.run("results/tries.json")
    run = tried.set(split={"seed": 5}).run("final")
    assert "the choice among 5 tries" in run.words
    assert "It remains uncorrected for 3 of them, which had other rows" in run.words
    assert "table.csv edited" in heldout.open(tried.folder).tries()["changed"][3]


@pytest.mark.slow
def test_the_resamples_and_a_models_name_make_no_try_and_change_no_score(tried):
    before = tried.json("test/metrics.json")["ensemble"]["metrics"]
    tried.set(evaluate={"bootstrap": 0}, models={"line": None, "renamed": GLM["line"]}).run("final")
    metrics = tried.json("test/metrics.json")
    assert metrics["tries"] == 3
    assert metrics["ensemble"]["metrics"] == pytest.approx(before)


def test_a_sealed_test_set_gets_the_count_and_no_correction(developed):
    run = developed.set(select={"threshold": 0.4}).run("final")
    assert "There were 2 tries, and these test rows had no part in choosing" in run.words
    assert "the first evaluation on these test rows" in run.words
    assert developed.metrics("test")["tries"] == 2
    assert "ensemble_uncorrected" not in (developed / "results/test/summary.csv").read_text()


@pytest.mark.slow
def test_more_training_rows_leave_a_supplied_test_set_sealed(tmp_path):
    study = Study.create(tmp_path, split={"method": "column", "column": "part"}, models=GLM)
    study.run("results/tries.json")
    study.write("table.csv", pd.concat([patients(), patients(9, 1, "a").assign(part="train")]))
    assert "There were 2 tries, and these test rows had no part" in study.run("final").words


@pytest.mark.slow
def test_a_test_set_that_earlier_tries_tuned_on_is_not_called_sealed(tried):
    (tried / "test-ledger.jsonl").unlink()
    run = tried.set(split={"folds": None}).run("final")
    assert "uncorrected for 3 of them, which did not seal these same test rows" in run.words


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"data": {"task": "regression", "target": "cost", "positive": None}},
        {"data": {"task": "multiclass", "target": "grade", "positive": None}},
        {"data": SURVIVAL | {"positive": None}},
        {"data": {"target": ["outcome", "other"]}, "select": {"metric": "f1", "threshold": "f1"}},
        {"split": {"method": "leave_out", "column": "site", "folds": None}},
        {"split": {"method": "time", "column": "day"}},
        {"split": {"folds": None, "repeats": 3}},
    ],
    ids=["regression", "multiclass", "survival", "targets", "sites", "periods", "repeats"],
)
def test_every_task_and_design_is_corrected(tmp_path, changes):
    random = np.random.default_rng(1)
    table = followed(patients(180)).assign(
        day=range(180), other=random.choice(["relapse", "well"], 180)
    )
    table = table.assign(**{f"x{n}": random.normal(size=180) for n in range(4)})
    study = Study.create(tmp_path, table, split={"folds": 3}, models=GLM).set(**changes)
    for at in range(3):
        study.set(data={"features": [f"x{at}"]}, split={"seed": at // 2}).run("results/tries.json")
    listed = heldout.open(study.folder).tries()
    is_loss = listed["metric"][0] in ("rmse", "log_loss")
    best = listed["validation"].idxmin() if is_loss else listed["validation"].idxmax()
    study.set(data={"features": [f"x{best}"]}, split={"seed": int(best) // 2}).run("final")

    metrics = study.json("test/metrics.json")
    corrected, plain = (metrics[key] for key in ("ensemble", "ensemble_uncorrected"))
    gain = plain["metrics"][metrics["metric"]] - corrected["metrics"][metrics["metric"]]
    assert (metrics["tries"], metrics["tries_uncorrected"]) == (3, 0)
    assert (-gain if is_loss else gain) >= 0
    for name, (low, high) in corrected["intervals"].items():
        assert low <= corrected["metrics"][name] <= high
    assert study.command("verify").status == 0


@pytest.mark.slow
def test_tries_that_differ_only_in_the_seed_are_averaged_though_they_test_other_rows(tmp_path):
    study, scores = Study.create(tmp_path, split={"repeats": 2}, models=GLM), []
    for seed in (0, 1):
        metrics = study.set(split={"seed": seed}).run("final") and study.json("test/metrics.json")
        scores.append(
            (metrics.get("ensemble_uncorrected") or metrics["ensemble"])["metrics"]["roc_auc"]
        )
    assert metrics["ensemble"]["metrics"]["roc_auc"] == pytest.approx(np.mean(scores))
