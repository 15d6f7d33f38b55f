"""Curves as MLflow runs, in the study's own database or wherever MLFLOW_TRACKING_URI says."""

import getpass
import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param

from heldout.storage.files import digest, replacing
from heldout.storage.layout import Layout
from heldout.workflow.tracking import Member, Point


class Curves:
    """MLflow can't take a point back, so a resumed or retrained fit is a new run."""

    def __init__(self, member: Member, name: str) -> None:
        self._client, experiment = _client(), _experiment()
        # On a shared server, other studies have runs of the same names.
        study = [getpass.getuser(), str(Path.cwd())] if _elsewhere() else []
        key = digest([*study, member.name])
        for earlier in self._client.search_runs([experiment], f"tags.heldout_member = '{key}'"):
            if member.is_replaced(earlier.data.tags["heldout_run"], by=name):
                self._client.delete_run(earlier.info.run_id)
        tags = {"heldout_member": key, "heldout_run": name}
        self._id = self._client.create_run(experiment, run_name=name, tags=tags).info.run_id
        self._client.log_batch(self._id, params=[Param(*each) for each in member.settings.items()])

    def add(self, points: list[Point]) -> None:
        now = int(time.time() * 1000)
        metrics = [
            Metric(key, value, now, int(point["epoch"]))
            for point in points
            for key, value in point.items()
            if key != "epoch"
        ]
        self._client.log_batch(self._id, metrics, synchronous=True)

    def end(self, *, has_failed: bool) -> None:
        self._client.set_terminated(self._id, "FAILED" if has_failed else "FINISHED")


def _elsewhere() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI")


@cache
def _client() -> MlflowClient:
    if uri := _elsewhere():
        return MlflowClient(uri)
    database = Layout().mlflow
    database.parent.mkdir(exist_ok=True)
    # Making the tables takes seconds, and a kill in between would leave them unusable.
    with FileLock(f"{database}.lock"):
        if not database.exists():
            with replacing(database) as scratch:
                MlflowClient(f"sqlite:///{scratch}")
    return MlflowClient(f"sqlite:///{database}")


@cache
def _experiment() -> str:
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or (
        Path.cwd().name if _elsewhere() else "heldout"
    )
    if not _client().get_experiment_by_name(name):
        with suppress(MlflowException):  # Another job may just have made it.
            return str(_client().create_experiment(name))
    if not (found := _client().get_experiment_by_name(name)):
        raise MlflowException(f"the experiment {name} could not be made")
    return str(found.experiment_id)
