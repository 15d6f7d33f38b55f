"""Whole commands, as a user types them."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from benchmarks.speed.timing import Bench, require_agreement
from heldout.workflow import HOME, SNAKEFILE

ROOT = Path(__file__).parents[2]


def study(bench: Bench) -> None:
    folder, config = bench.folder / "adult", _adult(bench)

    def with_heldout() -> dict:
        shutil.rmtree(folder, ignore_errors=True)
        _run_study(folder, config, "final")
        return json.loads((folder / "results/split-0/test/metrics.json").read_text())["ensemble"]

    def with_a_script() -> dict:
        sizes = len(config["seeds"]), config["train"]["max_epochs"], config["evaluate"]["bootstrap"]
        printed = _python(ROOT, "benchmarks.speed.plain_study", bench.adult(), *sizes)
        return json.loads(printed)["test"]

    rivals = {"heldout": with_heldout, "plain script": with_a_script}
    answers = bench.race("A whole study on Adult, through the test set", rivals, 3, warm=False)
    ours, theirs = (
        {name: [its["metrics"][name], *its["intervals"][name]] for name in ("roc_auc", "accuracy")}
        for its in answers.values()
    )
    require_agreement(ours, theirs, 0.2 if bench.is_tiny else 0.01, "the script")


def idle(bench: Bench) -> None:
    folder, config = bench.folder / "demo", yaml.safe_load((HOME / "config.yaml").read_text())
    if bench.is_tiny:
        config |= {"seeds": [0], "models": {"linear": {"kind": "linear"}}}
    _run_study(folder, config)
    rivals = {"heldout": lambda: _run_study(folder, config), "empty rule": lambda: _empty(bench)}
    bench.race("The demo, with nothing to do", rivals, rounds=11)


def threshold(bench: Bench) -> None:
    folder, config, thresholds = bench.folder / "adult", _adult(bench), itertools.cycle([0.4, 0.3])
    _run_study(folder, config)
    rivals = {
        "heldout": lambda: _run_study(folder, config | {"select": {"threshold": next(thresholds)}}),
        "empty rule": lambda: _empty(bench),
    }
    bench.race("Another threshold on Adult, through the validation report", rivals, rounds=5)


def _adult(bench: Bench) -> dict:
    return {
        "data": {
            "path": str(bench.adult()),
            "target": "income",
            "task": "binary",
            "positive": ">50K",
        },
        "split": {"method": "column", "column": "partition"},
        "seeds": list(range(bench.size(5, 1))),
        "train": {"max_epochs": bench.size(20, 10), "patience": None, "device": "cpu"},
        "evaluate": {"bootstrap": bench.size(2_000, 50)},
    }


def _run_study(folder: Path, config: dict, *targets: str) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    _python(folder, "snakemake", *targets, "--cores=2", "-s", SNAKEFILE, "--configfile=config.yaml")


def _empty(bench: Bench) -> None:
    (folder := bench.folder / "empty").mkdir(exist_ok=True)
    # Without an input the rule would run, and Snakemake would wait a second for it.
    (folder / "Snakefile").write_text('rule nothing:\n    input: "Snakefile"\n')
    _python(folder, "snakemake", "--cores=2")


def _python(folder: Path, module: str, *arguments: object) -> str:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout
