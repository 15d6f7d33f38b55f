"""The table of docs/accuracy.md: public data sets, by config alone, with three seeds.

Usage: python benchmarks/accuracy.py DATA_FOLDER STUDIES_FOLDER [STUDY ...]
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import yaml

from heldout.workflow import SNAKEFILE

TOX21 = [
    *(f"NR-{name}" for name in ("AR", "AR-LBD", "AhR", "Aromatase", "ER", "ER-LBD", "PPAR-gamma")),
    *(f"SR-{name}" for name in ("ARE", "ATAD5", "HSE", "MMP", "p53")),
]
TABM = {"models": {"tabm": {"kind": "tabm"}}}
ADULT = {
    "data": {"path": "adult.csv.gz", "target": "income", "task": "binary", "positive": ">50K"},
    "split": {"method": "column", "column": "partition"},
}
CALIFORNIA = {
    "data": {"path": "california_8_features.csv.gz", "target": "MedHouseVal", "task": "regression"}
}
PARKINSONS = {
    "data": {
        "path": "parkinsons_telemonitoring.csv.gz",
        "target": "total_UPDRS",
        "task": "regression",
        "exclude": ["motor_UPDRS"],
    }
}
SHOWN = {"binary": ["roc_auc", "accuracy"], "multiclass": ["accuracy"], "regression": ["rmse"]}


def molecules(path: str, target: str | list[str], task: str) -> dict:
    data = {"path": path, "target": target, "task": task, "smiles": "smiles"}
    return {
        "data": data | {"invalid_smiles": "drop"},
        "split": {"method": "scaffold", "order": "moleculenet", "validation": 0.1, "test": 0.1},
    }


STUDIES = {
    "adult": ADULT,
    "adult-tabm": ADULT | TABM,
    "california": CALIFORNIA,
    "california-tabm": CALIFORNIA | TABM,
    "penguins": {"data": {"path": "penguins.csv", "target": "species", "task": "multiclass"}},
    "parkinsons-random": PARKINSONS,
    "parkinsons-by-patient": PARKINSONS | {"split": {"group": "subject#"}},
    "bbbp": molecules("BBBP.csv", "p_np", "binary"),
    "bace": molecules("bace.csv.gz", "Class", "binary"),
    "esol": molecules("esol.csv", "measured log solubility in mols per litre", "regression"),
    "tox21": molecules("tox21.csv.gz", TOX21, "binary"),
}


def run(name: str, data: Path, folder: Path) -> str:
    """Run one study through `final`, and return its row of the table."""
    config = STUDIES[name] | {"seeds": [0, 1, 2]}
    config["data"] = config["data"] | {"path": str(data / config["data"]["path"])}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))

    command = [sys.executable, "-m", "snakemake", "final", "--cores=2", "-s", SNAKEFILE]
    start = time.perf_counter()
    subprocess.run([*command, "--configfile=config.yaml"], cwd=folder, check=True)
    seconds = time.perf_counter() - start

    stored = json.loads((folder / "results/split-0/test/metrics.json").read_text())
    values, intervals = stored["ensemble"]["metrics"], stored["ensemble"]["intervals"]
    scores = [
        "{} {:.3f} ({:.3f} to {:.3f})".format(metric, values[metric], *intervals[metric])
        for metric in SHOWN[config["data"]["task"]]
    ]
    return f"| {name} | {stored['samples']:,} | {'; '.join(scores)} | {seconds:.0f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    given = parser.parse_args()
    for name in given.studies:
        print(run(name, given.data.resolve(), given.folder / name), flush=True)


if __name__ == "__main__":
    main()
