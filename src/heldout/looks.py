"""The open stage: what makes two openings of a test set the same look."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from heldout.audit.record import load_sound
from heldout.data.columns import type_of
from heldout.data.names import fold_name
from heldout.data.samples import Samples, open_samples
from heldout.files import NamedFiles, digest, read_json, write_json
from heldout.ids import SAMPLE_ID
from heldout.ledger import LEDGER, Look, record_look
from heldout.provenance import Provenance
from heldout.records import Record
from heldout.selection.record import Selection
from heldout.splits.assignment import Assignment

_DIGEST_ROWS = 2**16  # Another number would change the digests in every ledger.


class LookSettings(Record):
    deciding: dict[str, Any]
    """The part of the config that decides predictions."""
    shown: dict[str, Any]
    """The config as the ledger shows it."""


def describe_look(
    settings: LookSettings, inputs: NamedFiles, files: Mapping[str, str], external: str | None
) -> Look:
    """Describe a look at the test rows of all splits or, if named, at an external set.

    `files` are the user's code and predictions, with their hashes. The data counts as read,
    so saving it again or under another name is no new look.
    """
    study = open_samples(inputs("samples")[0])
    assignments = [Assignment.load(path, study) for path in inputs("assignments")]
    if external:
        load_sound(inputs("audit")[0])
        opened = open_samples(inputs("external")[0])
    else:
        opened = study.where(np.logical_or.reduce([a.rows("test") for a in assignments]))
    rows = _content_digest(opened)
    partitions = [hashlib.sha256(bytes(a.partitions.tolist())).hexdigest() for a in assignments]
    frozen = [
        selection.model_dump(include={"weights", "calibration", "threshold"})
        | {"winners": [grid.winner for grid in selection.grids.values()]}
        for selection in map(Selection.load, inputs("selections"))
    ]
    return Look(
        look=digest([settings.deciding, files, _content_digest(study), partitions, rows]),
        opened=datetime.now(UTC).isoformat(timespec="seconds"),
        targets=[fold_name(name) for name in study.schema.targets],
        external=external,
        rows=len(opened),
        rows_sha256=rows,
        choices={**settings.shown, "frozen": frozen, "files": files},
        ids=opened.ids.to_pylist() if study.schema.id else None,
    )


def open_test_set(look: Look, opening: Path, provenance: Provenance) -> None:
    """Write the ledger first. Only then comes the file that lets predictions start."""
    record_look(LEDGER, look)
    write_json(opening, {**look.model_dump(), "provenance": provenance})


def load_opening(path: Path) -> Look:
    return Look.model_validate(read_json(path))


def _content_digest(samples: Samples) -> str:
    schema = samples.schema
    content = hashlib.sha256(
        json.dumps([[task.kind, task.classes] for task in schema.tasks.values()]).encode()
    )
    for name in (SAMPLE_ID, *schema.targets, *schema.inputs):
        column = samples.table[name]
        if type_of(column) == "categorical":
            for start in range(0, len(column), _DIGEST_ROWS):
                content.update(json.dumps(column.slice(start, _DIGEST_ROWS).to_pylist()).encode())
        else:
            content.update(np.asarray(column.is_null()).tobytes())
            content.update(np.asarray(column.drop_null()).tobytes())
    return content.hexdigest()
