"""A study's stored scores, and whether they are still what its config asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from heldout.config.source import ConfigSource
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.evaluation.results import Metrics
from heldout.phrases import some
from heldout.reading.study_record import StudyRecord
from heldout.storage.layout import HOME, Layout
from heldout.study.plan import Plan
from heldout.study.receipts import Trail
from heldout.study.stored import was_scored

Rows = Literal["validation", "test"]


@dataclass(frozen=True)
class Study:
    name: str
    rows: Rows
    status: Literal["current", "stale", "unfinished"]
    reason: str = ""
    """Why it is not current."""
    metrics: Metrics | None = None
    """With several splits, of all together."""
    record: StudyRecord | None = None
    unchecked: list[str] = field(default_factory=list)
    """The config and the data files that are not in its folder, as in a shared copy."""


def load_studies(folders: Sequence[Path], rows: Rows | None) -> list[Study]:
    """Without `rows`, take the test scores if all studies have them, and refuse a mixture."""
    names = _names_of(folders)
    named = dict(zip(names, map(Layout, folders), strict=True))
    tested = [name for name in names if was_scored(named[name], "test", Trail(named[name]))]
    scored = [name for name in names if named[name].set("validation").summary.exists()]
    if rows is None and tested and (sealed := [name for name in scored if name not in tested]):
        raise HeldoutError(
            f"There are test scores for {some(tested)}, but only validation scores for "
            f"{some(sealed)}, and the two can't be compared. Give --set validation for all of "
            "these studies, or --set test for those whose test set has been opened."
        )
    rows = rows or ("test" if tested else "validation")
    return [replace(load_study(layout.root, rows), name=name) for name, layout in named.items()]


def current_scores(folder: Path, rows: Rows) -> Metrics:
    """Return one study's scores, or refuse them if they are out of date."""
    study = load_study(folder, rows)
    if study.status != "current" or study.metrics is None:
        raise HeldoutError(f"The study in {folder} is {study.status}: {study.reason}.")
    return study.metrics


def load_study(folder: Path, rows: Rows) -> Study:
    layout, name = Layout(folder), folder.name
    if not (layout.config.is_file() or layout.receipts.is_dir()):
        raise HeldoutError(f"{folder} holds no study: it has no config.yaml and no results.")
    unfinished = Study(name, rows, "unfinished", f"it has no {rows} scores yet")
    if not was_scored(layout, rows, Trail(layout)):
        return unfinished
    try:
        source, record = ConfigSource.load(layout), StudyRecord.load(layout.study)
        scored = layout.set(rows) if record.config.split.is_several else layout.scored(rows, 0)
        metrics = Metrics.load(scored.metrics)
    except (OSError, ValueError, KeyError):
        return replace(unfinished, reason=f"its {rows} results are incomplete or damaged")

    data = [*record.config.data.files, *source.files]
    absent = [str(Path(file)) for file in data if not (folder / file).exists()]
    try:
        config = source.config(folder) or record.config
        reason = _why_stale(config, layout, rows, absent)
    except HeldoutError as error:
        reason = f"its config.yaml is not valid ({' '.join(str(error).split())})"
    return Study(name, rows, "stale" if reason else "current", reason, metrics, record, absent)


def _why_stale(config: Config, layout: Layout, rows: Rows, absent: Sequence[str]) -> str:
    # With a deployment, libraries are looked up where the study ran, which need not be here.
    plan = Plan(config, layout, HOME / "scripts", deployment=["conda"])
    plan.is_anothers = absent.__contains__
    return plan.why_stale([Layout().set(rows).summary], Trail(layout)) or ""


def _names_of(folders: Sequence[Path]) -> list[str]:
    """Return the folders' names, with as many of their parents as tell them apart."""
    paths = [folder.resolve() for folder in folders]
    for folder, path in zip(folders, paths, strict=True):
        if paths.count(path) > 1:
            raise HeldoutError(f"The study in {folder} is given twice. Give each one once.")
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [str(Path(*path.parts[-depth:])) for path in paths]
