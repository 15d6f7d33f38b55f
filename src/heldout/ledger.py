"""test-ledger.jsonl: a line for every look at a test set, written before it is scored."""

import json
import os
from pathlib import Path
from typing import Any

from filelock import FileLock

from heldout.errors import HeldoutError
from heldout.files import FORMAT, check_format, replacing
from heldout.records import Record

LEDGER = Path("test-ledger.jsonl")


class Look(Record):
    look: str
    """A digest of all that decides the predictions. The same digest again is the same look."""
    opened: str
    targets: list[str]
    external: str | None
    """The name of the external set, or None for the study's own test rows."""
    rows: int
    rows_sha256: str
    choices: dict[str, Any]
    ids: list[str] | None
    """None without `data.id`, because row numbers don't tell whether rows differ."""

    def overlaps(self, other: "Look") -> bool:
        if set(self.targets).isdisjoint(other.targets):
            return False
        if self.rows_sha256 == other.rows_sha256:
            return True
        if self.ids is not None and other.ids is not None:
            return not set(self.ids).isdisjoint(other.ids)
        return self.external == other.external


def read_ledger(path: Path) -> list[Look]:
    looks = []
    lines = path.read_bytes().splitlines() if path.exists() else []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            content = dict(json.loads(line))
            check_format(content, path)
            looks.append(Look.model_validate(content))
        except HeldoutError:
            raise
        except (ValueError, TypeError):
            raise HeldoutError(
                f"Line {number} of {path} is damaged, so the looks can't be counted. "
                "Restore the file from version control or a backup."
            ) from None
    return looks


def record_look(path: Path, look: Look) -> int:
    """Add a look unless it is there, and return how many looks, itself included, overlap it."""
    with FileLock(f"{path}.lock"):
        looks = read_ledger(path)
        if all(earlier.look != look.look for earlier in looks):
            _append(path, json.dumps({"format": FORMAT, **look.model_dump()}))
    return count_looks(looks, look)


def count_looks(looks: list[Look], look: Look) -> int:
    return len({look.look} | {other.look for other in looks if other.overlaps(look)})


def _append(path: Path, line: str) -> None:
    """Replace the file with a longer copy, so that a kill or a full disk can't tear a line."""
    earlier = path.read_bytes() if path.exists() else b""
    if earlier and not earlier.endswith(b"\n"):
        earlier += b"\n"
    with replacing(path.resolve()) as scratch, scratch.open("wb") as file:
        file.write(earlier + line.encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
