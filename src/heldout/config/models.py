"""The `models` and `train` sections."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from heldout.config.base import Count, Keyword, Many, Nullable, Number, Section
from heldout.phrases import quoted, suggestion


class Train(Section):
    max_epochs: Count = 200
    """The most passes over the training rows."""
    batch_size: Count = 256
    """Rows per update."""
    lr: Annotated[Number, Field(gt=0)] = 1e-3
    """Adam's learning rate. Unless it is set, `linear` models use 0.01."""
    monitor: Keyword[str] = "loss"
    """What chooses the best epoch on the validation rows: `loss`, or a metric."""
    patience: Nullable[Count] = 16
    """Stop after this many epochs without improvement. `null`: never stop early."""
    min_delta: Annotated[Number, Field(ge=0)] = 0.0
    """An improvement must be larger than this."""
    device: Keyword[Literal["auto", "cpu", "cuda"]] = "auto"
    """`auto` takes a GPU if the job sees one."""


class Network(Section):
    train: Train = Train()
    """Keys of `train` that differ for this model."""

    train_defaults: ClassVar[dict[str, Any]] = {}


class Linear(Network):
    """Logistic or linear regression, trained like the other networks."""

    kind: Literal["linear"]
    """The kind of model."""

    train_defaults: ClassVar[dict[str, Any]] = {"lr": 1e-2}


class Mlp(Network):
    """A multilayer perceptron with ReLU and dropout."""

    kind: Literal["mlp"]
    """The kind of model."""
    hidden: Annotated[Many[Count], Field(min_length=1)] = [256, 256]
    """The width of each hidden layer."""
    dropout: Annotated[Number, Field(ge=0, lt=1)] = 0.1
    """The share of hidden units dropped in each update."""


KINDS: dict[str, type[Network]] = {"linear": Linear, "mlp": Mlp}


def _known_kind(model: Any) -> Any:
    if not isinstance(model, dict):
        return model
    if "kind" not in model:
        raise ValueError(f"kind is missing. Choose from {', '.join(KINDS)}")
    kind = str(model["kind"]).strip().lower()
    if kind not in KINDS:
        raise ValueError(f"unknown kind {quoted(model['kind'])}. {suggestion(kind, KINDS)}")
    return {**model, "kind": kind}


Model = Annotated[Linear | Mlp, Field(discriminator="kind"), BeforeValidator(_known_kind)]


def with_study_defaults(model: Model, study: Train) -> Model:
    """Fill in a model's `train`: its own keys, then the study's, then its kind's defaults."""
    keys = (
        model.train_defaults
        | study.model_dump(exclude_unset=True)
        | model.train.model_dump(exclude_unset=True)
    )
    return model.model_copy(update={"train": Train(**keys)})
