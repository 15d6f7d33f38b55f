"""`train.log`: curves that equal the history, at no cost to training."""

import os
import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from heldout.cli.status import status
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.storage.layout import JobKey
from heldout.study.receipts import Receipt
from heldout.study.stages import STAGES
from heldout.workflow.job import Job
from heldout.workflow.tracking import Member, require_extras, sending
from heldout.workflow.tracking.sending import Sender
from tests.support.halting import EPOCHS_DONE, RUN, halting_study, start_until_halted
from tests.support.studies import Study, small_config
from tests.support.trackers import in_histories, in_mlflow, in_tensorboard, mlflow_runs

BOTH = ["tensorboard", "mlflow"]
NAME = "split-0/net/seed-0"


def send(trackers, losses, runs=(NAME,)):
    sender = Sender(Member(NAME, list(runs), {"kind": "mlp"}), trackers)
    with sender.running():
        for run in runs:
            sender.send(run, [{"epoch": n, "loss": loss} for n, loss in enumerate(losses, 1)])


@pytest.mark.parametrize("where", ["study", "model"])
def test_it_is_in_no_stages_settings_and_so_in_no_look(where):
    plain = small_config() | {"models": {"net": {"kind": "mlp", "grid": {"dropout": [0, 0.1]}}}}
    tracked = plain | {"train": plain["train"] | {"log": BOTH}}
    if where == "model":
        tracked = plain | {"models": {"net": plain["models"]["net"] | {"train": {"log": BOTH}}}}
    plain, tracked = Config(**plain), Config(**tracked)
    candidate = tracked.candidates("net")[0]
    assert tracked.model(candidate).train.log == BOTH
    for name in STAGES.keys() - {"import_predictions", "score_column", "fetch_encoder"}:
        job = JobKey(model=candidate if name == "train" else "net", seed=0)
        settings = STAGES[name].settings
        assert settings.for_job(tracked, job) == settings.for_job(plain, job), name


def test_a_missing_extra_is_named_even_beside_a_folder_of_its_name(tmp_path, monkeypatch):
    (tmp_path / "tensorboard").mkdir()
    monkeypatch.delitem(sys.modules, "tensorboard", raising=False)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    with pytest.raises(HeldoutError, match=r"its extra, heldout\[tensorboard\]"):
        require_extras(["tensorboard"])


def test_a_new_curve_replaces_the_old_one_and_those_of_other_folds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    send(["tensorboard"], [4, 3, 2], [NAME])
    send(["tensorboard"], [8, 7, 6], [f"{NAME}/fold-0", f"{NAME}/fold-1"])
    viewer = EventAccumulator(f"tracking/tensorboard/{NAME}/fold-0").Reload()
    time.sleep(1)  # Event files are ordered by the second in their names.
    send(["tensorboard"], [0.5], [f"{NAME}/fold-0"])
    assert [event.step for event in viewer.Reload().Tensors("loss")] == [1]
    assert in_tensorboard(tmp_path) == {f"{NAME}/fold-0": {"loss": [(1, 0.5)]}}


def test_a_fit_that_an_earlier_attempt_finished_is_sent_from_its_history(developed, monkeypatch):
    monkeypatch.chdir(developed.folder)
    recipe = Receipt.load(Path(f"results/receipts/train/{NAME}.json")).recipe.model_dump_json()
    history = {"history": "results/split-0/runs/net/seed-0/history.parquet"}
    job = Job(
        SimpleNamespace(params=SimpleNamespace(recipe=recipe), input={}, output=history, threads=1)
    )
    with sending.tracking(job, ["tensorboard"]):
        pass
    assert in_tensorboard(Path()) == {NAME: in_histories(Path(), np.float32)[NAME]}


def test_a_tracker_that_hangs_holds_up_no_epoch(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sending, "_SECONDS_TO_FINISH", 0.1)
    caplog.set_level("INFO", "heldout")
    sender = Sender(Member(NAME, [NAME], {}), ["tensorboard"])
    os.kill(sender._writers[0]._process.pid, signal.SIGSTOP)
    with sender.running():
        sender.send(NAME, [{"epoch": n, "loss": 1} for n in range(5000)])  # More than a pipe holds.
    assert caplog.messages == [
        "Tracking with tensorboard failed: it was not done 0.1 s after training"
    ]


@pytest.mark.slow
def test_studies_that_share_an_mlflow_store_keep_their_own_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "ours")
    for folder, loss in (("a", 1), ("b", 2), ("a", 3)):
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        send(["mlflow"], [loss])
        assert not Path("tracking").exists()
    runs = mlflow_runs(tmp_path / "shared.db", "ours")
    assert sorted(curves["loss"] for _, curves in runs) == [[(1, 2)], [(1, 3)]]


@pytest.mark.slow
def test_after_a_kill_each_epoch_is_there_once_and_no_weight_differs(tmp_path, unbroken_once):
    # The state is saved less often than the curves, so an epoch that they have can run again.
    study, weights = halting_study(tmp_path).set(train={"log": BOTH}), f"results/{RUN}/best.pt"
    process = start_until_halted(study.set(train={"checkpoint_seconds": 2.5}), weights)
    try:
        for read in (in_tensorboard, in_mlflow):
            wait_for_epochs(read, study, EPOCHS_DONE)
        during = status(tmp_path)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    after = status(tmp_path)
    assert (during.is_running, after.is_running) == (True, False)
    assert during.default == after.default
    assert {j.stage: j.state for j in after.default.jobs}.items() > {
        ("prepare", "current"),
        ("train", "due"),
    }

    study.run(weights)
    assert study.json(f"{RUN}/run.json")["resumed_from_epoch"]
    assert in_tensorboard(tmp_path) == in_histories(tmp_path, np.float32)
    assert in_mlflow(tmp_path) == in_histories(tmp_path)
    assert (study / weights).read_bytes() == (unbroken_once / weights).read_bytes()


def wait_for_epochs(read, study, count):
    for _ in range(120):
        try:
            if len(read(study.folder)["split-0/mine/seed-0"]["lr"]) == count:
                return
        except (KeyError, AttributeError):  # The run, or its experiment, is not there yet.
            pass
        time.sleep(0.5)
    pytest.fail("The curves were not written during training.")


@pytest.mark.slow
def test_parallel_jobs_log_each_inner_fold_and_a_broken_store_gives_one_warning(tmp_path):
    study = Study.create(
        tmp_path, seeds=[0, 1], split={"inner_folds": 2}, train={"log": BOTH, "max_epochs": 4}
    )
    target = "results/split-0/selection.json"
    assert "lacks curves" not in study.run(target).words
    assert set(in_mlflow(tmp_path)) == {
        f"split-0/line/seed-{seed}/fold-{fold}" for seed in (0, 1) for fold in (0, 1)
    }
    assert in_mlflow(tmp_path) == in_histories(tmp_path)
    for run, _ in mlflow_runs(study / "tracking/mlflow.db"):
        assert (run.info.status, run.data.params["train.lr"]) == ("FINISHED", "0.02")

    (study / "tracking/mlflow.db").write_text("Not a database. " * 100)
    run = study.set(train={"max_epochs": 3}).run(target)
    assert run.words.count("lacks curves") == 1
    assert "mlflow lacks curves from 2 jobs" in run.words
    assert study.json("receipts/train/split-0/line/seed-0.json")["warnings"] == []
    assert in_tensorboard(tmp_path) == in_histories(tmp_path, np.float32)
