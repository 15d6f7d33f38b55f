"""What every kind of network has, which is all that fitting and loading need to know of one."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from heldout.config.train import Train
from heldout.core.task import Task, metric_name
from heldout.models.learner import Cost, Learner
from heldout.phrases import counted, only_if, setting

if TYPE_CHECKING:
    from torch import nn

    from heldout.features.preprocessing import Preprocessing
    from heldout.models import Spec
    from heldout.models.network.architectures import Bins


HEAD_RATE = 30
"""A new head on a pretrained encoder learns so many times as fast as the encoder."""


class DatasetSource(NamedTuple):
    """The functions that make a network's inputs from the rows."""

    name: str
    make: Callable[..., Any]
    fit: Callable[..., Any] | None
    collate: Callable[..., Any] | None
    workers: int


class NetworkSettings(Learner):
    train: Train = Train()
    """Keys of `train` that differ for this model."""

    stored = {"weights": "best.pt", "history": "history.parquet", "run": "run.json"}
    tasks = "any"  # It learns by the task's own loss.
    stops_early = True
    cost = Cost(mb_per_minute=2000)
    train_defaults: ClassVar[dict[str, Any]] = {}
    is_built_in: ClassVar[bool] = True
    has_heads: ClassVar[bool] = False
    """Whether, in training, it returns (N, heads, n_outputs), with a loss for each head."""

    @abstractmethod
    def module(self, spec: "Spec", bins: "Bins") -> "nn.Module": ...

    def hook(self, name: str) -> Any:
        """Return the user's function of this name, if there is one."""
        return None

    def with_defaults(self, study: Train) -> Self:
        """Its own keys come first, then the study's, then its kind's defaults."""
        given = study.model_dump(exclude_unset=True) | self.train.model_dump(exclude_unset=True)
        return self.model_copy(update={"train": Train(**self.train_defaults | given)})

    @property
    def training(self) -> Train:
        return self.train

    @property
    def has_class_weights(self) -> bool:
        return self.train.class_weight != "none"

    @property
    def is_embedded(self) -> bool:
        return False

    def dataset_source(self, preprocessing: "Preprocessing") -> DatasetSource | None:
        """Return the code that makes its inputs in place of the preprocessing, if there is any."""
        return None

    def columns_to_record(self, spec: "Spec") -> list[str]:
        """Return them if the config alone doesn't tell."""
        return []

    def before_training(self, network: "nn.Module") -> Any:
        """Give a new network any pretrained weights, and return any groups for its optimizer."""
        return None

    @property
    def evaluation_rows(self) -> int | None:
        """The rows in each batch that it predicts, if its outputs may depend on their number."""
        return None if self.is_built_in else self.train.batch_size

    def describe_training(self, task: Task, own: Mapping[str, str]) -> str:
        return _how_it_trained(self.train, task, own)


def _how_it_trained(train: Train, task: Task, own: Mapping[str, str]) -> str:
    """`own` has the class of each loss, optimizer or scheduler that the user's file made."""
    custom = ", ".join(filter(None, map(own.get, ["loss", "loss_settings"])))
    loss = f"a custom loss ({custom})" if custom else f"the {task.terms.loss_name}"
    details = [f"batch size {train.batch_size:,}"]
    if "optimizer" in own:
        details.append(
            own.get("optimizer_settings") or "the optimiser's settings from the model's file"
        )
    else:
        details.append(f"learning rate {train.lr:g}")
        details += only_if(train.weight_decay, [f"weight decay {train.weight_decay:g}"])
    schedule = own.get("scheduler", train.schedule.replace("warmup", "linear warm-up and decay"))
    details += only_if(schedule != "constant", [f"{schedule} schedule"])
    if train.clip_grad_norm:
        details.append(f"gradient norm clipped at {train.clip_grad_norm:g}")
    details += only_if(train.precision == "bf16", ["bfloat16 mixed precision"])
    if train.class_weight != "none":
        details.append(f"class weights {setting(train.class_weight)}")
    stopping = ""
    if train.patience is not None and train.patience < train.max_epochs:
        margin = only_if(train.min_delta, f" of more than {train.min_delta:g}")
        stopping = (
            f", stopping after {counted(train.patience, 'epoch')} without improvement{margin}"
        )
    return (
        f"on {loss} with {own.get('optimizer', 'AdamW')} "
        f"for {only_if(stopping, 'up to ')}{counted(train.max_epochs, 'epoch')} "
        f"({', '.join(details)}){stopping}, and found the best epoch by the validation "
        f"{metric_name(train.monitor)}"
    )
