"""A study's stored scores, and whether they are still what its config asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from heldout.errors import HeldoutError
from heldout.evaluation.results import Metrics
from heldout.phrases import some
from heldout.storage.layout import HOME, Layout
from heldout.study.changes import IGNORED_WHEN_READING, Cause, Change
from heldout.study.plan import Plan
from heldout.study.study import Study

Rows = Literal["validation", "test"]


@dataclass(frozen=True)
class StudyScores:
    name: str
    study: Study
    rows: Rows
    status: Literal["current", "stale", "unfinished"]
    reason: str = ""
    """Why it is not current."""
    metrics: Metrics | None = None
    """With several splits, of all together."""
    unchecked: list[str] = field(default_factory=list)
    """The user's files that are not in its folder, as in a shared copy."""
    upgrade: Change | None = None
    """How heldout or a library differs from what made the scores."""


def load_studies(folders: Sequence[Path], rows: Rows | None) -> list[StudyScores]:
    """Without `rows`, take the test scores if all studies have them, and refuse a mixture."""
    named = dict(zip(_names_of(folders), map(Study, folders), strict=True))
    tested = [name for name, study in named.items() if study.was_scored("test")]
    sealed = [n for n, study in named.items() if study.was_scored("validation") and n not in tested]
    if rows is None and tested and sealed:
        raise HeldoutError(
            f"There are test scores for {some(tested)}, but only validation scores for "
            f"{some(sealed)}, and the two can't be compared. Give --set validation for all of "
            "these studies, or --set test for those whose test set has been opened."
        )
    rows = rows or ("test" if tested else "validation")
    return [_scores_of(name, study, rows) for name, study in named.items()]


def _scores_of(name: str, study: Study, rows: Rows) -> StudyScores:
    layout = study.layout
    if not (layout.config.is_file() or layout.receipts.is_dir()):
        raise HeldoutError(f"{layout.root} holds no study: it has no config.yaml and no results.")
    if not study.was_scored(rows):
        return StudyScores(name, study, rows, "unfinished", f"it has no {rows} scores yet")
    try:
        metrics = study.unchecked_metrics(rows)
    except (OSError, ValueError, KeyError):
        reason = f"its {rows} results are incomplete or damaged"
        return StudyScores(name, study, rows, "unfinished", reason)

    results = [Layout().set(rows).summary]
    stale = study.why_stale(results, IGNORED_WHEN_READING)
    absent = {str(each.file) for each in study.changes(results) if each.cause == Cause.ABSENT}
    # With a deployment, libraries are looked up where the study ran, which need not be here.
    plan = Plan(study.config, layout, HOME / "scripts", deployment=["conda"])
    upgrade = Study.of(plan).why_stale(results, ignoring=set(Cause) - {Cause.UPGRADE})
    status: Literal["current", "stale"] = "stale" if stale else "current"
    return StudyScores(
        name, study, rows, status, str(stale or ""), metrics, sorted(absent), upgrade
    )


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
