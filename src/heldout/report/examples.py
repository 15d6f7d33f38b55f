"""The one page that shows the data itself: the worst errors, and near copies side by side."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.base import PARTITIONS, UNUSED
from heldout.core.arrays import Mask
from heldout.core.ids import SAMPLE_ID
from heldout.core.samples import NEAR_COPIES, Samples, SamplesFile
from heldout.core.schema import Schema, file_column
from heldout.core.task import Task
from heldout.errors import HeldoutError
from heldout.evaluation.results import Case, Metrics
from heldout.reading.images import open_image
from heldout.report.page import template
from heldout.report.wording import ROLES, number
from heldout.splits.assignment import Assignment, in_any
from heldout.storage.files import NamedFiles, replacing
from heldout.storage.layout import JobKey, split_name

MAX_ERRORS, MAX_SETS, MAX_COPIES = 40, 20, 6
MAX_COLUMNS, MAX_CHARACTERS, MAX_PIXELS = 4, 600, 224
_ROLES = dict(enumerate(ROLES[name] for name in PARTITIONS))


@dataclass(frozen=True)
class Copies:
    """A set of near copies, in the first split that parts them or else in the first of all."""

    split: str
    is_parted: bool
    sizes: Mapping[str, int]
    """Its rows in each partition."""
    shown: Mapping[str, str]
    """The partition of some of them, by ID."""


def write_examples(path: Path, inputs: NamedFiles, job: JobKey) -> None:
    stored, metrics = SamplesFile(inputs("samples")[0]), Metrics.load(inputs("metrics")[0])
    has_codes = NEAR_COPIES in stored.file.schema_arrow.names
    samples = stored.load([NEAR_COPIES] if has_codes else [])
    schema, cases = samples.schema, metrics.worst_errors[:MAX_ERRORS]
    assignments = [Assignment.load(its, samples) for its in inputs("assignments")]
    # Not even a sealed row's ID is shown: that of an image in a folder names its class.
    is_open = in_any(assignments, "train") | in_any(assignments, "validation") | job.is_sealed
    total, sets = _near_copies(samples, assignments, is_open) if has_codes else (0, [])

    ids = [*(case.sample_id for case in cases), *(name for its in sets for name in its.shown)]
    wanted = np.asarray(pc.is_in(samples.ids, pa.array(ids, pa.string())))
    columns = [*schema.images, *schema.text][:MAX_COLUMNS]
    files = [file_column(name) for name in columns if name in schema.images]
    rows = stored.load([*columns, *files], wanted).table.to_pylist()
    page = template("examples.html").render(
        title=job.rows_in_words(),
        metrics=metrics,
        error=schema.task.terms.error,
        columns=columns,
        all_columns=len(schema.images) + len(schema.text),
        contents={row[SAMPLE_ID]: [_content(row, its, schema) for its in columns] for row in rows},
        labels={row[SAMPLE_ID]: _labels(row, schema) for row in rows},
        errors=[(case.sample_id, _facts(case, schema.task)) for case in cases],
        has_codes=has_codes,
        total=total,
        sets=sets,
        has_sealed=not is_open.all(),
        has_splits=len(assignments) > 1,
        is_external=bool(job.external),
        MAX_CHARACTERS=MAX_CHARACTERS,
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", newline="\n")


def _near_copies(
    samples: Samples, assignments: Sequence[Assignment], is_open: Mask
) -> tuple[int, list[Copies]]:
    """Count the sets, and return the first: those that span partitions, then the largest."""
    rows = pd.DataFrame({"code": samples.table[NEAR_COPIES].to_numpy(), "is_open": is_open})
    rows = rows[rows.duplicated("code", keep=False)].dropna()
    partitions = pd.DataFrame([its.partitions[rows.index] for its in assignments]).T
    partitions.index = rows.index
    parted = partitions.where(partitions != UNUSED).groupby(rows["code"]).nunique() > 1
    sets = rows.groupby("code")["is_open"].agg(["size", "any"]).assign(parted=parted.any(axis=1))
    ranked = sets[sets["any"]].sort_values(["parted", "size", "code"], ascending=False)

    found = []
    for code in ranked.index[:MAX_SETS]:
        split, own = int(parted.loc[code].to_numpy().argmax()), rows[rows["code"] == code]
        names = partitions.loc[own.index, split].sort_values(kind="stable").map(_ROLES)
        visible = names[own["is_open"]]
        # The partitions take turns, so that a large set shows some rows of each.
        turns = visible.groupby(visible).cumcount().nsmallest(MAX_COPIES)
        shown = visible[visible.index.isin(turns.index)]
        found.append(
            Copies(
                split=split_name(split),
                is_parted=bool(ranked.loc[code, "parted"]),
                sizes=names.value_counts(sort=False).to_dict(),
                shown={samples.ids[row].as_py(): name for row, name in shown.items()},
            )
        )
    return len(sets), found


def _content(row: Mapping[str, Any], column: str, schema: Schema) -> dict[str, Any]:
    if not row[column]:
        return {"absent": "Blank"}
    if column in schema.text:
        return {"text": row[column]}
    path = row[file_column(column)]
    try:
        image = open_image(path, row[column])
    except (HeldoutError, OSError):
        return {"absent": "The file is gone, or has changed", "file": path}
    image.thumbnail((MAX_PIXELS, MAX_PIXELS))
    image.info.clear()  # A file's comment would be copied, whatever its length.
    image.save(jpeg := io.BytesIO(), "JPEG", quality=70)
    return {"jpeg": jpeg.getvalue(), "file": path}


def _labels(row: Mapping[str, Any], schema: Schema) -> list[tuple[str, str]]:
    known = [name for name in schema.labels if row[name] is not None]
    return [(name, _written(row[name])) for name in known[:MAX_COLUMNS]]


def _facts(case: Case, task: Task) -> list[tuple[str, str]]:
    own = task.targets[case.target] if case.target else task
    said = "prediction" if own.has_an_output_per_class else own.link.value_name
    facts = {
        "target": case.target,
        "label": _written(case.label),
        said + (f" of “{own.positive}”" if own.positive else ""): _written(case.prediction),
        "error": _written(case.error or 0),
    }
    return [(name, value) for name, value in facts.items() if value]


def _written(value: str | float) -> str:
    return value if isinstance(value, str) else number(value)
