"""The `train` section."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator

from heldout.config.base import Count, Keyword, Many, Nullable, Number, Section, one_of
from heldout.core.task import metric_named

ClassWeight = Keyword[Literal["none", "balanced"]] | dict[str, Annotated[Number, Field(gt=0)]]


class Train(Section):
    max_epochs: Count = 200
    """The most passes over the training rows."""
    batch_size: Count = 256
    """Rows per update."""
    lr: Annotated[Number, Field(gt=0)] = 1e-3
    """AdamW's learning rate. Unless it is set, `linear` uses 0.01 and `tabm` 0.002."""
    weight_decay: Annotated[Number, Field(ge=0)] = 0.0
    """AdamW's weight decay."""
    schedule: Keyword[Literal["constant", "cosine", "plateau", "warmup"]] = "constant"
    """How the rate changes per epoch. `cosine` falls to 0 at `max_epochs`. `plateau` halves it
    after 4 epochs in a row without improvement. `warmup` changes it per batch: it rises for a
    tenth of `max_epochs`, and then falls to 0."""
    class_weight: ClassWeight = "none"
    """Weights in the loss: `none`, `balanced`, or `{class: weight}`, where other classes get 1.
    They distort probabilities; `select.calibration: platt` mends that."""
    clip_grad_norm: Nullable[Annotated[Number, Field(gt=0)]] = None
    """Scale the gradient down to at most this norm."""
    monitor: Keyword[str] = "loss"
    """What chooses the best epoch on the validation rows: `loss`, or a metric. A metric that
    needs a threshold uses 0.5."""
    patience: Nullable[Count] = 16
    """Stop after this many epochs without improvement. `null`: never stop early."""
    min_delta: Annotated[Number, Field(ge=0)] = 0.0
    """An improvement must be larger than this."""
    device: Keyword[Literal["auto", "cpu", "cuda"]] = "auto"
    """`auto` takes a GPU if the job sees one, and waits while each has two jobs."""

    precision: Keyword[Literal["fp32", "bf16"]] = "fp32"
    """`bf16` speeds up training on recent GPUs. Evaluation stays in full precision."""
    checkpoint_seconds: Annotated[Number, Field(ge=0)] = 60
    """How often, at most, to save the state that a killed job resumes from. 0: every epoch."""
    log: Many[Keyword[Literal["tensorboard", "mlflow"]]] = []
    """Where to [write the curves](networks.md#follow-the-training) while a network trains:
    `tensorboard`, `mlflow` or both. A change reruns nothing."""

    @property
    def mode(self) -> Literal["min", "max"]:
        return (
            "min" if self.monitor == "loss" or metric_named(self.monitor).lower_is_better else "max"
        )

    @field_validator("class_weight", mode="wrap")
    @classmethod
    def _class_weight(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if isinstance(given, dict):
            given = {str(word): weight for word, weight in given.items()}
        return one_of("none, balanced, or {class: weight} with weights above 0", given, validate)
