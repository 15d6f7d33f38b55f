"""The DataFrame that an estimator with `inputs: table` gets."""

from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.preprocessing import Categorical, Preprocessing
from heldout.storage.records import Record

_QUARTILES = (0.25, 0.5, 0.75)


class Frames(Record):
    columns: list[str]
    levels: dict[str, list[str]]
    """Those of the training rows, since some libraries go by a category's code."""
    examples: dict[str, list[float]]
    """Each numeric column's quartiles, as values that occur, since a number may be a code."""

    @classmethod
    def fit(cls, rows: pa.Table, preprocessing: Preprocessing) -> Self:
        features = preprocessing.features.items()
        return cls(
            columns=preprocessing.sources,
            levels={
                name: sorted(pc.unique(rows[name].drop_null()).to_pylist())
                for name, encoder in features
                if isinstance(encoder, Categorical)
            },
            examples={
                name: [
                    q or 0.0
                    for q in pc.quantile(
                        rows[name], _QUARTILES, interpolation="nearest"
                    ).to_pylist()
                ]
                for name, encoder in features
                if encoder.type == "numeric"
            },
        )

    def of(self, rows: pa.Table) -> pd.DataFrame:
        """A level that the training rows lack becomes missing."""
        frame: pd.DataFrame = rows.select(self.columns).to_pandas()
        for name, levels in self.levels.items():
            frame[name] = pd.Categorical(frame[name].where(frame[name].isin(levels)), levels)
        return frame

    def made_up(self, count: int) -> pd.DataFrame | None:
        """Return plausible rows, unless there are columns, such as text, that can't be made up."""
        if len(self.levels) + len(self.examples) < len(self.columns):
            return None
        columns = {name: np.resize(it, count) for name, it in self.examples.items()}
        words = {
            name: pa.array(
                np.resize(np.array([*its, None], object)[: len(its) or 1], count), pa.string()
            )
            for name, its in self.levels.items()
        }
        return self.of(pa.table(columns | words))
