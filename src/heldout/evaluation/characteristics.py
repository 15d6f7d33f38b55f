"""characteristics.json: the rows behind one report, as Table 1 of a paper describes them."""

from typing import Literal

from heldout.storage.records import Record, Stored


class Distribution(Record):
    """One column, in one group of rows."""

    missing: int
    counts: dict[str, int] = {}
    numbers: dict[str, float] = {}
    """mean, sd, q1, median and q3."""
    ends: tuple[str, str] | None = None
    """The first and the last time of day or, of dates, their years or months."""


class Characteristic(Record):
    column: str
    is_target: bool
    shown_as: Literal["counts", "mean", "median", "ends"]
    is_whole: bool = False
    groups: list[Distribution]
    difference: float | None = None
    """Between the last two groups: the standardised mean difference, without its sign."""


class Contrast(Record):
    """Some groups of rows, side by side."""

    groups: list[tuple[str, int]]
    """The name of each, and its number of rows."""
    characteristics: list[Characteristic]


class Characteristics(Stored):
    by_outcome: Contrast
    against_development: Contrast | None
    """The rows that made the model beside those that test it, unless the two overlap."""
    parameters: dict[str, int]
    """How many coefficients each feature would have in a regression."""
