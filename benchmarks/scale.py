"""How reading, splitting and auditing grow from 100,000 to 1,000,000 rows of 50 columns.

    python benchmarks/scale.py

Each job runs in a fresh process, as in the workflow. Needs Linux or macOS, and 1 GB of disk.
This process imports nothing heavy, because a child's peak memory starts from its parent's.
"""

import os
import platform
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SIZES = (100_000, 1_000_000)
LIMIT = 12
BLOCK = 100_000


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


def generate(folder: Path, rows: int) -> None:
    """Write an ID, a group, a target and 47 features: reals, counts, words and dates."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    random = np.random.default_rng(0)
    ids = random.permutation(rows)
    with (folder / "table.csv").open("wb") as file:
        for start in range(0, rows, BLOCK):
            features = {}
            for n in range(28):
                blank = random.random(BLOCK) < 0.05 * (n % 4 == 3)
                features[f"real_{n}"] = pa.array(random.normal(size=BLOCK).round(4), mask=blank)
            for n in range(8):
                features[f"count_{n}"] = random.poisson(3**n, BLOCK)
            for n in range(9):
                words = pa.array([f"level {level}" for level in range(2 ** (n + 1))])
                features[f"word_{n}"] = words.take(random.integers(len(words), size=BLOCK))
            for n in range(2):
                features[f"date_{n}"] = np.datetime64("2015-01-01") + random.choice(3000, BLOCK)
            # One row in a hundred is a copy of another.
            source = np.arange(BLOCK)
            source[::100] = random.integers(BLOCK, size=BLOCK // 100)
            table = pa.table(features).take(source)
            risk = np.asarray(table["real_0"]) + random.normal(size=BLOCK)
            roles = {
                "id": [f"s{number}" for number in ids[start : start + BLOCK]],
                "patient": [f"p{number}" for number in random.integers(rows // 5, size=BLOCK)],
                "outcome": np.where(risk > 1, "yes", "no"),
            }
            for name, column in roles.items():
                table = table.append_column(name, pa.array(column))
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=not start))


def read(folder: Path, rows: int) -> None:
    """Do what scripts/read.py does or, with no rows, only its imports."""
    from heldout.config.data import Data
    from heldout.data.reading import read_samples
    from heldout.data.roles import SplitColumns

    if rows:
        data = Data(path=str(folder / "table.csv"), id="id", target="outcome", task="binary")
        read_samples(data, SplitColumns(group="patient")).save(folder / "samples.parquet", {})


def split(folder: Path, rows: int) -> None:
    """Do what scripts/make_split.py does or, with no rows, only its imports."""
    from heldout.audit.record import load_sound
    from heldout.audit.splits import audit_split
    from heldout.config.split import Split
    from heldout.data.samples import load_samples
    from heldout.splits.methods import make_split

    if rows:
        samples, settings = load_samples(folder / "samples.parquet"), Split(group="patient")
        assignment = make_split(samples, settings)
        assignment.save(folder / "assignment.parquet", {})
        audit_split(samples, assignment, settings).save(folder / "audit.json", {})
        # An audit with errors skips most of its checks, and would look fast.
        load_sound(folder / "audit.json")


def measure(job: str, folder: str, rows: int) -> Cost:
    start = time.perf_counter()
    command = [sys.executable, __file__, job, folder, str(rows)]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit(f"{job} failed for {rows:,} rows.")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak_bytes / 1e6)


def together(costs: list[Cost]) -> Cost:
    """Jobs run one after the other, so times add up and memory does not."""
    cpu, wall, peak = zip(*costs, strict=True)
    return Cost(sum(cpu), sum(wall), max(peak))


def less(cost: Cost, imports: Cost) -> Cost:
    return Cost(*(a - b for a, b in zip(cost, imports, strict=True)))


def show(label: str, values: Cost | list[float]) -> None:
    print(f"{label:<32}" + "".join(f"{value:>10,.1f}" for value in values), flush=True)


def main() -> None:
    print(f"{platform.platform()}, {os.cpu_count()} CPUs, Python {platform.python_version()}")
    print("On a shared machine, CPU time is steadier than wall time.\n")
    print(f"{'':<32}{'CPU s':>10}{'wall s':>10}{'peak MB':>10}")
    jobs = ("read", "split")
    for job in jobs:
        measure(job, ".", 0)  # Warms the disk cache.
    imports = [measure(job, ".", 0) for job in jobs]
    show("imports alone", together(imports))

    gross, net = [], []
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            measure("generate", folder, rows)
            costs = [measure(job, folder, rows) for job in jobs]
        gross.append(together(costs))
        net.append(together(list(map(less, costs, imports))))
        show(f"{rows:,} rows: read", costs[0])
        show(f"{rows:,} rows: split and audit", costs[1])
        show(f"{rows:,} rows: both", gross[-1])

    for label, (small, large) in (("ratio", gross), ("ratio, net of imports", net)):
        show(label, [b / a for a, b in zip(small, large, strict=True)])
    print(f"\nThe target is a ratio of at most {LIMIT}.")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        step = {"generate": generate, "read": read, "split": split}[sys.argv[1]]
        step(Path(sys.argv[2]), int(sys.argv[3]))
