"""A study of 400 rows, where the cost is in starting jobs and not in their work."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.timing import Bench, require_agreement
from benchmarks.speed.workflow import run_study

IMPORTS = "import torch, pandas, sklearn.ensemble, matplotlib.pyplot"
CONFIG = {
    "data": {
        "path": "../small.csv",
        "target": "y",
        "task": "binary",
        "external": {"later": "../later.csv"},
    },
    "split": {"folds": 2},
    "models": {
        "linear": {"kind": "linear", "grid": {"train.lr": [0.01, 0.03]}},
        "mlp": {"kind": "mlp"},
        "tabm": {"kind": "tabm", "width": 64},
        "forest": {"kind": "sklearn", "estimator": "sklearn.ensemble.RandomForestClassifier"},
    },
    "seeds": [0],
    "train": {"device": "cpu"},
}


def small(bench: Bench) -> None:
    _table(400, seed=0).to_csv(bench.folder / "small.csv", index=False)
    _table(100, seed=1).to_csv(bench.folder / "later.csv", index=False)
    config = CONFIG | bench.size({}, {"models": {"linear": {"kind": "linear"}}, "split": {}})

    def study(folder: Path, **environment: str) -> dict:
        shutil.rmtree(folder, ignore_errors=True)
        run_study(folder, config, "final", cores=1, environment=environment)
        return {
            "p": pd.read_parquet(folder / "results/external/later/ensemble.parquet")["probability"]
        }

    rivals = {
        "heldout": lambda: study(bench.folder / "forked"),
        "one import": lambda: subprocess.run([sys.executable, "-c", IMPORTS], check=True),
    }
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])  # Or Snakemake would use a second one.
    try:
        title = "400 rows, 2 folds, 4 models and an external set, on one core"
        forked = bench.race(title, rivals, 5, warm=False)["heldout"]
        fresh = {"fresh jobs": lambda: study(bench.folder / "fresh", HELDOUT_FRESH_JOBS="1")}
        (afresh,) = bench.race("The same, without the warm process", fresh, 1, warm=False).values()
    finally:
        os.sched_setaffinity(0, cores)
    require_agreement(forked, afresh, 0, "A run with fresh jobs")


def _table(rows: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 8)).round(3)).add_prefix("x")
    table["site"] = random.choice(["north", "south", "west"], rows)
    return table.assign(y=(table["x0"] - table["x1"] + random.normal(size=rows) > 0).astype(int))
