"""Stored results as a report gets them: no split or subgroup bears a person's ID."""

from typing import Any

from heldout.audit.record import Audit
from heldout.config.split import Split
from heldout.core.disclosure import FEWEST_ROWS, OTHER
from heldout.evaluation.results import Metrics
from heldout.reading.names import names_a_person, unit_ids


def with_unnamed_split(audit: Audit, split: Split) -> Audit:
    """Drop the value that `leave_out` tests on, if it is a person or has few rows."""
    if audit.held_out is None:
        return audit
    is_private = _holds_people(split.column or "") or audit.partitions["test"].rows < FEWEST_ROWS
    return audit.model_copy(update={"held_out": None}) if is_private else audit


def with_unnamed_subgroups(metrics: Metrics) -> Metrics:
    """Number the subgroups that are people, in the order in which metrics.json has them."""
    numbers = {
        (column, value): f"unnamed {number}"
        for column in filter(_holds_people, metrics.slices)
        for number, value in enumerate(metrics.slices[column], 1)
        if value != OTHER
    }

    def renamed(record: Any) -> Any:
        slices = {
            column: {numbers.get((column, value), value): its for value, its in values.items()}
            for column, values in record.slices.items()
        }
        return record.model_copy(update={"slices": slices})

    conformal = metrics.conformal and renamed(metrics.conformal)
    return metrics.model_copy(update={"slices": renamed(metrics).slices, "conformal": conformal})


def _holds_people(column: str) -> bool:
    return names_a_person(column) or bool(unit_ids([column]))
