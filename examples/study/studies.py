"""The eight data sets, and where the results of each lie."""

from dataclasses import dataclass, field
from pathlib import Path

from examples.study.results import Json, read_json

HERE = Path(__file__).parent
COMPARISON = HERE / "comparison"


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

    def scores(self) -> Json:
        return read_json(self.results / "split-0/test/metrics.json")

    def careless_scores(self) -> Json:
        return read_json(self.careless_folder / "results/split-0/test/metrics.json")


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
