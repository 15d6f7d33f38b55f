"""An export's model.json: the study's, with what it takes to read new rows and to check files."""

from pathlib import Path
from typing import Self

from heldout.ensemble.predictor import Ensemble, Member
from heldout.errors import HeldoutError
from heldout.serving.training_rows import Inputs
from heldout.storage.files import read_json, sha256

MANIFEST = "model.json"


class Manifest(Ensemble):
    """A final model. Its paths start at the folder of the study or of the export."""

    inputs: Inputs
    has_dataset: bool
    """Whether the user's code makes any model's inputs. It sees the IDs, and may open files."""
    files: dict[str, str]
    """The SHA-256 of the fits' files and of the user's."""
    own_files: list[str]
    fits_folder: str
    """Where the paths in `predictor` start."""
    code_folder: str = "."
    """Where the paths in the user's code start, and those in `own_files`."""

    @property
    def members(self) -> list[Member]:
        return list(self.predictor.each(Member))

    @classmethod
    def of_export(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise HeldoutError(f"{folder} holds no exported model. `heldout export` writes one.")
        if "fits_folder" not in (content := read_json(folder / MANIFEST)):
            raise HeldoutError(
                f"{folder} is a part of a study's results, and no export. Name the study's own "
                "folder, or one that `heldout export` wrote."
            )
        manifest = cls.model_validate(content)
        manifest.check_files(folder)
        return manifest

    def check_files(self, folder: Path) -> None:
        for name, was in self.files.items():
            if not (path := folder / name).is_file() or sha256(path) != was:
                how = "has changed" if path.exists() else "is gone"
                raise HeldoutError(f"{path} {how} since the export. Restore it, or export again.")
