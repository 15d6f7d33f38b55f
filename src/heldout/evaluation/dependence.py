"""Which of the scored rows depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.config.data import Dialect
from heldout.config.stages import Scoring
from heldout.core.arrays import Integers, Mask
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.samples import Samples, load_samples
from heldout.evaluation.blocks import blocks_of, fill_blocks, usual_count
from heldout.phrases import counted, only_if, quoted
from heldout.reading.columns import ColumnReader
from heldout.reading.names import ColumnFinder
from heldout.reading.tables import Cells
from heldout.splits.assignment import Assignment
from heldout.splits.chronological import starts_of, time_ranks
from heldout.splits.units import codes_of, count, tie

Unit = Literal["sample", "group", "block", "cluster"]


@dataclass(frozen=True)
class Dependence:
    """Which samples depend on each other, and so must be resampled together."""

    unit: Unit
    codes: Integers
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        groups: pa.ChunkedArray,
        times: pa.ChunkedArray | None = None,
        clusters: Integers | None = None,
        outcome: Outcome | None = None,
        predictions: Predictions | None = None,
    ) -> Self:
        """Give the outcome of one split's rows, with any predictions, to fit the blocks to them.

        Several periods need neither that nor its notes: their scores show what time does.
        """
        codes = codes_of(groups)
        unit: Unit = "sample" if count(codes) == len(codes) else "group"
        if clusters is not None and count(joined := tie(codes, clusters)) < count(codes):
            unit, codes = "cluster", joined
        if times is None:
            return cls(unit, codes)

        ranks = time_ranks(times)
        starts, is_one_split = starts_of(codes, ranks), outcome is not None
        if not fill_blocks(starts) or (unit == "cluster" and _outlast_blocks(codes, ranks)):
            note = (
                f"Intervals are for the period of these rows ({counted(count(ranks), 'point')} in "
                "time). They don't allow for what all rows of one time share, such as a bad month, "
                "so the score in another period can lie outside them."
            )
            return cls(unit, codes, only_if(is_one_split, [note]))
        blocks = blocks_of(starts, outcome, predictions)
        note = (
            "Rows that are close in time resemble each other in their errors or outcomes, so "
            "intervals resample a few long blocks, and are wide. They don't allow for a trend."
        )
        is_few = 2 * count(blocks) <= min(usual_count(len(codes)), count(codes_of(starts)))
        return cls("block", blocks, only_if(is_few, [note]))


def _outlast_blocks(clusters: Integers, ranks: Integers) -> bool:
    """Whether most rows lie after their cluster's first block, as in a panel.

    A short stay in hospital does not, so blocks of whole stays allow for time as well.
    """
    blocks = blocks_of(ranks) if fill_blocks(ranks) else ranks
    return bool((starts_of(clusters, blocks) < blocks).mean() > 0.5)


def dependence_of(
    scoring: Scoring,
    path: Path,
    samples: Samples,
    assignments: Sequence[Assignment],
    masks: Sequence[Mask],
    ensembles: Sequence[Predictions],
) -> Dependence:
    """`masks` are the rows that each split scores, of the `samples` that are stored in `path`."""
    is_scored = np.logical_or.reduce(masks)
    groups, scored = groups_of(assignments, masks).filter(is_scored), samples.where(is_scored)
    name, is_external = scoring.evaluate.cluster, scoring.partition == "external"
    clusters, notes = read_clusters(path, name, scoring.dialect, is_scored, is_external)
    shown = (scored.outcome, ensembles[0]) if len(masks) == 1 else (None, None)
    found = Dependence.of(groups, scored.times, clusters, *shown)
    if (
        clusters is not None
        and found.unit == "cluster"
        and 2 * count(found.codes) <= count(clusters)
    ):
        notes.append(
            f"Groups or identical rows link the {count(clusters):,} values of {quoted(name)}, so "
            f"intervals draw them as {counted(count(found.codes), 'cluster')}."
        )
    return replace(found, notes=[*notes, *found.notes])


def read_clusters(
    path: Path, name: str | None, dialect: Dialect, rows: Mask, is_external: bool
) -> tuple[Integers | None, list[str]]:
    """Return the codes of `evaluate.cluster` in some rows, if they can be drawn, and any notes."""
    if name is None:
        return None, []
    finder = ColumnFinder(pq.read_schema(path).names, "the data")
    if is_external and not finder.matches(name):
        return None, [
            f"This set has no column {quoted(name)}. If several of its rows share one, the "
            "intervals are too narrow."
        ]
    column = finder.find(name, "evaluate.cluster")
    table = load_samples(path, [column], rows).table
    names = ColumnReader(Cells(path, table), dialect).categories(column)
    is_blank = np.asarray(names.is_null())
    codes = codes_of(np.where(is_blank, -1 - np.arange(len(names)), codes_of(names)))
    if count(codes) == 1:
        return None, [
            f"All of these rows have the same {quoted(name)}, so intervals are for that one "
            "alone. They don't allow for how others differ."
        ]
    note = (
        f"{quoted(name)} is blank in {counted(is_blank.sum(), 'row')}, and intervals take each of "
        "them for a cluster of its own. If some belong together, the intervals are too narrow."
    )
    return codes, only_if(is_blank.any(), [note])


def groups_of(assignments: Sequence[Assignment], masks: Sequence[Mask]) -> pa.ChunkedArray:
    """A supplied split may name a row's group differently, so the split that scores it decides."""
    names = pa.concat_arrays([assigned.groups.combine_chunks() for assigned in assignments])
    rows = len(masks[0])
    return pa.chunked_array([names.take(np.argmax(masks, 0) * rows + np.arange(rows))])
