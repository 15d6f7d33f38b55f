"""Words that name a class, a category or a group, in one spelling each."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from heldout.phrases import fold, tidy

TRUTHS = {"true": 1, "yes": 1, "1": 1, "false": 0, "no": 0, "0": 0}
_INITIALS = {"t": 1, "y": 1, "f": 0, "n": 0}


@dataclass(frozen=True)
class Unified:
    column: pa.ChunkedArray
    recased: dict[str, str]
    """Spellings that differed in more than spacing, and what they became."""


def spelling_key(text: str, match_case: bool = False) -> str:
    """Return what all spellings of a word share. 1.0 is 1, but 01 is not."""
    key = tidy(text) if match_case else fold(text)
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", key)


def rows_by_word(words: pa.ChunkedArray) -> dict[str, int]:
    return {its["values"]: its["counts"] for its in pc.value_counts(words.drop_null()).to_pylist()}


def unify(column: pa.ChunkedArray, match_case: bool, known: Iterable[str] = ()) -> Unified:
    """Give each word its `known` spelling, or else its most common one.

    In a column of only such words, true, yes and 1 are spellings of one word.
    """
    counts = pc.value_counts(column.drop_null())
    spellings = counts.field("values").to_pylist()
    keys = [spelling_key(spelling, match_case) for spelling in spellings]
    chosen = {spelling_key(word, match_case): word for word in known}
    if not chosen and {*map(spelling_key, spellings)} <= TRUTHS.keys():
        keys = [str(TRUTHS[spelling_key(spelling)]) for spelling in spellings]
    elif chosen and (unknown := set(keys) - chosen.keys()):
        chosen |= _by_value(unknown, chosen)
    rarities = (-count for count in counts.field("counts").to_pylist())
    for _, spelling, key in sorted(zip(rarities, spellings, keys, strict=True)):
        chosen.setdefault(key, spelling_key(spelling, match_case=True))

    unified = [chosen[key] for key in keys]
    if unified == spellings:
        return Unified(column, {})
    recased = {
        old: new
        for old, new in zip(spellings, unified, strict=True)
        if spelling_key(old) == spelling_key(new) not in TRUTHS and spelling_key(old, True) != new
    }
    positions = pc.index_in(column, counts.field("values"))
    return Unified(pc.take(pa.array(unified, pa.string()), positions), recased)


def _by_value(unknown: set[str], known: dict[str, str]) -> dict[str, str]:
    """Match words that another program has rewritten: True as 1, 0.10 as 0,1 or 007 as 7."""
    truths = TRUTHS | _INITIALS
    is_flag = {*map(spelling_key, known)} <= truths.keys()

    def value(key: str) -> float | None:
        if is_flag:
            return truths.get(spelling_key(key))
        return float(key.replace(",", ".")) if re.fullmatch(r"-?\d{1,15}([.,]\d+)?", key) else None

    words = defaultdict(list)
    for key, word in known.items():
        words[value(key)].append(word)
    pairs = ((key, words[its]) for key in unknown if (its := value(key)) is not None)
    return {key: found[0] for key, found in pairs if len(found) == 1}
