"""A study's stored scores, handed out only while they are what its config and files ask for."""

from itertools import chain
from pathlib import Path

from heldout.config.source import ConfigSource
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.evaluation.results import Metrics
from heldout.phrases import only_if, quoted, suggestion
from heldout.reading.study_record import StudyRecord
from heldout.storage.files import read_json
from heldout.storage.layout import EXTERNAL, Layout
from heldout.storage.migrate import metrics_of_all_splits
from heldout.study.ledger import known_looks, load_opening
from heldout.study.receipts import Disk, Trail, is_result

_NAMES = Layout()


def was_scored(layout: Layout, rows: str, trail: Trail) -> bool:
    """A stale summary may have been moved away, and then only its receipt is left."""
    return layout.set(rows).summary.exists() or str(_NAMES.set(rows).summary) in trail.writers


class StoredScores:
    """Other code or libraries than those that ran don't count here: stored studies stay usable."""

    def __init__(self, layout: Layout, *, checks_folders: bool = True) -> None:
        """A watched folder may have changed only because new rows' images were put there."""
        self._layout, self._disk, self._checks_folders = layout, Disk(layout), checks_folders

    def config(self) -> Config:
        """Return the config that last ran."""
        if not self._layout.study.exists():
            raise HeldoutError(f"The study in {self._layout.root} has no results yet. Run it.")
        return StudyRecord.load(self._layout.study).config

    def sets(self) -> list[str]:
        return ["validation", "test", *(EXTERNAL + name for name in self.config().data.external)]

    def metrics(self, rows: str) -> Metrics:
        """Return a set's scores over all of its splits."""
        self.require(rows)
        own, first = self._layout.set(rows), self._layout.scored(rows, 0)
        if not self.config().split.is_several:
            return Metrics.load(first.metrics)
        if own.metrics.exists():
            return Metrics.load(own.metrics)
        return Metrics(**metrics_of_all_splits(read_json(own.summary), read_json(first.metrics)))

    def require(self, rows: str, *, with_figures: bool = False) -> None:
        if rows not in (sets := self.sets()):
            raise HeldoutError(f"There is no set {quoted(rows)}. {suggestion(str(rows), sets)}")
        folder, is_sealed = self._layout.set(rows), rows != "validation"
        run = "Run the study" + (
            " with the target `final` (in Python, `final=True`)" if is_sealed else ""
        )
        if is_sealed and not self._is_in_the_ledger(folder.opening):
            raise HeldoutError(
                f"The {rows} set is sealed: {_NAMES.ledger} has no look for it. {run}, once "
                "every choice is made."
            )
        names, trail = _NAMES.set(rows), Trail(self._layout)
        if not was_scored(self._layout, rows, trail):
            raise HeldoutError(f"The {rows} rows are not scored yet. {run}.")
        wanted = [names.summary, names.text, *only_if(with_figures, [names.figures])]
        if reason := self._why_stale(wanted, trail):
            raise HeldoutError(f"The {rows} results are stale: {reason}. {run} again.")

    def _is_in_the_ledger(self, opening: Path) -> bool:
        looks = {line.look for line in known_looks(self._layout)}
        return opening.exists() and load_opening(opening).look in looks

    def _why_stale(self, results: list[Path], trail: Trail) -> str | None:
        root = self._layout.root
        if reason := ConfigSource.load(self._layout).why_differs(self.config(), root):
            return reason
        receipts, unaccounted = trail.upstream_of(results)
        for name in unaccounted:
            return f"{name} has no receipt"
        if not all(map(self._disk.has_same_ledger, receipts)):
            return f"{_NAMES.ledger} has changed"
        # What a job wrote besides, such as a report that was moved away, decides no score.
        own = {name: trail.writers[name].written[name] for name in map(str, results)}
        for name in chain(*map(self._disk.changed, [*(made.read for made in receipts), own])):
            if not (root / name).exists():
                if is_result(name):  # A copy of a study may lack its data.
                    return f"{name} is gone"
            elif self._checks_folders or not (root / name).is_dir():
                return f"{name} has changed"
        return None
