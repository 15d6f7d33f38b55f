"""Words that name a class, a category or a group, in one spelling each."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.names import fold, tidy


@dataclass(frozen=True)
class Unified:
    column: pa.ChunkedArray
    recased: dict[str, str]
    """Spellings that differed in more than spacing, and what they became."""


def spelling_key(text: str, match_case: bool = False) -> str:
    """Return what all spellings of a word share. 1.0 is 1, but 01 is not."""
    key = tidy(text) if match_case else fold(text)
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", key)


def unify(column: pa.ChunkedArray, match_case: bool, known: Iterable[str] = ()) -> Unified:
    """Give each word its `known` spelling, or else its most common one."""
    counts = pc.value_counts(column.drop_null())
    spellings = counts.field("values").to_pylist()
    keys = [spelling_key(spelling, match_case) for spelling in spellings]
    chosen = {spelling_key(word, match_case): word for word in known}
    rarities = (-count for count in counts.field("counts").to_pylist())
    for _, spelling, key in sorted(zip(rarities, spellings, keys, strict=True)):
        chosen.setdefault(key, spelling_key(spelling, match_case=True))

    unified = [chosen[key] for key in keys]
    if unified == spellings:
        return Unified(column, {})
    recased = {
        old: new
        for old, new in zip(spellings, unified, strict=True)
        if old != new and spelling_key(old, match_case=True) != new
    }
    positions = pc.index_in(column, counts.field("values"))
    return Unified(pc.take(pa.array(unified, pa.string()), positions), recased)
