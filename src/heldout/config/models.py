"""The `models` section: each kind of model, and its keys."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self, TypeGuard

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    TypeAdapter,
    field_validator,
    model_validator,
)

from heldout.config.base import Count, Keyword, Many, Name, Number, Section, Text, Whole
from heldout.config.resources import Resources
from heldout.config.train import Train
from heldout.phrases import quoted, suggestion

_IN_FILE = r".+\.py:[A-Za-z_]\w*"
HOW_IT_RUNS: Any = {"resources": True, "train": {"checkpoint_seconds"}}
_SEEDS = {"random_state", "random_seed", "seed"}


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return [_with_text_keys(item) for item in value] if isinstance(value, list) else value


Params = Annotated[dict[str, JsonValue], BeforeValidator(_with_text_keys)]
GridValues = Annotated[
    dict[str, Annotated[list[JsonValue], Field(min_length=1)]], BeforeValidator(_with_text_keys)
]
DropoutRate = Annotated[Number, Field(ge=0, lt=1)]
Embeddings = Keyword[Literal["none", "piecewise"]]


class Trainable(Section):
    grid: GridValues = {}
    """Values to try, such as `{train.lr: [0.001, 0.003]}`. Only the validation winner goes on."""
    resources: Resources = Resources()
    """What its jobs ask for, in place of heldout's estimate: see below. A change reruns nothing."""
    conda: str | None = None
    """An environment's file or name for its jobs, under `--sdm conda`."""

    @property
    def files(self) -> list[str]:
        """The user's files that decide what it learns."""
        return []


class Network(Trainable):
    train: Train = Train()
    """Keys of `train` that differ for this model."""

    train_defaults: ClassVar[dict[str, Any]] = {}


class Linear(Network):
    """Logistic or linear regression, trained like the other networks."""

    kind: Literal["linear"]

    train_defaults: ClassVar[dict[str, Any]] = {"lr": 1e-2}


class Mlp(Network):
    """A multilayer perceptron with ReLU and dropout."""

    kind: Literal["mlp"]
    hidden: Annotated[Many[Count], Field(min_length=1)] = [256, 256]
    """The width of each hidden layer."""
    dropout: DropoutRate = 0.1
    """The share of hidden units dropped in each update."""
    embeddings: Embeddings = "none"
    """`piecewise` gives each numeric column a learned piecewise-linear embedding."""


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

    train_defaults: ClassVar[dict[str, Any]] = {"lr": 2e-3}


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

    @field_validator("build", "dataset")
    @classmethod
    def _in_a_file(cls, given: str | None) -> str | None:
        if given is not None and not re.fullmatch(_IN_FILE, given):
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


class Sklearn(Trainable):
    """An estimator with scikit-learn's interface, XGBoost, LightGBM and CatBoost included."""

    kind: Literal["sklearn"]
    estimator: str
    """Its class, as `package.module.Class`, or a `"file.py:function"` that returns one."""
    params: Params = {}
    """Keyword arguments of that class or function."""
    watch: Many[str] = []
    """Other files and folders whose change retrains it."""

    @field_validator("estimator")
    @classmethod
    def _importable(cls, given: str) -> str:
        if not re.fullmatch(rf"{_IN_FILE}|\w+(\.\w+)+", given):
            raise ValueError(f"found {quoted(given)}. Give a path like sklearn.svm.SVR")
        return given

    @field_validator("params")
    @classmethod
    def _unseeded(cls, params: dict[str, Any]) -> dict[str, Any]:
        if fixed := _SEEDS & params.keys():
            raise ValueError(f"{min(fixed)} is set for each member, from `seeds`. Remove it")
        return params

    @property
    def package(self) -> str | None:
        return None if ":" in self.estimator else self.estimator.partition(".")[0]

    @property
    def files(self) -> list[str]:
        return sorted({*self.watch, *([] if self.package else [file_of(self.estimator)])})


class ImportedPredictions(Section):
    """Another tool's prediction files, as a model with one member. Paths may hold `{split}`."""

    kind: Literal["predictions"]
    validation: str
    """Its predictions for the validation rows."""
    test: str
    """Its predictions for the test rows. This file is not needed before `final`."""
    external: dict[Name, str] = {}
    """Its predictions for each set in `data.external`."""
    id_column: Text | None = None
    """Default: `sample_id`."""
    value_column: Text | None = None
    """Default: [heldout's names](results.md#files). For several classes or targets, what the
    columns' names start with."""

    def file(self, partition: str, split: int | str, external: str | None = None) -> str:
        path: str = self.external[external] if external else getattr(self, partition)
        return path.replace("{split}", str(split))


KINDS: dict[str, type[Section]] = {
    "linear": Linear,
    "mlp": Mlp,
    "tabm": TabM,
    "torch": Torch,
    "sklearn": Sklearn,
    "predictions": ImportedPredictions,
}


def _known_kind(model: Any) -> Any:
    if not isinstance(model, dict):
        return model
    if "kind" not in model:
        raise ValueError(f"kind is missing. Choose from {', '.join(KINDS)}")
    kind = str(model["kind"]).strip().lower()
    if kind not in KINDS:
        raise ValueError(f"unknown kind {quoted(model['kind'])}. {suggestion(kind, KINDS)}")
    return {**model, "kind": kind}


AnyNetwork = Annotated[Linear | Mlp | TabM | Torch, Field(discriminator="kind")]
Model = Annotated[
    Linear | Mlp | TabM | Torch | Sklearn | ImportedPredictions,
    Field(discriminator="kind"),
    BeforeValidator(_known_kind),
]


def settings_of(model: Model) -> dict[str, Any]:
    """Return a model as plain values, without the keys that only say how its jobs are run."""
    return model.model_dump(mode="json", exclude=HOW_IT_RUNS)


def network_of(settings: dict[str, Any]) -> AnyNetwork:
    return TypeAdapter(AnyNetwork).validate_python(settings)


def has_dataset(model: Model) -> TypeGuard[Torch]:
    """Say whether a model makes its own inputs from the rows."""
    return isinstance(model, Torch) and model.dataset is not None


def file_of(function: str) -> str:
    return function.rpartition(":")[0]


def with_study_defaults(model: Model, study: Train) -> Model:
    """Fill in a network's `train`: its own keys, then the study's, then its kind's defaults."""
    if not isinstance(model, Network):
        return model
    keys = (
        model.train_defaults
        | study.model_dump(exclude_unset=True)
        | model.train.model_dump(exclude_unset=True)
    )
    return model.model_copy(update={"train": Train(**keys)})
