"""The kinds of network. Each maps inputs (N, n_features) to logits or values (N, n_outputs)."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeGuard

from pydantic import Field, field_validator, model_validator

from heldout.config.base import Count, Keyword, Many, Number, Whole
from heldout.config.models import Params
from heldout.config.train import Train
from heldout.core.task import Task, metric_name
from heldout.models.learner import IN_A_FILE, Cost, FitContext, Fitted, Learner, Predictor
from heldout.phrases import counted, keywords, listed, only_if, quoted, setting
from heldout.user_code import file_of

if TYPE_CHECKING:
    from torch import nn

    from heldout.features.preprocessing import Preprocessing
    from heldout.models import Spec
    from heldout.models.network.layers import Bins
    from heldout.models.prepared import Prepared

DropoutRate = Annotated[Number, Field(ge=0, lt=1)]
Embeddings = Keyword[Literal["none", "piecewise"]]


def how_it_trained(train: Train, task: Task, own: Mapping[str, str]) -> str:
    """`own` has the class of each loss, optimizer or scheduler that the user's file made."""
    loss = f"a custom loss ({own['loss']})" if "loss" in own else f"the {task.terms.loss_name}"
    details = [f"batch size {train.batch_size:,}"]
    if "optimizer" in own:
        details.append("the optimiser's settings from the model's file")
    else:
        details.append(f"learning rate {train.lr:g}")
        details += only_if(train.weight_decay, [f"weight decay {train.weight_decay:g}"])
    schedule = own.get("scheduler", train.schedule)
    details += only_if(schedule != "constant", [f"{schedule} schedule"])
    if train.clip_grad_norm:
        details.append(f"gradient norm clipped at {train.clip_grad_norm:g}")
    details += only_if(train.precision == "bf16", ["bfloat16 mixed precision"])
    if train.class_weight != "none":
        details.append(f"class weights {setting(train.class_weight)}")
    stopping = ""
    if train.patience is not None:
        margin = only_if(train.min_delta, f" of more than {train.min_delta:g}")
        stopping = (
            f", stopping after {counted(train.patience, 'epoch')} without improvement{margin}"
        )
    return (
        f"on {loss} with {own.get('optimizer', 'AdamW')} "
        f"for {only_if(stopping, 'up to ')}{counted(train.max_epochs, 'epoch')} "
        f"({', '.join(details)}){stopping}, and chose the epoch with the best validation "
        f"{metric_name(train.monitor)}"
    )


class Network(Learner):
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

    def fit(self, train: "Prepared", validation: "Prepared | None", context: FitContext) -> Fitted:
        from heldout.models.network.fitting import fit_network

        assert validation is not None
        return fit_network(self, train, validation, context)

    def fit_again(self, stopped: Fitted, train: "Prepared", context: FitContext) -> Fitted:
        from heldout.models.network.fitting import Trained, fit_network_again

        assert isinstance(stopped, Trained)
        return fit_network_again(self, stopped, train, context)

    @classmethod
    def load_predictor(
        cls, weights: Path, preprocessing: "Preprocessing", device: str, threads: int
    ) -> Predictor:
        from heldout.models.network.fitted import load_network

        return load_network(weights, preprocessing, device, threads)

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

    def describe_training(self, task: Task, own: Mapping[str, str]) -> str:
        return how_it_trained(self.train, task, own)


class Linear(Network):
    """Logistic or linear regression, trained like the other networks."""

    kind: Literal["linear"]

    noun = "a linear model"
    train_defaults = {"lr": 1e-2}
    space = {"train.lr": {"log": [1e-3, 1e-1]}, "train.weight_decay": {"log": [1e-4, 1]}}

    def module(self, spec: "Spec", bins: "Bins") -> "nn.Module":
        from torch import nn

        return nn.Linear(spec.n_features, spec.n_outputs)


class Mlp(Network):
    """A multilayer perceptron with ReLU and dropout."""

    kind: Literal["mlp"]
    hidden: Annotated[Many[Count], Field(min_length=1)] = [256, 256]
    """The width of each hidden layer."""
    dropout: DropoutRate = 0.1
    """The share of hidden units dropped in each update."""
    embeddings: Embeddings = "none"
    """`piecewise` gives each numeric column a learned piecewise-linear embedding."""

    noun = "a multilayer perceptron"
    space = {
        "hidden": {"choice": [[128], [128, 128], [256, 256], [256, 256, 256], [512, 512]]},
        "dropout": {"uniform": [0, 0.5]},
        "embeddings": {"choice": ["none", "piecewise"]},
        "train.lr": {"log": [3e-4, 1e-2]},
        "train.weight_decay": {"log": [1e-4, 1e-1]},
    }

    @property
    def is_embedded(self) -> bool:
        return self.embeddings == "piecewise"

    def module(self, spec: "Spec", bins: "Bins") -> "nn.Module":
        from heldout.models.network.architectures import perceptron

        return perceptron(self, spec, bins)

    def describe(self, task: Task) -> str:
        return _with_layers(self, f"hidden layers of width {listed(self.hidden)}")


class TabM(Network):
    """TabM (Gorishniy, Kotelnikov and Babenko): perceptrons that share most weights, averaged."""

    kind: Literal["tabm"]
    heads: Count = 8
    """How many perceptrons; the paper's k."""
    blocks: Count = 2
    """Hidden layers in each."""
    width: Count = 256
    """Units in each hidden layer."""
    dropout: DropoutRate = 0.1
    """The share of hidden units dropped in each update."""
    embeddings: Embeddings = "piecewise"
    """As for `mlp`."""

    noun = "TabM"
    train_defaults = {"lr": 2e-3}
    space = {
        "blocks": {"integer": [2, 4]},
        "width": {"choice": [128, 256, 384, 512]},
        "dropout": {"uniform": [0, 0.5]},
        "train.lr": {"log": [3e-4, 3e-3]},
        "train.weight_decay": {"log": [1e-4, 1e-1]},
    }
    has_heads = True
    cost = Cost(mb_per_minute=200)

    @property
    def is_embedded(self) -> bool:
        return self.embeddings == "piecewise"

    def module(self, spec: "Spec", bins: "Bins") -> "nn.Module":
        from heldout.models.network.tabm import TabMNetwork

        return TabMNetwork(self, spec, bins)

    def describe(self, task: Task) -> str:
        blocks = f"{counted(self.blocks, 'block')} of width {self.width}"
        return _with_layers(self, f"{counted(self.heads, 'head')}, {blocks}")


class Torch(Network):
    """Your own network. [Models](models.md) describes the functions."""

    kind: Literal["torch"]
    build: str
    """`"file.py:function"`: takes `spec` and the `params`, and returns an `nn.Module`."""
    params: Params = {}
    """Keyword arguments of that function."""
    dataset: str | None = None
    """`"file.py:function"`: turns rows into a Dataset of inputs, for images, text or graphs."""
    workers: Annotated[Whole, Field(ge=0, le=256)] = 0
    """Processes that load the `dataset`."""
    watch: Many[str] = []
    """Other files and folders whose change retrains it."""

    noun = "a custom PyTorch network"
    is_built_in = False
    # Nothing is known of its size, or of the files that its dataset reads.
    cost = Cost(mem_mb=8000, minutes=130, mb_per_minute=200)

    @field_validator("build", "dataset")
    @classmethod
    def _in_a_file(cls, given: str | None) -> str | None:
        if given is not None and not re.fullmatch(IN_A_FILE, given):
            raise ValueError(f'found {quoted(given)}. Give "file.py:function"')
        return given

    @model_validator(mode="after")
    def _workers_have_work(self) -> Self:
        if self.workers and self.dataset is None:
            raise ValueError("workers is for a dataset. Remove it")
        return self

    @property
    def files(self) -> list[str]:
        return sorted({*map(file_of, filter(None, [self.build, self.dataset])), *self.watch})

    @property
    def uses_preprocessing(self) -> bool:
        return self.dataset is None

    def module(self, spec: "Spec", bins: "Bins") -> "nn.Module":
        from heldout.models.network.architectures import users_network

        return users_network(self, spec)

    def hook(self, name: str) -> Any:
        from heldout.user_code import hook_beside

        return hook_beside(self.build, name)

    def describe(self, task: Task) -> str:
        return ", ".join([f"{self.noun} from {self.build}", *keywords(self.params)])


def has_dataset(model: Network) -> TypeGuard[Torch]:
    """Say whether a network makes its own inputs from the rows."""
    return not model.uses_preprocessing


def _with_layers(model: Mlp | TabM, layers: str) -> str:
    embeddings = only_if(model.is_embedded, ", piecewise-linear embeddings")
    return f"{model.noun} with {layers}, dropout {model.dropout:g}{embeddings}"
