"""Warnings about scored molecules whose scaffold a model has already seen."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from heldout.audit.integrity import ids_at
from heldout.data.findings import Finding
from heldout.data.samples import SCAFFOLD, Samples
from heldout.phrases import counted
from heldout.splits.assignment import Assignment


def scaffolds_of_training(samples: Samples, assignment: Assignment) -> Iterator[Finding]:
    scaffolds = samples.table[SCAFFOLD]
    trained = pc.unique(scaffolds.filter(assignment.rows("train")))
    scored = assignment.rows("validation") | assignment.rows("test")
    shared = scored & np.asarray(pc.is_in(scaffolds, trained))
    if shared.any():
        yield Finding(
            check="scaffold_overlap",
            count=int(shared.sum()),
            ids=ids_at(samples, shared),
            message=f"Of {counted(scored.sum(), 'validation and test row')}, "
            f"{counted(shared.sum(), 'has', 'have')} the scaffold of a training molecule. "
            "For a score that holds on new scaffolds, set `method: scaffold` under split.",
        )


def scaffolds_of_study(external: Samples, study: Samples) -> Iterator[Finding]:
    shared = np.asarray(pc.is_in(external.table[SCAFFOLD], pc.unique(study.table[SCAFFOLD])))
    if shared.any():
        yield Finding(
            check="scaffold_overlap",
            count=int(shared.sum()),
            ids=ids_at(external, shared),
            message=f"Of its {counted(len(shared), 'row')}, {counted(shared.sum(), 'has', 'have')} "
            "a scaffold of the study, so it may be easier than the test set.",
        )
