"""What a validation study leads with, beside discrimination: calibration and net benefit."""

import numpy as np

from heldout.core.task import metric_name
from heldout.phrases import listed
from heldout.report.design import words
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.sections.failures import miscalibration
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import MEANINGS, Estimate, estimate, full_title

_IDEALS = {"observed_expected": 1, "calibration_intercept": 0, "calibration_slope": 1}
_MAIN = ("harrell_c", "uno_c", "roc_auc", *_IDEALS, "brier_score", "ipa", "rmse", "mae", "r2")
_NEAR = 0.2


def _calibration(evidence: Evidence) -> dict[str, Estimate]:
    found = {name: estimate(evidence.ensemble, name) for name in _IDEALS}
    return {name: its for name, its in found.items() if its.value is not None}


def calibration_sentences(evidence: Evidence) -> list[str]:
    parts = [
        f"{metric_name(name)} is {its.in_full}" for name, its in _calibration(evidence).items()
    ]
    return [f"Its {listed([parts[0], *(f'its {part}' for part in parts[1:])])}."] if parts else []


def calibration_verdict(evidence: Evidence) -> Verdict | None:
    question, found = "Is it calibrated?", _calibration(evidence)
    if fault := miscalibration(evidence):
        return Verdict(question, "No.", fault, "performance", is_warning=True)
    ends = [abs(end - _IDEALS[name]) for name, its in found.items() for end in its.interval or ()]
    if not ends:
        return None
    curve = "The calibration curve can still show a fault in a range of risks."
    if max(ends) > _NEAR or "calibration_slope" not in found:
        reason = f"No large fault is clear, but these rows can't rule one out. {curve}"
        return Verdict(question, "Perhaps.", reason, "performance")
    reason = f"Each interval lies within {_NEAR} of its ideal value. {curve}"
    return Verdict(question, "On the whole, yes.", reason, "performance")


def benefit_verdict(evidence: Evidence) -> Verdict | None:
    """Name the thresholds at which it beats both treating all and treating none."""
    if not (curve := evidence.overall.curves.get("net_benefit")):
        return None
    thresholds, model, of_all = (
        np.array(curve[key], float) for key in ("threshold", "model", "treat_all")
    )
    is_better = model > np.maximum(of_all, 0) + 1e-9
    runs = np.flatnonzero(np.diff(is_better, prepend=False, append=False)).reshape(-1, 2)
    question, rivals = "Would it help decisions?", "that of treating all or none"
    if not len(runs):
        reason = f"At no threshold is its net benefit above {rivals}."
        return Verdict(question, "No.", reason, "performance", is_warning=True)
    start, stop = max(runs, key=np.ptp)
    span = " to ".join(dict.fromkeys(f"{100 * its:.3g}%" for its in thresholds[[start, stop - 1]]))
    reason = (
        f"Its net benefit is above {rivals} at thresholds of {span}"
        f"{', and at some others' * (len(runs) > 1)}. The decision curve shows by how much, and "
        "how surely."
    )
    return Verdict(question, "At some thresholds.", reason, "performance")


def main_measures(evidence: Evidence) -> Table | None:
    """Return discrimination and calibration, with a column for each model."""
    if not evidence.is_published:
        return None
    models = [evidence.subject, *evidence.config.outside_the_ensemble]
    scores = [evidence.overall.models[name].ensemble for name in models]
    rows = [
        Row(
            [
                Cell(full_title(name), MEANINGS.get(name, "")),
                *(Cell.of(estimate(its, name)) for its in scores),
            ]
        )
        for name in _MAIN
        if name in evidence.ensemble.metrics
    ]
    return Table(
        "Main measures", ["Measure", *models], rows, words(evidence).values, style="stacked"
    )
