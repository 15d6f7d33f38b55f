"""Columns whose cells are lists, as of ticked boxes: `fever;rash` or `["fever", "rash"]`."""

import ast
import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.disclosure import FEWEST_ROWS, MAX_LEVELS, RARE
from heldout.core.schema import Form, item_column
from heldout.phrases import tidy
from heldout.reading.categories import spelling_key

_SEPARATORS = ";|,"
_BRACKETS = r"(?s)^(\[.*\]|\{.*\}|set\(\))$"


class Lists:
    """The items of each distinct cell of a column. A blank cell is an empty list."""

    def __init__(self, text: pa.ChunkedArray, separator: str, match_case: bool) -> None:
        self._text, self._separator, self._match_case = text, separator, match_case
        counts = pc.value_counts(text.drop_null())
        self._cells = counts.field("values")
        self._items = [self._split(cell) for cell in self._cells.to_pylist()]
        self._counts = Counter[str]()
        for items, rows in zip(self._items, counts.field("counts").to_pylist(), strict=True):
            self._counts.update(dict.fromkeys(items, rows))

    @classmethod
    def of(cls, text: pa.ChunkedArray, match_case: bool, form: Form | None = None) -> Self:
        """Split at the mark that gives the most known items or, without a `form`, common ones."""
        marks = [its for its in _SEPARATORS if pc.any(pc.match_substring(text, its)).as_py()]
        own = [form.item_separator] if form else []
        return max(
            (cls(text, mark, match_case) for mark in dict.fromkeys([*own, *marks, ";"])),
            key=lambda lists: lists._share_among(form.items if form else lists._common),
        )

    @staticmethod
    def could_be(text: pa.ChunkedArray) -> bool:
        """A quick look, which spares most columns the splitting."""
        filled = text.drop_null()
        several = pc.sum(pc.match_substring_regex(filled, f"[{_SEPARATORS}]")).as_py() or 0
        return several >= max(FEWEST_ROWS, len(filled) / 20) or _are_bracketed(text)

    @classmethod
    def find(cls, text: pa.ChunkedArray, match_case: bool) -> Self | None:
        """Return them if the cells are lists, and not names such as "Paris, Texas" or sentences."""
        lists, is_bracketed = cls.of(text, match_case), _are_bracketed(text)
        if lists._have_places(is_bracketed):
            return None
        recombines = is_bracketed or len(lists._common) < len(lists._items)
        return lists if recombines and lists._share_among(lists._common) > 0.5 else None

    def form(self) -> Form:
        items = sorted(self._common[:MAX_LEVELS])
        rest = [RARE] if len(items) < len(self._counts) else []
        return Form(items=items + rest, item_separator=self._separator)

    def columns(self, name: str, form: Form) -> dict[str, pa.ChunkedArray]:
        """Return a 0/1 column for each of the form's items. `RARE` stands for any other."""
        known = form.items or []
        places: Mapping[str, int] = {item: at for at, item in enumerate(known)}
        ticked = np.zeros((len(known) + 1, len(self._items) + 1), bool)
        for cell, items in enumerate(self._items):
            ticked[[places.get(item, places.get(RARE, -1)) for item in items], cell] = True
        cells = np.asarray(pc.index_in(self._text, self._cells).fill_null(-1))
        return {
            item_column(name, item): pa.chunked_array([ticked[at, cells].astype(float)])
            for at, item in enumerate(known)
        }

    def unknown(self, form: Form) -> list[str]:
        return sorted(self._counts.keys() - (form.items or []))

    @cached_property
    def _common(self) -> list[str]:
        common = (key for key, rows in self._counts.items() if rows >= FEWEST_ROWS)
        return sorted(common, key=lambda key: (-self._counts[key], key))

    def _have_places(self, is_bracketed: bool) -> bool:
        """Whether an item's place has a meaning, as in a vector, a band, a pair or a ranking."""
        if sum(len(set(items)) < len(items) for items in self._items) > len(self._items) / 20:
            return True
        length, *other_lengths = {len(items) for items in self._items}
        if other_lengths:
            return False
        are_numbers = all(key.lstrip("-")[:1].isdigit() for key in self._counts)
        places = {pair for items in self._items for pair in enumerate(items)}
        if are_numbers or len(self._counts) in (length, len(places)):
            return True
        # A form that asks for exactly three ticks gives them in its own order.
        pairs = {pair for items in self._items for pair in combinations(items[:MAX_LEVELS], 2)}
        return not is_bracketed and (length < 3 or any(pair[::-1] in pairs for pair in pairs))

    def _share_among(self, keys: list[str] | None) -> float:
        """Return the share of the items that are among these. Cells left whole count for none."""
        is_split = any(len(items) > 1 for items in self._items)
        share = sum(self._counts[key] for key in keys or []) / (self._counts.total() or 1)
        return share if is_split else share / 2

    def _split(self, cell: str) -> list[str]:
        cell = re.sub(r'(?s)^c\((".*")\)$|^character\(0\)$', r"[\1]", cell)  # As R writes them.
        parts = re.split(rf"[{self._separator}](?![^()]{{0,200}}\))", cell)
        if cell[0] + cell[-1] in ("[]", "{}") or cell == "set()":
            try:
                # pandas writes a NumPy array without commas, and Python would join its strings.
                parts = list(
                    map(str, ast.literal_eval(" ".join(cell.split()).replace("' '", "','")))
                )
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                parts = cell[1:-1].split(self._separator)
        return [spelling_key(part, self._match_case) for part in parts if tidy(part)]


def _are_bracketed(text: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, _BRACKETS)).as_py())
