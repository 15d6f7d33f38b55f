"""Telling free text from names, addresses, codes, categories and lists."""

import re
from statistics import fmean

import pyarrow as pa
import pyarrow.compute as pc

from heldout.reading.columns import ColumnReader
from heldout.reading.lists import Lists
from heldout.reading.names import names_a_name, names_text

_CELLS, _CHARACTERS = 500, 400
_FEWEST_DISTINCT = 20
_PHRASE, _SENTENCE = 3, 8
"""The mean number of words."""
_LETTERS_PER_WORD = {"[\u3040-\u30ff\u3400-\u9fff]": 1.7, "[\u0e00-\u109f\u1780-\u17ff]": 4}
"""Chinese and Japanese; Thai, Lao, Tibetan, Burmese and Khmer. They put no space between words."""
_ENDS_A_SENTENCE = r"[!?\u3002\uff01\uff1f\u0964\u061f]|[^\W\d]{5}\.( |$)"
_WORD = re.compile(r"(?<!\S)\W?([^\W\d_][^\s\d_/=@]*)(?!\S)")


def is_free_text(reader: ColumnReader, name: str) -> bool:
    if reader.cells.table[name].type != pa.string() or names_a_name(name):
        return False
    first = "\n".join(reader.cells.table[name].drop_null()[:_CELLS].to_pylist())
    if first.isascii() and " " not in first:  # This spares a wide table of numbers all the rest.
        return False
    column = reader.present(name).drop_null()
    if len(distinct := pc.unique(column)) < _FEWEST_DISTINCT:
        return False
    cells = [cell[:_CHARACTERS] for cell in distinct[:: len(distinct) // _CELLS + 1].to_pylist()]
    length, is_named = fmean(map(_length, cells)), names_text(name)
    is_long = length >= _SENTENCE
    if length < (2 if is_named else _PHRASE) or len(distinct) < len(column) / (
        10 if is_long else 2
    ):
        return False  # Codes, or categories.
    if _share(_ENDS_A_SENTENCE, cells) > 0.5 or (is_named and is_long):
        return True
    # Names of people, places and works have capitals, or are in a script without any.
    later = [word for cell in cells for word in _WORD.findall(cell)[1:]]
    is_lower = 2 * sum(word[0].islower() for word in later) > len(later)
    has_numbers = _share(r"\d", cells) > 0.9  # As addresses, dates and doses do.
    signs = is_long + is_lower - has_numbers
    return (is_named or signs > 0 or length >= 2 * _SENTENCE) and not _are_lists(column)


def _length(cell: str) -> float:
    unspaced = (len(re.findall(script, cell)) / size for script, size in _LETTERS_PER_WORD.items())
    return max(len(_WORD.findall(cell)), *unspaced)


def _are_lists(column: pa.ChunkedArray) -> bool:
    some = column[: 10 * _CELLS]
    return Lists.could_be(some) and Lists.find(some, match_case=False) is not None


def _share(pattern: str, cells: list[str]) -> float:
    return sum(bool(re.search(pattern, cell)) for cell in cells) / len(cells)
