"""The eight data sets, and where the results of each lie."""

from dataclasses import dataclass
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
    other_metrics: tuple[str, ...] = ()
    """Those that others have published, besides the headline."""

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
    Study("adult", "Adult", other_metrics=("accuracy",)),
    Study("california", "California"),
    Study("parkinsons", "Parkinson's", "patient"),
    Study("bike", "Bike sharing", "time"),
    Study("bbbp", "BBBP", "scaffold"),
    Study("bace", "BACE", "scaffold"),
    Study("esol", "ESOL", "scaffold"),
    Study("tox21", "Tox21", "scaffold"),
)
