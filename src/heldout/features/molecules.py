"""From a molecule's fingerprint and descriptors to a model's inputs."""

from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from heldout.core.arrays import Floats
from heldout.core.samples import DESCRIPTORS, FINGERPRINT, FINGERPRINT_BITS, Samples
from heldout.features import Input
from heldout.storage.records import Record

_KNOTS = np.linspace(0, 1, 65)


class Ranks(Record):
    """Maps a value to its rank among training rows, so that even 1e28 stays bounded."""

    values: list[float]
    ranks: list[float]

    @classmethod
    def fit(cls, values: Floats) -> Self | None:
        known = np.sort(values[np.isfinite(values)])
        if not len(known) or known[0] == known[-1]:
            return None
        # On a short column, NumPy's quantile and unique take ten times as long as this.
        knots = known[np.rint((len(known) - 1) * _KNOTS).astype(np.intp)]
        knots = knots[np.concatenate(([True], knots[1:] != knots[:-1]))]
        below, through = known.searchsorted(knots, "left"), known.searchsorted(knots, "right")
        # Ranks are uniform, and this gives them a mean of 0 and a spread of at most 1.
        ranks = ((below + through) / (2 * len(known)) - 0.5) * 12**0.5
        return cls(values=knots.tolist(), ranks=ranks.tolist())

    def apply(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), 0.0, np.interp(values, self.values, self.ranks))


class Molecular(Record):
    column: str
    descriptors: dict[str, Ranks | None]
    """None for one that is the same in all training rows, and so is left out."""

    @classmethod
    def fit(cls, train: Samples) -> Self:
        schema, values = train.schema, _matrix(train.table[DESCRIPTORS])
        ranks = dict(zip(schema.descriptors, map(Ranks.fit, values.T), strict=True))
        return cls(column=str(schema.smiles), descriptors=ranks)

    def columns(self) -> list[Input]:
        names = {
            "fingerprint": map(str, range(FINGERPRINT_BITS)),
            "descriptor": [name for name, ranks in self.descriptors.items() if ranks],
        }
        return [
            Input(column=self.column, kind=kind, name=name)
            for kind, its_names in names.items()
            for name in its_names
        ]

    def transform(self, table: pa.Table) -> NDArray[np.float32]:
        pairs = zip(self.descriptors.values(), _matrix(table[DESCRIPTORS]).T, strict=True)
        ranked = [ranks.apply(values) for ranks, values in pairs if ranks]
        counts = np.log1p(_matrix(table[FINGERPRINT]).astype(np.float32))
        return np.column_stack([counts, *ranked]).astype(np.float32)


def _matrix(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(column.combine_chunks().flatten()).reshape(len(column), -1)
