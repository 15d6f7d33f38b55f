"""What a preset needs to know about a table."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heldout.config.split import Split
from heldout.data.samples import FINGERPRINT_BITS, Samples
from heldout.splits.pool import Pool
from heldout.splits.units import count

_MOLECULAR_INPUTS = FINGERPRINT_BITS + 220  # RDKit has about that many descriptors.
_ROWS_PER_EVENT = 10


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    evidence: int
    """What the rows are worth to a score: fewer, with groups or a rare outcome."""
    outputs: int = 1
    has_events: bool = False

    @classmethod
    def of(cls, samples: Samples, split: Split) -> Self:
        schema, pool = samples.schema, Pool.of(samples, split)
        molecular = _MOLECULAR_INPUTS if schema.smiles else 0
        events = len(samples) - np.bincount(pool.classes).max()
        return cls(
            rows=len(samples),
            columns=len(schema.features) + molecular,
            evidence=min(count(pool.groups), int(_ROWS_PER_EVENT * events) or len(samples)),
            outputs=schema.task.n_outputs,
            has_events=schema.task.has_events,
        )

    @classmethod
    def guessed(cls, rows: int, columns: int, *, has_molecules: bool) -> Self:
        """Return the shape of a table that can't be read yet."""
        return cls(rows, _MOLECULAR_INPUTS if has_molecules else columns, evidence=rows)
