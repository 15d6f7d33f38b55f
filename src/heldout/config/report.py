"""The `report` section."""

import re
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import StringConstraints

from heldout.config.base import Section, Text
from heldout.phrases import fold_name

OUTCOME, _ITSELF = "outcome", "label"
_CODES = ("true", "false", "event", "present", "positive", "observed", "occurred", "uncensored")
_SINGULARS = {
    "people$": "person",
    "men$": "man",
    "children$": "child",
    "mice$": "mouse",
    "ies$": "y",
    "(?<=ch|sh|ss)es$|(?<=x)es$|s$": "",
}
_Noun = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Report(Section):
    title: Text | None = None
    """The heading of the report and of its Word file. Default: what is predicted."""
    rows: _Noun | tuple[_Noun, _Noun] = "rows"
    """What the rows are, in the plural, such as `patients`. If the singular is irregular, give
    both, as in `[fetus, fetuses]`."""
    time_unit: _Noun | None = None
    """The unit of a time to an event, in the plural, such as `years`."""
    labels: dict[Text, Text | dict[Text, Text]] = {}
    """What the report and the calculator call a column, as in `{pgr: Progesterone receptor}`, or
    its levels, as in `{sex: {1: male, 2: female}}`. Among levels, `label` names the column itself.
    `outcome` stands for the target or, with a time to an event, for `data.event`. Default: the
    column labels of a Stata, SPSS or SAS file."""

    @property
    def nouns(self) -> tuple[str, str]:
        """What one row is, and what several are."""
        return (_singular(self.rows), self.rows) if isinstance(self.rows, str) else self.rows

    def time(self, value: float) -> str:
        """Return "5 years", or "5" if the unit is not known."""
        unit = self.time_unit or ""
        return f"{value:g} {_singular(unit) if value == 1 else unit}".strip()

    def for_data(self, outcome: str, columns: Mapping[str, str]) -> Self:
        """Return it with folded keys. `columns` has each one's own label, or a blank."""
        merged = {fold_name(name): {_ITSELF: its} for name, its in columns.items() if its}
        is_a_column = OUTCOME in map(fold_name, columns)
        for key, given in self.labels.items():
            name = outcome if fold_name(key) == OUTCOME and not is_a_column else key
            words = {_ITSELF: given} if isinstance(given, str) else given
            merged.setdefault(fold_name(name), {}).update(
                {fold_name(level): label for level, label in words.items()}
            )
        return self.model_copy(update={"labels": merged})

    def of_column(self, name: str) -> str:
        return self.of_level(name, _ITSELF, name)

    def of_event(self, column: str, word: str, in_the_file: Mapping[str, str]) -> str:
        """Name an event by a label from the config, by its own word, or else by its column."""
        name = self.of_column(column)
        is_given = name not in (column, in_the_file.get(column))
        is_a_code = len(word) < 4 or not word[0].isalpha() or fold_name(word) in _CODES
        return self.of_level(column, word, name if is_given or is_a_code else word)

    def of_level(self, name: str, level: str, default: str | None = None) -> str:
        """It needs the keys of `for_data`."""
        given = self.labels.get(fold_name(name))
        return (isinstance(given, dict) and given.get(fold_name(level))) or default or level


def _singular(plural: str) -> str:
    forms = (re.sub(ending, its, plural) for ending, its in _SINGULARS.items())
    return next((form for form in forms if form != plural), plural)
