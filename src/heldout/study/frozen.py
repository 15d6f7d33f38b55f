"""A study's frozen ensemble, or its refit's, found by its receipts and checked against them."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.config.kinds import of_its_kind
from heldout.config.models import Columns
from heldout.config.select import Select
from heldout.core.samples import SamplesFile
from heldout.ensemble.grid import stored_fits
from heldout.ensemble.pooling import pool_files
from heldout.ensemble.record import Choices, Selection
from heldout.errors import HeldoutError
from heldout.phrases import quoted
from heldout.reading.study_record import StudyRecord
from heldout.serving.manifest import FinalMember, Fit, Manifest
from heldout.serving.training_rows import describe_inputs
from heldout.splits.assignment import Assignment
from heldout.storage.layout import REFIT, Layout, SplitKey
from heldout.storage.records import requirements
from heldout.study.changes import IGNORED_WHEN_PREDICTING
from heldout.study.receipts import Disk, Receipt, Trail
from heldout.study.study import Study

_NAMES = Layout()
_TRIAL_ROWS = 200
_BARE: dict[str, object] = {"evidence": {}, "grids": {}, "warnings": []}
"""What a selection loses in a manifest, since no prediction rests on it."""


class Frozen:
    """A finished study. It is refused if its config or its table is there, and has moved on."""

    def __init__(self, layout: Layout) -> None:
        self._root, self._trail, self._disk = layout.root, Trail(layout), Disk(layout)
        summary, writers = str(_NAMES.set("validation").summary), self._trail.writers
        if summary not in writers:
            raise HeldoutError(
                f"{self._root} holds no finished study. Run snakemake there first, or give -d."
            )
        Study(layout.root).require("validation", ignoring=IGNORED_WHEN_PREDICTING)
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

    def manifest(self) -> Manifest:
        """Describe the final model. Every file in it is what the study's jobs wrote or ran."""
        members, fits, files, own = [], [], dict[str, str](), dict[str, str]()
        for split, predicting in self._with_weight():
            members.append(member := self._member(split, predicting))
            for fit in member.fits:
                training = self.receipt(fit.weights)
                own |= self._users_files(training)
                files |= {n: self.receipt(n).written[n] for n in (fit.weights, fit.preprocessing)}
                model = of_its_kind(training.recipe.settings["model"])
                # A glm reads the rows too, but pools rare categories as the preprocessing does.
                fits.append((fit, model.reads_rows and model.kind != "glm"))
        files |= {self._name(path): self._disk.hash_of(str(path)) or "" for path in self.selections}
        samples = self.checked(_NAMES.samples)
        data = self.receipt(samples).recipe.settings["data"]
        # A fit that made its own validation predictions went on to learn from those rows.
        is_whole = all("out_of_fold" in made.inputs for _, made in self._with_weight())
        learned = ["train", "validation"] if is_whole else ["train"]
        return Manifest(
            inputs=describe_inputs(self._root, samples, self._assignments(), data, fits, learned),
            members=members,
            selections=[Selection.load(path).model_copy(update=_BARE) for path in self.selections],
            choices=Choices(**self._choices().model_dump() | {"evidence": {}}),
            files=files | own,
            own_files=sorted(own),
        )

    def some_rows(self) -> pa.Table:
        """Return some typed training rows, to try a model on."""
        stored = SamplesFile(self.checked(_NAMES.samples))
        is_training = Assignment.load(self._assignments()[0], stored.load([])).rows("train")
        return stored.load(rows=is_training & (np.cumsum(is_training) <= _TRIAL_ROWS)).table

    def requirements(self) -> list[str]:
        """Return what pip takes to install the versions that read the data and trained on it."""
        receipts, _ = self._trail.upstream_of(map(self._name, self.selections))
        jobs = (made.recipe for made in receipts if made.recipe.stage in ("read", "train"))
        pins = set(requirements(["heldout"]))
        for library, version in {pair for job in jobs for pair in job.libraries.items()}:
            (name, *_) = [*requirements([library]), library][0].split("==")
            pins.add(f"{name}=={version.partition('+')[0]}")  # No index has torch's "+cpu".
        return sorted(pins)

    def data_files(self) -> list[Path]:
        data = self._config.data
        return [self._root / name for name in (*data.files, *data.external.values())]

    def _assignments(self) -> list[Path]:
        return [self.checked(_NAMES.split(split).assignment) for split in self._splits]

    def _with_weight(self) -> Iterator[tuple[SplitKey, Receipt]]:
        """Yield the predicting job of each member that has any weight in its split's ensemble."""
        for split, selection in zip(self._splits, self.selections, strict=True):
            shares = Selection.load(selection).weights
            for made in map(self.receipt, self.receipt(selection).inputs["members"]):
                if shares[str(made.recipe.wildcards.model)]:
                    yield split, made

    def _choices(self) -> Choices:
        """Return the threshold and the conformal bound that an external set would get."""
        first, splits = self.selections[0], self._splits
        if len(splits) == 1:
            return Selection.load(first)
        return pool_files(
            Select(**self.receipt(first).recipe.settings["select"]),
            self.checked(_NAMES.samples),
            self._assignments(),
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

    def _member(self, split: SplitKey, predicting: Receipt) -> FinalMember:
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
        stored = stored_fits(lambda role: [self._root / name for name in inputs[role]], columns)
        fits = [
            Fit(
                weights=self._name(self.checked(fit.weights)),
                preprocessing=self._name(self.checked(fit.preprocessing)),
                columns=fit.columns,
                share=fit.share,
            )
            for fit in stored
        ]
        models = [self.receipt(fit.weights).recipe.settings["model"] for fit in fits]
        return FinalMember(
            split=split,
            model=str(job.model),
            seed=job.seed or 0,
            kind=models[0]["kind"],
            has_dataset=any(model.get("dataset") for model in models),
            fits=fits,
        )

    def _users_files(self, job: Receipt) -> dict[str, str]:
        """Return a model's code, and its watched files unless a copy of the study left them out.

        Watched folders are not checked: new rows' images would be added to one.
        """
        files = {
            name: was
            for name, was in job.read.items()
            if name not in self._trail.writers
            and (name.endswith(".py") or (self._root / name).is_file())
        }
        self._require(files)
        return files

    def _name(self, path: Path | str) -> str:
        return str((self._root / path).relative_to(self._root))

    def _require(self, files: dict[str, str]) -> None:
        for name in self._disk.changed(files):
            how = "has changed" if (self._root / name).exists() else "is gone"
            raise _out_of_date(f"{name} {how} since the study ran")


def _out_of_date(cause: str) -> HeldoutError:
    return HeldoutError(f"{cause}. Restore the file, or run the study again.")
