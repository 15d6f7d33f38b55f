"""The `data` section: the table, how to read it, and the roles of its columns."""

import codecs
import re
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from heldout.config.base import SPELLINGS, Keyword, Many, Name, Number, Section, Text, Whole, one_of
from heldout.core.task import TaskKind, task_for
from heldout.phrases import fold_name, quoted

# "None" and "-" are not here: they are often a class or a category.
MISSING = ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "#N/A"]
EVERY_COLUMN = "*"


def _by_folded_name(by_column: Mapping[str, list[str]]) -> dict[str, list[str]]:
    folded: dict[str, list[str]] = {}
    for name, words in by_column.items():
        folded.setdefault(fold_name(name), []).extend(words)
    return folded


class Dialect(Section):
    """How a file is written."""

    separator: str | None = None
    """The character between cells, or `tab`. Default: a comma, semicolon, tab or bar, as found."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Default: the one that the numbers show."""
    encoding: str = "utf-8"
    """The text encoding, such as `cp1252` or `utf-16`."""
    missing: Many[Text] | dict[Text, Many[Text]] = MISSING
    """Cells that mean "no value", besides blank ones. A list replaces the default, in every column.
    `{pressure: [-999]}` adds to it for one column, and there `"*"` names the list for all."""
    not_missing: dict[Text, Many[Text]] = {}
    """Values that look like codes for "no value" but are real, such as `{balance: [-999]}`."""
    date_format: str | None = None
    """How dates are written, such as `"%d/%m/%Y"`. Default: the one form that fits them all."""
    sheet: Text | None = None
    """The name of the sheet in a workbook, or of the data set in a SAS transport file. Default: the
    only one that has the target."""
    skip_rows: Annotated[Whole, Field(ge=0)] | None = None
    """Lines above the header. Default: titles are skipped."""
    columns: Annotated[list[Text], Field(min_length=1)] | None = None
    """Column names, for a file with no header."""
    transpose: bool = False
    """Whether each sample is a column, and the first column names the variables."""
    match_case: bool = False
    """Whether labels, categories and groups that differ only in letter case are different."""

    def missing_in(self, name: str | None) -> list[str]:
        """Return the words for "no value" in a column or, for None, in all of them."""
        if isinstance(self.missing, list):
            return self.missing
        return [*self.missing.get(EVERY_COLUMN, MISSING), *self.missing_only_in(name)]

    def missing_only_in(self, name: str | None) -> list[str]:
        return self._missing_by_column.get(fold_name(name), []) if name else []

    def not_missing_in(self, name: str) -> list[str]:
        return self._not_missing_by_column.get(fold_name(name), [])

    @cached_property
    def _missing_by_column(self) -> dict[str, list[str]]:
        return _by_folded_name(self.missing) if isinstance(self.missing, dict) else {}

    @cached_property
    def _not_missing_by_column(self) -> dict[str, list[str]]:
        return _by_folded_name(self.not_missing)

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        separator = "\t" if separator in ("tab", "\\t") else separator
        if separator is not None and not re.fullmatch(r"[\t !#-~]", separator):
            raise ValueError(f"found {quoted(separator)}. Give one character such as ;, or tab")
        return separator

    @field_validator("date_format")
    @classmethod
    def _has_directives(cls, form: str | None) -> str | None:
        if form is not None and "%" not in form:
            raise ValueError(f'found {quoted(form)}. Write it for strptime, such as "%d/%m/%Y"')
        return form

    @field_validator("missing", mode="wrap")
    @classmethod
    def _words(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        for words in given.values() if isinstance(given, dict) else [given]:
            for word in words if isinstance(words, list) else [words]:
                if word is None:
                    raise ValueError(
                        "YAML reads null, NULL and ~ as nothing. Put the word in quotes"
                    )
        return one_of(
            "a list of words, or {column: [words]}, with yes and no in quotes", given, validate
        )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)  # Some codecs, such as hex, are not for text.
            return codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"{quoted(encoding)} is not an encoding. Try cp1252") from None


class Data(Dialect):
    path: str | dict[str, str]
    """The table: CSV or TSV (also .gz), Parquet, xlsx, Stata, SPSS or SAS. Or a file per partition:
    `{train: a.csv, test: b.csv}`. Or a [folder of images](images.md)."""
    target: Text | Annotated[list[Text], Field(min_length=1)]
    """The column to predict. Rows without a label are left out and counted. A list predicts
    several binary or regression targets at once, and masks their blank labels."""
    task: Keyword[TaskKind]
    """What kind of target it is. It is never guessed."""
    event: Text | None = None
    """For [survival](survival.md), where `target` is a time: the column that says whether the
    event happened then (1), or the row was censored (0)."""
    horizon: Annotated[Number, Field(gt=0)] | None = None
    """For survival: the time, in the target's units, by which the risk is predicted."""
    more_horizons: Many[Annotated[Number, Field(gt=0)]] = []
    """[Earlier times](survival.md#several-horizons) by which the risk is predicted and scored too.
    They make no new look."""
    competing: Many[Text] = []
    """The codes in `event` of [events that preclude](survival.md#competing-risks) the `positive`
    one. With any, `task: survival` stands for `competing_risks`."""
    positive: bool | Text | None = None
    """The positive class of a binary task, or the word for an event. Not needed for 0/1,
    true/false or yes/no."""
    weight: Text | None = None
    """The column that says [how many members of the population](reading.md#sample-weights) each
    row stands for. It is never a feature."""
    id: Text | None = None
    """The column that names each row. Default: the row number, from 1."""
    features: Many[Text] | None = None
    """The columns to learn from. Default: every column that has no other role."""
    exclude: Many[Text] = []
    """Columns not to learn from."""
    categorical: Many[Text] = []
    """Columns whose numbers or dates are codes."""
    time_of_day: Many[Text] = []
    """Columns of times of day that could be numbers or dates, such as `14.45`."""
    lists: Many[Text] = []
    """Columns whose cells are lists, such as `fever;rash`. Most are found without this key."""
    text: Many[Text] = []
    """Columns of [free text](text.md), for a model's `text` or `dataset`. They stay as
    written."""
    images: Many[Text] = []
    """Columns of paths to [images](images.md), for a model's `images` or `dataset`."""
    smiles: Text | None = None
    """The column of molecules. Other columns are then features only if `features` lists them."""
    invalid_smiles: Keyword[Literal["error", "drop"]] = "error"
    """What to do with rows whose SMILES doesn't parse."""
    external: dict[Name, str] = {}
    """Further test sets, as `name: file` or `name: folder`. `final` scores them; adding one
    trains nothing."""

    @model_validator(mode="before")
    @classmethod
    def _competing_names_the_task(cls, given: Any) -> Any:
        is_survival = (
            isinstance(given, dict) and str(given.get("task")).strip().lower() == "survival"
        )
        if is_survival and given.get("competing") not in (None, []):
            return given | {"task": "competing_risks"}
        return given

    @field_validator("more_horizons", "competing")
    @classmethod
    def _each_once(cls, given: list[Any]) -> list[Any]:
        return sorted(set(given))

    @field_validator("positive", mode="before")
    @classmethod
    def _one_class(cls, positive: Any) -> Any:
        if isinstance(positive, list | dict):
            raise ValueError(f"found {quoted(positive)}. Give one class")
        return str(positive) if type(positive) in (int, float) else positive

    @field_validator("features", "exclude", "categorical", "time_of_day", "lists", "text", "images")
    @classmethod
    def _order_has_no_meaning(cls, names: list[str] | None) -> list[str] | None:
        return names and sorted(names)

    @field_validator("target", mode="wrap")
    @classmethod
    def _one_or_several(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if not isinstance(given, list):
            return validate(given)
        names = sorted(set(one_of("a column, or a list of columns", given, validate)))
        return names if len(names) > 1 else names[0]

    @field_validator("path", mode="before")
    @classmethod
    def _by_partition(cls, path: Any) -> Any:
        if isinstance(path, str) and path:
            return path
        if isinstance(path, dict):
            files = {SPELLINGS.get(str(key).lower(), "?"): file for key, file in path.items()}
            is_enough = "test" in files and len(files) > 1 and not files.keys() & {"?", "unused"}
            if len(files) == len(path) and is_enough:
                return dict(sorted(files.items()))
        raise ValueError(
            "give one file, or one each for train, test and, if you have it, validation"
        )

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.features is not None and self.exclude:
            raise ValueError("give features or exclude, not both")
        for one, other in [
            *combinations(("categorical", "time_of_day", "lists"), 2),
            ("text", "images"),
        ]:
            if both := sorted({*getattr(self, one)} & {*getattr(self, other)}):
                raise ValueError(f"list {quoted(both[0])} under {one} or {other}, not both")
        task = task_for(self.task)
        for key, given in (("event", self.event), ("horizon", self.horizon)):
            if task.has_events and given is None:
                raise ValueError(
                    f"a {self.task} task needs `{key}`. `heldout init --event` writes it"
                )
            if given is not None and not task.has_events:
                raise ValueError(f"{key} is for `task: survival`, and the task is {self.task}")
        if (self.task == "competing_risks") != bool(self.competing):
            raise ValueError(
                "competing risks need `task: survival`, and their codes in `competing`"
            )
        if any(time >= (self.horizon or 0) for time in self.more_horizons):
            raise ValueError("more_horizons must be earlier than a survival task's `horizon`")
        if task.has_events and len(self.targets) > 1:
            raise ValueError("a survival task has one target, the time. Name the other under event")
        if self.positive is not None and not (task.has_threshold or task.has_events):
            raise ValueError(f"positive is for binary tasks, and the task is {self.task}")
        if len(self.targets) > 1 and task.has_an_output_per_class:
            raise ValueError("several targets must be binary or regression. Use a study for each")
        if self.invalid_smiles != "error" and self.smiles is None:
            raise ValueError("invalid_smiles needs data.smiles")
        return self

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else self.target

    @property
    def outcomes(self) -> list[str]:
        """The columns that make the labels and their weights."""
        return [*self.targets, *filter(None, [self.event, self.weight])]

    @property
    def files(self) -> list[str]:
        return [self.path] if isinstance(self.path, str) else list(self.path.values())
