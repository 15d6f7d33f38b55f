"""Bad input ends a run with one message on the terminal, and costs no other job's results."""

import pytest
import torch

from tests.support.studies import Study, patients

CASES = {
    "unknown key": ({"train": {"max_epoch": 3}}, "Did you mean 'max_epochs'?"),
    "missing file": ({"data": {"path": "tabel.csv"}}, "There is no file tabel.csv"),
    "missing column": ({"data": {"target": "outcom"}}, "Did you mean 'outcome'?"),
    "missing slice": ({"evaluate": {"slices": ["sight"]}}, "has no column 'sight'"),
    "wrong task": ({"data": {"target": "grade"}}, "set data.task to multiclass"),
    "duplicate ID": ({"data": {"id": "site"}}, "has 3 duplicate IDs"),
    "too few rows": ({"table": patients(3, seed=2)}, "The split uses 3 rows."),
    "group in two partitions": (
        {"split": {"method": "column", "column": "part", "group": "site"}},
        "Move each group's rows to one partition",
    ),
}


@pytest.mark.parametrize(("changes", "message"), CASES.values(), ids=CASES)
def test_the_cause_reaches_the_terminal_before_any_training(tmp_path, changes, message):
    run = Study.create(tmp_path, **changes).fail()
    assert message in " ".join(run.output.rpartition("Error: ")[2].split())
    assert "train" not in run.stages


def test_a_typo_costs_no_training(developed):
    developed.set(data={"target": "outcom"}).fail()
    assert developed.set(data={"target": "outcome"}).run().jobs <= {"read", "record_study"}


@pytest.mark.slow
def test_a_diverged_model_leaves_all_earlier_weights_whole(developed):
    weights = {path: path.read_bytes() for path in (developed / "results").rglob("best.pt")}
    wild = {"kind": "mlp", "hidden": [8, 8], "train": {"lr": 1e30}}
    run = developed.set(models={"net": wild}).fail()
    assert "training has diverged. Lower train.lr." in run.words
    assert len(weights) == 2
    assert {path: path.read_bytes() for path in weights} == weights


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_one_message(developed):
    run = developed.set(train={"device": "cuda"}).fail()
    assert run.words.count("train.device is cuda") == 1


@pytest.mark.slow
def test_a_floor_that_cannot_be_met_gives_the_best_attainable(tmp_path):
    table = patients()
    in_validation = table["part"] == "validation"
    table.loc[in_validation, "a"] *= -5
    study = Study.create(
        tmp_path,
        table,
        split={"method": "column", "column": "part"},
        select={"threshold": {"precision": 0.99}},
    )
    assert "The best attainable is 0." in study.fail().words
