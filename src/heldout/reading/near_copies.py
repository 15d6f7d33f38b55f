"""Finding the rows whose images or texts are the same, or nearly so.

Items are near copies if they are close to each other, and much further from all others. So scans
of one organ, which are all close, don't chain. benchmarks/near_copies.py measures this.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.samples import NEAR_COPIES
from heldout.core.schema import Schema, hash_column

if TYPE_CHECKING:
    from PIL.Image import Image
    from scipy.sparse import csr_array

_Pairs = tuple[NDArray[Any], NDArray[Any], Floats]
"""Two items, and their distance from 0 to 1."""
_Levels = Sequence[tuple[float, float]]
"""At each, a set is linked within the first distance, and has no outsider within the second."""

_LARGEST_SET = 50

_SIDES = (8, 32)
"""The coarse hash holds for small or blurred images. The fine one tells scans apart."""
_IMAGE_DISTANCES = np.arange(11) / 64
_SORTS = 64
_FLAT = 4
"""Within so few grey levels, a hash would be of rounding errors."""

_TEXT_LEVELS = [(step / 20, step / 20 + 0.3) for step in range(1, 11)]
_SHINGLE = 12
_SKETCH = 512
_COMMON = 20
"""What more texts have is a stock phrase, or part of a template."""
_FEWEST_SHINGLES = 30
_BLOCK = 2000
_FIRST_IDEOGRAPH = 0x2E80
_CODE_OR_PATH = re.compile(r"[!-~]*|[^\n,;/\\]{0,40}[/\\].{0,250}\.\w{2,5}")
# NumPy promises that this generator never changes, so an upgrade moves no row.
_MULTIPLIERS = np.random.RandomState(0).randint(2**64, size=_SHINGLE, dtype=np.uint64)


def image_hash(image: "Image") -> str | None:
    """Return a coarse and a fine perceptual hash, in hexadecimal. A blank image has none."""
    from imagehash import phash

    grey = image.convert("L").resize((128, 128))
    if np.ptp(np.asarray(grey)) <= _FLAT:
        return None
    return " ".join(str(phash(grey, side)) for side in _SIDES)


def with_near_copies(table: pa.Table, schema: Schema) -> pa.Table:
    """Add `NEAR_COPIES`, if there are texts or images. Any image ties a row, as does its text."""
    if not (schema.text or schema.images):
        return table
    size, links = len(table), []
    for sets in (*_by_images(table, schema.images), *_by_text(table, schema.text)):
        cells = np.flatnonzero(sets >= 0)
        _, first, own = np.unique(sets[cells], return_index=True, return_inverse=True)
        links.append(np.stack([cells, cells[first][own]]) % size)
    rows, others = np.hstack(links)
    columns = {name: table[name] for name in table.column_names}
    return pa.table(columns | {NEAR_COPIES: _components(rows, others, size)})


def placeholders(table: pa.Table, schema: Schema, codes: Integers) -> Iterator[tuple[str, Mask]]:
    """Mark the rows whose "image", and then those whose long "text", recurs too often to tie them.

    Rows with the same `codes` are tied in any case.
    """
    if schema.images:
        files = _cells(table, schema.images)
        untied = _untied(files, _LARGEST_SET, np.tile(codes, len(schema.images)), bool)
        yield "image", np.asarray(untied.reshape(-1, len(table)).any(axis=0))
    if schema.text:
        texts = _joined(table, schema.text)
        yield "text", _untied(texts, _COMMON, codes, lambda t: len(_sketch(t)) >= _FEWEST_SHINGLES)


def _untied(
    cells: Sequence[str | None], limit: int, codes: Integers, could_tie: Callable[[str], bool]
) -> Mask:
    rows = pd.DataFrame({"cell": np.array(cells, object), "code": codes})
    units = rows[_items(cells, limit)[0] < 0].groupby("cell")["code"].nunique()
    return np.asarray(rows["cell"].isin([*filter(could_tie, units.index[units > 1])]))


def _cells(table: pa.Table, names: Sequence[str]) -> list[str | None]:
    return [cell for name in names for cell in table[name].to_pylist()]


def _items(cells: Sequence[str | None], limit: int) -> tuple[Integers, list[str]]:
    """Return each cell's place among the distinct ones, sorted so that the rows' order is lost.

    It is -1 for a blank, and for a value in over `limit` rows, unless that is usual, as when many
    people rate each image.
    """
    items, distinct = pd.factorize(np.array(cells, object), sort=True)
    rows = np.bincount(items + 1)
    usual = np.median(rows[1:]) if len(distinct) else 0
    is_stock = rows[items + 1] > max(limit, min(10 * usual, len(items) / 10))
    return np.where(is_stock, -1, items), distinct.tolist()


def _components(first: Integers, second: Integers, size: int) -> Integers:
    from scipy.sparse import coo_array, csgraph  # Reading a plain table needn't wait for it.

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1].astype(np.intp)


def _isolated_sets(pairs: Iterator[_Pairs], levels: _Levels, size: int) -> Integers:
    """Give each item the largest set that stands apart at any level, or else one of its own."""
    near = ([part[its[2] <= levels[-1][1]] for part in its] for its in pairs)
    first, second, distances = map(np.concatenate, zip(*near, strict=True))
    sets, largest = np.arange(size), np.clip(size / 10, 10, _LARGEST_SET)
    for number, level in enumerate(levels, 1):
        inner, outer = (
            _components(first[distances <= at], second[distances <= at], size) for at in level
        )
        members = np.bincount(inner)[inner]
        is_set = (members == np.bincount(outer)[outer]) & (members <= largest)
        sets = np.where(is_set, number * size + inner, sets)
    return sets


def _by_images(table: pa.Table, names: Sequence[str]) -> Iterator[Integers]:
    """Yield each cell's set, or -1. The columns are one collection, as a copy may be in another."""
    files = _cells(table, names)
    items, distinct = _items(files, _LARGEST_SET)
    yield items
    hashes = dict(zip(files, _cells(table, [*map(hash_column, names)]), strict=True))
    hashed = {at: its.split() for at, file in enumerate(distinct) if (its := hashes[file])}
    for side, own in zip(_SIDES, zip(*hashed.values(), strict=True), strict=False):
        # Chance moves the distance between short hashes more.
        levels = [(distance, 2 * distance + 0.75 / side) for distance in _IMAGE_DISTANCES]
        sets = np.full(len(distinct) + 1, -1)
        sets[list(hashed)] = _isolated_sets(_image_pairs(own), levels, len(hashed))
        yield sets[items]


def _image_pairs(hashes: Sequence[str]) -> Iterator[_Pairs]:
    """Compare the hashes that are neighbours when sorted by random bits, however alike all are."""
    rows = np.frombuffer(bytes.fromhex("".join(hashes)), np.uint8).reshape(len(hashes), -1)
    rows = np.vstack([rows, rows ^ 0b01010101])  # A mirror negates every other frequency.
    bits, words = np.unpackbits(rows.T.copy(), axis=0), rows.view(np.uint64)
    random = np.random.RandomState(0)
    for _ in range(_SORTS):
        keys = np.zeros(len(rows), np.uint64)
        for bit in random.permutation(len(bits))[:64]:
            keys = keys << 1 | bits[bit]
        order = np.argsort(keys, kind="stable")
        ordered, items = words[order], (order % len(hashes)).astype(np.int32)
        distances = np.bitwise_count(ordered[1:] ^ ordered[:-1]).sum(axis=1) / len(bits)
        yield items[1:], items[:-1], distances


def _by_text(table: pa.Table, names: Sequence[str]) -> Iterator[Integers]:
    """Yield each row's set, or -1. Its columns are one text, so a shared title ties nothing."""
    if not names:
        return
    items, texts = _items(_joined(table, names), _COMMON)
    rare = _rare_shingles(texts)
    sets = _isolated_sets(_text_pairs(rare), _TEXT_LEVELS, len(texts))
    yield np.append(np.where(rare.sum(axis=1) < _FEWEST_SHINGLES, -1, sets), -1)[items]


def _joined(table: pa.Table, names: Sequence[str]) -> list[str]:
    rows = zip(*(table[name].to_pylist() for name in names), strict=True)
    return ["".join(map(_letters, row)) for row in rows]


def _letters(text: str | None) -> str:
    if not text or _CODE_OR_PATH.fullmatch(text):
        return ""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def _sketch(letters: str) -> NDArray[np.uint32]:
    """Return the lowest hashes of a text's shingles: a bottom-k MinHash."""
    points = np.frombuffer(letters.encode("utf-32-le"), np.uint32)
    # An ideograph or a Korean syllable says about as much as three letters.
    points = points.repeat(np.where(points < _FIRST_IDEOGRAPH, 1, 3))
    if len(points) < _SHINGLE:
        return np.empty(0, np.uint32)
    hashes = np.sort((np.convolve(points, _MULTIPLIERS, "valid") >> 32).astype(np.uint32))
    return np.array(hashes[np.append(True, hashes[1:] != hashes[:-1])][:_SKETCH])


def _rare_shingles(texts: Sequence[str]) -> "csr_array[np.int16]":
    from scipy.sparse import csr_array

    sketches = [_sketch(text) for text in texts]
    shingles, ends = pd.factorize(np.concatenate(sketches))[0], np.cumsum([0, *map(len, sketches)])
    is_rare = (np.bincount(shingles) <= _COMMON).astype(np.int16)[shingles]
    rare = csr_array((is_rare, shingles, ends), shape=(len(texts), shingles.max(initial=0) + 1))
    rare.eliminate_zeros()
    return rare


def _text_pairs(rare: "csr_array[np.int16]") -> Iterator[_Pairs]:
    """Compare the texts that share a rare shingle. Few have each, so the work is linear."""
    sizes, holders = np.diff(rare.indptr), rare.T.tocsr()
    for start in range(0, len(sizes), _BLOCK):
        shared = (rare[start : start + _BLOCK] @ holders).tocoo()
        first, second = start + shared.row, shared.col
        distances = 1 - 2 * shared.data / (sizes[first] + sizes[second])
        # A few shingles in common link no texts, but do show that they are alike.
        least = np.where(shared.data < _FEWEST_SHINGLES, math.nextafter(_TEXT_LEVELS[-1][0], 1), 0)
        yield first, second, np.maximum(distances, least)
