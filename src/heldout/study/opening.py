"""opening.json: the look that lets a sealed set be predicted, and what makes two looks the same."""

import hashlib
import json
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from heldout.audit.record import load_passing_audit
from heldout.config.kinds import class_of
from heldout.config.stages import Opening
from heldout.core.arrays import Mask
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import load_predictions
from heldout.core.samples import Samples, open_samples, type_of
from heldout.ensemble.selection import Selection
from heldout.errors import HeldoutError
from heldout.models.column import check_columns, load_scores
from heldout.models.equation.checks import check_external
from heldout.phrases import changed_in_mid_run, fold_name
from heldout.reading.metric_columns import metric_columns
from heldout.splits.assignment import NO_FOLD, Assignment, in_any
from heldout.storage.files import NamedFiles, digest, read_json, sha256, write_json
from heldout.storage.layout import Layout
from heldout.storage.parquet import read_header
from heldout.storage.records import Provenance
from heldout.study.ledger import Look, UsersFiles, load_opening, now, record_look, restore_looks
from heldout.study.scored_rows import Rows
from heldout.study.try_ledger import known_tries

log = logging.getLogger(__name__)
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
        check_external(settings.shown["models"], inputs("samples")[0], inputs("external")[0])
        opened = open_samples(inputs("external")[0])
        metric_columns(inputs("external")[0], settings, settings.metrics_need)
    else:
        opened = study.where(in_any(assignments, "test"))
    rows, whole = content_digest(opened), content_digest(study)
    partitions = list(map(_assignment_digest, assignments))
    frozen = [
        selection.model_dump(include={"weights", "calibration", "threshold"})
        | {"winners": [grid.winner for grid in selection.grids.values()]}
        for selection in map(Selection.load, inputs("selections"))
    ]
    deciding = [settings.deciding, files.named, whole, partitions, rows]
    if names := settings.score_columns:
        sources = zip(
            [*inputs("samples"), *inputs("external")],
            ["the data", "the external set"],
            strict=False,
        )
        for path, source in sources:
            check_columns(settings.shown["models"], path, settings.dialect, source)
            scores = load_scores(path, names, settings.dialect, source)
            deciding.append(hashlib.sha256(scores.tobytes()).hexdigest())
    for column in metric_columns(inputs("samples")[0], settings, settings.added.columns).values():
        deciding.append(digest(column.cast("string").to_pylist()))
    return Look(
        look=digest(deciding),
        opened=now(),
        targets=[fold_name(name) for name in study.schema.targets],
        external=external,
        rows=len(opened),
        rows_sha256=digest([whole, rows]),  # The digest of a few rows alone could be guessed.
        choices={**settings.shown, "frozen": frozen, "files": files.named},
        imported=files.imported,
        shares_rows={},
    )


def refuse_if_stale(reason: str | None) -> None:
    if reason:
        raise HeldoutError(changed_in_mid_run(reason, "So no test set was opened"))


def open_test_set(
    look: Look, inputs: NamedFiles, layout: Layout, rows: str, provenance: Provenance
) -> None:
    """Write the ledger first. Only then comes the file that lets predictions start."""
    samples, is_scored = _rows_to_score(inputs)
    hashed, external = Rows.of(samples, is_scored), look.external

    def shares_rows(earlier: Look) -> bool | None:
        if found := Rows.load(layout.scored_rows(earlier.rows_sha256)):
            return hashed.scores_again(found, is_same_set=earlier.external == external)
        ids = set(earlier.ids or ()) if samples.schema.id else set()
        return bool(ids and ids.intersection(samples.ids.filter(is_scored).to_pylist())) or None

    if look.choices["split"]["method"] == "none" and not external and known_tries(layout):
        log.warning(
            "This study had a split before, and its validation rows were scored. If those scores "
            "helped to choose the model or the threshold, this one may be optimistic."
        )
    restore_looks(layout)
    hashed.save(layout.scored_rows(look.rows_sha256))  # A set that opens meanwhile must find them.
    look, opening = record_look(layout.ledger, look, shares_rows), layout.set(rows).opening
    if not (place := layout.scored_rows(look.rows_sha256)).exists():
        hashed.save(place)
    result = (
        _result_on_disk(look, layout, rows) if look.result is None and opening.exists() else None
    )
    write_json(opening, {**look.as_line(), "result": result, "provenance": provenance})


def keep_rows(look: Look, layout: Layout) -> None:
    """Hash the rows of a look that results show, unless they have been replaced since."""
    folder = layout.external(look.external) if look.external else layout.set("test")
    read = read_json(folder.opening)["provenance"]["inputs"]
    files = {
        "samples": [layout.samples],
        "external": [folder.samples] if look.external else [],
        "assignments": [layout.root / n for n in read if Path(n).name == folder.assignment.name],
    }
    used = files["external"] or files["samples"] + files["assignments"]
    if all(sha256(path) == read[str(path.relative_to(layout.root))] for path in used):
        Rows.of(*_rows_to_score(files.__getitem__)).save(layout.scored_rows(look.rows_sha256))


def _rows_to_score(inputs: NamedFiles) -> tuple[Samples, Mask]:
    if external := inputs("external"):
        samples = open_samples(external[0])
        return samples, np.ones(len(samples), bool)
    samples = open_samples(inputs("samples")[0])
    return samples, in_any(
        [Assignment.load(path, samples) for path in inputs("assignments")], "test"
    )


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
    # A gap can change what the inner folds learn from, and yet no partition.
    gap = str(assignment.gap).encode() if assignment.gap and folds else b""
    return hashlib.sha256(bytes(assignment.partitions.tolist() + folds) + gap).hexdigest()


def content_digest(samples: Samples) -> str:
    schema = samples.schema
    content = hashlib.sha256(
        json.dumps([[task.kind, task.classes] for task in schema.tasks.values()]).encode()
    )
    if settings := schema.task.settings():
        content.update(json.dumps([settings, schema.event_word, *schema.competing]).encode())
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
