"""The train stage with inner folds: a member is a fit per fold, each with its own preprocessing.

A refit without inner folds takes its validation partition as its only fold.
"""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Integers, Mask
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import Identified, save_predictions
from heldout.core.samples import Samples
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing
from heldout.models.learner import STOPPING_SHARE, FitContext, Fitted, Learner
from heldout.models.prepared import Prepared
from heldout.splits.dealing import Pool, deal, strata
from heldout.splits.inner import TrainingRows
from heldout.splits.units import codes_of
from heldout.storage.files import digest, read_json, replacing, sha256, write_json
from heldout.storage.layout import MemberFolder
from heldout.storage.parquet import read_table, write_table
from heldout.storage.records import Provenance
from heldout.user_code import code_in_use, is_code_unchanged

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FoldTrainer:
    learner: Learner
    rows: TrainingRows
    context: FitContext
    provenance: Callable[[], Provenance]
    """It grows as a fit loads the user's code."""
    is_averaged: bool
    """Whether the member is the mean of the folds' fits, or else one more fit on all rows."""

    def train(self, member: MemberFolder) -> None:
        """Gather the fits aside, so that a kill loses no finished one, and then publish them."""
        folds = MemberFolder(member.finished_fits).fits(self.rows.count)
        for number, fold in enumerate(folds):
            # A job's last fit always runs, so that the code which it loads is on its receipt.
            if (self.is_averaged and fold is folds[-1]) or not self._is_finished(fold):
                log.info("Inner fold %d, of 0 to %d.", number, len(folds) - 1)
                self._fit_fold(number, fold)
            else:
                log.info("Inner fold %d was finished by an earlier attempt.", number)

        if self.is_averaged:
            for fold, published in zip(folds, member.fits(len(folds)), strict=True):
                for name in (*self.learner.stored.values(), fold.preprocessing.name):
                    with replacing(published.folder / name) as scratch:
                        shutil.copyfile(fold.folder / name, scratch)
        else:
            log.info("All training rows.")
            everything, aside = np.ones(len(self.rows.samples), bool), member.finished_fits
            self._store(*self._fit(everything, self.context.name, aside), member)
        table = pa.concat_tables(read_table(fold.out_of_fold) for fold in folds).sort_by(SAMPLE_ID)
        header = self.rows.samples.schema.task.header() | {"provenance": self.provenance()}
        write_table(member.out_of_fold, table, header)

    def _fit_fold(self, number: int, fold: MemberFolder) -> None:
        _marker(fold).unlink(missing_ok=True)
        fold.folder.mkdir(parents=True, exist_ok=True)
        train, held_out = self.rows.fold(number)
        name, progress = f"{self.context.name}/{fold.folder.name}", fold.folder / "progress"
        fitted, preprocessing = self._fit(train, name, progress, is_kept=self.is_averaged)
        scored = self.rows.samples.where(held_out)
        predictions = fitted.predict(scored.table)
        Identified(scored.ids, predictions, "What an inner fold predicts").check_values()
        save_predictions(fold.out_of_fold, scored.ids, predictions, {})
        if self.is_averaged:
            self._store(fitted, preprocessing, fold)
        shutil.rmtree(progress, ignore_errors=True)
        write_json(_marker(fold), {"seal": self._seal(fold), **code_in_use()})

    def _fit(
        self, rows: Mask, name: str, progress: Path, *, is_kept: bool = True
    ) -> tuple[Fitted, Preprocessing]:
        """Fit on these rows. No other row has a say, not even in when it stops."""
        samples, groups = self.rows.samples.where(rows), self.rows.groups[rows]
        learner = self.learner
        preprocessing = Preprocessing.fit(samples, learner.named_levels)

        def prepared(part: Mask) -> Prepared:
            return Prepared.of(samples.where(part), preprocessing, groups[part]).only(
                learner.columns
            )

        context = replace(self.context, name=name, progress=progress / "first.pt")
        if not is_kept:
            context = replace(context, is_kept=False, track=lambda name, history: None)
        everything = np.ones(len(samples), bool)
        if not learner.needs_validation:
            return learner.fit(prepared(everything), None, context), preprocessing
        stopping = _stopping_rows(samples, groups, context.seed)
        stopped = learner.fit(prepared(~stopping), prepared(stopping), context)
        log.info("Training again, on all of this fit's rows.")
        context = replace(context, progress=progress / "again.pt")
        return learner.fit_again(stopped, prepared(everything), context), preprocessing

    def _store(self, fitted: Fitted, preprocessing: Preprocessing, folder: MemberFolder) -> None:
        fitted.save(folder.folder, self.provenance())
        preprocessing.save(folder.preprocessing, self.provenance())

    def _is_finished(self, fold: MemberFolder) -> bool:
        try:
            marker = read_json(_marker(fold))
            return marker["seal"] == self._seal(fold) and is_code_unchanged(marker)
        except (FileNotFoundError, HeldoutError):
            return False

    def _seal(self, fold: MemberFolder) -> str:
        """Return a digest of the job, and of the files that the fold's fit wrote."""
        return digest([self.context.fingerprint, sha256(fold.folder)])


def _stopping_rows(samples: Samples, groups: Integers, seed: int) -> Mask:
    """Draw the rows that decide how long a fit trains: whole groups, with the classes in balance.

    They are not the newest rows, even in time: a fit would then stop before it learned what is new.
    """
    rows = np.arange(len(samples))
    if len(rows) < 2:
        raise HeldoutError("A fit has one training row, too few to stop on. Use fewer inner folds.")
    units = codes_of(groups) if np.ptp(groups) else rows
    classes = Pool(units, rows, strata(samples)).classes
    return np.asarray(deal(units, classes, [1 - STOPPING_SHARE, STOPPING_SHARE], [seed]) == 1)


def _marker(fold: MemberFolder) -> Path:
    return fold.folder.with_suffix(".json")
