"""The models of several studies, paired by name, with their scores and ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from heldout.compare.studies import Rows, StudyScores
from heldout.core.task import mode_of
from heldout.evaluation.results import Metrics
from heldout.metrics.mean_ranks import MeanRanks, mean_ranks
from heldout.report.wording import Estimate, estimate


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
            score, sign = entry.score_in(metrics), 1 if mode_of(metrics.metric) == "min" else -1
            errors.append(None if score is None or score.value is None else sign * score.value)
        return errors
