"""run.json: how a member's training went. Reading it needs no torch."""

from heldout.storage.records import Stored


class Run(Stored):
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
    """The name of each `loss`, `optimizer` or `scheduler` that the user's file made."""


class EstimatorRun(Run):
    estimator: str


class TreesRun(Run):
    rounds: list[int]
    """For each target, the boosting rounds that were kept, or a forest's trees."""
