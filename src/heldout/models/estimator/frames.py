"""The DataFrame that an estimator with `inputs: table` gets."""

from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.disclosure import RARE
from heldout.features.preprocessing import Categorical, Preprocessing, common_levels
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
            columns=preprocessing.given,
            levels={
                name: _levels(rows[name].drop_null())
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
        """Any other level than these becomes the rare one or, if there is none, missing."""
        frame: pd.DataFrame = rows.select(self.columns).to_pandas()
        for name, levels in self.levels.items():
            is_known = frame[name].isin(levels) | frame[name].isna()
            words = frame[name].where(is_known, RARE if RARE in levels else None)
            frame[name] = pd.Categorical(words, levels)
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


def _levels(words: pa.ChunkedArray) -> list[str]:
    common = set(filter(None, common_levels(words)))
    return sorted(common | {RARE} if len(common) < len(pc.unique(words)) else common)
