"""summary.csv, with a row for each predictor in each split, and the lists of single rows."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from heldout.evaluation.results import Case
from heldout.phrases import only_if
from heldout.report.summary import Summary
from heldout.storage.files import replacing
from heldout.tasks.task import Task


def write_csv(path: Path, summary: Summary) -> None:
    names = list(summary.rows[0].metrics)
    header = ["split", "held_out", "samples", "predictor", "model", "seed"]
    header += only_if(any(row.target for row in summary.rows), ["target"])
    header += [name + end for name in names for end in ("", "_low", "_high")]
    looks = {} if summary.looks is None else summary.model_dump(include={"looks", "independent"})

    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*header, *looks], lineterminator="\n")
        writer.writeheader()
        for row in summary.rows:
            cells = row.model_dump(include=set(header)) | row.metrics | looks
            if row.target:
                cells["target"] = defused(row.target)
            if isinstance(row.split, int):
                facts = summary.splits[row.split]
                cells |= {"held_out": defused(facts.held_out or ""), "samples": facts.samples}
            elif row.split == "mean":
                cells["samples"] = summary.samples
            for name, (low, high) in row.intervals.items():
                cells |= {f"{name}_low": low, f"{name}_high": high}
            writer.writerow(cells)


def write_cases(path: Path, cases: Sequence[Case], measure: str, task: Task) -> None:
    header = [*only_if(task.targets, ["target"]), "sample_id", "label", "prediction", measure]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(header)
        for case in map(dict, cases):
            cells = (case[name] for name in header)
            writer.writerow(defused(its) if isinstance(its, str) else its for its in cells)


def defused(cell: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula."""
    is_risky = cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_risky and not re.fullmatch(r"[-+][\d.]*", cell) else cell
