"""Reading and auditing a table of genes, from CSV and from Parquet."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.speed.timing import Bench, require_agreement
from heldout.audit.record import Audit
from heldout.storage.parquet import read_table

# The work of scripts/read.py and scripts/make_split.py.
STAGES = """
import sys, time
from pathlib import Path
from heldout.audit.splits import audit_split
from heldout.config.data import Data
from heldout.config.split import Split, SplitColumns
from heldout.reading.samples import read_samples
from heldout.core.samples import open_samples
from heldout.splits.methods import make_split

start = time.process_time()
data = Data(path=sys.argv[1], id="id", target="outcome", task="binary")
read_samples(data, SplitColumns()).save(Path("samples.parquet"), {})
samples = open_samples(Path("samples.parquet"))
assignment = make_split(samples, Split(), 0)
assignment.save(Path("assignment.parquet"), {})
audit_split(samples, assignment, Split()).save(Path("audit.json"), {})
print(time.process_time() - start)
"""
PANDAS = """
import sys, time
import pandas as pd

start = time.process_time()
pd.read_csv(sys.argv[1])
print(time.process_time() - start)
"""


def wide(bench: Bench) -> None:
    table = genes(200, columns := bench.size(20_000, 50))
    table.to_csv(csv := bench.folder / "genes.csv")
    table.reset_index().to_parquet(parquet := bench.folder / "genes.parquet")
    rivals = {"heldout": (STAGES, csv), "heldout from Parquet": (STAGES, parquet)}
    versions = list(rivals)
    rivals["pandas.read_csv alone"] = PANDAS, csv

    # The rivals are processes, so each times itself, or its imports would count.
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(bench.rounds or bench.size(3, 1)):
        for name, rival in rivals.items():
            seconds[name].append(_cpu_seconds(*rival, bench.folder / name))
    _print_times(f"Reading and auditing 200 rows by {columns:,} numbers, in CPU time", seconds)

    ours, *others = (_results(bench.folder / name) for name in versions)
    for name, theirs in zip(versions[1:], others, strict=True):
        if theirs != ours:
            raise SystemExit(f"{name} gives other samples, another split or another audit.")
        print(f"  {name} gives the same samples, split and audit")
    typed = ours[0].to_pandas().set_index("sample_id").loc[table.index, table.columns]
    plain = pd.read_csv(csv, index_col="id")
    values = ({"values": np.nan_to_num(t.to_numpy(float), nan=-1e9)} for t in (typed, plain))
    require_agreement(*values, 0, "pandas")


def genes(rows: int, columns: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    values = random.normal(5, 2, (rows, columns)).round(4)
    values[random.random(values.shape) < 0.01] = np.nan
    ids = pd.Index([f"s{row}" for row in range(rows)], name="id")
    table = pd.DataFrame(values, ids).add_prefix("gene_")
    table.insert(0, "outcome", random.integers(2, size=rows))
    return table


def _cpu_seconds(code: str, table: Path, folder: Path) -> float:
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-c", code, str(table)]
    return float(subprocess.check_output(command, cwd=folder))


def _print_times(title: str, seconds: dict[str, list[float]]) -> None:
    print(f"\n{title}")
    for name, its in seconds.items():
        print(
            f"  {name:<24}{np.median(its):>9.3f} s  ({min(its):.3f} to {max(its):.3f}, "
            f"n={len(its)})  {np.median(its) / np.median(seconds['heldout']):.2f} times heldout's"
        )


def _results(folder: Path) -> tuple[pa.Table, pa.Table, dict[str, Any]]:
    samples, split = (read_table(folder / f"{name}.parquet") for name in ("samples", "assignment"))
    return samples, split, Audit.load(folder / "audit.json").model_dump()
