"""The train stage with inner folds: a member is a fit per fold, each with its own preprocessing."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.arrays import Mask
from heldout.data.ids import SAMPLE_ID
from heldout.data.prepared import Prepared
from heldout.data.preprocessing import Preprocessing
from heldout.errors import HeldoutError
from heldout.learners.imports import code_in_use, is_code_unchanged
from heldout.learners.learner import FitContext, Learner
from heldout.predictions.values import Identified, save_predictions
from heldout.splits.training_rows import TrainingRows
from heldout.storage.files import digest, read_json, replacing, sha256, write_json
from heldout.storage.layout import MemberFolder
from heldout.storage.parquet import read_table, write_table
from heldout.storage.provenance import Provenance

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FoldTrainer:
    learner: Learner
    rows: TrainingRows
    context: FitContext
    provenance: Callable[[], Provenance]
    """It grows as a fit loads the user's code."""

    def train(self, member: MemberFolder) -> None:
        """Gather the fits aside, so that a kill loses no finished one, and then publish them."""
        folds = MemberFolder(member.finished_fits).fits(self.rows.count)
        is_averaged = self.learner.needs_validation
        for number, fold in enumerate(folds):
            # A job's last fit always runs, so that the code which it loads is on its receipt.
            if (is_averaged and fold is folds[-1]) or not self._is_finished(fold):
                log.info("Inner fold %d, of 0 to %d.", number, len(folds) - 1)
                self._fit_fold(number, fold)
            else:
                log.info("Inner fold %d was finished by an earlier attempt.", number)

        if is_averaged:
            for fold, published in zip(folds, member.fits(len(folds)), strict=True):
                for name in (*self.learner.stored.values(), fold.preprocessing.name):
                    with replacing(published.folder / name) as scratch:
                        shutil.copyfile(fold.folder / name, scratch)
        else:
            log.info("All training rows.")
            self._fit(np.ones(len(self.rows.samples), bool), None, member, is_kept=True)
        table = pa.concat_tables(read_table(fold.out_of_fold) for fold in folds).sort_by(SAMPLE_ID)
        header = self.rows.samples.schema.task.header() | {"provenance": self.provenance()}
        write_table(member.out_of_fold, table, header)

    def _fit_fold(self, number: int, fold: MemberFolder) -> None:
        _marker(fold).unlink(missing_ok=True)
        fold.folder.mkdir(parents=True, exist_ok=True)
        self._fit(*self.rows.fold(number), fold, is_kept=self.learner.needs_validation)
        fold.progress.unlink(missing_ok=True)
        write_json(_marker(fold), {"seal": self._seal(fold), **code_in_use()})

    def _fit(
        self, train: Mask, held_out: Mask | None, folder: MemberFolder, *, is_kept: bool
    ) -> None:
        samples, validation = self.rows.samples, None
        preprocessing = Preprocessing.fit(samples.where(train))

        def prepared(rows: Mask) -> Prepared:
            found = Prepared.of(samples.where(rows), preprocessing, self.rows.groups[rows])
            return found.only(self.learner.columns)

        if held_out is not None and self.learner.needs_validation:
            validation = prepared(held_out)
        name = self.context.name + ("" if held_out is None else f"/{folder.folder.name}")
        context = replace(self.context, progress=folder.progress, name=name)
        fitted = self.learner.fit(prepared(train), validation, context)
        if held_out is not None:
            scored = samples.where(held_out)
            predictions = fitted.predict(scored.table)
            Identified(scored.ids, predictions, "What an inner fold predicts").check_values()
            save_predictions(folder.out_of_fold, scored.ids, predictions, {})
        if is_kept:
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


def _marker(fold: MemberFolder) -> Path:
    return fold.folder.with_suffix(".json")
