"""Where the ensemble does badly: the kinds of mistake."""

import numpy as np

from heldout.core.task import metric_name
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.sections.sites import calibration_by_site
from heldout.report.sections.subgroups import weak_subgroups
from heldout.report.tables import Row, Table
from heldout.report.wording import IN_TARGET_UNITS, estimate, number, threshold_text

_A_PATTERN = 5


def failure_verdict(evidence: Evidence) -> Verdict:
    found = [
        _of_decisions(evidence),
        _of_classes(evidence),
        _of_quarters(evidence),
        _of_risk_groups(evidence),
    ]
    answer = next(filter(None, found), "") or _of_targets(evidence)
    if answer and evidence.overall.sites_pooled:  # The tables' pooled rates weigh sites otherwise.
        answer += " That counts all sites' rows together."
    overall = only_if(
        not evidence.is_published, miscalibration(evidence)
    )  # It has its own verdict.
    calibration = [overall, *calibration_by_site(evidence)]
    reason = " ".join(filter(None, [answer, *calibration, *weak_subgroups(evidence)]))
    return Verdict("Where does it fail?", "", reason, "errors")


def quarters(evidence: Evidence) -> Table | None:
    if not (stored := evidence.overall.curves.get("quarters")):
        return None
    like = estimate(evidence.ensemble, "mae").like
    rows = [
        Row([f"{number(low, like)} to {number(high, like)}", *(number(its, like) for its in rest)])
        for low, high, *rest in zip(*stored.values(), strict=True)
    ]
    header = ["Predictions from", "Mean prediction", "Mean observed", "MAE"]
    note = "Each line is a quarter of the rows. In a calibrated model the two means agree."
    return Table("Errors by the size of the prediction", header, rows, note)


def _of_decisions(evidence: Evidence) -> str:
    if (matrix := evidence.confusion) is None or not evidence.task.has_threshold:
        return ""
    threshold = evidence.overall.threshold
    at = (
        f"a threshold of {threshold_text(threshold)}"
        if isinstance(threshold, float)
        else "each split's own threshold"
    )
    missed, alarms = (f"{matrix[at, 1 - at] / (matrix[at].sum() or 1):.0%}" for at in (1, 0))
    return (
        f"At {at}, it misses {missed} of the rows {evidence.outcome_name}, and wrongly flags "
        f"{alarms} of the others."
    )


def miscalibration(evidence: Evidence) -> str:
    """Speak only of a fault that is both clear and larger than a tenth."""
    faults = {
        "observed_expected": ("Its risks are too high overall", "Its risks are too low overall"),
        "calibration_slope": ("Its risks are too extreme", "Its risks are too moderate"),
    }
    sentences: list[str] = []
    for metric, (below, above) in faults.items():
        found = estimate(evidence.overall.shown_score(metric), metric)
        is_clear = found.interval and not found.interval[0] <= 1 <= found.interval[1]
        if is_clear and found.value is not None and abs(found.value - 1) > 0.1:
            fault = below if found.value < 1 else above
            if found.interval and found.interval[1] < 0:
                fault, sentences = (
                    "Its risks point the wrong way, as if for the opposite outcome",
                    [],
                )
            sentences.append(f"{fault}: the {metric_name(metric)} is {found.in_full}.")
    return " ".join(sentences)


def _of_classes(evidence: Evidence) -> str:
    if "matrix" not in (counts := evidence.ensemble.confusion or {}):
        return ""
    matrix = np.asarray(evidence.confusion)
    wrong = matrix - np.diag(matrix.diagonal())
    if not wrong.any():
        return "It gives every row the right class."
    true, said = np.unravel_index(wrong.argmax(), wrong.shape)
    sentence = f"It gives {wrong.sum() / matrix.sum():.1%} of the rows the wrong class."
    if counts["matrix"][true][said] < _A_PATTERN * evidence.times_scored:
        return f"{sentence} No kind of mistake is common."
    return (
        f"{sentence} Most often it takes “{evidence.class_names[true]}” for "
        f"“{evidence.class_names[said]}”: {wrong[true, said] / matrix[true].sum():.1%} of those "
        "rows."
    )


def _of_quarters(evidence: Evidence) -> str:
    if not (stored := evidence.overall.curves.get("quarters")):
        return ""
    mae, at = estimate(evidence.ensemble, "mae"), int(np.argmax(stored["mae"]))
    low, high, worst = (number(stored[key][at], mae.like) for key in ("lowest", "highest", "mae"))
    return (
        f"It is off by {mae.text} on average, and by {worst} in the "
        f"quarter of the rows where it predicts {low} to {high}."
    )


def _of_risk_groups(evidence: Evidence) -> str:
    if len(groups := list(evidence.overall.curves.get("risk_groups", {}).values())) < 2:
        return ""
    lowest, highest = (groups[at]["event_free"] for at in (0, -1))
    if min(len(lowest), len(highest)) < len(evidence.overall.curves["axis"]["times"]):
        return ""  # A group's follow-up ends before the horizon.
    return (
        f"Of {len(groups)} groups by predicted risk, "
        f"{1 - lowest[-1]:.0%} of the lowest had the event by the horizon, and {highest[-1]:.0%} "
        "of the highest did not."
    )


def _of_targets(evidence: Evidence) -> str:
    metric = "r2" if evidence.metric in IN_TARGET_UNITS else evidence.metric
    scores = {
        name: estimate(its, metric) for name, its in (evidence.ensemble.targets or {}).items()
    }
    known = {name: its.value for name, its in scores.items() if its.value is not None}
    if not known:
        return ""
    worst = (max if evidence.task.metric(metric).lower_is_better else min)(
        known, key=known.__getitem__
    )
    return (
        f"Its weakest target is {evidence.quoted(worst)}: the {metric_name(metric)} is "
        f"{scores[worst].in_full}."
    )
