"""The stage that describes a set's rows. On the validation set, it reads no test label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from heldout.arrays import Mask
from heldout.audit.sample_size import parameters_of
from heldout.data.disclosure import FEWEST_ROWS
from heldout.data.samples import Samples, SamplesFile
from heldout.evaluation.characteristics import Characteristics, Contrast
from heldout.evaluation.distributions import characteristic
from heldout.splits.assignment import Assignment
from heldout.storage.files import NamedFiles
from heldout.storage.parquet import read_from

MAX_COLUMNS = 40
_MAX_OUTCOMES = 6


@dataclass(frozen=True)
class _Rows:
    stored: SamplesFile
    mask: Mask

    def column(self, name: str) -> pa.ChunkedArray:
        """Read one at a time, since a long table's features need not fit in memory."""
        return read_from(self.stored.file, [name], self.mask)[name]


def describe_rows(inputs: NamedFiles, *, is_sealed: bool) -> Characteristics:
    stored = SamplesFile(inputs("samples")[0])
    study = stored.load([])
    schema, fitted, tested = study.schema, np.zeros(len(study), bool), np.zeros(len(study), bool)
    for path in inputs("assignments"):
        assignment = Assignment.load(path, study)
        fitted |= assignment.rows("train") | assignment.rows("validation")
        tested |= assignment.rows("test")

    development, others = _Rows(stored, fitted), {}
    own, labelled = _Rows(stored, fitted | (tested & is_sealed)), study
    if is_sealed and not (fitted & tested).any():
        others = {"Test": _Rows(stored, tested)}
    for external in map(SamplesFile, inputs("external")):
        labelled = external.load([])
        own = _Rows(external, np.ones(len(labelled), bool))
        others = {"External": own}

    return Characteristics(
        by_outcome=_contrast([("All", own), *_outcomes(own, labelled).items()], study),
        against_development=_contrast([("Development", development), *others.items()], study)
        if others
        else None,
        parameters={name: parameters_of(development.column(name)) for name in schema.features},
    )


def _outcomes(rows: _Rows, samples: Samples) -> dict[str, _Rows]:
    task, found = samples.schema.task, {}
    if not task.targets:
        for name, its in task.by_outcome(
            samples.labels[rows.mask], samples.schema.targets[0]
        ).items():
            mask = rows.mask.copy()
            mask[rows.mask] = its
            found[name] = _Rows(rows.stored, mask)
    has_few = any(0 < its.mask.sum() < FEWEST_ROWS for its in found.values())
    return {} if has_few or len(found) > _MAX_OUTCOMES else found


def _contrast(groups: Sequence[tuple[str, _Rows]], study: Samples) -> Contrast:
    schema = study.schema
    names = [*schema.outcomes[:MAX_COLUMNS], *list(schema.features)[:MAX_COLUMNS]]
    return Contrast(
        groups=[(title, int(rows.mask.sum())) for title, rows in groups],
        characteristics=[
            characteristic(
                name, [rows.column(name) for _, rows in groups], is_target=name in schema.outcomes
            )
            for name in names
        ],
    )
