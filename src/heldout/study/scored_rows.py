"""Recognising rows that were scored before, under other IDs or with other features.

Whatever recognises one row also confirms a guess at it. So the hashes lie in a folder that git
ignores, and the ledger gets only the answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.special import betainc

from heldout.core.arrays import Integers, Mask
from heldout.core.ids import SAMPLE_ID
from heldout.core.samples import Samples, computed_columns
from heldout.phrases import fold_name
from heldout.storage.files import replacing

Hashes = NDArray[np.uint64]

_COLUMNS = 32
_FEW_VALUES = 10
_CHANCE = 1e-5
"""Each of up to 70 sets of columns is tested at this level."""
_MOST, _NEARLY_ALL = 0.8, 0.95


@dataclass(frozen=True)
class Rows:
    """A table as hashes."""

    cells: dict[str, NDArray[np.uint32]]
    """By column. `SAMPLE_ID` has the number in each ID, which survives reformatting."""
    ids: Hashes
    id_column: str
    """Blank without `data.id`."""
    targets: dict[str, NDArray[np.float32]]
    """The ranks of the labels."""
    is_scored: Mask

    @classmethod
    def of(cls, samples: Samples, is_scored: Mask) -> Self:
        schema, table = samples.schema, samples.table
        added = {SAMPLE_ID, *computed_columns(schema)}
        names = [name for name in table.column_names if name not in added]
        names.sort(key=lambda n: (-len(pc.unique(table[n][:1000])).bit_length(), n))
        cells = {fold_name(n): _hashed(table[n]) for n in [*names[:_COLUMNS], *schema.targets]}
        numbers = pc.replace_substring_regex(samples.ids, r"\.0+$|\D", "")
        return cls(
            cells | {SAMPLE_ID: _hashed(numbers)},
            pd.util.hash_array(np.asarray(samples.ids), categorize=False),
            fold_name(schema.id or ""),
            {
                fold_name(name): table[name].to_pandas().rank().to_numpy(np.float32)
                for name in schema.targets
            },
            is_scored,
        )

    def save(self, path: Path) -> None:
        """Keep the scored rows alone."""
        path.parent.mkdir(exist_ok=True)
        (path.parent / ".gitignore").write_text("*\n")
        columns: dict[str, Any] = {f"ids/{self.id_column}": self.ids}
        for kind, its in (("cells", self.cells), ("targets", self.targets)):
            columns |= {f"{kind}/{name}": values for name, values in its.items()}
        with replacing(path) as scratch:
            pd.DataFrame({n: its[self.is_scored] for n, its in columns.items()}).to_parquet(scratch)

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """Return None if they are missing or damaged, and so can't be compared."""
        try:
            table = pd.read_parquet(path)
        except (OSError, ValueError):
            return None
        parts: dict[str, dict[str, Any]] = {"ids": {}, "cells": {}, "targets": {}}
        for column in table:
            kind, _, name = str(column).partition("/")
            parts[kind][name] = table[column].to_numpy()
        ((id_column, ids),) = parts["ids"].items()
        return cls(parts["cells"], ids, id_column, parts["targets"], np.ones(len(ids), bool))

    def scores_again(self, earlier: "Rows", *, is_same_set: bool) -> bool:
        """Say whether any of the earlier rows is scored here, on the same outcome."""
        has_ids = bool(self.id_column and earlier.id_column)
        pairs = _Pairs(earlier, self)
        key = earlier.ids, self.ids
        if not (has_ids and self._scores(key)):
            found = pairs.identifying_key()
            # Rows whose cells can't tell them apart are not known to differ.
            if found is None:
                return (is_same_set and not has_ids) or pairs.are_alike(is_same_set)
            key = found
        return self._scores(key) and self._has_an_outcome_of(earlier, key)

    def _scores(self, key: tuple[Hashes, Hashes]) -> bool:
        return _shared(key[0], key[1][self.is_scored]) > 0

    def _has_an_outcome_of(self, earlier: "Rows", key: tuple[Hashes, Hashes]) -> bool:
        _, then, now = np.intersect1d(*key, return_indices=True)
        repeated = [pd.Index(hashes).duplicated(keep=False) for hashes in key]
        is_sure = ~(repeated[0][then] | repeated[1][now])
        return bool(self.targets.keys() & earlier.targets) or any(
            _is_recoded(old[then[is_sure]], new[now[is_sure]])
            for old in earlier.targets.values()
            for new in self.targets.values()
        )


class _Pairs:
    """The columns that two tables both have, by their names or else by their values."""

    def __init__(self, earlier: Rows, later: Rows) -> None:
        self._sizes = len(earlier.ids), len(later.ids)
        self._targets = earlier.targets.keys()
        self._columns = {
            n: (old, later.cells[n]) for n, old in earlier.cells.items() if n in later.cells
        }
        variety = {name: len(pd.unique(old)) for name, old in earlier.cells.items()}
        self._varied = {name for name in variety if variety[name] > _FEW_VALUES}
        renamed = [new for name, new in later.cells.items() if name not in earlier.cells]
        for name in self._varied - later.cells.keys():
            for new in renamed:
                if self._recurring(earlier.cells[name], new) >= _NEARLY_ALL:
                    self._columns[name] = earlier.cells[name], new
        names = sorted(self._columns, key=lambda name: (-variety[name], name))
        self._ids = {SAMPLE_ID, earlier.id_column, later.id_column}
        self._content = [name for name in names if name not in self._ids]
        self._unchanged = [n for n in names if self._recurring(*self._columns[n]) >= _NEARLY_ALL]
        if earlier.id_column in self._unchanged and earlier.id_column != SAMPLE_ID:
            self._unchanged = [name for name in self._unchanged if name != SAMPLE_ID]

    def identifying_key(self) -> tuple[Hashes, Hashes] | None:
        """Return the rows' hashes over some columns on which they agree beyond chance.

        Most rows may recur on the columns that kept their values, or any number on all columns.
        """
        for columns, least in ((self._unchanged, _MOST), (self._content, 0)):
            for names in self._without_one(columns):
                key = self._key(names)
                if self._recurring(*key) > least and self._is_beyond_chance(names):
                    return key
        return None

    def are_alike(self, is_same_set: bool) -> bool:
        """Say whether the rows recur, be it by chance, and no column with many values differs."""
        names = [name for name in self._content if name in self._unchanged]
        if self._varied.intersection(self._content).difference(names):
            return False
        share = self._recurring(*self._key(names))
        return share > _MOST if is_same_set else share == 1 and len(set(self._sizes)) == 1

    def _without_one(self, names: list[str]) -> Iterator[list[str]]:
        for left_out in (None, *(name for name in names if name not in self._targets)):
            yield [name for name in names if name != left_out]

    def _key(self, names: list[str]) -> tuple[Hashes, Hashes]:
        old, new = keys = [np.zeros(size, np.uint64) for size in self._sizes]
        for name in names:
            for key, column in zip(keys, self._columns[name], strict=True):
                key *= np.uint64(0x9E3779B97F4A7C15)
                key += column
        return old, new

    def _recurring(self, old: NDArray[Any], new: NDArray[Any]) -> float:
        return _shared(old, new) / min(self._sizes)

    def _is_beyond_chance(self, names: list[str]) -> bool:
        (old, new), (n, m) = _counts(*self._key(names)), self._sizes
        # Two cohorts can share row numbers, so the most varied column needs the others to agree.
        first, rest = (np.dot(*_counts(*self._key(part))) for part in (names[:1], names[1:]))
        if _at_least(int(old @ new), first, rest / (n * m)) > _CHANCE:
            return False
        # Columns depend on each other. Twins within a table show how often rows agree by chance.
        twins = old + new == 2
        across = np.sum(twins & (old == 1))
        share_across = 2 * n * m / ((n + m) * (n + m - 1))
        has_no_twins = max(old.max(), new.max()) == 1
        all_recur = np.all(new >= old) and (new[new > 1].sum() / m) ** np.sum(old > 0) <= _CHANCE
        return bool(
            has_no_twins or all_recur or _at_least(across, twins.sum(), share_across) <= _CHANCE
        )


def _hashed(column: pa.ChunkedArray) -> NDArray[np.uint32]:
    """Hash a number alike whether it is a feature or, being none, was left as text."""
    if pa.types.is_floating(column.type):
        return pd.util.hash_array(np.asarray(column).astype(np.float32)).astype(np.uint32)
    codes, words = pd.factorize(column.cast(pa.string()).fill_null("").to_pandas())
    numbers = np.asarray(pd.to_numeric(words, errors="coerce"), np.float32)
    is_word = np.isnan(numbers) & ~words.isin(["", "NA"])
    of_words = pd.util.hash_array(np.asarray(words, object), categorize=False)
    return np.where(is_word, of_words, pd.util.hash_array(numbers)).astype(np.uint32)[codes]


def _counts(old: NDArray[Any], new: NDArray[Any]) -> tuple[Integers, Integers]:
    """Return how often each of the two has each value."""
    codes, values = pd.factorize(np.concatenate([old, new]))
    first, second = (np.bincount(its, minlength=len(values)) for its in np.split(codes, [len(old)]))
    return first, second


def _shared(old: NDArray[Any], new: NDArray[Any]) -> int:
    return int(np.minimum(*_counts(old, new)).sum())


def _at_least(successes: int, trials: int, chance: float) -> float:
    """Return the upper tail of a binomial distribution."""
    return float(betainc(successes, trials - successes + 1, chance)) if successes else 1.0


def _is_recoded(old: NDArray[np.float32], new: NDArray[np.float32]) -> bool:
    """Say whether two outcomes have the same classes under other names, or the same order."""
    both = pd.DataFrame({"old": old, "new": new}).dropna()
    classes = both.nunique()
    if classes.min() > 1 and abs(both.corr("spearman").to_numpy()[0, 1]) > _NEARLY_ALL:
        return True
    is_one_to_one = len(both.drop_duplicates()) == classes.min()
    return bool(is_one_to_one and classes.max() <= max(_FEW_VALUES, len(both) / 2))
