"""The open stage: what makes two openings of a test set the same look."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from heldout.audit.record import load_passing_audit
from heldout.config.kinds import class_of
from heldout.config.stages import Opening
from heldout.data.columns import type_of
from heldout.data.ids import SAMPLE_ID
from heldout.data.names import fold_name
from heldout.data.samples import Samples, open_samples
from heldout.data.score_columns import load_scores
from heldout.errors import HeldoutError
from heldout.evaluation.ledger import Look, UsersFiles, load_opening, now, record_look
from heldout.phrases import changed_in_mid_run
from heldout.predictions.values import load_predictions
from heldout.selection.record import Selection
from heldout.splits.assignment import NO_FOLD, Assignment
from heldout.storage.files import NamedFiles, digest, sha256, write_json
from heldout.storage.layout import Layout
from heldout.storage.parquet import read_header
from heldout.storage.provenance import Provenance

_DIGEST_ROWS = 2**16  # Another number would change the digests in every ledger.


def describe_look(
    settings: Opening, inputs: NamedFiles, files: UsersFiles, external: str | None
) -> Look:
    """Describe a look at the test rows of all splits or, if named, at an external set.

    The data counts as read, so saving it again or under another name is no new look.
    """
    study = open_samples(inputs("samples")[0])
    assignments = [Assignment.load(path, study) for path in inputs("assignments")]
    if external:
        load_passing_audit(inputs("audit")[0])
        opened = open_samples(inputs("external")[0])
    else:
        opened = study.where(np.logical_or.reduce([a.rows("test") for a in assignments]))
    rows = _content_digest(opened)
    partitions = list(map(_assignment_digest, assignments))
    frozen = [
        selection.model_dump(include={"weights", "calibration", "threshold"})
        | {"winners": [grid.winner for grid in selection.grids.values()]}
        for selection in map(Selection.load, inputs("selections"))
    ]
    deciding = [settings.deciding, files.named, _content_digest(study), partitions, rows]
    if names := settings.score_columns:
        sources = zip(
            [*inputs("samples"), *inputs("external")],
            ["the data", "the external set"],
            strict=False,
        )
        for path, source in sources:
            scores = load_scores(path, names, settings.dialect, source)
            deciding.append(hashlib.sha256(scores.tobytes()).hexdigest())
    return Look(
        look=digest(deciding),
        opened=now(),
        targets=[fold_name(name) for name in study.schema.targets],
        external=external,
        rows=len(opened),
        rows_sha256=rows,
        choices={**settings.shown, "frozen": frozen, "files": files.named},
        imported=files.imported,
        ids=opened.ids.to_pylist() if study.schema.id else None,
    )


def refuse_if_stale(reason: str | None) -> None:
    if reason:
        raise HeldoutError(changed_in_mid_run(reason, "So no test set was opened"))


def open_test_set(look: Look, layout: Layout, rows: str, provenance: Provenance) -> None:
    """Write the ledger first. Only then comes the file that lets predictions start."""
    look, opening = record_look(layout.ledger, look), layout.set(rows).opening
    result = (
        _result_on_disk(look, layout, rows) if look.result is None and opening.exists() else None
    )
    write_json(opening, {**look.model_dump(), "result": result, "provenance": provenance})


def result_digest(members: Iterable[Path]) -> str:
    """Return a digest of the members' predictions, whatever their names and their last bits."""
    values = (load_predictions(path).predictions.values.astype(np.float32) for path in members)
    return digest(sorted(hashlib.sha256(each.tobytes()).hexdigest() for each in values))


def _result_on_disk(look: Look, layout: Layout, rows: str) -> str | None:
    """Find what a look gave, if its line lacks that, before the predictions are replaced."""
    opening, name = layout.set(rows).opening, str(Layout().set(rows).opening)
    try:
        earlier, opened = load_opening(opening), sha256(opening)
        if earlier.look != look.look:
            return None
        members = [
            path
            for path in layout.root.glob(str(Layout().predictions(rows, "*", "*", "*")))
            if read_header(path)["provenance"]["inputs"].get(name) == opened
        ]
        return earlier.result or (result_digest(members) if _is_whole(earlier, members) else None)
    except (ValueError, KeyError):  # A damaged result is about to be made again.
        return None


def _is_whole(look: Look, members: list[Path]) -> bool:
    models, seeds = look.choices["models"].values(), len(look.choices["seeds"])
    per_split = sum(seeds if class_of(model["kind"]).is_seeded else 1 for model in models)
    return len(members) == per_split * len(look.choices["frozen"])


def _assignment_digest(assignment: Assignment) -> str:
    folds = [] if assignment.inner_folds is None else (assignment.inner_folds - NO_FOLD).tolist()
    return hashlib.sha256(bytes(assignment.partitions.tolist() + folds)).hexdigest()


def _content_digest(samples: Samples) -> str:
    schema = samples.schema
    content = hashlib.sha256(
        json.dumps([[task.kind, task.classes] for task in schema.tasks.values()]).encode()
    )
    if settings := schema.task.settings():
        content.update(json.dumps([settings, schema.event_word]).encode())
    for name in (SAMPLE_ID, *schema.outcomes, *schema.inputs):
        column = samples.table[name]
        if type_of(column) == "categorical":
            for start in range(0, len(column), _DIGEST_ROWS):
                content.update(json.dumps(column.slice(start, _DIGEST_ROWS).to_pylist()).encode())
        else:
            if type_of(column) == "time-of-day":  # As objects, its bytes would be addresses.
                column = column.cast("int64")
            content.update(np.asarray(column.is_null()).tobytes())
            content.update(np.asarray(column.drop_null()).tobytes())
    return content.hexdigest()
