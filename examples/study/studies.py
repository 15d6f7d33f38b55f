"""The eight data sets, and where the results of each lie."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from heldout.evaluation.results import Metrics
from heldout.metrics.score import Score
from heldout.tasks.metric_names import mode_of

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    parted_by: str | None = None
    """What the split keeps apart, where a random split would not."""
    aims: dict[str, float] = field(default_factory=dict)
    """Scores to reach, by metric. They are round figures near the published ones."""

    @property
    def folder(self) -> Path:
        return HERE / self.name

    @property
    def careless_folder(self) -> Path:
        return HERE / "careless" / self.name

    @property
    def results(self) -> Path:
        return self.folder / "results"

    def scores(self) -> Metrics:
        return Metrics.load(self.results / "split-0/test/metrics.json")

    def careless_scores(self) -> Metrics:
        return Metrics.load(self.careless_folder / "results/split-0/test/metrics.json")


STUDIES = (
    Study("adult", "Adult", aims={"roc_auc": 0.928, "accuracy": 0.874}),
    Study("california", "California", aims={"rmse": 0.43}),
    Study("parkinsons", "Parkinson's", "patient"),
    Study("bike", "Bike sharing", "time"),
    Study("bbbp", "BBBP", "scaffold", {"roc_auc": 0.72}),
    Study("bace", "BACE", "scaffold", {"roc_auc": 0.85}),
    Study("esol", "ESOL", "scaffold", {"rmse": 0.95}),
    Study("tox21", "Tox21", "scaffold", {"roc_auc": 0.77}),
)


def main_score(scores: Metrics, of: Score | None = None) -> float:
    """Return the headline metric of a predictor: by default, of the selected ensemble."""
    value = (of or scores.ensemble).metrics[scores.metric]
    assert value is not None, "The audit refuses a test set with one class."
    return value


def seed_scores(scores: Metrics, model: str) -> list[float]:
    return [main_score(scores, member) for member in scores.models[model].members.values()]


def best_score(values: Iterable[float], metric: str) -> float:
    return max(values) if mode_of(metric) == "max" else min(values)
