"""What a term's text means, and that none of it is run."""

import json

import numpy as np
import pyarrow as pa
import pytest

from heldout.models.formulas.syntax import equation_term, formula_terms
from heldout.models.formulas.values import bound, values_of

A, B = np.array([1.0, 4, 9, np.nan]), np.array([2.0, 0, 1, 1])
ROWS = pa.table(
    {
        "a": pa.array(A, from_pandas=True),
        "Body Mass": B,
        "class": B,
        "x.1": B,
        "size": ["<=20", "20-50", ">50", "1:2"],
    }
)
KINDS = dict.fromkeys(ROWS.column_names, "numeric") | {"size": "categorical"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I(2 * A^2 + 1)", 2 * A**2 + 1),
        ("I(-a**-0.5)", -(A**-0.5)),
        ("log2(a):log10 (a):sqrt(a)", np.log2(A) * np.log10(A) * A**0.5),
        ("exp(abs(`body mass` - 1e0))", np.exp(abs(B - 1))),
        ("pmax(a - 2, class, 1.5)^3", np.maximum(np.maximum(A - 2, B), 1.5) ** 3),
        ("min(x.1, 1)", np.minimum(B, 1)),
        ("I(1 < a <= 4)", [0, 1, 0, np.nan]),
        ("a>=4", [0, 1, 1, np.nan]),
        ("I(a^0)", [1, 1, 1, np.nan]),
        ("size=<=20", [1, 0, 0, 0]),
        ("size=>50", [0, 0, 1, 0]),
        ("Size = 20-50 : a", [0, 4, 0, np.nan]),
        ("size=`1:2`", [0, 0, 0, 1]),
        ("I(size != '1:2'):body mass=2", [1, 0, 0, 0]),
        ("class=yes", [0, 0, 1, 1]),
    ],
)
def test_a_term_has_the_value_that_r_would_give_it(text, expected):
    factors = [bound(factor.expression, KINDS, "") for factor in equation_term(text)]
    values = [values_of(factor, ROWS, text) for factor in json.loads(json.dumps(factors))]
    np.testing.assert_allclose(np.prod(values, axis=0), expected)


@pytest.mark.parametrize("parse", [equation_term, formula_terms])
@pytest.mark.parametrize(
    "text",
    [
        "open('made', 'w')",
        "I(a + __import__('pathlib').Path('made').touch())",
        "np.log(a)",
        "I([a for a in b])",
        "I(a if b else 1)",
        "log(a, 10)",
        "max(a)",
        "I(a + 'b')",
        "I(a # b\n)",
        "I(a * 1e999)",
        "rcs(a, 9)",
        "log(2)",
        "body mass",
        "a:",
        "log(a",
        "",
        pytest.param("I(" + "-" * 5000 + "a)", id="deep"),
    ],
)
def test_anything_else_is_refused_and_not_run(parse, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"term|formula|column"):
        parse(text)
    assert not list(tmp_path.iterdir())


def test_a_formula_expands_as_in_r():
    terms = formula_terms("~ (a + `b c` + log( d ))^2 - a:`b c` + I(e / 10)")
    names = [":".join(factor.name for factor in term) for term in terms]
    assert names == ["a", "b c", "log(d)", "(e/10)", "a:log(d)", "b c:log(d)"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ a", "only what follows the ~"),
        ("a - 1", "has an intercept"),
        (". + a", "Name each column"),
        *(
            (text, "goes in I")
            for text in ("a + a^2", "a - 50", "a + log(b + 1)**2", "(a)^2", "a/b")
        ),
    ],
)
def test_a_formula_that_a_glm_cant_fit_says_why(text, message):
    with pytest.raises(ValueError, match=message):
        formula_terms(text)


def test_a_power_of_a_sum_crosses_its_terms():
    terms = formula_terms("(a + log((b - 1) / 2))^2")
    assert list(map(len, terms)) == [1, 1, 2]
