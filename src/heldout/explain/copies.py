"""Copies of some rows, each with one column altered, and a member's predictions for them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.config.stages import Predicting
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import (
    Identified,
    Predictions,
    average,
    load_predictions,
    value_columns,
)
from heldout.ensemble.applying import frozen_ensemble
from heldout.ensemble.grid import stored_fits
from heldout.ensemble.members import Member
from heldout.ensemble.predicting import StoredFit, StoredMember
from heldout.ensemble.record import Selection
from heldout.explain.rows import HeldOutRows
from heldout.storage.files import NamedFiles
from heldout.storage.layout import JobKey
from heldout.storage.parquet import read_header, write_table
from heldout.storage.records import Provenance

_BATCH_BYTES = 2**22


@dataclass(frozen=True)
class Change:
    column: str
    values: Mapping[str, pa.ChunkedArray | pa.Array]
    """What takes the place of the column, and of any that are derived from it."""

    def applied_to(self, table: pa.Table) -> pa.Table:
        for name, values in self.values.items():
            table = table.set_column(table.schema.get_field_index(name), table.field(name), values)
        return table


def predict_copies(member: StoredMember, table: pa.Table, changes: Sequence[Change]) -> Predictions:
    """Predict the rows as they are, and then once with each change."""
    each = [_of_one_fit(member, fit, table, changes) for fit in member.fits]
    return average(each, [fit.share for fit in member.fits])


def copies_in(predictions: Predictions, rows: int) -> list[Predictions]:
    """Cut what `predict_copies` gives into its copies."""
    return [predictions.take(its) for its in np.arange(len(predictions)).reshape(-1, rows)]


def _of_one_fit(
    member: StoredMember, fit: StoredFit, table: pa.Table, changes: Sequence[Change]
) -> Predictions:
    predictor, columns = member.load(fit)
    is_used = np.array([change.column in columns for change in changes], bool)
    copies = [table, *(change.applied_to(table) for change in changes if change.column in columns)]
    batches = []
    for batch in _stacked(copies):
        batches.append(predictor.predict(batch))
        source = f"What {fit.weights} predicts with one column altered"
        Identified(batch[SAMPLE_ID], batches[-1], source).check_values()
    # A change to a column that the fit doesn't use gets the unchanged rows' predictions.
    sources = np.append(0, is_used.cumsum() * is_used)
    return Predictions.join(batches).take(
        (sources[:, None] * len(table) + np.arange(len(table))).ravel()
    )


def _stacked(copies: Sequence[pa.Table]) -> Iterator[pa.Table]:
    """A call has a cost of its own, so each predicts as many copies as a bounded batch holds."""
    step = max(1, _BATCH_BYTES // copies[0].nbytes)
    for start in range(0, len(copies), step):
        yield pa.concat_tables(copies[start : start + step]).combine_chunks()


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
        empty = Predictions(task, np.empty((0, len(value_columns(task))))).to_table(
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
