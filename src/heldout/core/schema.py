"""What reading learned of a table: its columns' roles, types and spellings, and any warnings."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Literal, Self

import numpy as np

from heldout.core.task import AnyTask, Task
from heldout.errors import HeldoutError
from heldout.phrases import listed, only_if, quoted, some
from heldout.storage.records import Record

ColumnType = Literal["numeric", "date", "time-of-day", "categorical"]

ITEM = " includes "
MAX_IDS = 20
_SHOWN = 10


class Finding(Record):
    check: str
    level: Literal["error", "warning"] = "warning"
    count: int
    columns: list[str] = []
    ids: list[str] = []
    message: str
    """A warning's message goes into the reports, so it quotes no ID and no cell."""
    value: str = ""
    """The one value that it is about, if any."""
    examples: str = ""
    """A sentence that does, for the terminal and audit.json."""

    @property
    def with_examples(self) -> str:
        return f"{self.message} {self.examples}".rstrip()


def refuse_errors(findings: Iterable[Finding], where: str) -> None:
    """Stop at the findings that are errors."""
    messages = [finding.with_examples for finding in findings if finding.level == "error"]
    if messages:
        raise HeldoutError("\n".join([f"The audit failed ({where}):", *messages]))


class Form(Record):
    """A study stores one for each column that differs from these defaults."""

    unit: str = ""
    """What stood beside every number, such as % or $, and was dropped."""
    decimal: str = ""
    """A comma, or a point that stood in a file with semicolons."""
    thousands: str = ""
    """The marks that are no decimal mark in a number such as 1,234."""
    is_flag: bool = False
    """Whether its numbers are all 0 or 1, so that yes and no can stand for them."""
    date_order: str = ""
    """Such as "dmy", unless the dates were ISO dates."""
    offsets: list[int] | None = None
    """The offsets from UTC that its local times had, in minutes. With None, times become UTC."""
    items: list[str] | None = None
    """Of a column of lists: the items that have an input each."""
    item_separator: str = ""


def notes_on(forms: Mapping[str, Form]) -> Iterator[str]:
    """Say where the values that models get are not the cells as they stand."""
    if units := [f"{quoted(name)} ({form.unit})" for name, form in forms.items() if form.unit]:
        more = only_if(len(units) > _SHOWN, [f"{len(units) - _SHOWN:,} more"])
        yield f"Numbers are read without their unit in {listed([*units[:_SHOWN], *more])}."
    if lists := [name for name, form in forms.items() if form.items]:
        yield (
            f"The lists in {some(lists, _SHOWN)} give a 0/1 feature for each item. To take each "
            "cell as one category, list the column in data.categorical."
        )


class Schema(Record):
    """The roles and types of the columns."""

    task: AnyTask
    targets: list[str]
    event: str | None = None
    """Of a time to an event: the column that holds `event_word`, or else a word for censoring."""
    event_word: str | None = None
    competing: list[str] = []
    """Its words for competing events."""
    more_horizons: list[float] = []
    """They are no part of the task, so they make no look and no try."""
    weight: str | None = None
    id: str | None
    group: str | None
    split_column: str | None
    features: dict[str, ColumnType]
    forms: dict[str, Form] = {}
    """How the columns were written, by their names in the file."""
    column_labels: dict[str, str] = {}
    """What a Stata, SPSS or SAS file calls its columns."""
    text_labels: list[str] = []
    """The targets that a typed file, or a DataFrame, holds as text."""
    text: list[str] = []
    images: list[str] = []
    """These hold the SHA-256 of each file. `file_column` names the column with its path."""
    smiles: str | None = None
    """This column holds canonical SMILES, and the table then has `MOLECULE_COLUMNS` too."""
    invalid_smiles: Literal["error", "drop"] = "error"
    descriptors: list[str] = []
    unlabelled: int
    """Rows that were left out for having no label."""
    findings: list[Finding]

    @property
    def tasks(self) -> dict[str, Task]:
        """The task of each target, whether there is one or several."""
        return self.task.targets or {self.targets[0]: self.task}

    @property
    def labels(self) -> list[str]:
        return [*self.targets, *filter(None, [self.event])]

    @property
    def outcomes(self) -> list[str]:
        """The columns that make an `Outcome`. No model sees them in the rows that it predicts."""
        return [*self.labels, *filter(None, [self.weight])]

    @property
    def types(self) -> dict[str, str]:
        smiles = {self.smiles: "molecules"} if self.smiles else {}
        text, images = dict.fromkeys(self.text, "text"), dict.fromkeys(self.images, "image")
        return {**self.features, **text, **images, **smiles}

    @property
    def is_one_image(self) -> bool:
        """Whether a folder of images has all that a model needs."""
        return len(self.images) == 1 and self.inputs == self.images

    @property
    def inputs(self) -> list[str]:
        """Every column that a model may learn from."""
        return [*self.features, *self.text, *self.images, *filter(None, [self.smiles])]

    @property
    def lists(self) -> dict[str, str]:
        """For each feature that stands for an item, the column of lists that it comes from."""
        pairs = ((name, item) for name, form in self.forms.items() for item in form.items or [])
        return {item_column(name, item): name for name, item in pairs}

    @property
    def sources(self) -> list[str]:
        """The columns of a user's file that the inputs come from."""
        lists = self.lists
        return list(dict.fromkeys(lists.get(name, name) for name in self.inputs))

    def typed_classes(self, target: str) -> np.ndarray:
        """Return the classes as the study's table had them, or as pandas would read its file."""
        classes = self.tasks[target].classes
        if target not in self.text_labels:
            if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in classes):
                return np.array([int(name) for name in classes])
            if sorted(name.lower() for name in classes) == ["false", "true"]:
                return np.array([name.lower() == "true" for name in classes])
        return np.array(classes, object)

    def only(self, names: Collection[str] | None) -> Self:
        """Leave the other features out, if any are named. A list's items are read together."""
        if names is None:
            return self
        kept = {*names, *self.lists}
        features = {name: kind for name, kind in self.features.items() if name in kept}
        return self.model_copy(update={"features": features})


def item_column(name: str, item: str) -> str:
    """Name the 0/1 feature for one item of a column of lists."""
    return f"{name}{ITEM}{item}"


def file_column(name: str) -> str:
    """Name the column with the paths of a column of images. They start at the study's folder."""
    return f"{name} (file)"


def hash_column(name: str) -> str:
    """Name the column with the perceptual hashes of a column of images."""
    return f"{name} (perceptual hash)"
