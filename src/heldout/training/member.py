"""The train stage: one network with one seed."""

import logging
import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa
import torch
from torch import Tensor, nn

from heldout.config.models import AnyNetwork, Mlp, TabM, Torch
from heldout.data.prepared import Prepared
from heldout.early_stopping import EarlyStopping
from heldout.errors import HeldoutError
from heldout.metric_names import mode_of
from heldout.models.embeddings import fit_bins
from heldout.models.user_code import seed_everything
from heldout.parquet import write_table
from heldout.provenance import Provenance
from heldout.records import Stored
from heldout.training.batches import Batch, Rows, Tensors
from heldout.training.checkpoints import Blueprint, Checkpoint
from heldout.training.datasets import DatasetRows, fit_dataset
from heldout.training.evaluation import mean_loss
from heldout.training.loop import Epoch, fit
from heldout.training.objectives import loss_for, targets_of
from heldout.training.optimizers import updater_for

log = logging.getLogger(__name__)


class Run(Stored):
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
        self.run.save(run, provenance)


def train_member(
    model: AnyNetwork, seed: int, train: Prepared, validation: Prepared, device: torch.device
) -> Trained:
    started, settings = time.perf_counter(), model.train
    blueprint = _blueprint(model, seed, train)
    network = blueprint.build().to(device)
    train_rows = _rows(blueprint, train, device, training=True)
    validation_rows = _rows(blueprint, validation, device, training=False)
    if isinstance(model, Torch):
        _check_outputs(network, next(train_rows.in_order(settings.batch_size)), blueprint)
    loss = loss_for(blueprint, train, device)
    # The order of rows has a stream of its own, apart from those of the weights and dropout.
    shuffler = torch.Generator().manual_seed(int(torch.randint(2**62, ())))
    stopper = EarlyStopping(settings.patience, settings.min_delta, mode_of(settings.monitor))

    def validate(network: nn.Module = network) -> tuple[float, float]:
        outputs: list[Tensor] = []
        batches = validation_rows.in_order(blueprint.evaluation_rows)
        value = mean_loss(network, batches, loss, device, outputs.append)
        if settings.monitor == "loss" or not math.isfinite(value):
            return value, value
        return value, _monitored(blueprint, validation, outputs)

    result = fit(
        network,
        updater_for(model, network),
        loss.of_each_head if isinstance(model, TabM) else loss,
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
    checkpoint = Checkpoint(blueprint, result.best_state, run.best_epoch)
    if isinstance(model, Torch):
        reloaded, _ = validate(checkpoint.network(device))
        _check_reloaded(model, reloaded, result.history[run.best_epoch - 1].validation_loss)
    return Trained(checkpoint, result.history, run)


def _blueprint(model: AnyNetwork, seed: int, train: Prepared) -> Blueprint:
    spec = train.spec
    if isinstance(model, Torch):
        spec = spec.model_copy(update={"params": model.params})
    if isinstance(model, Torch) and model.dataset:
        seed_everything(seed)
        spec = spec.model_copy(update={"fitted": fit_dataset(model, train.rows, spec)})
    else:
        train.require_features()
    is_embedded = isinstance(model, Mlp | TabM) and model.embeddings == "piecewise"
    return Blueprint(
        model=model,
        seed=seed,
        spec=spec,
        task=train.task,
        target_scaling=train.target_scaling,
        bins=fit_bins(train.inputs, spec) if is_embedded else {},
    )


def _rows(blueprint: Blueprint, data: Prepared, device: torch.device, *, training: bool) -> Rows:
    model, targets = blueprint.model, targets_of(data).to(device)
    if isinstance(model, Torch) and model.dataset:
        spec = blueprint.spec.model_copy(update={"training": training})
        return DatasetRows(model, data.rows, spec, targets)
    return Tensors(torch.from_numpy(data.inputs).to(device), targets)


def _check_outputs(network: nn.Module, batch: Batch, blueprint: Blueprint) -> None:
    # Not in inference mode: lazy layers make their weights in this first call.
    with torch.no_grad():
        outputs = network.eval()(batch[0])
    wanted = len(batch[1]), blueprint.spec.n_outputs
    if not isinstance(outputs, Tensor) or outputs.shape != wanted:
        is_tensor = isinstance(outputs, Tensor)
        found = f"shape {tuple(outputs.shape)}" if is_tensor else f"a {type(outputs).__name__}"
        raise HeldoutError(
            f"The network returned {found} for {wanted[0]} rows, where a tensor of shape {wanted} "
            "belongs. Return logits or values of shape (rows, spec.n_outputs)."
        )


def _check_reloaded(model: Torch, reloaded: float, best: float) -> None:
    if not math.isclose(reloaded, best, rel_tol=1e-4, abs_tol=1e-7):
        log.warning(
            f"Built again and given its best weights, {model.build} has another validation loss "
            "than in training, and predictions come from that copy. Keep all state in parameters "
            "or buffers, and draw no random numbers outside training."
        )


def _monitored(blueprint: Blueprint, validation: Prepared, outputs: list[Tensor]) -> float:
    # Imported here so that a model which monitors its loss doesn't depend on the metrics' code.
    from heldout.metrics.scorers import metric_value

    metric = blueprint.model.train.monitor
    value = metric_value(metric, validation.labels, blueprint.predictions(outputs))
    if value is None:
        raise HeldoutError(
            f"train.monitor: {metric} is undefined on the validation rows, because their labels "
            "or the predictions are all equal. Monitor loss, or lower train.lr."
        )
    return value
