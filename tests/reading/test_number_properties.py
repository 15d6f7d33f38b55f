"""A number is read as Python's formatting wrote it, or refused. It is never another number."""

from contextlib import suppress
from decimal import Decimal

from hypothesis import assume, given
from hypothesis import strategies as st

from heldout.errors import HeldoutError
from tests.support.properties import seeded

DECIMALS = st.builds(
    lambda digits, places: Decimal(digits).scaleb(-places),
    st.integers(-(10**6), 10**6) | st.integers(-(10**20), 10**20),
    st.sampled_from([0, 1, 2, 3, 3, 6]),
)
FLOATS = (
    st.floats(allow_subnormal=False, allow_nan=False, allow_infinity=False).map(repr).map(Decimal)
)
SEPARATORS = st.sampled_from("\t;|")


@st.composite
def columns(draw):
    """Return numbers, their cells in one spelling, and its decimal and thousands marks."""
    decimal = draw(st.sampled_from(".,"))
    other = "," if decimal == "." else "."
    thousands = draw(st.sampled_from(["", other, other, *" \u00a0\u202f'\u2019"]))
    form = draw(st.sampled_from([",f", ",f", "+,f", "e", "E"]))
    numbers = draw(st.lists(DECIMALS if "f" in form else DECIMALS | FLOATS, min_size=2, max_size=6))
    minus = draw(st.sampled_from("-\u2212"))
    marks = str.maketrans({".": decimal, ",": thousands})
    cells = [format(number, form).translate(marks) for number in numbers]
    cells = [minus + cell[1:] if cell[0] == "-" else cell for cell in cells]
    return list(map(float, numbers)), cells, decimal, thousands


@seeded
@given(columns(), SEPARATORS)
def test_with_the_decimal_key_every_spelling_is_read(read_column, column, separator):
    numbers, cells, decimal, _ = column
    assert read_column(cells, separator, decimal=decimal) == numbers


@seeded
@given(columns(), SEPARATORS)
def test_without_the_key_a_spelling_is_read_or_refused(read_column, column, separator):
    numbers, cells, _, thousands = column
    # As docs/reading.md says, 1.234 has a decimal point unless something in the file denies it.
    is_denied = separator == ";" or any("," in cell or cell.count(".") > 1 for cell in cells)
    assume(thousands != "." or is_denied)
    with suppress(HeldoutError):
        assert read_column(cells, separator) == numbers
