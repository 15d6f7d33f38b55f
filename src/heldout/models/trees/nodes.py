"""A forest as plain arrays, which are smaller and load faster than scikit-learn's objects."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from heldout.core.arrays import Floats
from heldout.features.preprocessing import Inputs

_PATHS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Nodes:
    """A node is the position of a split or, if negative, the complement of that of a leaf."""

    roots: NDArray[np.int32]
    children: NDArray[np.int32]
    """The left and the right node of each split."""
    columns: NDArray[np.int32]
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float32]
    prior: Floats
    """One more vote, unless it is empty."""

    @classmethod
    def of(cls, trees: list[Any], values: list[Floats], prior: Floats) -> Self:
        """Take the `tree_` of each of scikit-learn's trees, and what each of its nodes predicts."""
        parts, splits, leaves = [], 0, 0
        for tree, its_values in zip(trees, values, strict=True):
            is_split = tree.children_left >= 0
            ranks = (
                np.where(is_split, is_split.cumsum() + splits, (~is_split).cumsum() + leaves) - 1
            )
            nodes = np.where(is_split, ranks, ~ranks).astype(np.int32)
            children = np.column_stack([tree.children_left, tree.children_right])[is_split]
            parts.append(
                (
                    nodes[:1],
                    nodes[children],
                    tree.feature[is_split].astype(np.int32),
                    _rounded_down(tree.threshold[is_split]),
                    its_values[~is_split].astype(np.float32),
                )
            )
            splits, leaves = splits + len(children), leaves + len(children) + 1
        arrays: list[Any] = [*map(np.concatenate, zip(*parts, strict=True)), prior]
        return cls(*arrays)

    @classmethod
    def restore(cls, stored: bytes) -> Self:
        with np.load(io.BytesIO(stored), allow_pickle=False) as arrays:
            return cls(**arrays)

    @property
    def rounds(self) -> int:
        return len(self.roots)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, **vars(self))
        return file.getvalue()

    def predict(self, inputs: Inputs, threads: int) -> Floats:
        size = max(_PATHS_AT_ONCE // len(self.roots), 1)
        blocks = [inputs[start : start + size] for start in range(0, len(inputs), size)]
        with ThreadPoolExecutor(threads) as pool:
            sums: Floats = np.concatenate(list(pool.map(self._sums, blocks)))
        if len(self.prior):
            return (sums + self.prior) / (len(self.roots) + 1)
        return sums / len(self.roots)

    def _sums(self, inputs: Inputs) -> Floats:
        """Send every row down every tree, a level at a time."""
        rows, width = inputs.shape
        cells, children = inputs.ravel(), self.children.ravel()
        reached = np.repeat(self.roots, rows)
        starts = np.tile(np.arange(rows) * width, len(self.roots))
        paths = np.flatnonzero(reached >= 0)
        while len(paths):
            splits = reached[paths].astype(np.intp)
            goes_right = cells[starts[paths] + self.columns[splits]] > self.thresholds[splits]
            reached[paths] = nodes = children[2 * splits + goes_right]
            paths = paths[nodes >= 0]
        votes = self.leaves[~reached].reshape(len(self.roots), rows, -1)
        return np.asarray(votes.sum(axis=0, dtype=np.float64))


def _rounded_down(thresholds: Floats) -> NDArray[np.float32]:
    """Inputs have 32 bits, so each falls on the same side of this as of the exact threshold."""
    near = thresholds.astype(np.float32)
    return np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)
