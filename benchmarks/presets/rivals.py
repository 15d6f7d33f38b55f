"""One rival on one split, in processes of its own on one core. A finished run is never repeated."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.presets.errors import error
from benchmarks.presets.tables import Table
from heldout.storage.layout import Layout
from heldout.study.study import Study

EFFORTS = ("quick", "standard", "thorough")
RIVALS = (*EFFORTS, "default", "best_quality")
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Contest:
    table: Table
    number: int
    cache: Path
    autogluon: Path | None
    """The Python of AutoGluon's environment."""

    def stored(self, rival: str) -> dict[str, Any] | None:
        path = self._folder(rival) / "result.json"
        return json.loads(path.read_text()) if path.exists() else None

    def result(self, rival: str) -> dict[str, Any]:
        if (found := self.stored(rival)) is None:
            folder = self._folder(rival)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            if rival in EFFORTS:
                found = self._heldout(rival, folder)
            else:
                found = self._default(folder) if rival == "default" else self._best_quality(folder)
            (folder / "result.json").write_text(json.dumps(found))
        return found

    def _folder(self, rival: str) -> Path:
        return self.cache / rival / f"{self.table.name}-{self.number}"

    @property
    def _path(self) -> Path:
        return self.table.split(self.number, self.cache)

    def _error(self, predicted: pd.DataFrame) -> float:
        rows = pd.read_csv(self._path, index_col="id")
        return error(self.table.task, rows.loc[rows["partition"] == "test", "label"], predicted)

    def _default(self, folder: Path, *limit: float) -> dict[str, Any]:
        script, output = Path(__file__).with_name("autogluon_fit.py"), folder / "test.csv"
        spent = _run(folder, [self.autogluon, script, self._path, self.table.task, output, *limit])
        return spent | {"error": self._error(pd.read_csv(output, index_col="id"))}

    def _best_quality(self, folder: Path) -> dict[str, Any]:
        """Its limit is wall time, so raise that until it has had the CPU time of `standard`."""
        limit = owed = self.result("standard")["cpu"]
        while (found := self._default(folder, limit))["cpu"] < owed:
            limit *= 1.1 * owed / found["cpu"]
        return found | {"limit": limit}

    def _heldout(self, effort: str, folder: Path) -> dict[str, Any]:
        programs = Path(sys.executable).parent
        flags = ["--target", "label", "--task", self.table.task, "--id", "id", "--effort", effort]
        spent = _run(
            folder,
            [programs / "heldout", "init", self._path, *flags],
            [programs / "snakemake", "--cores", 1, "final"],
        )
        scores = Study(folder).metrics("test")
        # The ensemble meets AutoGluon, so the same code must score both.
        predicted = pd.read_parquet(Layout(folder).scored("test", 0).ensemble)
        predicted = predicted.rename(columns={"probability": f"probability_{scores.positive}"})
        best = scores.score_of(f"models.{scores.best_model}").metrics[scores.metric]
        return spent | {
            "error": self._error(predicted.set_index("sample_id")),
            "best_model": 1 - best if scores.metric == "roc_auc" else best,
        }


def _run(folder: Path, *commands: Sequence[Any]) -> dict[str, float]:
    """Return the seconds of whole commands, with their imports and their children."""
    cpu, wall = _cpu_of_children(), time.perf_counter()
    with (folder / "log.txt").open("w") as log:
        for command in commands:
            subprocess.run(
                list(map(str, command)),
                cwd=folder,
                env=os.environ | _ONE_THREAD,
                stdout=log,
                stderr=log,
                check=True,
            )
    return {"cpu": _cpu_of_children() - cpu, "wall": time.perf_counter() - wall}


def _cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
