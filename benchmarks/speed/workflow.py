"""Whole commands, as a user types them."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from benchmarks.speed.timing import Bench, require_agreement
from heldout.storage.layout import HOME
from heldout.workflow import SNAKEFILE

ROOT = Path(__file__).parents[2]


def study(bench: Bench) -> None:
    _against_the_script(bench, bench.size(1, 40), "A whole study on Adult, through the test set")


def small_study(bench: Bench) -> None:
    if not bench.is_tiny:  # Then `study` is this very race.
        _against_the_script(bench, 40, "The same on every 40th row of Adult")


def _against_the_script(bench: Bench, step: int, title: str) -> None:
    folder, config = bench.folder / f"adult-{step}", _adult(bench, step)

    def with_heldout() -> dict:
        shutil.rmtree(folder, ignore_errors=True)
        run_study(folder, config, "final")
        return json.loads((folder / "results/split-0/test/metrics.json").read_text())["ensemble"]

    def with_a_script() -> dict:
        sizes = len(config["seeds"]), config["train"]["max_epochs"], config["evaluate"]["bootstrap"]
        printed = _python(ROOT, "benchmarks.speed.plain_study", bench.adult(step), *sizes)
        return json.loads(printed)["test"]

    rivals = {"heldout": with_heldout, "plain script": with_a_script}
    answers = bench.race(title, rivals, 3, warm=False)
    ours, theirs = (
        {name: [its["metrics"][name], *its["intervals"][name]] for name in ("roc_auc", "accuracy")}
        for its in answers.values()
    )
    require_agreement(ours, theirs, 0.2 if step > 1 else 0.01, "the script")


def idle(bench: Bench) -> None:
    folder, config = bench.folder / "demo", yaml.safe_load((HOME / "config.yaml").read_text())
    if bench.is_tiny:
        config |= {"seeds": [0], "models": {"linear": {"kind": "linear"}}}
    run_study(folder, config)
    rivals = {"heldout": lambda: run_study(folder, config), "empty rule": lambda: _empty(bench)}
    bench.race("The demo, with nothing to do", rivals, rounds=11)


def threshold(bench: Bench) -> None:
    step, thresholds = bench.size(1, 40), itertools.cycle([0.4, 0.3])
    folder, config = bench.folder / f"adult-{step}", _adult(bench, step)
    run_study(folder, config)
    rivals = {
        "heldout": lambda: run_study(folder, config | {"select": {"threshold": next(thresholds)}}),
        "empty rule": lambda: _empty(bench),
    }
    bench.race("Another threshold on Adult, through the validation report", rivals, rounds=5)


def _adult(bench: Bench, step: int) -> dict:
    return {
        "data": {
            "path": str(bench.adult(step)),
            "not_missing": {"capital_gain": [99999]},  # The census caps gains there.
            "target": "income",
            "task": "binary",
            "positive": ">50K",
        },
        "split": {"method": "column", "column": "partition"},
        "seeds": list(range(bench.size(5, 1))),
        "train": {"max_epochs": bench.size(20, 10), "patience": None, "device": "cpu"},
        "evaluate": {"bootstrap": bench.size(2_000, 50)},
    }


def run_study(
    folder: Path, config: dict, *targets: str, cores: int = 2, environment: dict | None = None
) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    flags = f"--cores={cores}", "-s", SNAKEFILE, "--configfile=config.yaml"
    _python(folder, "snakemake", *targets, *flags, **environment or {})


def _empty(bench: Bench) -> None:
    (folder := bench.folder / "empty").mkdir(exist_ok=True)
    # Without an input the rule would run, and Snakemake would wait a second for it.
    (folder / "Snakefile").write_text('rule nothing:\n    input: "Snakefile"\n')
    _python(folder, "snakemake", "--cores=2")


def _python(folder: Path, module: str, *arguments: object, **environment: str) -> str:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout
