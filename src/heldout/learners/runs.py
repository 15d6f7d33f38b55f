"""run.json: how a member's training went. Reading it needs no torch."""

from heldout.storage.records import Stored


class NetworkRun(Stored):
    seed: int
    monitor: str
    best_epoch: int
    best_score: float
    stopped_epoch: int
    """The last epoch that ran."""
    stopped_early: bool
    resumed_from_epoch: int | None
    device: str
    threads: int
    parameters: int
    seconds: float


class EstimatorRun(Stored):
    seed: int
    estimator: str
    device: str = "cpu"
    threads: int
    seconds: float
