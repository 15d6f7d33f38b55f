"""importance.csv: a row for each model and column."""

import csv
from pathlib import Path

from heldout.evaluation.explanation import Explanation, Importance
from heldout.report.spreadsheet import defused
from heldout.storage.files import replacing


def write_importance(path: Path, explanation: Explanation) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(Importance.model_fields), lineterminator="\n")
        writer.writeheader()
        for row in explanation.importance:
            writer.writerow(row.model_dump() | {"column": defused(row.column)})
