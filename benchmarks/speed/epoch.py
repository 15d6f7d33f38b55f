"""One epoch of the default MLP on Adult's training rows."""

import logging
import warnings
from collections.abc import Callable

import lightning
import skorch
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as loss_of
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.speed.timing import Bench, require_agreement
from heldout.config.data import Data
from heldout.config.split import SplitColumns
from heldout.features.preprocessing import Preprocessing
from heldout.models.network.fitting import begin, targets_of
from heldout.models.network.kinds import Mlp
from heldout.models.prepared import Prepared
from heldout.reading.samples import read_samples
from heldout.training.devices import set_up_device
from heldout.training.loop import train_epoch

MODEL = Mlp(kind="mlp", hidden=[256, 256], dropout=0.1)
BATCH = MODEL.train.batch_size
ADAMW = {"lr": MODEL.train.lr, "weight_decay": MODEL.train.weight_decay, "fused": True}

Rival = tuple[nn.Module, Callable[[], object]]


def epoch(bench: Bench) -> None:
    device, train = set_up_device("cpu", threads=1), _adult(bench)
    inputs, targets = torch.from_numpy(train.inputs.unpack()), targets_of(train, train)
    ours = begin(MODEL, 0, train, device)
    rivals = {
        "heldout": (
            ours.training.model,
            lambda: train_epoch(ours.training, ours.forward, ours.batches(ours.training.shuffler)),
        ),
        "Lightning": _lightning(inputs, targets),
        "skorch": _skorch(inputs, targets),
        "DataLoader loop": _plain(inputs, targets, _loader(inputs, targets)),
        "loop over slices": _plain(inputs, targets, None),
    }
    runs = {name: run for name, (_, run) in rivals.items()} | {"bare products": _products(inputs)}
    bench.race(f"An epoch of {len(inputs):,} rows by {inputs.shape[1]} inputs", runs, rounds=11)

    with torch.no_grad():
        losses = {
            name: {"loss": float(loss_of(network.eval()(inputs), targets))}
            for name, (network, _) in rivals.items()
        }
    for peer in list(rivals)[1:]:
        require_agreement(losses["heldout"], losses[peer], 0.1 if bench.is_tiny else 0.01, peer)


def _adult(bench: Bench) -> Prepared:
    data = Data(path=str(bench.adult()), target="income", task="binary", positive=">50K")
    samples = read_samples(data, SplitColumns(column="partition"))
    train = samples.where(samples.table["partition"].to_numpy() == "train")
    return Prepared.of(train, Preprocessing.fit(train))


def _network(inputs: Tensor) -> nn.Module:
    return nn.Sequential(
        *(nn.Linear(inputs.shape[1], 256), nn.ReLU(), nn.Dropout(0.1)),
        *(nn.Linear(256, 256), nn.ReLU(), nn.Dropout(0.1)),
        nn.Linear(256, 1),
    )


def _loader(inputs: Tensor, targets: Tensor) -> DataLoader:
    return DataLoader(TensorDataset(inputs, targets), BATCH, shuffle=True)


def _plain(inputs: Tensor, targets: Tensor, loader: DataLoader | None) -> Rival:
    network = _network(inputs)
    optimizer = torch.optim.AdamW(network.parameters(), **ADAMW)

    def run() -> None:
        slices = ((inputs[at], targets[at]) for at in torch.randperm(len(inputs)).split(BATCH))
        for rows, labels in loader or slices:
            optimizer.zero_grad()
            loss_of(network(rows), labels).backward()
            optimizer.step()

    return network, run


def _lightning(inputs: Tensor, targets: Tensor) -> Rival:
    class Module(lightning.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.network = _network(inputs)
            self.optimizer = torch.optim.AdamW(self.parameters(), **ADAMW)

        def training_step(self, batch: list[Tensor]) -> Tensor:
            return loss_of(self.network(batch[0]), batch[1])

        def configure_optimizers(self) -> torch.optim.Optimizer:
            return self.optimizer

    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="lightning")
    module, loader = Module(), _loader(inputs, targets)
    trainer = lightning.Trainer(barebones=True, accelerator="cpu", max_epochs=0)

    def run() -> None:
        trainer.fit_loop.max_epochs += 1
        trainer.fit(module, loader)

    return module.network, run


def _skorch(inputs: Tensor, targets: Tensor) -> Rival:
    net = skorch.NeuralNet(
        _network(inputs),
        nn.BCEWithLogitsLoss,
        optimizer=torch.optim.AdamW,
        max_epochs=1,
        batch_size=BATCH,
        iterator_train__shuffle=True,
        train_split=None,
        callbacks="disable",
        **{f"optimizer__{key}": value for key, value in ADAMW.items()},
    ).initialize()
    rows = TensorDataset(inputs, targets)  # Quicker than skorch's own Dataset.
    return net.module_, lambda: net.partial_fit(rows)


def _products(inputs: Tensor) -> Callable[[], None]:
    """The eight matrix products of a step: three forward, and five for the gradients."""
    weights = [torch.randn(256, inputs.shape[1]), torch.randn(256, 256), torch.randn(1, 256)]

    def run() -> None:
        for rows in inputs.split(BATCH):
            layers = [rows]
            for weight in weights:
                layers.append(layers[-1] @ weight.T)
            gradient = layers.pop()
            for weight in reversed(weights):
                gradient.T @ layers.pop()
                if layers:
                    gradient = gradient @ weight

    return run
