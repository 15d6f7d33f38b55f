"""model.json: all that a final model consists of. Its paths start at the folder that holds it."""

from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from heldout.config.models import Columns
from heldout.core.samples import Samples
from heldout.core.schema import Schema
from heldout.ensemble.record import Choices, Selection
from heldout.errors import HeldoutError
from heldout.serving.ranges import Range
from heldout.storage.files import sha256
from heldout.storage.layout import SplitKey
from heldout.storage.records import Record, Stored

MANIFEST = "model.json"


class Fit(Record):
    weights: str
    preprocessing: str
    columns: Columns
    share: float


class FinalMember(Record):
    split: SplitKey
    model: str
    seed: int
    kind: str
    has_dataset: bool
    """Whether the user's code makes its inputs. That code sees the IDs, and may open files."""
    fits: list[Fit]


class Inputs(Record):
    """How new rows are read, and what the training rows had."""

    columns: Schema
    reading: dict[str, Any]
    categories: dict[str, list[str]]
    ranges: dict[str, Range]
    never_missing: list[str]
    order: list[str] = []
    """The columns that the models take, as they stood in the table."""

    def as_samples(self) -> Samples:
        """Return what stands in for the study while rows are read: its columns' categories."""
        longest = max(map(len, self.categories.values()), default=0)
        words = {
            name: pa.array([*its, *[None] * (longest - len(its))], pa.string())
            for name, its in self.categories.items()
        }
        return Samples(pa.table(words), self.columns)


class Manifest(Stored):
    inputs: Inputs
    members: list[FinalMember]
    selections: list[Selection]
    """In the order of the splits."""
    choices: Choices
    """The threshold and the conformal bound for the mean of those splits."""
    files: dict[str, str]
    """The SHA-256 of the fits' files and of the user's."""
    own_files: list[str]
    code_folder: str = "."
    """Where the paths in the user's code start, and those in `own_files`."""

    @property
    def has_dataset(self) -> bool:
        return any(member.has_dataset for member in self.members)

    @classmethod
    def of_export(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise HeldoutError(f"{folder} holds no exported model. `heldout export` writes one.")
        manifest = cls.load(folder / MANIFEST)
        manifest.check_files(folder)
        return manifest

    def check_files(self, folder: Path) -> None:
        for name, was in self.files.items():
            if not (path := folder / name).is_file() or sha256(path) != was:
                how = "has changed" if path.exists() else "is gone"
                raise HeldoutError(f"{path} {how} since the export. Restore it, or export again.")
