"""Training a member: each fit of its design in turn, and its validation predictions."""

import logging
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.config.split import PlannedFit
from heldout.core.arrays import Mask
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import Identified, save_predictions
from heldout.core.samples import Samples
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing
from heldout.models.derived import Deriver
from heldout.models.hazards import fit_timing, risks_of
from heldout.models.learner import STOPPING_SHARE, FitContext, Fitted, Learner, Predictor
from heldout.models.prepared import Prepared
from heldout.models.screening import screened
from heldout.models.training_rows import TrainingRows
from heldout.splits.dealing import Pool, deal, strata
from heldout.splits.units import codes_of
from heldout.storage.files import digest, read_json, replacing, sha256, write_json
from heldout.storage.layout import MemberFolder
from heldout.storage.parquet import read_table, write_table
from heldout.storage.records import Provenance
from heldout.user_code import code_in_use, is_code_unchanged

log = logging.getLogger(__name__)


def train_member(
    learner: Learner,
    design: Sequence[PlannedFit],
    rows: TrainingRows,
    member: MemberFolder,
    context: FitContext,
    provenance: Callable[[], Provenance],
) -> None:
    """Store a member's kept fits and its out-of-fold predictions.

    The fits are gathered aside, so that a kill loses no finished one and leaves the earlier member
    whole. `provenance` is a function because it grows as a fit loads the user's code.
    """
    aside, deriver = MemberFolder(member.finished_fits), Deriver(threads=context.threads)

    def make(fit: PlannedFit) -> None:
        folder, own = aside.fit(fit.name), _context_of(fit, context)
        train, held_out = rows.fold(fit.fold)
        log.info("Fitting %s on %d rows.", own.name, train.sum())
        whole = rows.preprocessing or Preprocessing.fit(rows.load(train), learner.named_levels)
        if learner.screen:
            whole = screened(whole, learner, rows.load(train))
        whole, its_rows = deriver.fit(learner, whole, rows, train)
        preprocessing = whole.for_model(learner.columns)
        fitted = _fit(learner, fit, its_rows, preprocessing, own, aside.progress)
        timing = fit_timing(
            learner, rows.labelled(train), lambda: fitted.predict(its_rows.load(train).table)
        )
        whole = whole.model_copy(update={"timing": timing})
        predictor: Predictor = fitted
        if fit.is_kept:
            fitted.save(folder.folder, provenance())
            whole.save(folder.preprocessing, provenance())
            # So a fit that can't be loaded fails now, and not when a test set has been opened.
            weights = folder.folder / learner.stored["weights"]
            predictor = learner.load_predictor(weights, preprocessing, learner.device, own.threads)
        if fit.fold is not None:
            scored = its_rows.load(held_out)
            predictions = risks_of(predictor.predict(scored.table), whole.timing)
            Identified(scored.ids, predictions, f"What {own.name} predicts").check_values()
            save_predictions(folder.out_of_fold, scored.ids, predictions, {})

    *earlier, last = design
    for fit in earlier:
        if _is_finished(aside.fit(fit.name), context):
            log.info("Inner fold %d was finished by an earlier attempt.", fit.fold)
            continue
        make(fit)
        _mark_finished(aside.fit(fit.name), context)
        for path in (context.progress, aside.progress):
            path.unlink(missing_ok=True)
    make(last)  # It always runs, so that the code which it loads is on the job's receipt.

    for fit in (fit for fit in design if fit.is_kept):
        for name in (*learner.stored.values(), member.preprocessing.name):
            with replacing(member.fit(fit.name).folder / name) as scratch:
                shutil.copyfile(aside.fit(fit.name).folder / name, scratch)
    folds = [read_table(aside.fit(fit.name).out_of_fold) for fit in design if fit.fold is not None]
    header = rows.task.header() | {"provenance": provenance()}
    write_table(member.out_of_fold, pa.concat_tables(folds).sort_by(SAMPLE_ID), header)


def write_member(
    learner: Learner,
    samples: Samples,
    member: MemberFolder,
    context: FitContext,
    provenance: Provenance,
) -> None:
    """Store a learner that learns nothing. Its fit gets the schema of the `samples`, and no row."""
    nothing = samples.where(np.zeros(len(samples), bool))
    whole = Preprocessing.fit(nothing, learner.named_levels)
    preprocessing = whole.for_model(learner.columns)
    fitted = learner.fit(Prepared.of(nothing, preprocessing), None, context)
    # So a row that it can't predict stops the run now, and not when a look is on record.
    predictions = fitted.predict(samples.table.drop_columns(samples.schema.outcomes))
    Identified(samples.ids, predictions, f"What {context.name} predicts").check_values()
    fitted.save(member.folder, provenance)
    timing = fit_timing(learner, nothing, partial(fitted.predict, nothing.table))
    whole.model_copy(update={"timing": timing}).save(member.preprocessing, provenance)


def _context_of(fit: PlannedFit, member: FitContext) -> FitContext:
    """The fits share one file of progress, so each has a fingerprint of its own."""
    return replace(
        member,
        name=str(Path(member.name, fit.name)),
        fingerprint=digest([member.fingerprint, fit.name]),
        is_kept=fit.is_kept,
        track=member.track if fit.is_kept else lambda name, history: None,
    )


def _fit(
    learner: Learner,
    fit: PlannedFit,
    rows: TrainingRows,
    preprocessing: Preprocessing,
    context: FitContext,
    second_progress: Path,
) -> Fitted:
    train, held_out = rows.fold(fit.fold)
    prepared = partial(rows.prepared, preprocessing=preprocessing)
    if not learner.stops_early:
        return learner.fit(prepared(train), None, context)
    if fit.stops_on_its_fold:
        return learner.fit(prepared(train), prepared(held_out), context)
    stopping = _stopping_rows(rows, train, context.seed)
    stopped = learner.fit(prepared(train & ~stopping), prepared(stopping), context)
    log.info("Training again, on all of this fit's rows.")
    return learner.fit_again(stopped, prepared(train), replace(context, progress=second_progress))


def _stopping_rows(rows: TrainingRows, train: Mask, seed: int) -> Mask:
    """Draw the rows that decide how long a fit trains: whole groups, with the classes in balance.

    They are not the newest rows, even in time: a fit would then stop before it learned what is new.
    """
    samples, groups = rows.labelled(train), rows.groups[train]
    singly = np.arange(len(samples))
    if len(samples) < 2:
        raise HeldoutError("A fit has one training row, too few to stop on. Use fewer inner folds.")
    units = codes_of(groups) if np.ptp(groups) else singly
    classes = Pool(units, singly, strata(samples)).classes
    stopping = train.copy()
    stopping[train] = deal(units, classes, [1 - STOPPING_SHARE, STOPPING_SHARE], [seed]) == 1
    return stopping


def _mark_finished(fit: MemberFolder, context: FitContext) -> None:
    write_json(fit.folder.with_suffix(".json"), {"seal": _seal(fit, context), **code_in_use()})


def _is_finished(fit: MemberFolder, context: FitContext) -> bool:
    try:
        marker = read_json(fit.folder.with_suffix(".json"))
        return marker["seal"] == _seal(fit, context) and is_code_unchanged(marker)
    except (FileNotFoundError, HeldoutError):
        return False


def _seal(fit: MemberFolder, context: FitContext) -> str:
    """Return a digest of the job, and of the files that the fit wrote."""
    return digest([context.fingerprint, sha256(fit.folder)])
