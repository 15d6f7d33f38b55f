"""tries.json, and the predictions that are kept of each try."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.arrays import Mask
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import Identified
from heldout.core.samples import Samples
from heldout.metrics.across_splits import Pool
from heldout.storage.layout import Layout
from heldout.storage.parquet import read_header, read_table, write_table
from heldout.storage.records import Record, Stored


class Kept(Record):
    """A try whose predictions are for these same rows."""

    name: str
    sha256: str
    procedure: str
    validation: dict[str, float | None]


class TriesSoFar(Stored):
    """tries.json: the tries at this outcome, as they bear on the test score of the current one."""

    recorded: int
    is_complete: bool
    """False if the study had results before its first try was recorded."""
    uncorrected: int
    """Those that may have tuned on the test rows, and can't be allowed for."""
    why_uncorrected: str
    current: str
    kept: list[Kept]


@dataclass(frozen=True)
class Attempt:
    """One try, as the correction needs it."""

    splits: Callable[[], Sequence[Pool]]
    """Loads its predictions for each split's test rows, so that one try is in memory at a time."""
    validation: float
    procedure: str
    """The same for tries that differ only in `split.seed`."""


def save_splits(path: Path, ids: pa.ChunkedArray, splits: Sequence[Pool], **header: Any) -> None:
    together = Pool.join(splits)
    numbers = np.repeat(np.arange(len(splits)), [len(split.rows) for split in splits])
    table = together.predictions.to_table(ids.take(together.rows)).append_column("split", [numbers])
    header |= together.predictions.task.header()
    write_table(path, table, header | {"thresholds": [split.threshold for split in splits]})


def load_attempts(
    tries: TriesSoFar, layout: Layout, samples: Samples, is_scored: Mask, metric: str
) -> list[Attempt]:
    """The rows are numbered as in the set that is scored, and any others follow those."""
    samples = replace(samples, table=samples.table.take(np.argsort(~is_scored, kind="stable")))
    attempts = []
    for kept in tries.kept:
        validation = kept.validation.get(metric)
        splits = partial(_load_splits, layout.kept_try(kept.name), samples)
        attempts.append(
            Attempt(splits, math.nan if validation is None else validation, kept.procedure)
        )
    return attempts


def _load_splits(path: Path, samples: Samples) -> list[Pool]:
    table, outcome = read_table(path), samples.outcome
    predictions = Identified.from_table(table, samples.schema.task, str(path)).predictions
    rows = np.asarray(pc.index_in(table[SAMPLE_ID], samples.ids), np.intp)
    thresholds = read_header(path)["thresholds"]
    places = np.split(np.arange(len(table)), np.bincount(table["split"]).cumsum()[:-1])
    return [
        Pool(rows[its], outcome[rows[its]], predictions.take(its), threshold)
        for its, threshold in zip(places, thresholds, strict=True)
    ]
