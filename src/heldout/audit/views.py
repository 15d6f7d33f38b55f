"""The outcome as one or more plain targets, in each of which a leak can be looked for."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from heldout.arrays import Mask
from heldout.data.samples import Samples
from heldout.phrases import only_if
from heldout.tasks import task_for
from heldout.tasks.survival.follow_up import times_and_events

_WHETHER = task_for("binary", classes=("no", "yes"))


def views(samples: Samples) -> Iterator[tuple[str, Mask, Samples]]:
    """Yield what a message calls each, its rows, and those as a study of it alone."""
    schema = samples.schema
    if not schema.event:
        for name in schema.targets:
            yield (
                "the target" + only_if(schema.task.targets, f" {name!r}"),
                *samples.of_target(name),
            )
        return
    (time,), (times, events) = schema.targets, times_and_events(samples.labels)
    is_early, everyone = times <= schema.task.settings()["horizon"], np.ones(len(times), bool)
    for title, rows, answers in (
        ("the event", everyone, events),
        ("the time", everyone, None),
        # A copy of the outcome that was cut off at some time shows only in these two.
        ("the time of the early events", events & is_early, None),
        ("the event by the horizon", events | ~is_early, is_early),
    ):
        table, task = samples.table.drop_columns([schema.event]), task_for("regression")
        if answers is not None:
            words = pa.array(_WHETHER.classes).take(answers.astype(np.intp))
            table, task = table.drop_columns([time]).append_column(time, words), _WHETHER
        plain = schema.model_copy(update={"task": task, "event": None})
        yield title, rows, Samples(table if rows.all() else table.filter(rows), plain)
