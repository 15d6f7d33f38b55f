"""Some rows as a learner takes them: preprocessed inputs, outcomes and groups."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Integers
from heldout.core.outcome import Outcome
from heldout.core.samples import Samples
from heldout.core.task import Task
from heldout.errors import HeldoutError
from heldout.features.packed import Packed
from heldout.features.preprocessing import Preprocessing
from heldout.models import InputColumn, Spec

Parts = Callable[[], Iterable[pa.Table]]
"""Reads some rows, a part at a time."""


@dataclass(frozen=True)
class Prepared:
    outcome: Outcome
    task: Task
    preprocessing: Preprocessing
    spec: Spec
    groups: Integers | None
    """A code for each row, equal for rows that depend on each other. None if no two do."""
    parts: Parts

    @classmethod
    def of(
        cls,
        samples: Samples,
        preprocessing: Preprocessing,
        groups: Integers | None = None,
        parts: Parts | None = None,
    ) -> Self:
        """With `parts`, the features come from there, and `samples` needs only the outcome."""
        task, outcome = samples.schema.task.for_learners(samples.outcome)
        parts, spec = parts or partial(list, [samples.table]), _spec(samples, task, preprocessing)
        return cls(outcome, task, preprocessing, spec, _if_shared(groups), parts)

    @cached_property
    def inputs(self) -> Packed:
        """Made only when asked for, since trees and glms code the `rows` in their own way."""
        is_bit = np.array([its.kind in ("category", "missing") for its in self.spec.columns], bool)
        batches = (inputs for part in self.parts() for inputs in self.preprocessing.batches(part))
        return Packed.of_batches(batches, len(self.outcome), is_bit)

    @cached_property
    def rows(self) -> pa.Table:
        """The columns before preprocessing. They take no memory unless a learner asks for them."""
        return pa.concat_tables(map(self.preprocessing.raw, self.parts()))

    def require_features(self) -> None:
        if not self.spec.n_features:
            raise HeldoutError(
                "The table has no column to learn from. Check data.exclude and data.features. "
                "A model reads data.text only if it has a key such as `text: ngrams`, and "
                "data.images only if it has `images`."
            )


def _if_shared(groups: Integers | None) -> Integers | None:
    if groups is None:
        return None
    distinct, codes = np.unique(groups, return_inverse=True)
    return codes if len(distinct) < len(groups) else None


def _spec(samples: Samples, task: Task, preprocessing: Preprocessing) -> Spec:
    return Spec(
        task=task.kind,
        n_outputs=task.n_outputs,
        classes=task.classes,
        targets=list(task.targets) or samples.schema.targets,
        columns=tuple(InputColumn(**each._asdict()) for each in preprocessing.columns()),
        has_groups=samples.schema.group is not None,
    )
