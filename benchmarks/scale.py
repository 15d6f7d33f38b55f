"""How each stage's time and memory grow with ten times the rows of a 50-column CSV file.

Usage: python benchmarks/scale.py [ROWS] [TARGET]

It runs the workflow on ROWS (default 5,000,000), on a tenth of them, and on 1,000 rows, whose cost
stands for the imports. The figures are those that each job writes to its log.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import yaml

from heldout.workflow import SNAKEFILE

BLOCK = 10_000
CONFIG = {
    "data": {"path": "table.csv", "id": "id", "target": "outcome", "task": "binary"},
    "split": {"group": "patient"},
    "seeds": [0],
    "train": {"max_epochs": 1, "device": "cpu"},
    "evaluate": {"bootstrap": 200},
}


def generate(folder: Path, rows: int) -> None:
    """Write an ID, a group, a target and 47 features: reals, counts, words and dates."""
    random = np.random.default_rng(0)
    ids = random.permutation(rows)
    with (folder / "table.csv").open("wb") as file:
        for start in range(0, rows, BLOCK):
            block, features = min(BLOCK, rows - start), {}
            for n in range(28):
                blank = random.random(block) < 0.05 * (n % 4 == 3)
                features[f"real_{n}"] = pa.array(random.normal(size=block).round(4), mask=blank)
            for n in range(8):
                features[f"count_{n}"] = random.poisson(3**n, block)
            for n in range(9):
                words = pa.array([f"level {level}" for level in range(2 ** (n + 1))])
                features[f"word_{n}"] = words.take(random.integers(len(words), size=block))
            for n in range(2):
                features[f"date_{n}"] = np.datetime64("2015-01-01") + random.choice(3000, block)
            # One row in a hundred is a copy of another.
            source = np.arange(block)
            source[::100] = random.integers(block, size=len(source[::100]))
            table = pa.table(features).take(source)
            risk = np.asarray(table["real_0"]) + random.normal(size=block)
            roles = {
                "id": [f"s{number}" for number in ids[start : start + block]],
                "patient": [f"p{number}" for number in random.integers(rows // 5, size=block)],
                "outcome": np.where(risk > 1, "yes", "no"),
            }
            for name, column in roles.items():
                table = table.append_column(name, pa.array(column))
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=not start))


def measure(rows: int, target: str) -> dict[str, np.ndarray]:
    """Return each stage's CPU seconds, summed over its jobs, and its largest peak in MB."""
    with tempfile.TemporaryDirectory() as name:
        generate(folder := Path(name), rows)
        (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG))
        command = [sys.executable, "-m", "snakemake", target, "--cores=2", "-s", SNAKEFILE]
        # A fork's peak would count the imports of other stages too.
        env = os.environ | {"HELDOUT_FRESH_JOBS": "1"}
        done = subprocess.run(
            [*command, "--configfile=config.yaml"], cwd=name, env=env, capture_output=True
        )
        if done.returncode:
            sys.exit(done.stderr.decode())
        costs: dict[str, np.ndarray] = {}
        for log in sorted((folder / "logs").rglob("*.log"), key=lambda log: log.stat().st_mtime):
            stage = log.relative_to(folder / "logs").parts[0].removesuffix(".log")
            ((seconds, peak),) = re.findall(r"Done in (\S+) s .* (\d+) MB", log.read_text())
            so_far, highest = costs.get(stage, (0, 0))
            costs[stage] = np.array([so_far + float(seconds), max(highest, int(peak))])
    seconds, peaks = np.transpose(list(costs.values()))
    return costs | {"all": np.array([seconds.sum(), peaks.max()])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=5_000_000)
    parser.add_argument("target", nargs="?", default="final")
    given = parser.parse_args()
    imports, tenth, whole = (measure(n, given.target) for n in (1000, given.rows // 10, given.rows))

    table_mb = given.rows * 50 * 4 / 1e6
    print(f"{given.rows:,} rows are {table_mb:,.0f} MB as float32. Net is less the imports.\n")
    print(
        "| Stage | CPU time | Peak | Net peak / table | Time, memory / a tenth's | The same, net |"
    )
    print("|---" * 6 + "|")
    for stage, cost in whole.items():
        net, net_of_tenth = cost - imports[stage], tenth[stage] - imports[stage]
        # Under a second or 20 MB, a difference from the imports is noise.
        growth = np.where(net_of_tenth >= [1, 20], net / net_of_tenth.clip(min=1), np.nan)
        ratios = (", ".join(f"{r:.1f}" for r in its) for its in (cost / tenth[stage], growth))
        cells = f"{cost[0]:.0f} s", f"{cost[1]:,.0f} MB", f"{net[1] / table_mb:.1f}", *ratios
        print(f"| {stage} | {' | '.join(cells).replace('nan', '-')} |")


if __name__ == "__main__":
    main()
