"""`heldout.open`, and the study that it returns."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from heldout.arguments import require, require_count, require_device, warn
from heldout.errors import HeldoutError
from heldout.evaluation.results import Metrics
from heldout.progress import BAR
from heldout.report.summary import rows_of
from heldout.serving.final import FinalModel
from heldout.storage.layout import Layout
from heldout.study.export import run as export
from heldout.study.frozen import Frozen
from heldout.study.study import Study as StoredStudy
from heldout.study.try_ledger import ListedTry
from heldout.workflow.child import Progress, run_as_child

_PREDICTORS = ("ensemble", "ensemble_uncorrected", "equal_weight", "model", "baseline")


def open(folder: str | os.PathLike[str]) -> "Study":
    """Return the study in a folder, whether or not it has run."""
    layout = Layout(Path(folder).resolve())
    if not (layout.config.is_file() or layout.study.is_file()):
        raise HeldoutError(f"{layout.root} holds no study. `heldout.create` starts one.")
    return Study(layout.root)


class Study:
    """A study's folder. Each call reads its files anew, and raises rather than give stale results.

    `rows` is "validation", "test" or "external/<name>". By default it is "validation" or, in a
    study that has only test rows, "test".
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def _stored(self) -> StoredStudy:
        return StoredStudy(self.folder)

    def _or_first(self, rows: str | None) -> str:
        return self._stored.sets[0] if rows is None else rows

    def run(self, cores: int = 1, *, final: bool = False) -> None:
        """Run what is due, up to the validation scores. `final` also opens the test set."""
        require_count("cores", cores)
        require("final", final, lambda given: isinstance(given, bool), "True or False")
        with _showing_a_run() as show:
            run_as_child(self.folder, cores, ["final"] if final else [], show)

    def scores(self, rows: str | None = None) -> pd.DataFrame:
        """Return a row for each model and metric, with its 95% interval."""
        return _as_frame(self._stored.metrics(self._or_first(rows)))

    def predictions(self, rows: str | None = None) -> pd.DataFrame:
        """Return the ensemble's prediction and the outcome of each sample that a split scored."""
        return self._stored.predictions(self._or_first(rows))

    def figures(self, rows: str | None = None) -> dict[str, Path]:
        """Return the report's figures as PNG files, by name. An SVG file lies beside each."""
        return self._stored.figures(self._or_first(rows))

    def tries(self) -> pd.DataFrame:
        """Return a row for each try on record: when, what changed, and its validation score."""
        listed = pd.DataFrame(self._stored.tries(), columns=ListedTry._fields)
        return listed.assign(when=pd.to_datetime(listed["when"]))

    def predict(self, new_rows: pd.DataFrame, *, device: str = "cpu") -> pd.DataFrame:
        """Apply the final model, as `heldout predict` does. The result has the rows' index."""
        require("new_rows", new_rows, lambda rows: isinstance(rows, pd.DataFrame), "a DataFrame")
        require_device(device)
        model = FinalModel(self.folder, Frozen(self._stored).manifest(), device, 1)
        table, warnings = model.predict_frame(new_rows)
        warn(warnings)
        return table

    def export(
        self,
        output: str | os.PathLike[str],
        *,
        model: str | None = None,
        allow_training_rows: bool = False,
    ) -> Path:
        """Write the final model to a new folder, as `heldout export` does, and return that."""
        print(export(Path(output), self.folder, allow_training_rows, model))
        return Path(output).resolve()

    def __repr__(self) -> str:
        """Give the headline and the table of models, for the test rows once those are open."""
        stored, heading = self._stored, f"Study in {self.folder}\n\n"
        with suppress(HeldoutError):
            return heading + stored.text("test")
        try:
            return heading + stored.text(self._or_first(None))
        except HeldoutError as error:
            return heading + str(error)


def _as_frame(scores: Metrics) -> pd.DataFrame:
    """Return the rows of summary.csv that are about all splits, with a row for each metric."""
    rows: list[tuple[Any, ...]] = [
        (row.predictor, row.model or row.predictor, row.target, row.metrics, row.intervals)
        for row in rows_of(scores, "mean")
        if row.predictor in _PREDICTORS
    ]
    if calibration := scores.calibration:
        rows.append(("pooled", "pooled", None, calibration.metrics, calibration.intervals))
    table = pd.DataFrame(
        [
            [*names, metric, value, *intervals.get(metric, (None, None))]
            for *names, metrics, intervals in rows
            for metric, value in metrics.items()
        ],
        columns=["predictor", "model", "target", "metric", "value", "low", "high"],
    ).astype(dict.fromkeys(["value", "low", "high"], float))
    table = table if table["target"].notna().any() else table.drop(columns="target")
    return table if scores.looks is None else table.assign(looks=scores.looks)


@contextmanager
def _showing_a_run() -> Iterator[Callable[[Progress | str], None]]:
    """Jobs are a bar on a terminal or in a notebook. Anywhere else, each gets a line."""
    is_watched = sys.stdout.isatty() or type(sys.stdout).__module__.startswith("ipykernel")
    with tqdm(total=0, leave=False, bar_format=BAR, file=sys.stdout, disable=not is_watched) as bar:

        def show(event: Progress | str) -> None:
            if isinstance(event, Progress) and is_watched:
                bar.total = event.total
                bar.set_description_str(event.job, refresh=False)
                bar.update(event.done - bar.n)
            elif isinstance(event, str) or event.job:
                bar.write(str(event), file=sys.stdout)

        yield show
