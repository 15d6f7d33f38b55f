"""The `report` section."""

from heldout.config.base import Section, Text
from heldout.phrases import fold_name


class Report(Section):
    labels: dict[Text, Text | dict[Text, Text]] = {}
    """What [the calculator](commands.md#the-calculator) calls a column, as in `{pgr: Progesterone
    receptor}`, or its levels, as in `{sex: {1: male, 2: female}}`."""

    def of_column(self, name: str) -> str:
        return label if isinstance(label := self._given(name), str) else name

    def of_level(self, name: str, level: str, default: str | None = None) -> str:
        levels = given if isinstance(given := self._given(name), dict) else {}
        found = (label for key, label in levels.items() if fold_name(key) == fold_name(level))
        return next(found, default or level)

    def _given(self, name: str) -> str | dict[str, str] | None:
        found = (label for key, label in self.labels.items() if fold_name(key) == fold_name(name))
        return self.labels.get(name) or next(found, None)
