"""Whether there were enough rows, by Riley's criteria."""

from dataclasses import dataclass
from statistics import fmean

from heldout.phrases import counted, only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.tables import Row, Table
from heldout.tasks.sample_size import ASSUMED_FIT

_QUESTION = "Were there enough rows?"
_MORE = " Trees and networks can need many more."
_FITS = (0.01, 0.9)
"""Outside this range, the criteria ask for absurdly many rows or stop depending on the fit."""


@dataclass(frozen=True)
class _Needs:
    rows: int
    groups: int
    parameters: int
    assumed: dict[str, int]
    r2: float
    observed: dict[str, int]
    """At the `r2` of this report's score. Empty if there is none to speak of."""


def size_table(evidence: Evidence) -> Table | None:
    if not (needs := _needs(evidence)):
        return None
    rows = [
        Row([name, f"{count:,}", f"{needs.observed[name]:,}" if needs.observed else ""])
        for name, count in needs.assumed.items()
    ]
    rows.append(
        Row(
            [
                "Rows that the model was developed on",
                f"{needs.rows:,}",
                only_if(needs.observed, f"{needs.rows:,}"),
            ],
            "strong",
        )
    )
    header = ["Criterion", f"If R² is {ASSUMED_FIT}", f"If R² is {needs.r2:.2f}, as here"]
    note = (
        f"For a regression with {counted(needs.parameters, 'parameter')}: one for each number, and "
        "one for each further level of a category. Splines, trees and networks need more rows. "
        f"Riley et al. assume {ASSUMED_FIT} when no earlier study gives an R²."
        + only_if(evidence.task.predicts_probabilities, " R² is Nagelkerke's.")
    )
    return Table("Rows needed, by Riley's criteria", header, rows, note)


def size_verdict(evidence: Evidence) -> Verdict | None:
    if not (needs := _needs(evidence)):
        return None
    both = [max(its.values()) for its in (needs.assumed, needs.observed) if its]
    reason = size_sentence(evidence)
    if needs.groups >= max(both):
        return Verdict(_QUESTION, "Yes.", reason + _MORE, "trust")
    if needs.rows < min(both):
        reason += (
            " The score above is still a fair estimate, but other rows could give quite another "
            "model."
        )
        return Verdict(_QUESTION, "No.", reason, "trust", is_warning=True)
    is_enough_here = needs.observed and needs.groups >= max(needs.observed.values())
    answer = "Yes, if it is as strong as it looks." if is_enough_here else "Perhaps not."
    return Verdict(_QUESTION, answer, reason, "trust", is_warning=not is_enough_here)


def size_sentence(evidence: Evidence) -> str:
    if not (needs := _needs(evidence)):
        return ""
    assumed, observed = (max(its.values(), default=0) for its in (needs.assumed, needs.observed))
    if observed in (0, assumed):
        asked = f"{assumed:,} rows"
    else:
        asked = (
            f"{assumed:,} rows at an assumed R² of {ASSUMED_FIT}, or {observed:,} at the "
            f"{needs.r2:.2f} seen here"
        )
    groups = f", which come from only {needs.groups:,} values of “{evidence.config.split.group}”"
    return (
        f"For a regression with {counted(needs.parameters, 'parameter')}, Riley's criteria ask for "
        f"{asked}. The "
        "model "
        f"was developed on {needs.rows:,}{only_if(needs.groups < needs.rows, groups)}."
    )


def _needs(evidence: Evidence) -> _Needs | None:
    described, task, used = evidence.characteristics, evidence.task, evidence.used_columns
    # Text and molecules have no count of parameters.
    if not described or task.targets or not used or not used <= described.parameters.keys():
        return None
    parameters = sum(described.parameters[name] for name in used)
    baseline = list(map(fmean, zip(*(its.baseline for its in evidence.selections), strict=True)))
    if not parameters or not (assumed := task.rows_needed(baseline, parameters, ASSUMED_FIT)):
        return None
    score = evidence.internal or evidence.overall
    fit = task.fit_of(score.ensemble.metrics, score.baseline.metrics) or 0
    observed = task.rows_needed(baseline, parameters, min(fit, _FITS[1])) if fit >= _FITS[0] else {}
    return _Needs(
        described.development_rows, described.development_groups, parameters, assumed, fit, observed
    )
