"""What a model adds to another, and what a spline adds to a straight line."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from heldout.evaluation.added_value import METRICS
from heldout.models.glm.inference import JointTest
from heldout.models.glm.nested import NamedTest, nested_tests, nonlinearity_tests
from heldout.phrases import listed, only_if
from heldout.report.evidence import Evidence
from heldout.report.sections.comparisons import name_of
from heldout.report.sections.performance import threshold_in_words
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import capital, difference_texts, metric_title, p_text

_NAMED_TERMS = 8
_METHODS = {
    "likelihood ratio": "likelihood-ratio tests",
    "F": "F tests, the exact form of the likelihood-ratio test",
    "Wald": "Wald tests",
    "robust Wald": "cluster-robust Wald tests",
    "pooled Wald": "Wald tests that were pooled over the imputations (D1)",
    "pooled robust Wald": "cluster-robust Wald tests that were pooled over the imputations (D1)",
    "weighted robust Wald": "robust Wald tests",
    "pooled weighted robust Wald": "robust Wald tests that were pooled over the imputations (D1)",
}
_WEIGHTED = (
    " A likelihood-ratio test is not valid for weighted rows. The robust variance allows for the "
    "weights, and for any groups."
)


def paired_differences(evidence: Evidence) -> Table | None:
    rows, found = [], evidence.overall.added_value
    for (a, b), own in groupby(found, lambda its: (its.a, its.b)):
        if a != "ensemble" or not evidence.is_one_model:
            cells = [Cell(*difference_texts(its.difference, its.interval, 1)) for its in own]
            rows.append(Row([f"{name_of(a, evidence)} − {name_of(b, evidence)}", *cells]))
    if not rows:
        return None
    note = only_if(
        any(its.interval for its in found),
        "Ranges are 95% intervals of paired differences, and are not adjusted. ",
    )
    note += f"A lower Brier score is better. Net benefit is at {threshold_in_words(evidence)}."
    title = f"Differences from {name_of(found[0].b, evidence)}"
    return Table(title, ["Models", *map(metric_title, METRICS)], rows, note, style="stacked")


def nested(evidence: Evidence) -> Table | None:
    if not (tests := list(nested_tests(evidence.inferences))):
        return None
    rows = [
        Row([Cell(f"{its.model} against {its.against}", _added(its)), *_cells(its.test)])
        for its in tests
    ]
    note = (
        "Each test is on the training rows that the coefficients come from. A small p says that "
        "the added terms carry information, and not how much better the predictions are."
    ) + _why_robust(tests)
    header = ["Models", "Test", "Statistic", "p"]
    return Table("Nested models", header, rows, note, (0, 1), "stacked")


def nonlinearity(name: str, evidence: Evidence) -> Table | None:
    tests = nonlinearity_tests({name: evidence.inferences.get(name, [])})
    rows = [Row([Cell(its.terms[0][:-1], its.outcome), *_cells(its.test)]) for its in tests]
    note = (
        "Each tests a spline's nonlinear terms together. A small p speaks against a straight line."
    )
    header = ["Column", "Test", "Statistic", "p"]
    return Table(f"Nonlinearity in {name}", header, rows, note, (0, 1), "stacked") if rows else None


def methods_of_tests(evidence: Evidence) -> Iterator[str]:
    if methods := _methods(tests := list(nested_tests(evidence.inferences))):
        yield f"Nested models were compared on their training rows by {methods}." + _why_robust(
            tests
        )
    if methods := _methods(nonlinearity_tests(evidence.inferences)):
        yield f"The nonlinear terms of each spline were tested together by {methods}."


def _methods(tests: Iterable[NamedTest]) -> str:
    used = dict.fromkeys(_METHODS[its.test.method] for its in tests if not its.test.note)
    return listed(used) if used else ""


def _why_robust(tests: Iterable[NamedTest]) -> str:
    return only_if(any("weighted" in its.test.method for its in tests), _WEIGHTED)


def _added(test: NamedTest) -> str:
    rest = len(test.terms) - _NAMED_TERMS
    terms = listed([*test.terms[:_NAMED_TERMS], *only_if(rest > 0, [f"{rest:,} more"])])
    return f"adds {terms}" + only_if(test.outcome, f", for {test.outcome}")


def _cells(test: JointTest) -> list[Cell | str]:
    if test.p_value is None:
        return [Cell("None", test.note), "", ""]
    name, freedom = "χ²", f"{test.df}"
    if test.df_error:
        name, freedom = "F", f"{test.df} and {test.df_error:,.0f}"
    statistic = Cell(f"{name} = {test.statistic:,.3f}", f"{freedom} df")
    return [capital(test.method), statistic, p_text(test.p_value)]
