"""Fitting a network: from prepared rows to the loop in `heldout.training`, and on to its files."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from heldout.config.train import ClassWeight
from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.early_stopping import EarlyStopping
from heldout.errors import HeldoutError
from heldout.models.learner import FitContext, NetworkRun
from heldout.models.network.architectures import fit_bins
from heldout.models.network.datasets import DatasetRows, fit_dataset
from heldout.models.network.epoch_hook import call_hook
from heldout.models.network.fitted import Blueprint, Checkpoint, NetworkPredictor
from heldout.models.network.own_step import own_forward, refuse_unused_logic
from heldout.models.network.settings import NetworkSettings
from heldout.models.prepared import Prepared
from heldout.phrases import keywords, only_if, quoted, some
from heldout.reading.categories import spelling_key
from heldout.storage.parquet import write_table
from heldout.storage.records import Provenance
from heldout.training import mean_loss
from heldout.training.batches import Batch, Labels, Rows, cut, table_rows
from heldout.training.checkpoints import Resumer
from heldout.training.devices import explaining_memory, in_batches_that_fit, set_up_device
from heldout.training.loop import Epoch, Forward, Training, fit, repeat
from heldout.training.losses import SummedLoss
from heldout.training.optimizers import updater_for
from heldout.user_code import seed_everything

log = logging.getLogger(__name__)
# YAML turns each of these words into a boolean.
_BOOLEANS = {"True": ("yes", "on"), "False": ("no", "off")}


@dataclass(frozen=True)
class Trained(NetworkPredictor):
    history: list[Epoch]
    run: NetworkRun

    def save(self, folder: Path, provenance: Provenance) -> None:
        files = {name: folder / file for name, file in NetworkSettings.stored.items()}
        self.checkpoint.save(files["weights"], provenance)
        epochs = pa.Table.from_pylist([asdict(epoch) for epoch in self.history])
        write_table(
            files["history"], epochs, {"monitor": self.run.monitor, "provenance": provenance}
        )
        self.run.save(files["run"], provenance)


@dataclass(frozen=True)
class Start:
    """A fit before its first epoch."""

    blueprint: Blueprint
    training: Training
    loss: SummedLoss
    forward: Forward
    batches: Callable[[torch.Generator], Iterable[Batch]]


def fit_network(
    model: NetworkSettings, train: Prepared, validation: Prepared, context: FitContext
) -> Trained:
    device = set_up_device(model.train.device, context.threads)
    resumer = Resumer(context.progress, context.fingerprint, context.checkpoint_seconds)
    with explaining_memory(model.train.batch_size):
        return _train(model, context, train, validation, device, resumer)


def fit_network_again(
    model: NetworkSettings, stopped: Trained, train: Prepared, context: FitContext
) -> Trained:
    """Train afresh to about the best epoch of `stopped`, whose history it keeps."""
    started, device = time.perf_counter(), stopped.device
    resumer = Resumer(context.progress, context.fingerprint, context.checkpoint_seconds)
    best = stopped.run.best_epoch
    with explaining_memory(model.train.batch_size):
        start = begin(model, context.seed, train, device)
        training = start.training
        resumer.restore(training)
        with resumer.saving_when_stopped():
            repeat(
                training,
                start.forward,
                batches=start.batches,
                earlier=stopped.history[: math.ceil(1.25 * best)],
                average_after=math.floor(0.75 * best),
                after_epoch=resumer.after_epoch,
            )
    seconds = round(stopped.run.seconds + time.perf_counter() - started, 3)
    checkpoint = Checkpoint(start.blueprint, training.best_state, len(training.history))
    run = stopped.run.model_copy(update={"seconds": seconds})
    return Trained(checkpoint, train.preprocessing, device, stopped.history, run)


def _train(
    model: NetworkSettings,
    context: FitContext,
    train: Prepared,
    validation: Prepared,
    device: torch.device,
    resumer: Resumer,
) -> Trained:
    started, settings = time.perf_counter(), model.train
    start = begin(model, context.seed, train, device)
    blueprint, training, loss = start.blueprint, start.training, start.loss
    network, stopper = training.model, training.stopper
    validation_rows = _rows(
        blueprint, validation, _labels(validation, train), device, training=False
    )

    def one_pass(network: nn.Module, rows: int) -> tuple[float, list[Tensor]]:
        outputs: list[Tensor] = []
        batches = validation_rows.in_order(rows)
        return mean_loss(network, batches, loss, device, outputs.append), outputs

    def validate(network: nn.Module = network) -> tuple[float, float]:
        value, outputs = in_batches_that_fit(partial(one_pass, network), model.evaluation_rows)
        if settings.monitor == "loss" or not math.isfinite(value):
            return value, value
        return value, _monitored(blueprint, validation, outputs)

    hook = model.hook("on_epoch_end")

    def after_epoch(training: Training) -> None:
        context.track(context.name, training.history)
        if hook:  # Before the state is saved, so that a kill can't make it miss an epoch.
            call_hook(hook, training, context.name, blueprint.spec)
        resumer.after_epoch(training)

    resumed_from_epoch = resumer.restore(training)
    with resumer.saving_when_stopped():
        fit(
            training,
            start.forward,
            batches=start.batches,
            validate=validate,
            max_epochs=settings.max_epochs,
            after_epoch=after_epoch,
        )
    run = NetworkRun(
        seed=context.seed,
        monitor=settings.monitor,
        best_epoch=stopper.best_epoch,
        best_score=stopper.best_score,
        stopped_epoch=stopper.last_epoch,
        stopped_early=stopper.stopped,
        resumed_from_epoch=resumed_from_epoch,
        device=device.type,
        threads=torch.get_num_threads(),
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        own=_own_parts(model, start),
        columns=model.columns_to_record(blueprint.spec),
        seconds=round(time.perf_counter() - started, 3),
    )
    checkpoint = Checkpoint(blueprint, training.best_state, run.best_epoch)
    if not model.is_built_in:
        reloaded, _ = validate(checkpoint.network(device))
        _check_reloaded(reloaded, training.history[run.best_epoch - 1].validation_loss)
    return Trained(checkpoint, train.preprocessing, device, training.history, run)


def begin(model: NetworkSettings, seed: int, train: Prepared, device: torch.device) -> Start:
    settings, blueprint = model.train, _blueprint(model, seed, train)
    network = blueprint.build().to(device)
    groups = model.before_training(network)
    labels = _labels(train, train)
    rows = _rows(blueprint, train, labels, device, training=True)
    if not model.is_built_in:
        refuse_unused_logic(network, model)
        _check_outputs(network, next(rows.in_order(settings.batch_size)), blueprint)
    loss = _loss_for(blueprint, train, device)
    stopper = EarlyStopping(settings.patience, settings.min_delta, settings.mode)
    shuffler = torch.Generator().manual_seed(int(torch.randint(2**62, ())))
    steps = len(cut(torch.arange(len(train.outcome)), settings.batch_size))
    updater = updater_for(network, settings, steps, model.hook, groups)
    return Start(
        blueprint,
        Training(network, updater, stopper, shuffler),
        loss,
        _forward(blueprint, network, loss, labels, device),
        partial(rows.shuffled, settings.batch_size),
    )


def _blueprint(model: NetworkSettings, seed: int, train: Prepared) -> Blueprint:
    spec = train.spec.model_copy(update=model.model_dump(include={"params"}))
    if source := model.dataset_source(train.preprocessing):
        seed_everything(seed)
        spec = spec.model_copy(update={"fitted": fit_dataset(source, train.rows, spec)})
    else:
        train.require_features()
    dates = [name for name, its in train.preprocessing.features.items() if its.type == "date"]
    return Blueprint(
        model=model,
        seed=seed,
        spec=spec,
        task=train.task,
        target_scaling=train.preprocessing.target,
        bins=fit_bins(train.inputs, spec, dates) if model.is_embedded else {},
    )


def _rows(
    blueprint: Blueprint, data: Prepared, labels: Labels, device: torch.device, *, training: bool
) -> Rows:
    if source := blueprint.model.dataset_source(data.preprocessing):
        spec = blueprint.spec.model_copy(update={"training": training})
        return DatasetRows(source, data.rows, spec, [part.to(device) for part in labels])
    return table_rows(data.inputs, labels, device)


def _labels(data: Prepared, train: Prepared) -> Labels:
    targets, weights = targets_of(data, train), data.outcome.fit_weights
    return [targets] if weights is None else [targets, torch.from_numpy(weights)]


def targets_of(data: Prepared, train: Prepared) -> Tensor:
    """Return classes (N,), or else standardised values or 0/1 (N, n_outputs), NaN if masked.

    A loss takes one tensor, so here alone an exposure without an event gets a minus sign.
    """
    outcome = data.task.for_training(data.outcome, train.outcome)
    if data.task.has_an_output_per_class:
        return torch.tensor(outcome.values).long()
    targets = data.preprocessing.target.apply(outcome.columns)
    if data.task.has_events:
        targets = np.where(outcome.had_event.reshape(targets.shape), targets, -targets)
    return torch.tensor(targets).float()


def _loss_for(blueprint: Blueprint, train: Prepared, device: torch.device) -> SummedLoss:
    own = blueprint.model.hook("build_loss")
    loss_fn = own(blueprint.spec) if own else train.task.loss()
    rule = blueprint.model.train.class_weight
    if rule == "none":
        return SummedLoss(loss_fn, device)
    tasks = list(train.task.targets.values()) or [train.task]
    columns = zip(tasks, train.outcome.targets(), strict=True)
    weights = [_class_weights(rule, task.classes, its) for task, (_, its) in columns]
    return SummedLoss(loss_fn, device, torch.from_numpy(np.column_stack(weights)))


def _class_weights(rule: ClassWeight, classes: tuple[str, ...], outcome: Outcome) -> Floats:
    if not isinstance(rule, Mapping):
        counts = np.bincount(outcome.values.astype(np.intp), outcome.fit_weights, len(classes))
        return np.asarray(counts.sum() / len(classes) / np.where(counts, counts, 1))
    weights, keys = np.ones(len(classes)), [spelling_key(word) for word in classes]
    for word, weight in rule.items():
        spellings = [key for key in (spelling_key(word), *_BOOLEANS.get(word, ())) if key in keys]
        if not spellings:
            raise HeldoutError(
                f"train.class_weight names {quoted(word)}, and the classes are {some(classes, 10)}."
                " Correct the name."
            )
        weights[classes.index(word) if word in classes else keys.index(spellings[0])] = weight
    return weights


def _forward(
    blueprint: Blueprint, network: nn.Module, loss: SummedLoss, labels: Labels, device: torch.device
) -> Forward:
    model, is_weighted = blueprint.model, len(labels) > 1
    of_outputs, step = loss.of_each_head if model.has_heads else loss, model.hook("training_step")
    is_bf16 = model.train.precision == "bf16"
    precision = partial(torch.autocast, device.type, torch.bfloat16) if is_bf16 else nullcontext
    own = own_forward(step, network, is_weighted=is_weighted) if step else None
    per_row = _mean_weight(blueprint, loss, labels, device) if is_weighted and not own else None

    def forward(batch: Batch) -> tuple[Tensor, Tensor]:
        with precision():
            if own:
                return own(batch)
            outputs = _tensor(network(batch[0]))
        summed, weight = of_outputs(outputs.float() if is_bf16 else outputs, *batch[1:])
        # Divided by its own weight, a batch of light rows would count as much as one of heavy rows.
        return summed, weight if per_row is None else per_row * outputs.shape[:-1].numel()

    return forward


@torch.no_grad()
def _mean_weight(
    blueprint: Blueprint, loss: SummedLoss, labels: Labels, device: torch.device
) -> Tensor:
    """Return what a row weighs in the loss on average, with its class and any blank labels."""
    total = torch.zeros((), dtype=torch.float64, device=device)
    for batch in zip(
        *(its.to(device).split(blueprint.model.train.batch_size) for its in labels), strict=True
    ):
        total += loss(torch.zeros(len(batch[0]), blueprint.spec.n_outputs, device=device), *batch)[
            1
        ]
    return total / len(labels[0])


def _tensor(outputs: object) -> Tensor:
    if not isinstance(outputs, Tensor):
        raise HeldoutError(
            f"The network returned a {type(outputs).__name__}, where a tensor belongs. Return the "
            "logits or values alone. Or put them first in a tuple, and make a loss of all its "
            "parts in a function training_step(model, batch) in the model's file."
        )
    return outputs


def _monitored(blueprint: Blueprint, validation: Prepared, outputs: list[Tensor]) -> float:
    # Imported here so that a model which monitors its loss doesn't depend on the metrics' code.
    from heldout.metrics.targets import metric_value

    metric = blueprint.model.train.monitor
    value = metric_value(metric, validation.outcome, blueprint.predictions(outputs))
    if value is None:
        raise HeldoutError(
            f"train.monitor: {metric} is undefined on the validation rows, because their labels "
            "or the predictions are all equal. Monitor loss, or lower train.lr."
        )
    return value


def _own_parts(model: NetworkSettings, start: Start) -> dict[str, str]:
    updater = start.training.updater
    names = {
        "loss": start.loss.name.replace("<lambda>", "build_loss"),
        "optimizer": type(updater.optimizer).__name__,
        "scheduler": only_if(updater.is_per_batch, "per-batch ") + type(updater.scheduler).__name__,
    }
    own = {part: name for part, name in names.items() if model.hook(f"build_{part}")}
    if model.hook("training_step"):
        own["loss"] = "training_step"
    elif "loss" in own:
        own["loss_settings"] = _numbers_in(start.loss.settings)
    # Groups and schedulers can override the optimizer's own settings.
    if "optimizer" in own and "scheduler" not in own and len(updater.optimizer.param_groups) == 1:
        group, first = updater.optimizer.param_groups[0], start.training.history[0]
        given = {
            key: its
            for key, its in updater.optimizer.defaults.items()
            if str(group.get(key)) == str(its)
        }
        own["optimizer_settings"] = _numbers_in(given | {"lr": group.get("initial_lr", first.lr)})
    return own


def _numbers_in(settings: Mapping[str, object]) -> str:
    names = sorted(settings.keys() - {"training", "ignore_index"})
    shown = {key: its for key in names if isinstance(its := settings[key], float | int) and its}
    return ", ".join(keywords(shown))


def _check_outputs(network: nn.Module, batch: Batch, blueprint: Blueprint) -> None:
    # Not in inference mode: lazy layers make their weights in this first call.
    with torch.no_grad():
        outputs = _tensor(network.eval()(batch[0]))
    wanted = len(batch[1]), blueprint.spec.n_outputs
    if outputs.shape != wanted:
        raise HeldoutError(
            f"The network returned shape {tuple(outputs.shape)} for {wanted[0]} rows, where a "
            f"tensor of shape {wanted} belongs. Return logits or values of shape (rows, "
            "spec.n_outputs)."
        )


def _check_reloaded(reloaded: float, best: float) -> None:
    if not math.isclose(reloaded, best, rel_tol=1e-4, abs_tol=1e-7):
        log.warning(
            "Built again and given its best weights, your network has another validation loss "
            "than in training, and predictions come from that copy. Keep all state in parameters "
            "or buffers, and draw no random numbers outside training."
        )
