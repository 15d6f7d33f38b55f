"""coefficients.csv: a row for each term of each glm."""

import csv
import math
from collections.abc import Mapping
from pathlib import Path

from heldout.learners.glm.fitted import Coefficient, StoredGlm
from heldout.phrases import only_if
from heldout.report.spreadsheet import defused
from heldout.selection.grid import Grid
from heldout.storage.files import NamedFiles, replacing
from heldout.storage.layout import MemberFolder

_ESTIMATES = ("estimate", "low", "high")
_RATIOS = ("ratio", "ratio_low", "ratio_high")
_LARGEST_LOG = 700


def load_glms(inputs: NamedFiles) -> dict[str, StoredGlm]:
    """Return each glm's fit on all training rows. Of a grid, it is the winner's."""
    grids = map(Grid.load, inputs("grids"))
    losers = {name for grid in grids for name in grid.candidates.keys() - {grid.winner}}
    names = {path: MemberFolder(path.parent).model for path in inputs("weights")}
    return {
        name.partition("/")[0]: StoredGlm.load(path)
        for path, name in names.items()
        if name not in losers
    }


def write_coefficients(path: Path, models: Mapping[str, StoredGlm]) -> None:
    task = next(iter(models.values())).task
    header = ["model", "term", *_ESTIMATES, *_RATIOS, "reference"]
    header += only_if(task.targets, ["target"])
    header += only_if(task.has_an_output_per_class, ["class", "reference_class"])
    header += only_if(task.has_events, ["proportional_p"])
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*header, "note"], extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        for name, model in models.items():
            writer.writerows({"model": name, **_cells(row)} for row in model.coefficients)


def _cells(row: Coefficient) -> dict[str, object]:
    texts = {
        "term": row.term,
        "reference": row.reference,
        "target": row.outcome,
        "class": row.outcome,
        "reference_class": row.reference_class,
        "note": row.note,
    }
    numbers, ratios = (row.estimate, row.low, row.high), ratios_of(row)
    return {
        **{name: defused(text) for name, text in texts.items()},
        "proportional_p": row.proportional_p,
        **dict(zip(_ESTIMATES + _RATIOS, [*numbers, *ratios], strict=True)),
    }


def ratios_of(row: Coefficient) -> list[float | None]:
    """Return the ratio and the ends of its interval."""
    return [
        math.exp(number) if row.has_ratio and number is not None and number < _LARGEST_LOG else None
        for number in (row.estimate, row.low, row.high)
    ]
