"""A study's frozen ensemble, or its refit's, found by its receipts and checked against them."""

from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pyarrow as pa

from heldout.config.models import Columns
from heldout.config.select import Select
from heldout.data.study import StudyRecord
from heldout.errors import HeldoutError
from heldout.learners.predicting import StoredFit, StoredMember
from heldout.phrases import quoted
from heldout.predictions.members import Member
from heldout.selection.grid import stored_fits
from heldout.selection.pooling import pool_files
from heldout.selection.record import Choices, Selection
from heldout.storage.layout import REFIT, Layout, SplitKey
from heldout.workflow.receipts import Disk, Receipt, Trail

_NAMES = Layout()


@dataclass(frozen=True)
class FrozenMember:
    root: Path
    split: SplitKey
    model: str
    seed: int
    kind: str
    fits: list[StoredFit]

    def predict(self, rows: pa.Table, device: str, threads: int) -> Member:
        stored = StoredMember(self.kind, self.fits, device, threads)
        with chdir(self.root):  # The paths in a user's model start there.
            predictions = stored.predict(rows)
        return Member(self.split, self.model, self.seed, predictions)


class Frozen:
    """A finished study. Nothing comes from its config, which may have moved on."""

    def __init__(self, layout: Layout) -> None:
        self._root, self._trail, self._disk = layout.root, Trail(layout), Disk(layout)
        summary, writers = str(_NAMES.set("validation").summary), self._trail.writers
        if summary not in writers:
            raise HeldoutError(
                f"{self._root} holds no finished study. Run snakemake there first, or give -d."
            )
        self._config = StudyRecord.load(self.checked(_NAMES.study)).config
        self._all_splits = range(len(writers[summary].inputs["selections"]))
        self._splits: Sequence[SplitKey] = [REFIT] if self._config.split.refit else self._all_splits
        selections = [str(_NAMES.split(split).selection) for split in self._splits]
        if self._config.split.refit and selections[0] not in writers:
            raise HeldoutError(
                "The final model learns from the test rows too, so it is fitted only once they "
                "are opened. Run snakemake with the target `final`."
            )
        receipts, unaccounted = self._trail.upstream_of([summary, *selections])
        for name in unaccounted:
            raise _out_of_date(f"{name} has no receipt")
        for receipt in receipts:
            for name, was in receipt.read.items():
                if name in writers and writers[name].written[name] != was:
                    raise _out_of_date(f"{name} is newer than the choices that rest on it")
        self.selections = list(map(self.checked, selections))

    def receipt(self, path: Path | str) -> Receipt:
        return self._trail.writers[self._name(path)]

    def checked(self, path: Path | str) -> Path:
        """Return a result's path, if the file is still what its job wrote."""
        name = self._name(path)
        self._require({name: self.receipt(name).written[name]})
        return self._root / name

    def members(self) -> Iterator[FrozenMember]:
        """Yield the members that have any weight in their split's ensemble."""
        for split, selection in zip(self._splits, self.selections, strict=True):
            shares = Selection.load(selection).weights
            for made in map(self.receipt, self.receipt(selection).inputs["members"]):
                if shares[str(made.recipe.wildcards.model)]:
                    yield self._member(split, made)

    def choices(self) -> Choices:
        """Return the threshold and the conformal bound that an external set would get."""
        first, splits = self.selections[0], self._splits
        if len(splits) == 1:
            return Selection.load(first)
        return pool_files(
            Select(**self.receipt(first).recipe.settings["select"]),
            self.checked(_NAMES.samples),
            [self.checked(_NAMES.split(split).assignment) for split in splits],
            self.selections,
            [self.checked(_NAMES.scored("validation", split).ensemble) for split in splits],
        )

    def sources(self) -> list[Path]:
        """Return every file that a job read, or that the recorded config names as data."""
        named, splits = [*self._config.data.external.values()], [*self._all_splits, *self._splits]
        for model, split in product(self._config.imported().values(), splits):
            named += (model.file("test", split, name) for name in (None, *model.external))
        read = (name for made in self._trail.receipts for name in made.read)
        return [
            self._root / name
            for name in {*named, *read, str(_NAMES.ledger)} - self._trail.writers.keys()
        ]

    def _member(self, split: SplitKey, predicting: Receipt) -> FrozenMember:
        job, inputs = predicting.recipe.wildcards, predicting.inputs
        if "weights" not in inputs:
            raise HeldoutError(
                f"The model {quoted(job.model)} is another tool's predictions, so heldout "
                "can't apply it to new rows. Give it weight 0 in select.weights."
            )
        for name in inputs["grid"]:
            self.checked(name)
        recorded = predicting.recipe.settings.get("columns", {})
        columns = {candidate: Columns(**its) for candidate, its in recorded.items()}
        fits = stored_fits(lambda role: [self._root / name for name in inputs[role]], columns)
        for fit in fits:
            self.checked(fit.preprocessing)
            training = self.receipt(self.checked(fit.weights))
            self._require(self._users_files(training))
        kind = training.recipe.settings["model"]["kind"]
        return FrozenMember(self._root, split, str(job.model), job.seed or 0, kind, fits)

    def _users_files(self, training: Receipt) -> dict[str, str]:
        """Return a model's code, and its watched files unless a copy of the study left them out.

        Watched folders are not checked: new rows' images would be added to one.
        """
        return {
            name: was
            for name, was in training.read.items()
            if name not in self._trail.writers
            and (name.endswith(".py") or (self._root / name).is_file())
        }

    def _name(self, path: Path | str) -> str:
        return str((self._root / path).relative_to(self._root))

    def _require(self, files: dict[str, str]) -> None:
        for name in self._disk.changed(files):
            how = "has changed" if (self._root / name).exists() else "is gone"
            raise _out_of_date(f"{name} {how} since the study ran")


def _out_of_date(cause: str) -> HeldoutError:
    return HeldoutError(f"{cause}. Restore the file, or run the study again.")
