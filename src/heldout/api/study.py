"""`heldout.open`, and the study that it returns."""

import os
from contextlib import suppress
from pathlib import Path

import pandas as pd

from heldout.api.arguments import require_count, require_device, warn
from heldout.api.results import scores_of
from heldout.api.running import run_snakemake
from heldout.arguments import require
from heldout.errors import HeldoutError
from heldout.serving.final import FinalModel
from heldout.storage.layout import Layout
from heldout.study import study
from heldout.study.export import run as export
from heldout.study.frozen import Frozen


def open(folder: str | os.PathLike[str]) -> "Study":
    """Return the study in a folder, whether or not it has run."""
    layout = Layout(Path(folder).resolve())
    if not (layout.config.is_file() or layout.study.is_file()):
        raise HeldoutError(f"{layout.root} holds no study. `heldout.create` starts one.")
    return Study(layout.root)


class Study:
    """A study's folder. Each call reads its files anew, and raises rather than give stale results.

    `rows` is "validation", "test" or "external/<name>".
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def _stored(self) -> study.Study:
        return study.Study(self.folder)

    def run(self, cores: int = 1, *, final: bool = False) -> None:
        """Run what is due, up to the validation scores. `final` also opens the test set."""
        require_count("cores", cores)
        require("final", final, lambda given: isinstance(given, bool), "True or False")
        run_snakemake(self.folder, cores, ["final"] if final else [])

    def scores(self, rows: str = "validation") -> pd.DataFrame:
        """Return a row for each model and metric, with its 95% interval."""
        return scores_of(self._stored.metrics(rows))

    def predictions(self, rows: str = "validation") -> pd.DataFrame:
        """Return the ensemble's prediction and the outcome of each sample that a split scored."""
        return self._stored.predictions(rows)

    def figures(self, rows: str = "validation") -> dict[str, Path]:
        """Return the report's figures as PNG files, by name. An SVG file lies beside each."""
        return self._stored.figures(rows)

    def predict(self, new_rows: pd.DataFrame, *, device: str = "cpu") -> pd.DataFrame:
        """Apply the final model, as `heldout predict` does. The result has the rows' index."""
        require("new_rows", new_rows, lambda rows: isinstance(rows, pd.DataFrame), "a DataFrame")
        require_device(device)
        model = FinalModel(self.folder, Frozen(Layout(self.folder)).manifest(), device, 1)
        table, warnings = model.predict_frame(new_rows)
        warn(warnings)
        return table

    def export(self, output: str | os.PathLike[str], *, allow_training_rows: bool = False) -> Path:
        """Write the final model to a new folder, as `heldout export` does, and return that."""
        print(export(Path(output), self.folder, allow_training_rows))
        return Path(output).resolve()

    def __repr__(self) -> str:
        """Give the headline and the table of models, for the test rows once those are open."""
        stored, heading = self._stored, f"Study in {self.folder}\n\n"
        with suppress(HeldoutError):
            return heading + stored.text("test")
        try:
            return heading + stored.text("validation")
        except HeldoutError as error:
            return heading + str(error)
