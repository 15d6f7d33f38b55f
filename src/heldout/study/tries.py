"""Putting a try on record, and keeping what its ensemble predicts for the outer folds."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.stages import Trying
from heldout.core.ids import SAMPLE_ID
from heldout.core.outcome import COMPETING
from heldout.core.samples import Samples, open_samples
from heldout.ensemble.members import load_aligned, load_by_split
from heldout.ensemble.predictor import Ensemble
from heldout.evaluation.tries import Kept, TriesSoFar, save_splits
from heldout.metrics.across_splits import Pool
from heldout.metrics.scores import mean_score
from heldout.reading.metric_columns import load_for_metrics
from heldout.splits.assignment import Assignment, in_any
from heldout.storage.files import NamedFiles, digest, sha256
from heldout.storage.layout import Layout
from heldout.storage.parquet import read_header, read_table, write_table
from heldout.study.ledger import UsersFiles, known_looks, now
from heldout.study.opening import content_digest, describe_look
from heldout.study.try_ledger import Try, known_tries, save_tries
from heldout.user_code import loaded_files

_UNSEALED = "which did not seal these same test rows"
_OTHER_ROWS = "which had other rows or outcomes"
_NOT_KEPT = "whose predictions were deleted or could not be kept"


def keep_try(
    settings: Trying, inputs: NamedFiles, files: UsersFiles, layout: Layout
) -> tuple[TriesSoFar, list[Path]]:
    """Return what `final` needs to know of the tries, and the files that this rests on.

    The outer folds are not scored, so nothing here knows a test score.
    """
    scoring = settings.model_copy(update={"added": settings.scored})
    samples = load_for_metrics(inputs("samples")[0], scoring)
    assignments = [Assignment.load(path, samples) for path in inputs("assignments")]
    tries, own = known_tries(layout), _described(settings, inputs, files, samples, assignments)
    if first := next(filter(own.is_same_as, tries), None):
        own = first.model_copy(
            update={"validation": own.validation, "definitions": own.definitions}
        )
    elif not tries and _has_results(layout):
        own = own.model_copy(update={"follows_unrecorded": True})
    tries = list({its.name: its for its in [*tries, own]}.values())

    paths = {its.name: layout.kept_try(its.name) for its in tries}
    rows = _rows_digest(samples) if len(assignments) > 1 else None
    if members := load_by_split(inputs("folds")):
        outcome, ensembles = samples.outcome, map(Ensemble.load, inputs("models"))
        tested = (np.flatnonzero(assigned.rows("test")) for assigned in assignments)
        splits = [
            Pool(its, outcome[its], ensemble.predictor.combine(members), ensemble.threshold)
            for its, ensemble in zip(tested, ensembles, strict=True)
        ]
        save_splits(paths[own.name], samples.ids, splits, rows=rows)
    else:  # A later try must still know which rows this one tuned on.
        tuned = samples.ids.filter(in_any(assignments, "validation"))
        write_table(paths[own.name], pa.table({SAMPLE_ID: tuned}), {})
    written = save_tries(layout, tries)
    found = _bearing_on(own, tries, paths, rows, samples, assignments)
    return found, [*written, *filter(Path.exists, paths.values())]


def _bearing_on(
    own: Try,
    tries: list[Try],
    paths: dict[str, Path],
    rows: str | None,
    samples: Samples,
    assignments: list[Assignment],
) -> TriesSoFar:
    """Sort the tries at this outcome into those that can be allowed for, and the others."""
    is_sealed, tested = len(assignments) == 1, samples.ids.filter(in_any(assignments, "test"))
    usable = [its for its in tries if rows and _rows_of(paths[its.name]) == rows]
    kept = usable if own in usable else []
    counted = [its for its in tries if its in usable or set(its.targets) & set(own.targets)]

    def is_harmless(its: Try) -> bool:
        is_sealed_alike = is_sealed and its.test_rows == own.test_rows
        return its in (own, *kept) or is_sealed_alike or _is_apart(paths[its.name], tested)

    def why(its: Try) -> str:
        has_other_rows = kept and _rows_of(paths[its.name])
        return _UNSEALED if is_sealed else _OTHER_ROWS if has_other_rows else _NOT_KEPT

    missed = [its for its in counted if not is_harmless(its)]
    return TriesSoFar(
        recorded=len(counted),
        is_complete=not any(its.follows_unrecorded for its in counted),
        uncorrected=len(missed),
        why_uncorrected=" or ".join(sorted(set(map(why, missed)))),
        current=own.name,
        kept=[
            Kept(sha256=sha256(paths[its.name]), **dict(its) | {"validation": its.scores_like(own)})
            for its in kept
        ],
    )


def _described(
    settings: Trying,
    inputs: NamedFiles,
    files: UsersFiles,
    samples: Samples,
    assignments: list[Assignment],
) -> Try:
    look, modules = describe_look(settings, inputs, files, None), sorted(files.imported.values())
    recipe, schema = digest([look.look, modules]), samples.schema
    used = read_header(inputs("samples")[0])["provenance"]["inputs"] | files.named | files.imported
    choices = {**settings.shown, "features": schema.sources, "files": used}

    scores = []
    for assigned, path, frozen in zip(
        assignments, inputs("ensembles"), look.choices["frozen"], strict=True
    ):
        rows = samples.where(is_scored := assigned.rows("validation"))
        pool = Pool(
            np.flatnonzero(is_scored), rows.outcome, load_aligned(path, rows), frozen["threshold"]
        )
        scores.append(pool.score(schema.task.metric_names))
    table = content_digest(open_samples(inputs("samples")[0]))
    split = choices["split"] | {"seed": 0}
    return Try(
        name=digest([recipe, choices])[:16],
        recipe=recipe,
        procedure=digest([settings.deciding, files.named, modules, table, split]),
        tried=now(),
        targets=look.targets,
        test_rows=hashlib.sha256(in_any(assignments, "test").tobytes()).hexdigest(),
        choices=choices,
        validation=mean_score(scores, where_defined=True).metrics,
        definitions=_definitions(samples),
    )


def _definitions(samples: Samples) -> dict[str, str]:
    """Call it once the metrics have run, so that the modules which they import are known."""
    task, outcome, found = samples.schema.task, samples.outcome, {}
    weights = hashlib.sha256(outcome.weights.tobytes()).hexdigest() if outcome.is_weighted else None
    for name in task.metric_names:
        added = task.added.only(name)
        parts: list[object] = [weights, added.costs]
        if added.own:
            columns = [outcome.details[column].astype(str).tolist() for column in added.columns]
            parts += [added.own[name].model_dump(), loaded_files(), columns]
        if any(parts):
            found[name] = digest(parts)[:16]
    return found


def _has_results(layout: Layout) -> bool:
    """This release makes neither a report nor a look at the test rows before it records a try."""
    has_looks = any(look.external is None for look in known_looks(layout))
    return has_looks or layout.set("validation").summary.exists()


def _rows_digest(samples: Samples) -> str:
    """Tries can be compared if they have the same rows and outcomes, whatever their features."""
    outcome = samples.outcome
    events = outcome.had_event + COMPETING * outcome.had_competing
    labels = hashlib.sha256(
        outcome.values.tobytes() + events.astype(np.uint8).tobytes()
    ).hexdigest()
    return digest([samples.schema.task.header(), samples.ids.to_pylist(), labels])


def _rows_of(path: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError):  # It is gone, or damaged.
        return str(read_header(path)["rows"])
    return None


def _is_apart(path: Path, ids: pa.ChunkedArray) -> bool:
    """Say whether a try is known to have tuned on none of these rows."""
    with suppress(OSError, ValueError, KeyError):
        return not pc.any(pc.is_in(read_table(path, [SAMPLE_ID])[SAMPLE_ID], ids)).as_py()
    return False
