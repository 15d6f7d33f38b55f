"""Real Slurm. `make test-cluster` starts one, and runs these beside it."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.halting import EPOCHS_DONE, MODEL, RUN, halting_study, scores, start_until_halted
from tests.support.studies import ROOT, Study, patients
from tests.test_docs import blocks, shell

pytestmark = pytest.mark.skipif("HELDOUT_SLURM" not in os.environ, reason="run `make test-cluster`")
SLURM = (
    f"--profile={ROOT / 'profiles/slurm'}",
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=2",
    "--default-resources=slurm_partition=main",
)
RECIPE, OTHER_SCHEDULERS = blocks("sh", "docs/clusters.md")
GENERIC = (
    *shlex.split(OTHER_SCHEDULERS.replace("\\\n", ""))[1:],
    "--seconds-between-status-checks=1",
)


def submitted():
    lines = Path(os.environ["HELDOUT_SLURM"], "jobs.txt").read_text().splitlines()
    return [dict(fact.partition("=")[::2] for fact in line.split()) for line in lines]


def test_a_cancelled_job_is_retried_resumes_and_gives_the_local_scores(tmp_path, unbroken_once):
    resources = {"gpu": 1, "slurm_partition": "long", "runtime": 7}
    study = halting_study(tmp_path).set(models={"mine": MODEL | {"resources": resources}})
    process = start_until_halted(study, *SLURM)
    job, visible_gpus = (study / "halted").read_text().split()
    subprocess.run(["scancel", job], check=True)
    output, _ = process.communicate(timeout=900)

    assert process.returncode == 0, output
    assert "Validation: 36 rows" in output
    assert visible_gpus == "0"
    # Within a minute of its start, only the signal can have saved it.
    assert study.json(f"{RUN}/run.json")["resumed_from_epoch"] == EPOCHS_DONE
    assert scores(study) == scores(unbroken_once)

    jobs = submitted()
    # read, make_split, describe_rows, prepare and build_metrics. The other stages run locally.
    assert [job["JobState"] for job in jobs if job["Partition"] == "main"] == ["COMPLETED"] * 5
    assert [(job["JobState"], job["TimeLimit"]) for job in jobs if job["Partition"] == "long"] == [
        ("CANCELLED", "7"),
        ("COMPLETED", "14"),  # train, again
    ]


def test_the_generic_executor_gives_the_local_scores(tmp_path, unbroken_once):
    study = halting_study(tmp_path)
    study.run(*GENERIC)
    assert len(list(tmp_path.glob("slurm-*.out"))) == 6
    assert scores(study) == scores(unbroken_once)


def test_a_try_on_the_cluster_is_counted_and_kept(tmp_path):
    study = Study.create(tmp_path, split={"folds": 2}, models={"line": {"kind": "glm"}})
    study.run("results/tries.json")
    study.set(models={"line": {"kind": "glm", "penalty": "none"}})
    assert "predict_folds" in study.run("results/tries.json", *GENERIC).stages
    assert len(list(tmp_path.glob("slurm-*.out"))) == 3  # The other two train.
    assert len(study.json("tries.json")["kept"]) == 2


def test_small_jobs_share_their_submissions(tmp_path):
    models = {"line": {"kind": "glm"}, "small": {"kind": "glm", "features": ["a"]}}
    local, queued = (
        Study.create(tmp_path / name, split={"folds": 4}, models=models) for name in "ab"
    )
    local.run()
    before, run = len(submitted()), queued.run(*SLURM)
    assert len(run.jobs) == 42
    # read, describe_rows and pool_metrics, and one each for the 22 jobs of five stages.
    assert len(submitted()) - before == 8
    assert queued.json("validation/metrics.json") == local.json("validation/metrics.json")

    # A group whose jobs all turn out to be current is not submitted.
    (queued / "results/split-0/prepared/rows.parquet").unlink()
    assert queued.run(*SLURM).jobs == {"prepare/split-0"}

    failed = queued.set(models={"small": {"kind": "glm", "formula": "log(a)"}}).fail(*SLURM, "-T0")
    assert "log(a)" in failed.words.partition("Error: ")[2]


def test_the_manuals_commands_take_a_new_study_to_its_test_score(tmp_path):
    patients()[["id", "a", "b", "part", "outcome"]].to_csv(tmp_path / "data.csv", index=False)
    shell("heldout init data.csv --target outcome --effort quick", tmp_path)
    with (tmp_path / "profiles/slurm/config.yaml").open("a") as profile:
        profile.write(
            "default-resources: {slurm_partition: main}\nslurm-status-command: squeue\n"
            "slurm-init-seconds-before-status-checks: 2\n"
        )
    before = len(submitted())
    shell(RECIPE, tmp_path)
    assert {job["JobState"] for job in submitted()[before:]} == {"COMPLETED"}
    assert Study(tmp_path).metrics("test")["ensemble"]["metrics"]["roc_auc"] > 0.75
