"""Curves as TensorBoard's and MLflow's own readers find them: {run: {name: [(epoch, value)]}}."""

import os
import warnings

import numpy as np
import pandas as pd

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
    os.environ.pop(name, None)  # A test must never write to a developer's server.


def in_tensorboard(folder):
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    # Every event counts here. TensorBoard's accumulator would hide an epoch that came twice.
    root, runs = folder / "tracking/tensorboard", {}
    for file in sorted(root.rglob("events.out.*")):
        curves = runs.setdefault(str(file.parent.relative_to(root)), {})
        for event in LegacyEventFileLoader(str(file)).Load():
            for value in event.summary.value:
                curves.setdefault(value.tag, []).append((event.step, value.simple_value))
    return runs


def mlflow_runs(database, experiment="heldout"):
    """Return each run that is not deleted, with its curves."""
    with warnings.catch_warnings(action="ignore"):  # MLflow's own deprecations.
        from mlflow import MlflowClient

        client = MlflowClient(f"sqlite:///{database}")
        runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])

        def curve(run, key):
            return sorted(
                (m.step, m.value) for m in client.get_metric_history(run.info.run_id, key)
            )

        return [(run, {key: curve(run, key) for key in run.data.metrics}) for run in runs]


def in_mlflow(folder):
    if not (folder / "tracking/mlflow.db").exists():
        return {}  # The client would make one.
    runs = mlflow_runs(folder / "tracking/mlflow.db")
    curves = {run.info.run_name: its for run, its in runs}
    assert len(curves) == len(runs)
    return curves


def in_histories(folder, kind=np.float64):
    """TensorBoard stores float32."""
    runs = {}
    for file in (folder / "results").rglob("history.parquet"):
        history = pd.read_parquet(file).set_index("epoch").astype(kind)
        name = str(file.parent.relative_to(folder / "results")).replace("/runs/", "/")
        runs[name] = {key: list(column.items()) for key, column in history.items()}
    assert runs
    return runs
