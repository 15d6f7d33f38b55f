"""Something that reading or auditing the data has to tell the user."""

from collections.abc import Iterable
from typing import Literal

from heldout.errors import HeldoutError
from heldout.storage.records import Record

MAX_IDS = 20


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
