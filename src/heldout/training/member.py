"""The train stage: one model with one seed, on prepared data."""

import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from heldout.arrays import Floats
from heldout.config.models import Model
from heldout.data.prepared import Prepared
from heldout.early_stopping import EarlyStopping
from heldout.errors import HeldoutError
from heldout.files import write_json
from heldout.metric_names import mode_of
from heldout.parquet import write_table
from heldout.predictions import Predictions
from heldout.provenance import Provenance
from heldout.records import Record
from heldout.training.batches import Tensors
from heldout.training.checkpoints import Blueprint, Checkpoint
from heldout.training.evaluation import mean_loss
from heldout.training.loop import Epoch, fit
from heldout.training.losses import SummedLoss

_LOSSES = {
    "binary": nn.BCEWithLogitsLoss,
    "multiclass": nn.CrossEntropyLoss,
    "regression": nn.MSELoss,
}
_VALIDATION_ROWS = 4096


class Run(Record):
    """run.json."""

    seed: int
    monitor: str
    best_epoch: int
    best_score: float
    stopped_epoch: int
    """The last epoch that ran."""
    stopped_early: bool
    device: str
    threads: int
    parameters: int
    seconds: float


@dataclass(frozen=True)
class Trained:
    checkpoint: Checkpoint
    history: list[Epoch]
    run: Run

    def save(self, checkpoint: Path, history: Path, run: Path, provenance: Provenance) -> None:
        self.checkpoint.save(checkpoint, provenance)
        epochs = pa.Table.from_pylist([asdict(epoch) for epoch in self.history])
        write_table(history, epochs, {"monitor": self.run.monitor, "provenance": provenance})
        write_json(run, {**self.run.model_dump(), "provenance": provenance})


def train_member(
    model: Model, seed: int, train: Prepared, validation: Prepared, device: torch.device
) -> Trained:
    started, settings = time.perf_counter(), model.train
    torch.manual_seed(seed)
    blueprint = Blueprint(
        model=model,
        n_features=train.inputs.shape[1],
        task=train.task,
        target_scaling=train.target_scaling,
    )
    network = blueprint.build().to(device)
    loss = SummedLoss(_LOSSES[train.task.kind](), device)
    train_rows, validation_rows = _tensors(train, device), _tensors(validation, device)
    # The order of rows has a stream of its own, apart from those of the weights and dropout.
    shuffler = torch.Generator().manual_seed(int(torch.randint(2**62, ())))
    stopper = EarlyStopping(settings.patience, settings.min_delta, mode_of(settings.monitor))

    def validate() -> tuple[float, float]:
        outputs: list[Tensor] = []
        batches = validation_rows.in_order(_VALIDATION_ROWS)
        value = mean_loss(network, batches, loss, device, outputs.append)
        if settings.monitor == "loss" or not np.isfinite(value):
            return value, value
        return value, _monitored(
            settings.monitor, validation.labels, blueprint.predictions(outputs)
        )

    result = fit(
        network,
        torch.optim.Adam(network.parameters(), lr=settings.lr, fused=True),
        loss,
        batches=lambda: train_rows.shuffled(settings.batch_size, shuffler),
        validate=validate,
        stopper=stopper,
        max_epochs=settings.max_epochs,
    )
    run = Run(
        seed=seed,
        monitor=settings.monitor,
        best_epoch=stopper.best_epoch,
        best_score=stopper.best_score,
        stopped_epoch=stopper.last_epoch,
        stopped_early=stopper.stopped,
        device=device.type,
        threads=torch.get_num_threads(),
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        seconds=round(time.perf_counter() - started, 3),
    )
    return Trained(Checkpoint(blueprint, result.best_state, run.best_epoch), result.history, run)


def _tensors(data: Prepared, device: torch.device) -> Tensors:
    if data.task.kind == "multiclass":
        targets = torch.from_numpy(data.labels).long()
    else:
        targets = torch.from_numpy(data.target_scaling.apply(data.labels)).float()[:, None]
    return Tensors(torch.from_numpy(data.inputs).to(device), targets.to(device))


def _monitored(metric: str, labels: Floats, predictions: Predictions) -> float:
    # Imported here so that a model which monitors its loss doesn't depend on the metrics' code.
    from heldout.metrics.scorers import metric_value

    value = metric_value(metric, labels, predictions)
    if value is None:
        raise HeldoutError(
            f"train.monitor: {metric} is undefined on the validation rows, because their labels "
            "or the predictions are all equal. Monitor loss, or lower train.lr."
        )
    return value
