"""Copies of some rows, each with one column altered, and the members' predictions for them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import Predictions
from heldout.ensemble.predictor import Ensemble, LoadedFit, Loader, Member, Node
from heldout.explain.rows import HeldOutRows
from heldout.storage.files import NamedFiles
from heldout.storage.layout import JobKey, SplitKey

_BATCH_BYTES = 2**22


@dataclass(frozen=True)
class Alteration:
    column: str
    values: Mapping[str, pa.ChunkedArray | pa.Array]
    """What takes the place of the column, and of any that are derived from it."""

    def applied_to(self, table: pa.Table) -> pa.Table:
        for name, values in self.values.items():
            table = table.set_column(table.schema.get_field_index(name), table.field(name), values)
        return table


Alterations = Callable[[HeldOutRows, int], Sequence[Alteration]]
"""Gives the changes to one part of the rows."""


@dataclass(frozen=True)
class _WithCopies:
    """A fit that predicts the rows as they are, and then once with each change."""

    fit: LoadedFit
    changes: Sequence[Alteration]

    def predict(self, rows: pa.Table) -> Predictions:
        used = [change for change in self.changes if change.column in self.fit.columns]
        copies = _stacked([rows, *(change.applied_to(rows) for change in used)])
        batches = [self.fit.predict(batch, " with one column altered") for batch in copies]
        # A change to a column that the fit doesn't use gets the unchanged rows' predictions.
        is_used = np.array([change.column in self.fit.columns for change in self.changes], bool)
        sources = np.append(0, is_used.cumsum() * is_used)
        return Predictions.join(batches).take(
            (sources[:, None] * len(rows) + np.arange(len(rows))).ravel()
        )


def _stacked(copies: Sequence[pa.Table]) -> Iterator[pa.Table]:
    """A call has a cost of its own, so each predicts as many copies as a bounded batch holds."""
    step = max(1, _BATCH_BYTES // copies[0].nbytes)
    for start in range(0, len(copies), step):
        yield pa.concat_tables(copies[start : start + step]).combine_chunks()


def ensembles_of(rows: HeldOutRows, inputs: NamedFiles) -> list[Ensemble]:
    """Return the ensemble that predicts each part."""
    return [Ensemble.load(inputs("models")[at]) for at in rows.models]


def predict_copies(
    job: JobKey, load: Loader, predictors: Sequence[Node], rows: HeldOutRows, changes: Alterations
) -> dict[SplitKey, pa.Table]:
    """Predict each part with the job's model and seed, wherever its predictor has them."""

    def of_part(part: int, member: Member) -> pa.Table:
        table, its_changes = rows.table_of(part), changes(rows, part)
        predictions = member.predict(table, lambda fit: _WithCopies(load(fit), its_changes))
        ids = table[SAMPLE_ID].chunks * (1 + len(its_changes))
        return predictions.to_table(pa.chunked_array(ids))

    return {
        member.split: of_part(part, member)
        for part, predictor in enumerate(predictors)
        for member in predictor.members_of(job)
    }


def copies_in(predictions: Predictions, rows: int) -> list[Predictions]:
    """Cut a part's predictions into its copies, the unchanged one first."""
    return [predictions.take(its) for its in np.arange(len(predictions)).reshape(-1, rows)]
