"""What each job was asked to do, read and wrote.

Snakemake keeps its own record in .snakemake/, which a copy of a study may lack, and goes by
dates. Receipts lie in results/ and go by content.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from heldout.files import RESULTS, read_json, sha256, write_json
from heldout.records import Record

RECEIPTS = RESULTS / "receipts"


class Recipe(Record):
    """All that decides a job's results, besides its input files."""

    stage: str
    wildcards: dict[str, str]
    settings: dict[str, Any]
    code: str
    libraries: dict[str, str]


class Fingerprint(Record):
    sha256: str
    stamp: tuple[int, int] | None
    """The size and date, which spare heldout's own files a second hashing."""

    @classmethod
    def of(cls, path: Path) -> Self:
        # A user's file can get new bytes under its old date, so it is hashed every time.
        stamp = _stamp(path) if path.is_relative_to(RESULTS) else None
        return cls(stamp=stamp, sha256=sha256(path))


class Receipt(Record):
    recipe: Recipe
    inputs: dict[str, list[str]]
    """The paths under each name in the rule."""
    read: dict[str, Fingerprint]
    written: dict[str, Fingerprint]

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json"))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """Return None for a missing or unreadable receipt, which vouches for nothing."""
        try:
            return cls.model_validate(read_json(path))
        except (FileNotFoundError, ValueError):
            return None


class Disk:
    """Tells which files no longer have their fingerprint, and hashes each at most once."""

    def __init__(self) -> None:
        self._hashes: dict[tuple[str, tuple[int, int]], str] = {}

    def changed(self, files: Mapping[str, Fingerprint]) -> Iterator[str]:
        for name, recorded in files.items():
            path = Path(name)
            if not path.is_file():
                yield name
                continue
            key = name, _stamp(path)
            if key not in self._hashes:
                self._hashes[key] = recorded.sha256 if key[1] == recorded.stamp else sha256(path)
            if self._hashes[key] != recorded.sha256:
                yield name


class Trail:
    """The receipts on disk, linked from each file to the job that wrote it."""

    def __init__(self) -> None:
        self.receipts = {path: Receipt.load(path) for path in sorted(RECEIPTS.rglob("*.json"))}
        self.writers = {
            name: receipt
            for receipt in self.receipts.values()
            if receipt
            for name in receipt.written
        }

    def behind(self, files: Iterable[str]) -> tuple[list[Receipt], list[str]]:
        """Return the receipts that results rest on, and the results among them that have none."""
        receipts, unaccounted = [], []
        queue, seen = list(files), set()
        for name in queue:
            if name in seen:
                continue
            seen.add(name)
            if receipt := self.writers.get(name):
                receipts.append(receipt)
                seen.update(receipt.written)
                queue += receipt.read
            elif Path(name).is_relative_to(RESULTS):
                unaccounted.append(name)
        return receipts, unaccounted


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
