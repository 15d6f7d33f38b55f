"""Run each study, then the random splits, then write docs/evidence.md's tables and the figure.

Usage: python -m examples.study.run DATA_FOLDER [--cores N] [--any-copy]
"""

import argparse
import hashlib
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from examples.study.figure import write_figure
from examples.study.studies import COMPARISON, HERE, STUDIES, Study
from examples.study.tables import write_tables
from heldout.workflow import SNAKEFILE


def config_of(study: Study) -> dict[str, Any]:
    config: dict[str, Any] = yaml.safe_load((study.folder / "config.yaml").read_bytes())
    return config


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def table_of(study: Study, data: Path, *, any_copy: bool) -> Path:
    """Find a study's table, and check it against the hash at the top of its config."""
    table = data / str(config_of(study)["data"]["path"])
    (wanted,) = re.findall(r"# SHA-256: (\w+)", (study.folder / "config.yaml").read_text())
    if not table.is_file():
        sys.exit(f"There is no file {table}. {study.folder / 'config.yaml'} gives its source.")
    if not any_copy and sha256(table) != wanted:
        sys.exit(
            f"{table} is not the copy that the study used, whose SHA-256 is {wanted}. "
            "Another order of rows gives another split. To run on it anyway, add --any-copy."
        )
    return table.absolute()


def at_random(config: dict[str, Any]) -> dict[str, Any]:
    """Deal the rows one by one, with the same shares, features and models."""
    split, data = config["split"], dict(config["data"])
    if roles := [split[key] for key in ("group", "column") if key in split]:
        data["exclude"] = [*data.get("exclude", []), *roles]
    shares = {key: split[key] for key in ("validation", "test")}
    shares |= {"ungrouped": [split["group"]]} if "group" in split else {}
    return config | {"data": data, "split": {"duplicates": "independent", **shares}}


def run(folder: Path, table: Path, cores: int) -> None:
    link = folder / table.name
    if link.is_symlink():
        link.unlink()
    if not link.exists():
        link.symlink_to(table)
    elif sha256(link) != sha256(table):
        sys.exit(f"{link} is in the way of a link to {table}, and differs from it. Move it.")
    command = [sys.executable, "-m", "snakemake", "final", f"--cores={cores}", "-s", SNAKEFILE]
    if subprocess.run([*command, "--configfile=config.yaml"], cwd=folder).returncode:
        sys.exit(f"The study in {folder} failed. Run this again to go on from there.")


def compare() -> None:
    """Set the studies side by side. A stale one stops the tables from being written."""
    folders = [str(study.folder) for study in STUDIES]
    command = [str(Path(sys.executable).with_name("heldout")), "compare", *folders]
    if subprocess.run([*command, "--set=test", "--output", COMPARISON]).returncode:
        sys.exit("The tables were not written. Run this again to bring each study up to date.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--any-copy", action="store_true", help="accept files with other hashes")
    given = parser.parse_args()
    tables = {s.name: table_of(s, given.data, any_copy=given.any_copy) for s in STUDIES}

    for study in STUDIES:
        run(study.folder, tables[study.name], given.cores)
    # Last, since a random split's test rows include some of the proper one's.
    for study in STUDIES:
        if study.parted_by:
            study.careless_folder.mkdir(parents=True, exist_ok=True)
            config = yaml.safe_dump(at_random(config_of(study)), sort_keys=False)
            (study.careless_folder / "config.yaml").write_text(config)
            run(study.careless_folder, tables[study.name], given.cores)

    compare()
    docs = HERE.parents[1] / "docs"
    write_tables(docs / "evidence.md")
    write_figure(docs / "images/careless.png")


if __name__ == "__main__":
    main()
