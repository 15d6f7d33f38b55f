"""The scores at each horizon, and the baseline with which a reader can use a Cox equation."""

import math

from heldout.models.glm.fitted import StoredGlm
from heldout.models.glm.terms import INTERCEPT
from heldout.phrases import listed, only_if
from heldout.report.design import words
from heldout.report.evidence import Evidence
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import estimate, metric_title

_SHOWN_STEPS = 10


def by_horizon(evidence: Evidence) -> Table | str | None:
    overall, data = evidence.overall, evidence.config.data
    each = {
        time: overall.model_copy(update={"ensemble": its.ensemble, "calibration": its.calibration})
        for time, its in overall.horizons.items()
        if its.ensemble
    }
    if not each:
        lacking = (
            "There are no scores at the earlier horizons, since a model gives no risk by then."
        )
        return lacking if data.more_horizons else None
    names = list(next(iter(each.values())).ensemble.metrics)
    each[f"{data.horizon:g}"] = overall
    rows = [
        Row([metric_title(n), *(Cell.of(estimate(its.shown_score(n), n)) for its in each.values())])
        for n in names
    ]
    note = f"Times are in {_unit(evidence)}. {words(evidence).values}" + only_if(
        overall.ensemble_uncorrected, " Only the last column is corrected for the tries."
    )
    return Table("Scores at each horizon", ["Metric", *(f"By {time}" for time in each)], rows, note)


def _unit(evidence: Evidence) -> str:
    return evidence.config.report.time_unit or f"the unit of {evidence.quoted(evidence.targets[0])}"


def baseline_table(name: str, glm: StoredGlm, evidence: Evidence) -> Table | None:
    logs = [its.estimate for its in glm.coefficients if its.term == INTERCEPT]
    is_complete = all(its.estimate is not None for its in glm.coefficients)
    if not ((horizon := evidence.config.data.horizon) and is_complete):
        return None
    timing, shares = evidence.timings.get(name), {horizon: [1.0]}
    if timing:
        steps = timing.shares[horizon]
        shown = range(len(steps), 0, -max(len(steps) // _SHOWN_STEPS, 1))
        shares = {float(f"{horizon * at / len(steps):.12g}"): steps[at - 1] for at in shown}
        shares |= {time: its[-1] for time, its in timing.shares.items()}
    rows = []
    for time, its in sorted(shares.items()):
        hazards = [
            math.exp(min(log or 0, 700)) * share for log, share in zip(logs, its, strict=True)
        ]
        survival = only_if(len(logs) == 1, [f"{math.exp(-hazards[0]):.8g}"])
        rows.append(Row([f"{time:g}", *(f"{hazard:.6g}" for hazard in hazards), *survival]))
    note = (
        f"Times are in {_unit(evidence)}. The baseline is a row whose terms are all 0. Let x be "
        "the "
        "equation without its intercept. "
    )
    if len(logs) == 1:
        header = ["Time", "Cumulative hazard", "Survival"]
        note += "The risk by a time is 1 − survival^exp(x), or 1 − exp(−hazard × exp(x))."
    else:
        header = ["Time", "Cumulative hazard of the event", "Of a competing event"]
        note += (
            "From each time to the next, starting at 0, let a and b be the rises of the two "
            "hazards, each times its own exp(x). Of those who are still without any event, a share "
            "of 1 − exp(−a − b) then has one, and a / (a + b) of these count towards the risk. The "
            "model itself takes finer steps."
        )
    return Table(f"Baseline of {name}", header, rows, note)


def horizons_sentence(evidence: Evidence) -> str:
    """For the methods."""
    data = evidence.config.data
    codes, times, sentences = data.competing, list(evidence.overall.horizons), []
    if codes:
        named = listed(f"“{its}”" for its in codes)
        sentences.append(
            f"We treated {named} in {evidence.quoted(data.event)} as a competing event."
        )
    if times:
        by = listed(evidence.config.report.time(float(its)) for its in times)
        sentences.append(f"We also evaluated the risks by {by}, which guided no choice.")
    if sentences and evidence.config.trains:
        sentences.append(
            "Each trained model's hazards were spread over time by Breslow's estimate of the "
            "baseline in its training rows"
            + only_if(codes, ", and combined into a cumulative incidence")
            + "."
        )
    return " ".join(sentences)
