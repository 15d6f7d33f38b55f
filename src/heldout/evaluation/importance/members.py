"""One model and seed in all splits: its predictions for altered rows, and their file."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.config.stages import Predicting
from heldout.data.ids import SAMPLE_ID
from heldout.evaluation.importance.copies import Change, predict_copies
from heldout.evaluation.importance.rows import HeldOutRows
from heldout.learners.predicting import StoredMember
from heldout.predictions.members import Member
from heldout.predictions.values import Predictions, load_predictions
from heldout.selection.applying import frozen_ensemble
from heldout.selection.grid import stored_fits
from heldout.selection.record import Selection
from heldout.storage.files import NamedFiles
from heldout.storage.jobs import JobKey
from heldout.storage.parquet import read_header, write_table
from heldout.storage.provenance import Provenance

Changes = Callable[[HeldOutRows, int], Sequence[Change]]
"""Gives the changes to one part of the rows."""


@dataclass(frozen=True)
class MemberInSplits:
    job: JobKey
    settings: Predicting
    inputs: NamedFiles
    threads: int

    def predict(
        self, rows: HeldOutRows, changes: Changes, skipped: Collection[int] = ()
    ) -> dict[int, pa.Table]:
        """Return the predictions for the copies, by the position of each split."""
        tables = {}
        for part, splits in enumerate(rows.splits):
            table, its_changes = rows.table_of(part), changes(rows, part)
            ids = pa.chunked_array(table[SAMPLE_ID].chunks * (1 + len(its_changes)))
            for split in (split for split in splits if split not in skipped):
                tables[split] = predict_copies(self._of(split), table, its_changes).to_table(ids)
        return tables

    def save(
        self, path: Path, rows: HeldOutRows, tables: dict[int, pa.Table], provenance: Provenance
    ) -> None:
        task = rows.samples.schema.task
        empty = Predictions(task, np.empty((0, len(task.value_columns)))).to_table(
            rows.samples.ids[:0]
        )
        header = {
            "member": self.job.model_dump(include={"model", "seed"}),
            "rows_by_split": [(split, len(table)) for split, table in tables.items()],
            "provenance": provenance,
        }
        write_table(path, pa.concat_tables([empty, *tables.values()]), task.header() | header)

    def _of(self, split: int) -> StoredMember:
        folder, settings = self.inputs("assignments")[split].parent, self.settings

        def its_files(role: str) -> list[Path]:
            return [file for file in self.inputs(role) if file.is_relative_to(folder)]

        fits = stored_fits(its_files, settings.columns)
        return StoredMember(settings.kind, fits, settings.device, self.threads)


def load_by_part(paths: Iterable[Path], rows: HeldOutRows) -> list[list[Member]]:
    """Return the members that predict each part. A member's `split` is a position."""
    members = []
    for path in paths:
        header, predictions, start = read_header(path), load_predictions(path).predictions, 0
        for split, count in header["rows_by_split"]:
            its = predictions.take(np.arange(start, start + count))
            members.append(Member(split, **header["member"], predictions=its))
            start += count
    return [[member for member in members if member.split in splits] for splits in rows.splits]


def ensembles_of(
    members: Sequence[Sequence[Member]], selections: Sequence[Selection], rows: HeldOutRows
) -> list[Predictions]:
    """Apply the frozen weights and calibration to each part's members."""
    return [
        frozen_ensemble([selections[split] for split in splits], its)
        for splits, its in zip(rows.splits, members, strict=True)
    ]
