"""`heldout compare`, on copies of real studies."""

import tarfile
from dataclasses import replace

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from heldout.compare.board import Board, load_studies
from heldout.compare.page import cautions
from heldout.metrics.scores import Score
from tests.support.studies import ROOT, patients


@pytest.fixture
def a(finished_once, tmp_path):
    return finished_once.copy(tmp_path / "a", ".snakemake")


@pytest.fixture
def b(finished_once, tmp_path):
    return finished_once.copy(tmp_path / "b", ".snakemake")


def read(name):
    return pd.read_csv(f"out/{name}.csv")


def scoring(study, name, metric, ensemble, baseline, /, **models):
    """A real study with other scores."""

    def score(value):
        return Score(metrics={metric: value})

    model = study.metrics.models["net"]
    models = {n: model.model_copy(update={"ensemble": score(v)}) for n, v in models.items()}
    scores = {"ensemble": score(ensemble), "baseline": score(baseline), "models": models}
    metrics = study.metrics.model_copy(update={"metric": metric, **scores})
    return replace(study, name=name, metrics=metrics)


def test_the_scores_are_the_studies_own(heldout, a, b):
    printed = heldout("compare a b --output out")
    scores = read("scores").query("study == 'a'")
    net = scores.set_index("model").loc["net"]
    rows = a.table("split-0/test/predictions/net/seed-0.parquet").merge(
        patients(), left_on="sample_id", right_on="id"
    )
    assert net["score"] == pytest.approx(
        roc_auc_score(rows["outcome"] == "relapse", rows["probability"])
    )
    stored = a.metrics("test")["models"]["net"]["ensemble"]["intervals"]["roc_auc"]
    assert [net["low"], net["high"]] == pytest.approx(stored)
    assert list(net[["set", "better", "looks", "samples"]]) == ["test", "higher", 1, 36]
    assert list(scores["predictor"]) == ["ensemble", "model", "model", "baseline"]
    assert list(scores["rank"]) == list(scores["score"].round(9).rank(ascending=False))
    assert list(read("ranks")["mean_rank"]) == sorted(scores["rank"])
    assert "“a” and “b” read the same table" in printed
    assert "No difference in rank is larger than chance" in printed


def test_ranks_follow_each_metrics_direction_and_need_a_score_in_every_study(finished_once):
    real = load_studies([finished_once.folder], "test")[0]
    board = Board(
        [
            scoring(real, "x", "roc_auc", 0.9, 0.5, net=0.9, line=0.7, only=1.0, void=0.8),
            scoring(real, "y", "rmse", 2.0, 9.0, line=3.0, net=1.0, void=None),
        ]
    )
    means = {entry.title: board.ranks.means[at] for at, entry in board.by_rank}
    assert means == {"net": 1.25, "Selected ensemble": 1.75, "line": 3, "Baseline (no features)": 4}
    assert "Not ranked, for want of a score in every study: only and void." in cautions(board)


def test_a_model_may_be_named_baseline(finished_once):
    study = scoring(
        load_studies([finished_once.folder], "test")[0], "x", "rmse", 1.0, 9.0, baseline=9.0
    )
    assert [entry.predictor for entry in Board([study]).ranked] == ["ensemble", "model", "baseline"]


def test_a_test_set_that_was_used_again_is_named(finished_once):
    study = load_studies([finished_once.folder], "test")[0]
    study = replace(
        study, name="x", metrics=study.metrics.model_copy(update={"looks": 3, "results": 2})
    )
    used, results = cautions(Board([study]))
    assert "The test set of “x” was used 3 times" in used
    assert "2 different results" in results


def test_validation_and_test_scores_are_never_mixed(heldout, a, developed):
    assert "only validation scores for 'study'" in heldout("compare a study --output out", 1)
    assert not (a / "../out").exists()
    assert "optimistic" in heldout("compare a study --set validation --output out")
    expected = developed.metrics("validation")["ensemble"]["metrics"]["roc_auc"]
    ensembles = read("scores").query("predictor == 'ensemble'")
    assert list(ensembles["score"]) == pytest.approx([expected] * 2)

    printed = heldout("compare a study --set test --output out", 1)
    assert "“study” is unfinished: it has no test scores yet. It is left out." in printed
    assert read("ranks").empty
    assert not (developed / "test-ledger.jsonl").exists()


def test_a_stale_study_is_left_out_unless_it_is_allowed(heldout, a, b):
    (b / "config.yaml").write_text("data: [")
    assert "“b” is stale: config.yaml is not valid" in heldout("compare a b --output out", 1)
    (row,) = read("scores").query("study == 'b'").itertuples()
    assert (row.status, pd.isna(row.score)) == ("stale", True)
    assert "No study has current scores" in heldout("compare b --output out", 1)
    assert "b (stale)" in heldout("compare b --allow-stale --output out")
    assert read("scores").query("status == 'stale'")["score"].notna().sum() == 4


def test_a_copy_without_its_table_counts_with_a_warning(heldout, a):
    (a / "table.csv").unlink()
    assert "“a” lacks table.csv" in heldout("compare a --output out")


@pytest.mark.parametrize("name", ["1", "1-imports", "1-nested", "1-survival"])
def test_an_untouched_study_of_an_earlier_release_is_current_with_a_warning(heldout, name):
    with tarfile.open(ROOT / f"tests/formats/study-{name}.tar.xz") as archive:
        archive.extractall("old", filter="data")
    assert "Since “old” ran, heldout's code has changed" in heldout("compare old --output out")
    assert set(read("scores")["status"]) == {"current"}


def test_only_its_own_files_are_replaced(heldout, a, tmp_path):
    heldout("compare a --output out")
    heldout("compare a --set validation --output out")
    (tmp_path / "out/comparison.html").write_text("mine")
    assert "would be overwritten" in heldout("compare a --output out", 1)
    assert (tmp_path / "out/comparison.html").read_text() == "mine"
    assert set(read("scores")["set"]) == {"validation"}
    assert "which is a file" in heldout("compare a --output a/table.csv", 1)


def test_folders_are_told_apart_and_their_names_stay_text(heldout, a, tmp_path):
    a.copy(tmp_path / "=<script>/a")
    heldout("compare a =<script>/a --output out")
    assert set(read("scores")["study"]) == {f"{tmp_path.name}/a", "'=<script>/a"}
    page = (tmp_path / "out/comparison.html").read_text()
    assert ("<script>" in page, "=&lt;script&gt;/a" in page) == (False, True)
    assert "given twice" in heldout("compare a ./a/ --output out", 1)
    assert "nowhere holds no study" in heldout("compare a nowhere --output out", 1)
