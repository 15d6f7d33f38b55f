"""What a metric's name says of it, whatever the task."""

from functools import cache
from typing import Literal

from heldout.tasks import KINDS, task_for

DECIDED = {
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    "mcc",
    "specificity",
    "npv",
}
"""The metrics that depend on the threshold."""


@cache
def mode_of(metric: str) -> Literal["min", "max"]:
    is_a_loss = metric == "loss" or any(metric in task_for(k).lower_is_better for k in KINDS)
    return "min" if is_a_loss else "max"
