"""What every kind of model that trains provides.

A learner is its section of the config, so planning a run imports its module. It therefore imports
its libraries inside its methods. In a kind's folder, settings.py has what the fitting code reads,
and a subclass binds that to the code.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol

from heldout.config.models import Model, Trainable
from heldout.errors import HeldoutError
from heldout.storage.records import Stored

if TYPE_CHECKING:
    import pyarrow as pa

    from heldout.core.predictions import Predictions
    from heldout.features.preprocessing import Preprocessing
    from heldout.models.prepared import Prepared
    from heldout.storage.records import Provenance

IN_A_FILE = r".+\.py:[A-Za-z_]\w*"
STOPPING_SHARE = 0.2
"""Of a fit's rows, those that tell it when to stop, if no others may."""
Track = Callable[[str, Sequence[object]], None]
"""Takes the name of a fit, and a dataclass for each of its epochs so far."""


class Predictor(Protocol):
    def predict(self, rows: "pa.Table") -> "Predictions":
        """Predict typed rows, with its own preprocessing. No row depends on the others."""


class Fitted(Predictor, Protocol):
    def save(self, folder: Path, provenance: "Provenance") -> None:
        """Write the files in its learner's `stored`."""


@dataclass(frozen=True)
class FitContext:
    seed: int
    threads: int
    progress: Path
    """Where a long fit may keep the state from which it resumes."""
    fingerprint: str
    """A digest of the data, the settings and the code. State with another one is not to be used."""
    checkpoint_seconds: float
    name: str = ""
    """Such as "split-0/net/seed-0", and then "/fold-1" for an inner fold."""
    track: Track = lambda name, history: None
    is_kept: bool = True
    """If not, the fit only predicts its fold, and nothing else of it is seen."""


@dataclass(frozen=True)
class Cost:
    """What a kind's jobs ask a cluster for, given the size of their rows in memory."""

    mem_mb: int = 3000
    minutes: int = 10
    """These two come on top of what the rows take."""
    mb_per_minute: float = 5
    """How much one fit gets through or, in a network, one epoch."""
    threads: int = 1
    """The fewest that training asks for."""


class Learner(Trainable):
    """Its fields are its keys in the config. It also sets `tasks` and `noun`, as any `Model`."""

    stored: ClassVar[dict[str, str]]
    """A fit's files, by their role. `weights` is all that `load_predictor` reads."""
    cost: ClassVar[Cost] = Cost()

    @property
    def given_hazards(self) -> dict[float, float]:
        """Its cumulative baseline hazard by each horizon, if that is not to be estimated."""
        return {}

    @abstractmethod
    def fit(self, train: "Prepared", validation: "Prepared | None", context: FitContext) -> Fitted:
        """`validation` is None unless the learner `stops_early`."""

    def fit_again(self, stopped: Fitted, train: "Prepared", context: FitContext) -> Fitted:
        """If it `stops_early`: fit on all rows, for as long as `stopped` found best."""
        raise NotImplementedError

    @classmethod
    @abstractmethod
    def load_predictor(
        cls, weights: Path, preprocessing: "Preprocessing", device: str, threads: int
    ) -> Predictor: ...

    @classmethod
    def columns_read(cls, predictor: Predictor, preprocessing: "Preprocessing") -> list[str]:
        """Return the table's columns on which a loaded fit's predictions can depend."""
        return preprocessing.sources


def as_learner(model: Model) -> Learner:
    assert isinstance(model, Learner)
    return model


def unlike_what_was_stored(path: Path, requires: Sequence[str], error: Exception) -> HeldoutError:
    """A library failed to load a fit or, with an AssertionError, predicted otherwise than then."""
    problem = "other predictions" if isinstance(error, AssertionError) else repr(error)
    return HeldoutError(
        f"The installed libraries can't load {path} as it was stored: they give {problem}. "
        f"Install the versions that wrote it: pip install {' '.join(requires)}"
    )


class Run(Stored):
    """run.json: how a fit went. Reading it needs none of the model's libraries."""

    seed: int
    device: str = "cpu"
    threads: int
    seconds: float


class NetworkRun(Run):
    monitor: str
    best_epoch: int
    best_score: float
    stopped_epoch: int
    """The last epoch that ran."""
    stopped_early: bool
    resumed_from_epoch: int | None
    parameters: int
    own: dict[str, str] = {}
    """The name of each `loss`, `optimizer` or `scheduler` that the user's file made, and any
    `loss_settings` and `optimizer_settings`."""
    columns: list[str] = []
    """Those that it read, if its encoder decided that."""


class EstimatorRun(Run):
    estimator: str


class TreesRun(Run):
    rounds: list[int]
    """For each target, the boosting rounds that were kept, or a forest's trees."""
