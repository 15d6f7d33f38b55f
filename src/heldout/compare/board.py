"""Several studies' scores, and their models, paired by name and ranked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from heldout.errors import HeldoutError
from heldout.evaluation.results import Metrics
from heldout.metrics.mean_ranks import MeanRanks, mean_ranks
from heldout.phrases import some
from heldout.report.wording import Estimate, estimate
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


class Entry(NamedTuple):
    """What has a score in a study. A user's model may itself be named "baseline"."""

    predictor: Literal["ensemble", "model", "baseline"]
    model: str = ""

    @property
    def title(self) -> str:
        titles = {"ensemble": "Selected ensemble", "baseline": "Baseline (no features)"}
        return self.model or titles[self.predictor]

    def score_in(self, metrics: Metrics) -> Estimate | None:
        """Return the study's own headline metric, or None if it lacks the model."""
        if self.model and self.model not in metrics.models:
            return None
        score = metrics.score_of(f"models.{self.model}" if self.model else self.predictor)
        return estimate(score, metrics.metric)


@dataclass(frozen=True)
class Board:
    studies: Sequence[StudyScores]
    allow_stale: bool = False

    @property
    def rows(self) -> Rows:
        return self.studies[0].rows

    @cached_property
    def shown(self) -> dict[str, Metrics]:
        """The scores of the studies that count, by their names."""
        counted = (s for s in self.studies if s.status == "current" or self.allow_stale)
        return {study.name: study.metrics for study in counted if study.metrics}

    @cached_property
    def weights(self) -> dict[str, str | None]:
        """The `data.weight` of each that is shown."""
        return {s.name: s.study.config.data.weight for s in self.studies if s.name in self.shown}

    @property
    def left_out(self) -> list[StudyScores]:
        return [study for study in self.studies if study.name not in self.shown]

    @cached_property
    def entries(self) -> list[Entry]:
        names = dict.fromkeys(name for metrics in self.shown.values() for name in metrics.models)
        return [Entry("ensemble"), *(Entry("model", name) for name in names), Entry("baseline")]

    @cached_property
    def ranked(self) -> list[Entry]:
        """Those with a score in every study. Ranks among different rivals can't be averaged."""
        return [entry for entry in self.entries if None not in self._errors_of(entry)]

    @cached_property
    def ranks(self) -> MeanRanks | None:
        """With a row for each of `shown`, and a column for each of `ranked`."""
        if len(self.shown) < 2 or len(self.ranked) < 2:
            return None
        return mean_ranks(np.array([self._errors_of(entry) for entry in self.ranked]).T)

    @property
    def by_rank(self) -> list[tuple[int, Entry]]:
        """The ranked entries from the first to the last, each with its column in `ranks`."""
        order = np.argsort(self.ranks.means, kind="stable").tolist() if self.ranks else []
        return [(column, self.ranked[column]) for column in order]

    def _errors_of(self, entry: Entry) -> list[float | None]:
        """Return its scores, with the sign that makes the lower one better."""
        errors = []
        for metrics in self.shown.values():
            score, sign = entry.score_in(metrics), -metrics.headline.sign
            errors.append(None if score is None or score.value is None else sign * score.value)
        return errors
