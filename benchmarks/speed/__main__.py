"""Usage: python -m benchmarks.speed DATA_FOLDER [RACE ...] [--rounds N] [--tiny]"""

import argparse
import importlib
import os
import platform
import tempfile
from pathlib import Path

from benchmarks.speed.timing import Bench

RACES = {
    "epoch": "epoch",
    "metrics": "scores",
    "bootstrap": "scores",
    "aligning": "aligning",
    "embed": "embedding",
    "wide": "wide",
    "study": "workflow",
    "small_study": "workflow",
    "small": "small",
    "idle": "workflow",
    "threshold": "workflow",
    "waits": "waits",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data",
        type=Path,
        help="a folder with adult.csv.gz, gbsg.csv, reviews.csv.gz and ants_bees.tar",
    )
    parser.add_argument("races", nargs="*", default=list(RACES), help=", ".join(RACES))
    parser.add_argument("--rounds", type=int, help="default: 3 for slow races, more for quick ones")
    parser.add_argument("--tiny", action="store_true", help="only check that each race runs")
    given = parser.parse_args()
    # One thread each, in this process and in its children. This must precede numpy's import.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if not (given.data / "adult.csv.gz").is_file():
        parser.error(f"{given.data.resolve()} has no adult.csv.gz. For make, set HELDOUT_DATA.")

    print(f"{platform.platform()}, {os.cpu_count()} CPUs, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given.data.resolve(), Path(folder), given.tiny, given.rounds)
        for name in given.races:
            getattr(importlib.import_module(f"benchmarks.speed.{RACES[name]}"), name)(bench)


main()
