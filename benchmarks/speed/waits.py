"""What a user waits for, from `heldout init` on, as multiples of one import of the libraries."""

import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.speed.small import IMPORTS
from benchmarks.speed.timing import Bench
from benchmarks.speed.wide import genes

GBSG = "--target", "event5", "--exclude", "years", "event", "years5"


def waits(bench: Bench) -> None:
    folder, effort = bench.folder / "gbsg", bench.size("standard", "quick")
    thresholds = itertools.cycle([0.4, 0.3])

    def study() -> None:
        _init(folder, bench.data / "gbsg.csv", *GBSG, "--effort", effort)
        _run(folder, "snakemake", "--cores=2")
        _run(folder, "snakemake", "--cores=2", "final")

    def another_threshold() -> None:
        config = folder / "config.yaml"
        config.write_text(
            re.sub(r"threshold: \S+", f"threshold: {next(thresholds)}", config.read_text())
        )
        _run(folder, "snakemake", "--cores=2")

    def one_import() -> None:
        subprocess.run([sys.executable, "-c", IMPORTS], check=True)

    def wide_table() -> None:
        genes(200, bench.size(5000, 50)).to_csv(table := bench.folder / "wide.csv")
        said = _init(bench.folder / "wide", table, "--target", "outcome", "--effort", "quick")
        print(*re.findall("With --effort.*", said))
        _run(bench.folder / "wide", "snakemake", "--cores=2", "final")

    one_import()
    rivals = {"one import": one_import, "develop, then final": study}
    bench.race("gbsg.csv", rivals, 1, warm=False)
    files = [path for path in (folder / "results").rglob("*") if path.is_file()]
    jobs, size = len([*(folder / "logs").rglob("*.log")]), sum(f.stat().st_size for f in files)
    print(f"  It took {jobs} jobs, and results/ has {len(files):,} files and {size / 1e6:.0f} MB.")
    rivals = {
        "one import": one_import,
        "another threshold": another_threshold,
        "nothing to do": lambda: _run(folder, "snakemake", "--cores=2"),
    }
    bench.race("The same study again", rivals, 3, warm=False)
    rivals = {"one import": one_import, "quick, through final": wide_table}
    bench.race("200 rows of many genes", rivals, 1, warm=False)


def _init(folder: Path, table: Path, *flags: str) -> str:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return _run(folder, "heldout", "init", str(table), *flags)


def _run(folder: Path, program: str, *arguments: str) -> str:
    command = [Path(sys.executable).with_name(program), *arguments]
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout
