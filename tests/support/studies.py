"""Studies in temporary folders, run by real Snakemake."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

ROOT = Path(__file__).parents[2]


def patients(rows=240, seed=0, prefix="p"):
    """A table whose binary `outcome`, `grade` and numeric `cost` follow `a`, `b` and `colour`."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    colour = random.choice(["red", "green", "blue"], rows)
    signal = 1.5 * a - b + (colour == "red") + random.normal(size=rows)
    return pd.DataFrame(
        {
            "id": [f"{prefix}{row:04}" for row in range(rows)],
            "a": a.round(4),
            "b": np.where(random.random(rows) < 0.05, np.nan, b.round(4)),
            "colour": colour,
            "site": random.choice(["north", "south", "west"], rows),
            "part": np.resize(["train", "train", "validation", "test"], rows),
            "outcome": np.where(signal > 0.3, "relapse", "well"),
            "grade": np.array(["low", "mid", "high"])[np.digitize(signal, [-0.7, 1.2])],
            "cost": (1000 + 100 * signal).round(2),
        }
    )


def followed(table, seed=0):
    """Add `years` until `died`, which follow `cost`, with ties and censoring."""
    random = np.random.default_rng(seed)
    until = 5 * random.exponential(size=len(table)) * np.exp((1000 - table["cost"]) / 150)
    lost = random.uniform(0, 12, len(table))
    return table.assign(years=np.minimum(until, lost).round(1), died=(until <= lost).astype(int))


SURVIVAL = {"task": "survival", "target": "years", "event": "died", "horizon": 4}


def small_config():
    return {
        "data": {
            "path": "table.csv",
            "id": "id",
            "target": "outcome",
            "task": "binary",
            "positive": "relapse",
            "features": ["a", "b", "colour"],
        },
        "models": {"line": {"kind": "linear"}},
        "seeds": [0],
        "train": {"max_epochs": 12, "batch_size": 16, "lr": 0.02, "device": "cpu"},
        "evaluate": {"bootstrap": 50},
    }


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    jobs: set[str]
    """The jobs that ran, by their logs: "train/split-0/line/seed-0"."""

    @property
    def stages(self):
        return {job.split("/")[0] for job in self.jobs}

    @property
    def words(self):
        """The output without its line breaks."""
        return " ".join(self.output.split())


class Study:
    def __init__(self, folder, root=ROOT):
        self.folder, self.root = Path(folder), root

    @classmethod
    def create(cls, folder, table=None, **changes):
        study = cls(folder)
        study.folder.mkdir(parents=True, exist_ok=True)
        study.write("table.csv", patients() if table is None else table)
        study.save_config(small_config())
        return study.set(**changes)

    def __truediv__(self, name):
        return self.folder / name

    def copy(self, folder, *without):
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns(*without))
        return Study(folder, self.root)

    def write(self, name, table):
        table.to_csv(self / name, index=False)

    @property
    def config(self):
        return yaml.safe_load((self / "config.yaml").read_text())

    def save_config(self, config):
        (self / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def set(self, **changes):
        """Merge keys into the config's sections. None removes a key."""
        config = self.config
        for section, change in changes.items():
            if isinstance(change, dict):
                merged = config.get(section, {}) | change
                change = {key: value for key, value in merged.items() if value is not None}
            config[section] = change
        self.save_config(config)
        return self

    def start(self, *arguments, env=None, output=subprocess.PIPE):
        command = [sys.executable, "-m", "snakemake", *arguments, "--cores", "2"]
        command += ["-s", self.root / "Snakefile", "-d", self.folder]
        return subprocess.Popen(
            [*command, "--configfile", self / "config.yaml"],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def attempt(self, *arguments, env=None):
        before, process = self._logs(), self.start(*arguments, env=env)
        output, _ = process.communicate()
        jobs = {job for job, date in self._logs().items() if before.get(job) != date}
        return Run(process.returncode, output, jobs)

    def run(self, *arguments, env=None):
        run = self.attempt(*arguments, env=env)
        assert run.status == 0, run.output
        return run

    def fail(self, *arguments):
        run = self.attempt(*arguments)
        assert run.status != 0, run.output
        assert "Traceback" not in run.output, run.output
        return run

    def command(self, *arguments):
        """Run `heldout` in the study's folder."""
        command = [Path(sys.executable).with_name("heldout"), *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        return Run(done.returncode, done.stdout + done.stderr, set())

    def predict(self, table):
        run = self.command("predict", table, "--output", "new.parquet")
        assert run.status == 0, run.output
        return pd.read_parquet(self / "new.parquet").set_index("sample_id")

    def json(self, name):
        return json.loads((self / "results" / name).read_text())

    def table(self, name):
        return pd.read_parquet(self / "results" / name)

    def metrics(self, partition, split=0):
        return self.json(f"split-{split}/{partition}/metrics.json")

    def looks(self):
        return [json.loads(line) for line in (self / "test-ledger.jsonl").read_text().splitlines()]

    def _logs(self):
        logs = self / "logs"
        return {
            str(path.relative_to(logs).with_suffix("")): path.stat().st_mtime_ns
            for path in logs.rglob("*.log")
        }
