"""`heldout tries`: when each try was made, what it changed, and its validation score."""

from pathlib import Path

from heldout.core.task import metric_name
from heldout.errors import HeldoutError
from heldout.phrases import counted, only_if, table, wrapped
from heldout.report.wording import number
from heldout.study.study import Study

_NO_SCORE = "A score is also undefined if its metric, costs or weights were others then."


def run(directory: Path) -> str:
    study = Study(directory)
    if not (tries := study.tries()):
        if study.is_published:
            return "There are no tries, since split.method none has no validation rows."
        raise HeldoutError(
            f"{directory.resolve()} has no try on record. A run records one when it scores the "
            "validation rows. Earlier releases recorded none."
        )
    metric, like = tries[0].metric, next((its.validation for its in tries if its.validation), None)
    header, *lines = table(
        [["Try", "When (UTC)", "Validation"]]
        + [
            [
                f"{its.number}{'*' * its.is_current}",
                its.when[:16].replace("T", " "),
                number(its.validation, like),
            ]
            for its in tries
        ]
    ).splitlines()
    return "\n".join(
        [
            f"{counted(len(tries), 'try', 'tries')}, with the validation {metric_name(metric)} "
            f"({study.metric(metric).direction})",
            f"{header}   Changes from the try above",
            *(wrapped(its.changed, f"{line}   ") for line, its in zip(lines, tries, strict=True)),
            *only_if(any(its.validation is None for its in tries), [_NO_SCORE]),
            *only_if(any(its.is_current for its in tries), ["* is the one that ran last."]),
        ]
    )
