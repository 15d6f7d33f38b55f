"""Each use of Snakemake's internals, so that a release which changes one fails here by name.

`make test-snakemake` runs this file and test_snakemake.py with the oldest and the newest Snakemake
that heldout allows. The terminal is in test_snakemake.py, and more on prefixes in test_prefix.py.
"""

import json
import os
import subprocess
import sys

from tests.support.studies import patients


def shuffle_dates(study):
    """As `cp -r` or a download might leave them: every input newer than its outputs."""
    paths = sorted((study / "results").rglob("*.*"), key=lambda path: -path.stat().st_mtime_ns)
    for second, path in enumerate(paths):
        os.utime(path, (1e9 + second, 1e9 + second))
    return {path: path.stat().st_mtime_ns for path in paths}


def test_dates_decide_nothing_and_are_left_as_they_are(developed_once, tmp_path):
    study = developed_once.copy(tmp_path / "copy", ".snakemake")
    dates = shuffle_dates(study)
    assert "Nothing to be done" in study.run("--dry-run").output
    assert study.run().jobs == set()
    assert {path: path.stat().st_mtime_ns for path in dates} == dates


def test_a_stale_receipt_forces_its_job(developed):
    output = developed.set(evaluate={"bootstrap": 0}).run("--dry-run").output
    assert "Running build_metrics again: `evaluate` in config.yaml has changed." in output
    assert "Scoring validation rows" in output
    assert "Training" not in output


def test_the_closing_lines_come_when_there_is_nothing_to_do(developed):
    assert "Validation: 36 rows" in developed.run().output


def test_the_closing_lines_give_the_message_of_a_failed_job(developed):
    assert "Error: data.target" in developed.set(data={"target": "outcom"}).fail().output


def test_looks_are_counted_after_every_external_set_of_the_run_is_open(developed):
    for name in "ab":
        developed.write(f"{name}.csv", patients(40, prefix="x"))
    developed.set(data={"external": {"a": "a.csv", "b": "b.csv"}})

    def waits(*arguments):
        """Return how many openings there are, and how many times a count waits for one."""
        output = developed.run(*arguments, "--d3dag").output
        graph = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
        rules = {node["id"]: node["value"]["rule"] for node in graph["nodes"]}
        edges = [(rules[edge["u"]], rules[edge["v"]]) for edge in graph["edges"]]
        return list(rules.values()).count("open_test"), edges.count(("open_test", "count_looks"))

    assert waits("final") == (3, 9)
    assert waits("results/external/a/summary.csv") == (1, 1)
    planned = developed.run("final", "--dry-run", "--until", "results/test/summary.csv").output
    assert "evaluation of the test set" in planned
    assert "evaluation of the external set" not in planned


def test_a_job_whose_inputs_came_out_the_same_is_skipped(developed):
    (developed / "results/split-0/prepared/rows.parquet").unlink()
    assert developed.run().jobs == {"prepare/split-0"}
    assert developed.run().jobs == set()


def test_a_job_that_the_user_forces_is_not_skipped(developed):
    assert developed.run("--forcerun", "prepare", "select").stages == {"prepare", "select"}
    assert developed.run("--forcerun", "results/audit.json").stages == {"review_audits"}


STARTS = """
import sys
with open("started.txt", "a") as file:
    print(sys.orig_argv[-1], file=file)
"""


def test_local_jobs_start_no_interpreter_of_their_own(developed, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(STARTS)
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    assert developed.run("--forcerun", "select", env={"PYTHONPATH": path}).jobs
    started = (developed / "started.txt").read_text().split()
    assert started
    assert not [script for script in started if script.endswith(".py")]


TIMERS = """
import threading
import heldout.workflow.adapter

rule all:
    input: expand("{n}.txt", n=range(6))

rule one:
    output: "{n}.txt"
    shell: "touch {output}"

onsuccess:
    timers = [each for each in threading.enumerate() if isinstance(each, threading.Timer)]
    print([timer.daemon for timer in timers])
    for timer in timers:
        timer.cancel()
"""


def test_the_scheduler_keeps_one_timer_which_does_not_hold_up_the_end(tmp_path):
    (tmp_path / "Snakefile").write_text(TIMERS)
    command = [sys.executable, "-m", "snakemake", "-c1", "--max-jobs-per-timespan", "100/10m"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == "[True]"


def test_status_plans_as_a_run_does(developed):
    assert "build_metrics" not in developed.command("status").words.partition("final")[0]
    planned = developed.set(evaluate={"bootstrap": 0}).command("status")
    assert planned.status == 0, planned.output
    assert "build_metrics" in planned.words.partition("final")[0]


IN_A_FOLDER = """
from heldout.workflow import SNAKEFILE

module inner:
    snakefile: SNAKEFILE
    prefix: "study"

use rule * from inner as inner_*
"""


def test_a_study_goes_on_as_a_module_with_a_prefix(developed):
    host = developed.folder.parent
    (host / "Snakefile").write_text(IN_A_FOLDER)
    developed.set(select={"threshold": 0.4})
    command = [sys.executable, "-m", "snakemake", "-c2", "inner_develop"]
    subprocess.run(command, cwd=host, check=True)
    assert developed.run().jobs == set()
