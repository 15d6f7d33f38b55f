import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from heldout.audit.record import Audit
from heldout.config.base import PARTITIONS
from heldout.config.data import Dialect
from heldout.config.evaluate import Evaluate
from heldout.config.select import Select
from heldout.config.split import Split
from heldout.config.stages import Scoring
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions, save_predictions
from heldout.core.samples import Samples
from heldout.core.schema import Finding, Schema
from heldout.core.task import task_for
from heldout.ensemble.selection import choose
from heldout.errors import HeldoutError
from heldout.evaluation.labelled import load_labelled
from heldout.evaluation.scoring import build_metrics
from heldout.splits.assignment import NO_FOLD, Assignment
from tests.support.predictions import column, noisy

# The positive class sorts first.
TASK = task_for("binary", classes=("inactive", "active"))
ROWS, TEST = np.arange(60), np.arange(20, 60)
IDS = column(f"{row:03}" for row in ROWS)
LABELS = 1.0 * (ROWS % 3 == 0)
MODEL = noisy(LABELS, 1, seed=0)


def scoring_of(partition, split=None, site=None):
    return Scoring(
        partition=partition,
        evaluate=Evaluate(slices=["site"], site=site),
        stopping={},
        dialect=Dialect(),
        codes=[],
        splits_share_rows=bool(split),
        split=split,
    )


def scored(
    folder, rows=TEST, *, task=TASK, threshold=0.5, split_column=None, audit=None, **scoring
):
    """Store a study whose prediction files hold `rows`, and score its test partition."""
    paths = {name: folder / name for name in ("samples", "assignment", "selection", "ensemble")}
    paths["members"] = folder / "member"
    columns = {
        "sample_id": IDS,
        "y": [TASK.classes[int(label)] for label in LABELS],
        "site": ["north" if row < 30 else "south" for row in ROWS],
        "day": 1.0 * ROWS,
        "run": [f"2020-01-0{row // 30 + 1} 10:{row:02}" for row in ROWS],
        "plate": [None if row == 59 else str(row // 5) for row in ROWS],
    }
    roles = {"targets": ["y"], "id": "sample_id", "group": None, "split_column": split_column}
    schema = Schema(task=TASK, features={}, unlabelled=0, findings=[], **roles)
    Samples(pa.table(columns), schema).save(paths["samples"], {})
    partitions = np.where(np.isin(ROWS, TEST), PARTITIONS.index("test"), PARTITIONS.index("train"))
    Assignment(IDS, partitions, column(map(str, ROWS // 2))).save(paths["assignment"], {})
    select = Select(metric="roc_auc", threshold=threshold)
    choose(select, {"net": MODEL}, Outcome(LABELS), Outcome(np.array([1.0, 0, 0, 0]))).save(
        paths["selection"], {}
    )
    predictions = Predictions(task, MODEL.values, MODEL.own_scores).take(rows)
    member = {"member": {"split": 0, "model": "net", "seed": 7}}
    for name in ("ensemble", "members"):
        save_predictions(paths[name], IDS.take(rows), predictions, member)

    paths["audits"] = folder / "audit.json"
    Audit(partitions={}, findings=audit or []).save(paths["audits"], {})
    settings = scoring_of(**{"partition": "test"} | scoring)
    return build_metrics(
        load_labelled(settings, lambda name: [paths[name]] if name in paths else []), 20
    )


def test_the_partitions_rows_are_scored_for_the_declared_positive_class(tmp_path):
    metrics = scored(tmp_path)
    expected = roc_auc_score(LABELS[TEST], MODEL.values[TEST])
    assert (metrics.samples, metrics.positive) == (40, "active")
    assert metrics.models["net"].members["seed-7"].metrics["roc_auc"] == pytest.approx(expected)
    assert {name: s.samples for name, s in metrics.slices["site"].items()} == {
        "north": 10,
        "south": 30,
    }


def test_the_site_and_a_batch_that_the_audit_found_each_get_scores(tmp_path):
    finding = Finding(check="batch_confounding", count=60, columns=["plate"], message="")
    metrics = scored(tmp_path, audit=[finding], site="Site")
    assert {name: its.is_batch for name, its in metrics.sites.items()} == {
        "site": False,
        "plate": True,
    }
    assert list(metrics.sites["plate"].scores) == list(map(str, range(4, 12)))
    assert "The scores by 'plate' leave out 1 row without it." in metrics.notes
    north = metrics.sites["site"].scores["north"].metrics["roc_auc"]
    assert north == pytest.approx(roc_auc_score(LABELS[20:30], MODEL.values[20:30]))


def test_a_batch_of_times_is_scored_by_the_day(tmp_path):
    finding = Finding(check="batch_confounding", count=2, columns=["run"], message="")
    assert list(scored(tmp_path, audit=[finding]).sites["run"].scores) == [
        "2020-01-01",
        "2020-01-02",
    ]


def test_only_an_external_set_may_lack_the_sites_column(tmp_path):
    metrics = scored(tmp_path, partition="external", site="ward")
    assert not metrics.sites
    assert "This set has no column 'ward', so it has no scores by it." in metrics.notes
    with pytest.raises(HeldoutError, match=r"evaluate\.site"):
        scored(tmp_path, site="ward")


def test_the_baseline_is_the_training_prior(tmp_path):
    expected = np.mean((LABELS[TEST] - 0.25) ** 2)
    assert scored(tmp_path).baseline.metrics["brier_score"] == pytest.approx(expected)


def test_the_order_of_a_prediction_files_rows_changes_no_number(tmp_path):
    assert scored(tmp_path, np.random.default_rng(0).permutation(TEST)) == scored(tmp_path)


@pytest.mark.parametrize(("split_column", "units"), [(None, ("group", 20)), ("day", ("block", 6))])
def test_the_assignments_groups_are_resampled_or_blocks_under_time(tmp_path, split_column, units):
    uncertainty = scored(tmp_path, split_column=split_column).uncertainty
    assert (uncertainty.unit, uncertainty.units) == units


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (TEST[1:], "1 ID is missing .'020'"),
        (np.append(TEST, 3), "1 ID is extra .'003'"),
        (np.append(TEST[1:], 21), "1 duplicate ID .'021'"),
    ],
)
def test_a_file_with_other_ids_is_refused(tmp_path, rows, message):
    with pytest.raises(HeldoutError, match=f"ensemble .*{message}"):
        scored(tmp_path, rows)


def test_a_file_for_the_other_positive_class_is_refused(tmp_path):
    with pytest.raises(HeldoutError, match="'inactive' positive, but the study"):
        scored(tmp_path, task=task_for("binary", classes=("active", "inactive")))


@pytest.mark.parametrize(("threshold", "noted"), [(0.3, False), ("f1", True)])
def test_a_fitted_threshold_is_said_to_favour_the_ensemble(tmp_path, threshold, noted):
    notes = scored(tmp_path, threshold=threshold).notes
    assert any("fitted for the selected ensemble" in note for note in notes) == noted


@pytest.mark.parametrize(
    ("partition", "inner_folds", "expected"),
    [
        ("test", None, 20 / 40),
        ("test", 4, 20 / 40),
        ("validation", None, 10 / 30),
        ("validation", 5, 1 / 4),
    ],
)
def test_a_row_that_made_the_model_counts_once(tmp_path, partition, inner_folds, expected):
    """Of 60 rows, each of three folds tests 20. Inner folds both train and tune on the rest."""
    scored(tmp_path)
    files = {"samples": [tmp_path / "samples"], "selection": [tmp_path / "selection"] * 3}
    files["audits"] = files["tries"] = []
    for fold in range(3):
        turn = (ROWS + 20 * fold) % 60
        names = np.select(
            [turn < 20, (turn < 30) & (not inner_folds)], ["test", "validation"], "train"
        )
        inner = np.where(turn < 20, NO_FOLD, turn % inner_folds) if inner_folds else None
        assigned = Assignment(IDS, np.array([*map(PARTITIONS.index, names)]), IDS, None, inner)
        assigned.save(assignment := tmp_path / f"assignment-{fold}", {})
        rows = np.flatnonzero(assigned.rows(partition))
        member = {"member": {"split": fold, "model": "net", "seed": 0}}
        predictions = Predictions(TASK, MODEL.values[rows])
        save_predictions(own := tmp_path / f"net-{fold}", IDS.take(rows), predictions, member)
        for name, path in {"assignment": assignment, "ensemble": own, "members": own}.items():
            files.setdefault(name, []).append(path)
    settings = scoring_of(partition, split=Split(folds=3, inner_folds=inner_folds))
    assert load_labelled(settings, files.get).scored_to_fitted == pytest.approx(expected)
