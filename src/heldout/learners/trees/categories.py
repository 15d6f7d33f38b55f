"""How each category reaches the trees of one target: as it is, one-hot or target encoded."""

from typing import Literal, Self

import numpy as np

from heldout.arrays import Floats, Integers
from heldout.data.preprocessing import Inputs
from heldout.learners.trees.columns import UNSEEN, Coded
from heldout.learners.trees.target_encoding import cross_fitted, effects_of
from heldout.storage.records import Record


class Category(Record):
    form: Literal["level", "one-hot", "target"]
    n_levels: int
    effects: list[list[float]] = []

    def inputs(self, levels: Integers) -> np.ndarray:
        is_unseen = levels[:, None] == UNSEEN
        if self.form == "target":
            return np.where(is_unseen, 0, np.array(self.effects)[levels])
        if self.form == "level":
            return np.where(is_unseen, np.nan, levels[:, None])
        # A second input for two levels would only double the column's chance of being drawn.
        return np.equal(levels[:, None], np.arange(1 if self.n_levels == 2 else self.n_levels))


class Categories(Record):
    each: list[Category]

    @classmethod
    def fit(
        cls, train: Coded, sizes: list[int], outcomes: Floats, most: int | None, *, is_native: bool
    ) -> Self:
        """Target encode those of more than `most` levels."""
        return cls(
            each=[
                Category(form="target", n_levels=n, effects=effects_of(own, n, outcomes).tolist())
                if most is not None and n > most
                else Category(form="level" if is_native else "one-hot", n_levels=n)
                for own, n in zip(train.levels.T, sizes, strict=True)
            ]
        )

    @property
    def native(self) -> list[int]:
        """The positions of the inputs that hold a level's number. They come first."""
        return list(range(sum(category.form == "level" for category in self.each)))

    def inputs(self, rows: Coded) -> Inputs:
        pairs = zip(self.each, rows.levels.T, strict=True)
        return self._joined([category.inputs(levels) for category, levels in pairs], rows)

    def training_inputs(self, rows: Coded, outcomes: Floats, folds: Integers) -> Inputs:
        parts = [
            cross_fitted(levels, category.n_levels, outcomes, folds)
            if category.form == "target"
            else category.inputs(levels)
            for category, levels in zip(self.each, rows.levels.T, strict=True)
        ]
        return self._joined(parts, rows)

    def _joined(self, parts: list[np.ndarray], rows: Coded) -> Inputs:
        order = sorted(range(len(parts)), key=lambda at: self.each[at].form != "level")
        return np.hstack([*(parts[at] for at in order), rows.numbers], dtype=np.float32)
