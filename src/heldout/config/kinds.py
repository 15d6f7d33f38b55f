"""The registry of the kinds of model. Each is imported only when a config names it."""

from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from heldout.config.models import Model
from heldout.phrases import quoted, suggestion

KINDS = {
    "linear": "heldout.models.network.kinds:Linear",
    "mlp": "heldout.models.network.kinds:Mlp",
    "tabm": "heldout.models.network.kinds:TabM",
    "lightgbm": "heldout.models.trees.kinds:LightGbm",
    "catboost": "heldout.models.trees.kinds:CatBoost",
    "forest": "heldout.models.trees.kinds:Forest",
    "torch": "heldout.models.network.kinds:Torch",
    "finetune": "heldout.models.network.kinds:Finetune",
    "glm": "heldout.models.glm.kind:Glm",
    "equation": "heldout.models.equation.kind:Equation",
    "sklearn": "heldout.models.estimator.kind:Sklearn",
    "column": "heldout.config.models:ColumnScore",
    "predictions": "heldout.config.models:ImportedPredictions",
}


def class_of(kind: str) -> Any:
    return resolve_name(KINDS[kind])


def require_support(model: Model, task: str) -> None:
    if not model.supports(task):
        others = ", ".join(kind for kind in KINDS if class_of(kind).supports(task))
        raise ValueError(f"kind {model.kind} doesn't support a {task} task. Choose from {others}")


def of_its_kind(model: Any) -> Any:
    """Check a model's keys against those of its kind."""
    if not isinstance(model, dict):
        return model
    if "kind" not in model:
        raise ValueError(f"kind is missing. Choose from {', '.join(KINDS)}")
    kind = str(model["kind"]).strip().lower()
    if kind not in KINDS:
        raise ValueError(f"unknown kind {quoted(model['kind'])}. {suggestion(kind, KINDS)}")
    return class_of(kind).model_validate({**model, "kind": kind})


AnyModel = Annotated[SerializeAsAny[Model], BeforeValidator(of_its_kind)]
