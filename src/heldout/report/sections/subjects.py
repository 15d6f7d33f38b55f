"""The ensemble's scores by subject, beside those by row."""

from heldout.phrases import only_if
from heldout.report.design import words
from heldout.report.evidence import Evidence
from heldout.report.sections.models import other_metrics
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import estimate, metric_title


def by_subject(evidence: Evidence) -> Table | str | None:
    """Return the table, or the sentence that says why there is none."""
    rows, group, task = evidence.overall, evidence.config.split.group, evidence.task
    if not (found := rows.subjects):
        return None
    if not found.ensemble:
        return (
            f"There is no score by subject, because the outcome differs between the rows of "
            f"{found.mixed:,} of the {found.samples:,} values of {evidence.quoted(group)}."
        )
    subjects = rows.model_copy(update=dict(found))
    slope = only_if("calibration_slope" in found.ensemble.metrics, ["calibration_slope"])
    lines = []
    for name in dict.fromkeys([evidence.metric, *other_metrics(evidence), *slope]):
        if name in task.added.own:
            continue
        own = estimate(rows.shown_score(name), name)
        cells = Cell.of(own), Cell.of(estimate(subjects.shown_score(name), name, own.like))
        lines.append(Row([metric_title(name), *cells], only_if(name == evidence.metric, "strong")))
    notes = [
        f"A subject is a value of {evidence.quoted(group)}, and its prediction is the mean over "
        "its rows.",
        only_if(
            task.has_threshold,
            "The threshold was set for single rows, and may suit the subjects less well.",
        ),
        only_if(
            task.predicts_probabilities,
            "The means were not calibrated, and are often too moderate even if the rows' "
            "probabilities are right.",
        ),
        only_if(task.targets, "Each score is the mean over the targets."),
        words(evidence).values,
        only_if(
            rows.ensemble_uncorrected,
            "The subjects' scores are not corrected, so they may be optimistic.",
        ),
        only_if(
            slope and subjects.shown_score(slope[0]) is found.calibration,
            "The calibration slope is from all folds together.",
        ),
    ]
    header = ["Metric", f"Rows ({rows.samples:,})", f"Subjects ({found.samples:,})"]
    return Table("Scores by row and by subject", header, lines, " ".join(filter(None, notes)))


def subjects_sentence(evidence: Evidence) -> str:
    """For the methods."""
    found = evidence.overall.subjects
    if not (found and found.ensemble):
        return ""
    return (
        f"We also scored the {found.samples:,} subjects (values of "
        f"{evidence.quoted(evidence.config.split.group)}), each by the mean of its rows' "
        "predictions"
        + only_if(evidence.task.predicts_probabilities, ", with no further calibration")
        + only_if(evidence.task.has_threshold, " and at the threshold for single rows")
        + "."
        + only_if(
            evidence.overall.ensemble_uncorrected, " Those scores were not corrected for the tries."
        )
    )
