"""A study's frozen ensemble, found by its receipts and checked against them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from heldout.config.models import ImportedPredictions
from heldout.data.study import STUDY, StudyRecord
from heldout.errors import HeldoutError
from heldout.phrases import quoted
from heldout.selection.grid import weights_to_use
from heldout.selection.record import Selection
from heldout.storage.files import RESULTS
from heldout.workflow.receipts import Disk, Receipt, Trail

_SUMMARY = str(RESULTS / "validation/summary.json")


@dataclass(frozen=True)
class FrozenMember:
    split: int
    model: str
    seed: int
    weights: Path
    preprocessing: Path


class Frozen:
    """The study in the current folder. Nothing comes from its config, which may have moved on."""

    def __init__(self) -> None:
        self._trail, self._disk = Trail(), Disk()
        if _SUMMARY not in self._trail.writers:
            raise HeldoutError(
                f"{Path.cwd()} holds no finished study. Run snakemake there first, or give -d."
            )
        receipts, unaccounted = self._trail.upstream_of([_SUMMARY])
        writers = self._trail.writers
        for name in unaccounted:
            raise _out_of_date(f"{name} has no receipt")
        for receipt in receipts:
            for name, was in receipt.read.items():
                if name in writers and writers[name].written[name] != was:
                    raise _out_of_date(f"{name} is newer than the choices that rest on it")
        self.selections = [self.checked(name) for name in writers[_SUMMARY].inputs["selections"]]

    def receipt(self, path: Path | str) -> Receipt:
        return self._trail.writers[str(path)]

    def checked(self, path: Path | str) -> Path:
        """Return a result's path, if the file is still what its job wrote."""
        self._require({str(path): self.receipt(path).written[str(path)]})
        return Path(path)

    def members(self, selection: Path) -> Iterator[FrozenMember]:
        """Yield the members that have any weight in one split's ensemble."""
        shares = Selection.load(selection).weights
        for made in map(self.receipt, self.receipt(selection).inputs["members"]):
            job = made.recipe.wildcards
            if not shares[job["model"]]:
                continue
            if "weights" not in made.inputs:
                raise HeldoutError(
                    f"The model {quoted(job['model'])} is another tool's predictions, so heldout "
                    "can't apply it to new rows. Give it weight 0 in select.weights."
                )
            grids = [self.checked(name) for name in made.inputs["grid"]]
            weights = self.checked(weights_to_use(list(map(Path, made.inputs["weights"])), grids))
            self._require(self._users_files(self.receipt(weights)))
            preprocessing = self.checked(made.inputs["preprocessing"][0])
            yield FrozenMember(
                int(job["split"]), job["model"], int(job["seed"]), weights, preprocessing
            )

    def sources(self) -> list[Path]:
        """Return every file that a job read, or that the recorded config names as data."""
        config = StudyRecord.load(self.checked(STUDY)).config
        named = [*config.data.external.values()]
        given = [
            model for model in config.models.values() if isinstance(model, ImportedPredictions)
        ]
        for model, split in product(given, range(len(self.selections))):
            named += (model.file("test", split, name) for name in (None, *model.external))
        read = (name for made in self._trail.writers.values() for name in made.read)
        return [Path(name) for name in {*named, *read} - self._trail.writers.keys()]

    def _users_files(self, training: Receipt) -> dict[str, str]:
        """Return a model's code, and its watched files unless a copy of the study left them out.

        Watched folders are not checked: new rows' images would be added to one.
        """
        return {
            name: was
            for name, was in training.read.items()
            if name not in self._trail.writers and (name.endswith(".py") or Path(name).is_file())
        }

    def _require(self, files: dict[str, str]) -> None:
        for name in self._disk.changed(files):
            how = "has changed" if Path(name).exists() else "is gone"
            raise _out_of_date(f"{name} {how} since the study ran")


def _out_of_date(cause: str) -> HeldoutError:
    return HeldoutError(f"{cause}. Restore the file, or run the study again.")
