"""The kinds of network. Each maps inputs (N, n_features) to logits or values (N, n_outputs)."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from heldout.config.base import Count, Keyword, Many, Number, Text, Whole
from heldout.config.data import Data
from heldout.config.models import Params
from heldout.config.train import Train
from heldout.core.task import Task
from heldout.models.learner import IN_A_FILE, Cost, FitContext, Fitted, Predictor
from heldout.models.network.settings import HEAD_RATE, DatasetSource, NetworkSettings
from heldout.phrases import counted, keywords, listed, only_if, quoted
from heldout.user_code import file_of, function_at, hook_beside

if TYPE_CHECKING:
    from torch import nn

    from heldout.features.preprocessing import Preprocessing
    from heldout.models import Spec
    from heldout.models.network.architectures import Bins
    from heldout.models.prepared import Prepared

_GENTLE = 5e-4
"""Usual rates for fine-tuning lie below this, and those for a new network above."""
DropoutRate = Annotated[Number, Field(ge=0, lt=1)]
Embeddings = Keyword[Literal["none", "piecewise"]]


class Network(NetworkSettings):
    """A new kind of network subclasses this, and defines `module`."""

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

        return perceptron(spec, bins, self.hidden, self.dropout)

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

        return TabMNetwork(spec, bins, self.heads, self.blocks, self.width, self.dropout)

    def describe(self, task: Task) -> str:
        blocks = f"{counted(self.blocks, 'block')} of width {self.width}"
        return _with_layers(self, f"{counted(self.heads, 'head')}, {blocks}")


class Torch(Network):
    """Your own network. [The recipe](networks.md) describes the functions."""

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

    def reads(self, role: str) -> bool:
        return bool(self.dataset) or super().reads(role)

    def dataset_source(self, preprocessing: "Preprocessing") -> DatasetSource | None:
        if self.dataset is None:
            return None
        fit, collate = (hook_beside(self.dataset, name) for name in ("fit_dataset", "collate"))
        return DatasetSource(self.dataset, function_at(self.dataset), fit, collate, self.workers)

    def module(self, spec: "Spec", bins: "Bins") -> "nn.Module":
        from heldout.models.network.architectures import users_network
        from heldout.models.network.own_step import predicting_with_the_first

        network = users_network(spec, self.build, self.params)
        return predicting_with_the_first(network) if self.hook("training_step") else network

    def before_training(self, network: "nn.Module") -> None:
        from heldout.models.network.own_step import refuse_misspelt_hooks

        refuse_misspelt_hooks(self.build)

    def hook(self, name: str) -> Any:
        return hook_beside(self.build, name)

    def describe(self, task: Task) -> str:
        return ", ".join([f"{self.noun} from {self.build}", *keywords(self.params)])


class Finetune(Network):
    """A pretrained encoder with a linear head, [trained](text.md#fine-tuning) on the
    text or the images alone."""

    kind: Literal["finetune"]
    encoder: Text
    """Its name on the Hugging Face Hub, or its folder."""
    max_tokens: Annotated[Whole, Field(ge=8)] = 256
    """A longer text is cut off there."""
    workers: Annotated[Whole, Field(ge=0, le=256)] = 0
    """Processes that load the images."""

    noun = "a fine-tuned encoder"
    is_built_in = False
    train_defaults = {
        "max_epochs": 3,
        "batch_size": 16,
        "lr": 3e-5,
        "weight_decay": 0.01,
        "schedule": "warmup",
        "clip_grad_norm": 1,
    }
    space = {"train.lr": {"log": [1e-5, 1e-4]}, "train.max_epochs": {"integer": [2, 5]}}
    cost = Cost(mem_mb=8000, minutes=130, mb_per_minute=0.5, threads=4)

    def with_defaults(self, study: Train) -> Self:
        if "lr" in study.model_fields_set - self.train.model_fields_set and study.lr > _GENTLE:
            raise ValueError(
                f"train.lr is {study.lr:g}, which would wipe out what {self.encoder} has learned. "
                "Move the keys of `train` that are for other networks to those models' own `train`"
            )
        return super().with_defaults(study)

    def check_data(self, data: Data) -> None:
        if self.text or self.images:
            raise ValueError("text and images are for frozen encoders. Keep only `encoder`")
        if self.screen:
            raise ValueError("it learns from one column, so there is none to screen. Remove screen")
        if not (data.text or data.images):
            raise ValueError("it needs a column in data.text or data.images")

    @property
    def encoders(self) -> list[str]:
        return [self.encoder]

    @property
    def uses_preprocessing(self) -> bool:
        return False

    def reads(self, role: str) -> bool:
        return True

    def dataset_source(self, preprocessing: "Preprocessing") -> DatasetSource:
        from heldout.models.network.finetune import dataset_source

        return dataset_source(self.encoder, self.max_tokens, self.workers, preprocessing)

    def module(self, spec: "Spec", bins: "Bins") -> "nn.Module":
        from heldout.models.network.finetune import WithHead

        return WithHead(self.encoder, spec)

    def columns_to_record(self, spec: "Spec") -> list[str]:
        return list(spec.fitted["columns"])

    def before_training(self, network: Any) -> Any:
        return network.start_from(self.train.lr)

    @classmethod
    def columns_read(cls, predictor: Any, preprocessing: "Preprocessing") -> list[str]:
        return list(predictor.checkpoint.blueprint.spec.fitted["columns"])

    def family(self) -> str:
        return f"the encoder {self.encoder}, fine-tuned"

    def describe(self, task: Task) -> str:
        return f"{self.family()} with a linear head at {HEAD_RATE} times the learning rate"


def _with_layers(model: Mlp | TabM, layers: str) -> str:
    embeddings = only_if(model.is_embedded, ", piecewise-linear embeddings")
    return f"{model.noun} with {layers}, dropout {model.dropout:g}{embeddings}"
