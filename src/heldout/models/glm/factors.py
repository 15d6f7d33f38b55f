"""What a glm's keys ask of the columns. Without a formula, each column is a factor of its own."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, permutations

from heldout.errors import HeldoutError
from heldout.models.formulas.syntax import Expression, Factor, columns_of, formula_terms
from heldout.models.formulas.values import bound
from heldout.models.glm.settings import GlmSettings
from heldout.phrases import quoted
from heldout.reading.names import ColumnFinder

SOURCE = "the model's list of features"


def factors_of(
    model: GlmSettings, kinds: Mapping[str, str], key: str
) -> tuple[list[Factor], list[list[str]]]:
    """Return the main effects, with those of the same columns adjacent, and the interactions.

    `kinds` has the types of the model's own features.
    """
    finder, in_formula = ColumnFinder(kinds, SOURCE), f"{key}formula"

    def own_name(name: str) -> str:
        return found[0] if len(found := finder.matches(name)) == 1 else name

    terms = formula_terms(model.formula, own_name) if model.formula else []
    _require_whole_effects(terms, in_formula)
    interactions = [[factor.name for factor in term] for term in terms if len(term) > 1]
    factors = {}
    for factor in (term[0] for term in terms if len(term) == 1):
        if not factor.is_a_column:
            factor = replace(factor, expression=bound(factor.expression, kinds, in_formula))
        elif factor.name not in kinds:  # Such as text, whose numbers are among the `kinds`.
            if factor.knots is not None or any(factor.name in its for its in interactions):
                raise HeldoutError(
                    f"{in_formula}: {quoted(factor.name)} holds neither numbers nor categories, so "
                    "it can only be a term of its own."
                )
            continue
        factors[factor.name] = factor
    used = set(columns_of(*(factor.expression for factor in factors.values())))
    factors |= {name: Factor(name, ["column", name]) for name in kinds if name not in used}

    for name in (finder.find(name, f"{key}splines") for name in model.splines):
        if name not in factors:
            raise HeldoutError(f"{key}splines: {quoted(name)} is no term of the formula.")
        factors[name] = replace(factors[name], knots=factors[name].knots or 0)
    by_columns = defaultdict(list)
    for name, factor in factors.items():
        if factor.knots is not None and factor.is_a_column and kinds[name] != "numeric":
            raise HeldoutError(
                f"{key}{'splines' if model.splines else 'formula'}: {quoted(name)} is a "
                f"{kinds[name]} column, and a spline needs numbers. Give it no spline."
            )
        factor = replace(factor, knots=model.knots) if factor.knots == 0 else factor
        by_columns[frozenset(columns_of(factor.expression))].append(factor)
    for spline, other in (pair for its in by_columns.values() for pair in permutations(its, 2)):
        if spline.knots and _is_rescaled(other.expression, spline.expression):
            raise HeldoutError(
                f"{in_formula}: the spline of {quoted(spline.name)} includes its straight line. "
                f"Remove {quoted(other.name)}."
            )
    return [factor for its in by_columns.values() for factor in its], interactions


def _is_rescaled(expression: Expression, of: Expression) -> bool:
    match expression:
        case ["/" | "*" | "+" | "-", inner, float() | int()]:
            return _is_rescaled(inner, of)
    return expression == of


def _require_whole_effects(terms: list[list[Factor]], key: str) -> None:
    """Otherwise the fit would depend on where a number's zero lies, or on the reference level."""
    first: dict[str, Factor] = {}
    for factor in (factor for term in terms for factor in term):
        if first.setdefault(factor.name, factor) != factor:
            raise HeldoutError(f"{key}: write the spline of {quoted(factor.name)} alike each time.")
    present = [{factor.name for factor in term} for term in terms]
    for term in ([factor.name for factor in term] for term in terms):
        if present.count(set(term)) > 1 or len(set(term)) < len(term):
            raise HeldoutError(f"{key}: {quoted(':'.join(term))} is written in two ways. Keep one.")
        for lower in combinations(term, len(term) - 1):
            if lower and set(lower) not in present:
                raise HeldoutError(
                    f"{key}: the interaction {quoted(':'.join(term))} needs "
                    f"{quoted(':'.join(lower))} too. Join its parts with *, or write a mere "
                    "product of numbers as I(a * b)."
                )
