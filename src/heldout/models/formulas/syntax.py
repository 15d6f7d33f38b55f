"""From a term's text to an expression, which is a tree of plain values.

    2.5                         a number
    ["column", "age"]           a numeric column
    ["is", "sex", "male"]       1 where a column has that level or number, and 0 elsewhere
    ["log", x], ["+", x, y]     one of `OPERATIONS`, applied to expressions

Bad text raises ValueError, as the config's checks do.
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from heldout.phrases import listed, quoted

Expression = float | list[Any]
OPERATIONS: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "exp", "sqrt", "abs")},
    "min": np.minimum,
    "max": np.maximum,
    "^": np.power,
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_FUNCTIONS = {name: name for name in OPERATIONS if name.isalnum()} | {"pmin": "min", "pmax": "max"}
_SIGNS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_WORD = re.compile(
    r"""`(?P<quoted>[^`]+)`|(?P<text>"[^"]*"|'[^']*')|\d[\w.]*|[^\W\d][\w.]*\s*\("""
    r"|(?P<name>[^\W\d][\w.]*)"
)
_LEVEL = re.compile(r"\s*(`[^`]+`|[^`=:()<>!]+?)\s*=(?!=)\s*(`[^`]+`|[^:]+?)\s*(?::(?=.)|$)")
_BACKTICKS = "A column's name with spaces or signs goes in backticks, as in `body mass`"


@dataclass(frozen=True)
class Factor:
    """One of the things that a term multiplies."""

    name: str
    """As it is written in an equation, such as `log(psa)` or `(age/10)`."""
    expression: Expression
    knots: int | None = None
    """Of a spline. It is 0 if the formula leaves their number open."""

    @property
    def is_a_column(self) -> bool:
        return self.expression == ["column", self.name]


def equation_term(text: str) -> list[Factor]:
    """Parse a product such as `age:sex=male`. A level runs up to the next colon."""
    if level := _LEVEL.match(text):
        column, value = (its.strip("`") for its in level.groups())
        first, rest = Factor(f"[{column}={value}]", ["is", column, value]), text[level.end() :]
    else:
        hidden = _WORD.sub(lambda word: word[0].replace(":", " "), text)
        end = hidden.rstrip().removesuffix(":").find(":")
        own, rest = (text, "") if end < 0 else (text[:end], text[end + 1 :])
        words = _Words(str)
        first = words.factor(words.masked(own))
        if first.knots is not None:
            raise ValueError("rcs() is for a glm. Write each term of a published spline with pmax")
    return [first, *(equation_term(rest) if rest else [])]


def formula_terms(text: str, find: Callable[[str], str] = str) -> list[list[Factor]]:
    """Expand a formula into its terms, main effects first. `find` gives a column's own spelling."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    words = _Words(find)
    masked = words.masked(text).strip().removeprefix("~")
    if "~" in masked:
        raise ValueError("give only what follows the ~. The outcome is data.target")
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    try:
        parsed = [[its.expr for its in term.factors] for term in parser.get_terms(masked).root]
    except (FormulaicError, SyntaxError, ValueError, TypeError, RecursionError):
        raise ValueError(
            f"{quoted(text)} is no formula. Name each column, and join the terms with +, * or a "
            f"colon. Arithmetic goes in I(). {_BACKTICKS}"
        ) from None
    if ["1"] not in parsed or len(parsed) == 1:
        raise ValueError("a glm has an intercept, and at least one other term")
    if _has_bare_arithmetic(masked):
        raise ValueError(
            f"in {quoted(text)}, arithmetic goes in I(), as in I(age^2) or I(age / 10)"
        )
    return [list(map(words.factor, term)) for term in sorted(parsed, key=len) if term != ["1"]]


def _has_bare_arithmetic(formula: str) -> bool:
    """The notation would take `age^2` or `age - 50` for `age`. `(a + b)^2 - a:b` is fine."""
    outside, depth = "", 0
    for part in re.split(r"(\w*\(|\))", formula):
        opens = part.endswith("(") and bool(depth or part != "(")
        outside += "_" if opens and not depth else "" if depth else part
        depth += opens - bool(depth and part == ")")
    of_terms = r"\+[^()]*\) *\*\*|-[^-+/*]*:"
    return bool(re.search(r"\*\*|[-/]", re.sub(of_terms, "", outside)))


def nodes_of(expression: Expression) -> Iterator[list[Any]]:
    if isinstance(expression, list):
        yield expression
        yield from (node for part in expression[1:] for node in nodes_of(part))


def columns_of(*expressions: Expression) -> list[str]:
    nodes = (node for expression in expressions for node in nodes_of(expression))
    return list(dict.fromkeys(node[1] for node in nodes if node[0] in ("column", "is")))


class _Words:
    """Stands in for columns and quoted levels, which then needn't be valid in Python's grammar."""

    def __init__(self, find: Callable[[str], str]) -> None:
        self._find = find
        self._words: list[tuple[bool, str]] = []

    def masked(self, text: str) -> str:
        def stand_in(found: re.Match[str]) -> str:
            if not found.lastgroup:
                return found[0].rstrip("( ") + "(" if found[0].endswith("(") else found[0]
            own = found[found.lastgroup]
            word = (False, own[1:-1]) if found["text"] else (True, self._find(own))
            self._words += [] if word in self._words else [word]
            return f" _{self._words.index(word)} "

        masked = " ".join(_WORD.sub(stand_in, text).replace("^", "**").split())
        if "#" in masked:  # The parser would drop the rest as a comment.
            raise ValueError(f"{quoted(text)} has a #. {_BACKTICKS}")
        return masked

    def factor(self, masked: str) -> Factor:
        knots = None
        try:
            node = ast.parse(masked.strip(), mode="eval").body
            match node:
                case ast.Call(ast.Name("rcs"), [inner], []):
                    node, knots = inner, 0
                case ast.Call(ast.Name("rcs"), [inner, ast.Constant(int(n))], []) if 3 <= n <= 7:
                    node, knots = inner, n
            match node:
                case ast.Call(ast.Name("I"), [inner], []):
                    node = inner
            expression = self._expression(node)
        except (SyntaxError, RecursionError, OverflowError):
            raise ValueError(f"{quoted(self._shown(masked))} is no term. {_BACKTICKS}") from None
        if not columns_of(expression):
            raise ValueError(f"{quoted(self._shown(masked))} names no column. {_BACKTICKS}")
        tight = re.sub(r" (\*\*|[*/]) ", r"\1", ast.unparse(node))
        is_whole = isinstance(node, ast.Name | ast.Call)
        return Factor(self._shown(tight if is_whole else f"({tight})"), expression, knots)

    def _shown(self, masked: str) -> str:
        def word(found: re.Match[str]) -> str:
            is_column, text = self._words[int(found[1])]
            return text if is_column else f'"{text}"'

        return re.sub(r"\b_(\d+)\b(?!\()", word, masked.replace("**", "^"))

    def _word(self, node: ast.expr) -> tuple[bool, str] | None:
        return self._words[int(node.id[1:])] if isinstance(node, ast.Name) else None

    def _expression(self, node: ast.expr) -> Expression:
        of = self._expression
        match node:
            case ast.Constant(int(number) | float(number)) if np.isfinite(float(number)):
                return float(number)
            case ast.Name() if (word := self._word(node)) and word[0]:
                return ["column", word[1]]
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return ["-" if isinstance(sign, ast.USub) else "+", 0.0, of(operand)]
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                return [_SIGNS[type(sign)], of(left), of(right)]
            case ast.Compare(left, signs, others) if {*map(type, signs)} <= _SIGNS.keys():
                pairs = zip(signs, pairwise([left, *others]), strict=True)
                return _joined("*", [self._compared(_SIGNS[type(s)], *its) for s, its in pairs])
            case ast.Call(ast.Name("I"), [inner], []):
                return of(inner)
            case ast.Call(ast.Name(name), given, []) if own := _FUNCTIONS.get(name):
                if OPERATIONS[own].nin == 1 == len(given):
                    return [own, of(given[0])]
                if OPERATIONS[own].nin == 2 <= len(given):
                    return _joined(own, list(map(of, given)))
        raise ValueError(
            f"{quoted(self._shown(ast.unparse(node)))} can't be in a term. A term may have "
            "columns, numbers, arithmetic, comparisons, I(), "
            f"{listed(f'{name}(x)' for name, its in OPERATIONS.items() if its.nin == 1)}, and "
            "pmin(x, y) and pmax(x, y). A glm also takes rcs(x, 4), with 3 to 7 knots"
        )

    def _compared(self, sign: str, left: ast.expr, right: ast.expr) -> Expression:
        column, word = self._word(left), self._word(right)
        if sign in ("==", "!=") and column and column[0]:
            level = word[1] if word and not word[0] else self._expression(right)
            if not isinstance(level, list):
                matches = ["is", column[1], level if isinstance(level, str) else f"{level:.15g}"]
                return matches if sign == "==" else ["-", 1.0, matches]
        return [sign, self._expression(left), self._expression(right)]


def _joined(operation: str, parts: list[Expression]) -> Expression:
    return reduce(lambda left, right: [operation, left, right], parts)
