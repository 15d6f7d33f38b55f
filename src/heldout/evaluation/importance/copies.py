"""Copies of some rows, each with one column altered, and a member's predictions for them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from heldout.data.ids import SAMPLE_ID
from heldout.learners.predicting import StoredFit, StoredMember
from heldout.predictions.averaging import average
from heldout.predictions.values import Identified, Predictions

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
