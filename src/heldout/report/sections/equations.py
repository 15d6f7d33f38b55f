"""A glm's table of coefficients, and its equation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from heldout.models.glm.fitted import WEIGHTED, Coefficient, StoredGlm
from heldout.models.glm.terms import INTERCEPT
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Section, Text
from heldout.report.spreadsheets import ratios_of
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import capital, p_text

MOST_TERMS = 60
LEVELS = "[x=a] is 1 if x is a, and 0 otherwise."


def without_embeddings(glm: StoredGlm, evidence: Evidence) -> StoredGlm:
    """Leave out an embedding's terms, which mean nothing one by one, and then the intercept too."""
    encoded = (name for name, kind in evidence.columns.items() if kind in ("text", "image"))
    starts = tuple(f"{name} (embedding " for name in encoded)
    kept = [its for its in glm.coefficients if not its.term.startswith(starts)]
    if len(kept) == len(glm.coefficients):
        return glm
    return glm.model_copy(update={"coefficients": [its for its in kept if its.term != INTERCEPT]})


def coefficients(name: str, glm: StoredGlm, evidence: Evidence) -> Table:
    shared = _shared_notes(glm)
    rows = [
        Row(
            [
                Cell(
                    _of_outcome(its, evidence) + term_name(its, evidence),
                    _remarks(its, shared, evidence),
                ),
                _with_interval([its.estimate, its.low, its.high]),
                _with_interval(ratios_of(its) if its.term != INTERCEPT else [None]),
                "" if its.proportional_p is None else p_text(its.proportional_p),
            ]
        )
        for its in glm.coefficients[:MOST_TERMS]
    ]
    note = "A number's coefficient is per unit, with the other terms held fixed."
    note += about_the_classes(glm, evidence)
    note += only_if(
        any(its.low is not None for its in glm.coefficients), " Ranges are Wald's 95% intervals."
    )
    note += only_if(glm.is_sparse, " Terms that the penalty set to zero are left out.")
    if glm.interactions:
        note += " An interaction (×) is how much one term's coefficient changes with the other."
    note += "".join(f" All terms: {its}." for its in sorted(shared))
    if any(its.proportional_p is not None for its in glm.coefficients):
        is_weighted = any(WEIGHTED in its.note for its in glm.coefficients)
        note += (
            " A small p says that the hazard ratio changes with time (Grambsch and Therneau's "
            f"test{only_if(is_weighted, ', with a robust variance')})."
        )
    if len(glm.coefficients) > MOST_TERMS:
        note += f" coefficients.csv has the other {len(glm.coefficients) - MOST_TERMS:,} terms."
    header = ["Term", "Coefficient", capital(evidence.terms.ratio), "Proportional hazards, p"]
    return Table(f"Coefficients of {name}", header, rows, note, style="stacked")


def equations(name: str, glm: StoredGlm, evidence: Evidence) -> Iterator[Text | Section]:
    terms = glm.coefficients
    if len(terms) > MOST_TERMS or any(its.estimate is None for its in terms):
        why = "it has too many terms" if len(terms) > MOST_TERMS else "a term has no estimate"
        yield Text(f"The equation of {name} is not written out, since {why}.", style="note")
        return
    for outcome, own in groupby(terms, lambda its: its.outcome):
        its = list(own)
        about = class_or_target(outcome, evidence) if outcome else evidence.outcome
        if reference := its[0].reference_class:
            about += f" against {class_or_target(reference, evidence)}"
        total = _sum({term.term: term.estimate or 0 for term in its}, terms)
        yield Text(f"{evidence.terms.linear_predictor} for {about} = {total}", style="equation")
    notes = [evidence.terms.from_linear_predictor]
    if any(its.reference for its in terms):
        notes.append(LEVELS)
    notes += dict.fromkeys(
        f"A missing {its.term.removesuffix('=(missing)')} counts as {its.reference}."
        for its in terms
        if its.is_flag and its.reference
    )
    if any(block.computed and "log(" in name for name, block in glm.blocks.items()):
        notes.append("log is the natural logarithm.")
    if any(block.knots for block in glm.blocks.values()):
        notes.append(
            "x' and x'' are the terms of Harrell's restricted cubic spline, at the knots in the "
            "table."
        )
    if evidence.subject != name:
        notes.append(f"This is the model {name} before any averaging or recalibration.")
    yield Text(" ".join(filter(None, notes)), style="note")
    if glm.imputer:
        yield Section(f"if-missing-{name}", "If a value is missing", list(_if_missing(glm)))


def _if_missing(glm: StoredGlm) -> Iterator[Text]:
    rule = (
        "Replace each term of a missing column by its regression on the other terms. If several "
        "columns are missing, solve their equations together: start from any values, and apply "
        "the equations in turn until the values settle. The regressions were fitted on the "
        "training rows, without the outcome. The model's glm.json has them all, as if_missing."
    )
    rule += only_if(glm.interactions, " Compute the interactions from the values that result.")
    rule += only_if(glm.incomplete, " Below are those of the columns with blanks in training rows.")
    yield Text(rule)
    for name in glm.incomplete:
        total = _sum(glm.if_missing[name], glm.coefficients)
        yield Text(f"{_factor(name, glm.coefficients)} = {total}", style="equation")


def term_name(term: Coefficient, evidence: Evidence) -> str:
    """Write size=<=20 as "Size: ≤20". The equation keeps the table's own names."""

    def factor(name: str, column: str) -> str:
        if not (column and name.startswith(column)):  # Such as log(psa).
            label = column and evidence.label(column)
            return name if label == column else f"{label}: {name}"
        rest = name.removeprefix(column)
        level = f": {evidence.level(column, rest[1:])}"
        return evidence.label(column) + (level if rest.startswith("=") else rest)

    names, columns = term.term.split(" × "), term.column.split(" × ")
    return " × ".join(map(factor, names, columns)) if len(names) == len(columns) else term.term


def class_or_target(name: str, evidence: Evidence) -> str:
    if evidence.task.has_events:  # It names one of the competing causes.
        is_named = evidence.outcome != evidence.outcome_column
        return evidence.outcome if name == "event" and is_named else name
    is_a_class = evidence.task.has_an_output_per_class
    return evidence.level(evidence.outcome_column, name) if is_a_class else evidence.label(name)


def reference_class(glm: StoredGlm, evidence: Evidence) -> str:
    name = next((its.reference_class for its in glm.coefficients if its.reference_class), "")
    return name and class_or_target(name, evidence)


def about_the_classes(glm: StoredGlm, evidence: Evidence) -> str:
    """Go on from a sentence about the ratios."""
    name = reference_class(glm, evidence)
    return only_if(name, f" Each class is compared with the reference class, “{name}”.")


def _of_outcome(term: Coefficient, evidence: Evidence) -> str:
    return f"{class_or_target(term.outcome, evidence)}: " if term.outcome else ""


def _remarks(term: Coefficient, shared: set[str], evidence: Evidence) -> str:
    against = (
        f"the mean, {float(term.reference):.4g}"
        if term.is_flag and term.reference
        else term.reference and evidence.level(term.column, term.reference)
    )
    remarks = [only_if(against, f"reference: {against}"), *term.note.split("; ")]
    return "; ".join(its for its in remarks if its and its not in shared)


def _shared_notes(glm: StoredGlm) -> set[str]:
    first, *others = (set(its.note.split("; ")) for its in glm.coefficients)
    return first.intersection(*others) - {""}


def _factor(name: str, terms: Sequence[Coefficient]) -> str:
    term = next(its for its in terms if its.term == name)
    return term.written or (f"[{name}]" if term.reference or term.is_flag else name)


def _sum(values: Mapping[str, float], terms: Sequence[Coefficient]) -> str:
    return written_sum(
        (value, only_if(name != INTERCEPT, _factor(name, terms))) for name, value in values.items()
    )


def written_sum(terms: Iterable[tuple[float, str]]) -> str:
    """Keep six digits, since a coefficient may multiply a number as large as a year."""
    parts = (
        f"{'−' if value < 0 else '+'} {abs(value):.6g}{only_if(factor, f' × {factor}')}"
        for value, factor in terms
    )
    return " ".join(parts).removeprefix("+ ")


def _with_interval(numbers: Sequence[float | None]) -> Cell | str:
    texts = [
        f"{its:,.0f}" if 1000 <= abs(its) < 1e9 else f"{its:#.4g}"
        for its in numbers
        if its is not None
    ]
    return Cell(texts[0], " to ".join(texts[1:])) if texts else ""
