"""What each job was asked to do, read and wrote.

Snakemake keeps its own record in .snakemake/, which a copy of a study may lack, and goes by
dates. Receipts lie among the results, and go by content.
"""

import math
import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from heldout.phrases import listed
from heldout.storage.files import read_json, sha256, statuses, write_json
from heldout.storage.layout import JobKey, Layout
from heldout.storage.migrate import LaterFormatError
from heldout.storage.records import Record


class Recipe(Record):
    """All that decides a job's results, besides its input files."""

    stage: str
    wildcards: JobKey
    settings: dict[str, Any]
    code: str
    libraries: dict[str, str]
    """Their versions. The job fills these in, since it may run in an environment of its own."""


class Receipt(Record):
    recipe: Recipe
    inputs: dict[str, list[str]]
    """The paths under each name in the rule."""
    read: dict[str, str]
    """Each path's SHA-256."""
    written: dict[str, str]
    warnings: list[str] = []
    site_packages: str | None = None
    """Where the job's libraries were installed."""
    ledger: dict[str, str] = {}
    """For a look that the job counted, a digest of the ledger's lines that bear on it."""
    listed: list[str] = []
    """The folders of images among `read`, which has only a digest of their images' names."""
    images: dict[str, str] = {}
    """Each image's SHA-256, then a space and the `stamp_of` its file if that can be trusted."""
    age: int = Field(0, exclude=True)
    """Above 0 if it was upgraded. Of two receipts for one file, the younger counts."""
    defaults: dict[str, Any] = Field({}, exclude=True)
    """The config's defaults when it was written, where they are now others."""

    @property
    def imported(self) -> dict[str, str]:
        """The user's modules that the job ran, beyond its inputs and the folders among them."""
        named = [Path(name).resolve() for names in self.inputs.values() for name in names]
        own = {name: was for name, was in self.read.items() if not is_result(name)}
        return {
            n: was
            for n, was in own.items()
            if not any(map(Path(n).resolve().is_relative_to, named))
        }

    def other_images(self, root: Path) -> Iterator[tuple[str, bool]]:
        """Yield each image that is not as it was, and whether it is there."""
        for name, was in self.images.items():
            content, _, stamp = was.partition(" ")
            if not (now := stamp_of(name if name.startswith("/") else f"{root}/{name}")):
                yield name, False
            elif now != stamp and _hash_at((root / name).absolute(), now) != content:
                yield name, True

    def holds_for(self, read: Mapping[str, str]) -> bool:
        """Say whether its job read these files too, and all that it read and wrote is unchanged."""
        files = (self.read | self.written).items()
        return read.items() <= self.read.items() and all(
            current_hash(Path(n)) == h for n, h in files
        )

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json"))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """Return None for a missing or unreadable receipt, which vouches for nothing."""
        try:
            return cls.model_validate(read_json(path))
        except LaterFormatError:
            raise
        except (FileNotFoundError, KeyError, ValueError):
            return None


class Trail:
    """The receipts on disk, linked from each file to the job that wrote it."""

    def __init__(self, layout: Layout) -> None:
        found = {path: Receipt.load(path) for path in sorted(layout.receipts.rglob("*.json"))}
        self.damaged = [path for path, receipt in found.items() if not receipt]
        oldest_first = sorted(filter(None, found.values()), key=lambda receipt: -receipt.age)
        self.writers: dict[str, Receipt] = {}
        for receipt in oldest_first:
            for name, was in receipt.written.items():
                # With other settings, another job may have come to write the same file.
                rival = self.writers.setdefault(name, receipt).written[name]
                if rival == was or rival != current_hash(layout.root / name):
                    self.writers[name] = receipt
        self.receipts = list({id(receipt): receipt for receipt in self.writers.values()}.values())

    def upstream_of(self, files: Iterable[str | Path]) -> tuple[list[Receipt], list[str]]:
        """Return the receipts that results rest on, and the results among them that have none."""
        receipts, unaccounted = [], []
        queue, seen = list(map(str, files)), set()
        for name in queue:
            if name in seen:
                continue
            seen.add(name)
            if receipt := self.writers.get(name):
                receipts.append(receipt)
                seen.update(receipt.written)
                queue += receipt.read
            elif is_result(name):
                unaccounted.append(name)
        return receipts, unaccounted


def results_among(outputs: Mapping[str, list[str]]) -> list[str]:
    return [file for name, files in outputs.items() if name != "receipt" for file in files]


def is_result(name: str) -> bool:
    return Path(name).is_relative_to(Layout().folder)


def stamp_of(path: str, before: float = math.inf) -> str:
    """Return what no edit leaves as it is, or nothing unless the file last changed `before` then.

    Unlike its date, no program can set a file's ctime back.
    """
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path takes longer to make)
    except OSError:
        return ""
    stamp = f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}"
    return stamp if status.st_ctime < before else ""


def current_hash(path: Path) -> str | None:
    """Hash a file or a folder, only once unless it is written again while this process lives."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    inside = statuses(path) if stat.S_ISDIR(status.st_mode) else ()
    return _hash_at(path.absolute(), tuple(each.st_ctime_ns for each in (status, *inside)))


@cache
def _hash_at(path: Path, dates: object) -> str:
    return sha256(path)


def warnings_in(receipts: Iterable[Receipt]) -> list[str]:
    """Return each warning once, after the models whose jobs gave it."""
    models: dict[str, set[str]] = defaultdict(set)
    for receipt in receipts:
        for warning in receipt.warnings:
            models[warning].update(filter(None, [receipt.recipe.wildcards.model]))
    return [
        (f"Model{'s' * (len(its) > 1)} {listed(sorted(its))}: " if its else "") + warning
        for warning, its in sorted(models.items())
    ]
