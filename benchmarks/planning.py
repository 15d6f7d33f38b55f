"""How long Snakemake takes to plan the demo with 10 folds, 10 models and 10 seeds.

Usage: python benchmarks/planning.py [N]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from heldout.storage.layout import HOME
from heldout.workflow import SNAKEFILE

size = int(sys.argv[1]) if sys.argv[1:] else 10
config = yaml.safe_load((HOME / "config.yaml").read_text()) | {
    "split": {"folds": size},
    "models": {f"net{n}": {"kind": "mlp", "hidden": [8 + n]} for n in range(size)},
    "seeds": list(range(size)),
}
command = [sys.executable, "-m", "snakemake", "final", "-n", "-s", SNAKEFILE]
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "config.yaml").write_text(yaml.safe_dump(config))
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(
            [*command, "--configfile=config.yaml"], cwd=folder, check=True, capture_output=True
        )
        seconds.append(time.perf_counter() - start)
print(
    f"A dry run of {size**3:,} members, through the test set: {statistics.median(seconds):.1f} s "
    f"({min(seconds):.1f} to {max(seconds):.1f})"
)
