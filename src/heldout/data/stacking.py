"""A file per partition, joined into one table of cells."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.arrays import Mask
from heldout.data.spill import Spill
from heldout.data.tables import Cells
from heldout.data.text import as_text
from heldout.errors import HeldoutError
from heldout.phrases import some


@dataclass(frozen=True)
class Stack(Cells):
    """Several files as one, so that a column gets one type. Errors still name the file."""

    parts: dict[str, Cells] = field(default_factory=dict)

    def error(self, name: str, wrong: Mask, problem: str) -> HeldoutError:
        ends = np.cumsum([len(part.table) for part in self.parts.values()])
        pieces = zip(self.parts.values(), np.split(wrong, ends[:-1]), strict=True)
        part, its_wrong = next((part, mask) for part, mask in pieces if mask.any())
        return part.error(part.finder.matches(name)[0], its_wrong, problem)

    def row_names(self) -> list[str]:
        return [
            f"{partition}:{row + 1}"
            for partition, part in self.parts.items()
            for row in range(len(part.table))
        ]

    def partitions(self) -> pa.ChunkedArray:
        return pa.chunked_array(
            [pa.repeat(partition, len(part.table)) for partition, part in self.parts.items()]
        )


def stack(parts: dict[str, Cells]) -> Stack:
    train = parts.get("train") or parts["validation"]
    for part in parts.values():
        for one, other in ((train, part), (part, train)):
            absent = [n for n in one.table.column_names if len(other.finder.matches(n)) != 1]
            if absent:
                raise HeldoutError(
                    f"{other.path} lacks the columns {some(absent)} of {one.path}. "
                    "Give every file in data.path the same columns."
                )

    table = Spill()
    for name in train.table.column_names:
        pieces = [part.table[part.finder.matches(name)[0]] for part in parts.values()]
        if len({piece.type for piece in pieces}) > 1:
            pieces = [as_text(piece) for piece in pieces]
        table.add(name, pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks]))
    separators = {part.separator for part in parts.values()}
    return Stack(
        path=Path(" + ".join(str(part.path) for part in parts.values())),
        table=table,
        separator=";" if ";" in separators else train.separator,
        unnamed=max(part.unnamed for part in parts.values()),
        findings=[finding for part in parts.values() for finding in part.findings],
        codings=train.codings,
        has_types=train.has_types,
        parts=parts,
    )
