"""summary.csv: a row for each predictor in each split."""

import csv
import re
from pathlib import Path

from heldout.phrases import only_if
from heldout.report.summary import Summary
from heldout.storage.files import replacing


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


def defused(cell: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula."""
    is_risky = cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_risky and not re.fullmatch(r"[-+][\d.]*", cell) else cell
