"""What each job was asked to do, read and wrote.

Snakemake keeps its own record in .snakemake/, which a copy of a study may lack, and goes by
dates. Receipts lie in results/ and go by content.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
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


class Receipt(Record):
    recipe: Recipe
    inputs: dict[str, list[str]]
    """The paths under each name in the rule."""
    read: dict[str, str]
    """Each path's SHA-256."""
    written: dict[str, str]
    warnings: list[str] = []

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
    """Hashes files, each only once unless it is written again while this process lives."""

    def __init__(self) -> None:
        self._hashes: dict[tuple[str, int, int], str] = {}

    def hash_of(self, name: str) -> str | None:
        path = Path(name)
        if not path.exists():
            return None
        status = path.stat()
        key = name, status.st_size, status.st_ctime_ns
        if key not in self._hashes:
            self._hashes[key] = sha256(path)
        return self._hashes[key]

    def changed(self, files: Mapping[str, str]) -> Iterator[str]:
        return (name for name, recorded in files.items() if self.hash_of(name) != recorded)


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

    def put_dates_in_order(self) -> None:
        """Make no result older than its inputs, so that receipts alone decide what is stale.

        Snakemake can't be told to ignore dates, and `cp -r` or a download shuffles them.
        """
        inputs = {
            name: [file for file in receipt.read if file in self.writers]
            for path, receipt in self.receipts.items()
            if receipt
            for name in (str(path), *receipt.written)
        }
        dates: dict[str, int] = {}
        with suppress(CycleError):
            for name in TopologicalSorter(inputs).static_order():
                with suppress(OSError):  # Gone, or someone else's.
                    marker = Path(name, ".snakemake_timestamp")  # It holds a folder's date.
                    dated = marker if marker.exists() else Path(name)
                    own = dated.stat().st_mtime_ns
                    dates[name] = max([own, *(dates.get(file, 0) for file in inputs[name])])
                    if dates[name] > own:
                        os.utime(dated, ns=(dates[name], dates[name]))
