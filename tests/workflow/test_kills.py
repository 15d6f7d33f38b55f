"""No kill, second run or full disk costs results."""

import math
import os
import re
import signal

import pytest

from tests.support.halting import (
    CODE,
    EPOCHS_DONE,
    MODEL,
    RUN,
    halting_study,
    scores,
    start_until_halted,
)

pytestmark = pytest.mark.slow


def test_after_a_kill_of_everything_the_same_command_resumes(tmp_path, unbroken_once):
    study = halting_study(tmp_path).set(train={"checkpoint_seconds": 0})
    process = start_until_halted(study)
    try:
        second = study.fail()
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    assert "Another run is at work" in second.words
    assert not second.jobs
    assert not (study / "results" / RUN / "best.pt").exists()

    assert not study.run().stages & {"read", "make_split", "prepare"}
    assert study.json(f"{RUN}/run.json")["resumed_from_epoch"] == EPOCHS_DONE
    assert scores(study) == scores(unbroken_once)
    left = {path.name for path in (study / "results" / RUN).iterdir()}
    assert left == {
        "best.pt",
        "history.parquet",
        "run.json",
        "preprocessing.json",
        "out_of_fold.parquet",
    }


def test_resources_rerun_nothing(unbroken_once, tmp_path):
    study = unbroken_once.copy(tmp_path / "study")
    resources = {"threads": 2, "mem_mb": 123, "slurm_partition": "long"}
    study.set(models={"mine": MODEL | {"resources": resources}}, train={"checkpoint_seconds": 5})
    assert study.run().jobs == set()


def test_a_file_that_cannot_be_written_whole_leaves_the_earlier_one(unbroken_once, tmp_path):
    study = unbroken_once.copy(tmp_path / "study").set(train={"max_epochs": 2})
    weights = study / "results" / RUN / "best.pt"
    before = weights.read_bytes()
    # To a job, a limit on the size of its files is a disk that fills in mid-write.
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
    (study / "halting.py").write_text((study / "halting.py").read_text() + limit)
    assert "File too large" in study.fail().words
    assert weights.read_bytes() == before
    assert not list(weights.parent.glob(".*"))


def test_a_kill_within_an_inner_fold_loses_no_earlier_one(tmp_path):
    unbroken, study = (halting_study(tmp_path / n).set(split={"inner_folds": 3}) for n in "ab")
    code = CODE.replace("self.steps", "Halting.steps").replace("time.sleep(0.1)", "pass")
    (unbroken / "halting.py").write_text(code)
    unbroken.run()
    # The count runs over all fits. An epoch has 7 steps in a fit's first run, and 9 in its second.
    first, second = (unbroken.json(f"{RUN}/fold-{fold}/run.json") for fold in (0, 1))
    again = min(first["stopped_epoch"], math.ceil(1.25 * first["best_epoch"]))
    steps = 7 * (first["stopped_epoch"] + second["stopped_epoch"]) + 9 * (again + 1) + 2
    (study / "halting.py").write_text(code.replace("== 50", f"== {steps}"))
    process = start_until_halted(study.set(train={"checkpoint_seconds": 0}))
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()

    study.run()
    log = (study / "logs/train/split-0/mine/seed-0.log").read_text()
    assert "Inner fold 0 was finished" in log
    assert re.findall(r"Resuming after epoch (\d+)", log) == [str(second["stopped_epoch"]), "1"]
    assert scores(study) == scores(unbroken)
    left = {path.name for path in (study / "results" / RUN).iterdir()}
    assert left == {"fold-0", "fold-1", "fold-2", "out_of_fold.parquet"}


def test_ctrl_c_shows_no_traceback_and_says_how_to_go_on(tmp_path):
    # Under a shell's `&` the signal is ignored, and a child would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start_until_halted(study := halting_study(tmp_path))
    os.killpg(process.pid, signal.SIGINT)
    output, _ = process.communicate(timeout=120)
    assert not re.search("Traceback|Failed", output)
    assert "Run the same command to resume" in output
    study.run()
    assert study.json(f"{RUN}/run.json")["resumed_from_epoch"]
