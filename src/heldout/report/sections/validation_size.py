"""Whether there were enough rows to validate a published model."""

from dataclasses import dataclass

from heldout.audit.validation_size import WIDTHS, for_a_mean, for_risks, from_intervals
from heldout.core.task import metric_name
from heldout.phrases import listed, only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.tables import Row, Table


@dataclass(frozen=True)
class _Needs:
    rows: dict[str, int]
    """By measure."""
    criteria: str
    basis: str


def validation_size_table(evidence: Evidence) -> Table | None:
    if not (needs := _needs(evidence)):
        return None
    rows = [Row([_criterion(name), f"{count:,}"]) for name, count in needs.rows.items()]
    rows.append(Row(["Rows that were evaluated", f"{evidence.overall.samples:,}"], "strong"))
    return Table(f"Rows needed, by {needs.criteria}", ["Criterion", "Rows"], rows, needs.basis)


def validation_size_verdict(evidence: Evidence) -> Verdict | None:
    if not (needs := _needs(evidence)):
        return None
    question, reason = "Were there enough rows?", _asked(needs, evidence)
    if short := [metric_name(its) for its, n in needs.rows.items() if n > evidence.overall.samples]:
        answer = "No." if len(short) == len(needs.rows) else f"Not for the {listed(short)}."
        return Verdict(question, answer, reason, "trust", is_warning=True)
    # The formulas take rows as independent. Intervals that were scaled have allowed for groups.
    if not _is_scaled(evidence) and evidence.overall.uncertainty.units < max(needs.rows.values()):
        return Verdict(question, "Perhaps not.", reason, "trust", is_warning=True)
    return Verdict(question, "Yes.", reason, "trust")


def validation_size_sentence(evidence: Evidence) -> str:
    needs = _needs(evidence)
    return f"{_asked(needs, evidence)} {needs.basis}" if needs else ""


def _asked(needs: _Needs, evidence: Evidence) -> str:
    asked = listed(f"{count:,} for the {metric_name(name)}" for name, count in needs.rows.items())
    rows, units = evidence.overall.samples, evidence.overall.uncertainty.units
    return (
        f"For precise estimates, {needs.criteria} ask for these numbers of rows: {asked}. "
        f"There were {rows:,}{only_if(units < rows, f', in only {units:,} groups')}."
    )


def _criterion(measure: str) -> str:
    if measure not in WIDTHS:
        return f"The {metric_name(measure)} is known to within 10%"
    return f"The 95% interval of the {metric_name(measure)} is at most {WIDTHS[measure]} wide"


def _is_scaled(evidence: Evidence) -> bool:
    """The formulas hold neither for censored times nor for rows of unequal weight."""
    return evidence.task.has_events or bool(evidence.config.data.weight)


def _needs(evidence: Evidence) -> _Needs | None:
    task, score, rows = evidence.task, evidence.ensemble, evidence.overall.samples
    if task.targets or evidence.predicted is None:
        return None
    if not (task.has_events or task.has_threshold or task.predicts_a_mean):
        return None
    if _is_scaled(evidence):
        author = "Archer" if task.predicts_a_mean else "Riley"
        design = [
            *only_if(task.has_events, ["censoring"]),
            *only_if(evidence.config.data.weight, ["weights"]),
        ]
        needs = _Needs(
            from_intervals(rows, score.intervals),
            f"{author}'s criteria for a validation study",
            "The numbers were scaled from the widths of this cohort's intervals, so they allow for "
            f"its {listed(design)}, and are approximate.",
        )
    elif task.has_threshold:
        counts = score.confusion or {}
        share = (counts["tp"] + counts["fn"]) / rows
        needs = _Needs(
            for_risks(evidence.predicted.values[:, 0], share, score.metrics["roc_auc"]),
            "Riley's criteria for a validation study",
            "The criteria assume a calibrated model, with this cohort's share of outcomes, spread "
            "of risks and AUC.",
        )
    else:
        needs = _Needs(
            for_a_mean(score.metrics.get("r2")),
            "Archer's criteria for a validation study",
            "The criteria assume a calibrated model with this cohort's R², and leave out the "
            "precision of the mean error.",
        )
    return needs if needs.rows else None
