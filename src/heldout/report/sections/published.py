"""A published equation, and how each split updated it."""

import math
from collections.abc import Iterator, Mapping

from heldout.models.equation.fitted import StoredEquation
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Text
from heldout.report.sections.equations import LEVELS, written_sum
from heldout.report.tables import Row, Table
from heldout.report.wording import capital
from heldout.storage.layout import REFIT, SplitKey, split_name


def published(
    name: str, fits: Mapping[SplitKey, StoredEquation], evidence: Evidence
) -> Iterator[Text | Table]:
    final, words = fits.get(REFIT) or next(iter(fits.values())), evidence.terms
    if any((its.terms, its.intercept) != (final.terms, final.intercept) for its in fits.values()):
        yield Text(f"The splits chose different equations for {name}.", style="note")
        return
    about = evidence.outcome
    terms = [(term.coefficient, term.name) for term in final.terms]
    notes = only_if(learns := evidence.config.models[name].learns, ["The table has its update."])
    notes += only_if(any(term.name.count("[") for term in final.terms), [LEVELS])
    if is_timed := evidence.task.has_events:
        yield Text(f"linear predictor for {about} = {written_sum(terms)}", style="equation")
        risk = f"risk by the horizon = 1 − {_survival(final.intercept)} ^ exp(linear predictor)"
        yield Text(risk, style="equation")
    else:
        total = written_sum([(final.intercept, ""), *terms])
        yield Text(f"{words.linear_predictor} for {about} = {total}", style="equation")
        notes.append(words.from_linear_predictor)
    yield Text(" ".join(["This is the equation as published.", *filter(None, notes)]), style="note")
    if not learns:
        return
    rows = []
    for split, its in fits.items():
        level = _survival(its.shift + its.slope * its.intercept) if is_timed else f"{its.shift:.6g}"
        rows.append(Row([capital(split_name(split)), level, f"{its.slope:.6g}"]))
    how = (
        "The updated risk is 1 − baseline survival ^ exp(slope × linear predictor)."
        if is_timed
        else f"Updated {words.linear_predictor} = intercept + slope × published "
        f"{words.linear_predictor}. An intercept of 0 and a slope of 1 change nothing."
    )
    how += (
        " This slope was fitted to training rows. The calibration slope under Performance is "
        "another: it is measured on held-out rows, after any update."
    )
    header = ["Training rows of", "Baseline survival" if is_timed else "Intercept", "Slope"]
    yield Table(f"Update of {name}", header, rows, how)


def _survival(log_hazard: float) -> str:
    return f"{math.exp(-math.exp(min(log_hazard, 50))):.6g}"
