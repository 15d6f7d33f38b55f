"""What reading learned of a table: its columns' roles, types and spellings, and any warnings."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from heldout.errors import HeldoutError
from heldout.phrases import listed, only_if, quoted, some
from heldout.storage.records import Record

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
