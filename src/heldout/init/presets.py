"""The protocol and the models that `heldout init` writes. docs/presets.md has the evidence."""

from dataclasses import dataclass, field
from typing import Any, Literal

from heldout.config.models import NGRAMS
from heldout.config.split import Method, Split
from heldout.core.samples import Samples
from heldout.init.costs import (
    Shape,
    cpu_seconds,
    embedding_seconds,
    importance_seconds,
    is_affordable,
)
from heldout.phrases import counted, listed, only_if
from heldout.splits.feasibility import with_folds_that_work

Effort = Literal["quick", "standard", "thorough"]
Keys = dict[str, Any]

_FOLDS = 5
_ENOUGH_PERIODS = 4
"""An interval on the scores of fewer is so wide that inner folds give way to more."""
_INNER_FOLDS: dict[Effort, int] = {"quick": 3, "standard": 5, "thorough": 8}
_CPU_FOR_REPEATS: dict[Effort, int] = {"quick": 0, "standard": 100, "thorough": 650}
_REPEATS = ((300, 10), (2_000, 3), (20_000, 2))
"""Below so many rows, so many repeats help."""
_ONE_TEST_SET_SUFFICES = 20_000
_LARGE, _HUGE = 10_000, 200_000
_WIDE = 200


@dataclass(frozen=True)
class Preset:
    design: Keys
    """Keys of `split`."""
    models: dict[str, Keys]
    train: Keys
    seconds: float
    reasons: list[str] = field(default_factory=list)
    importance: bool = False


def preset_for(effort: Effort, samples: Samples, split: Split) -> Preset:
    """Return the first design that the rows can fill, with fewer folds if need be."""
    shape = Shape.of(samples, split)
    wanted = _design(effort, shape, split.method)
    working = _that_works(wanted, samples, split)
    reasons = [_reason(working, split)]
    if fewer := [key for key in ("folds", "inner_folds") if working.get(key) != wanted.get(key)]:
        usual = listed(f"`{key}: {wanted[key]}`" for key in fewer)
        reasons.append(
            f"With the usual {usual}, a fold would be empty or lack a class, so there are fewer."
        )
    if shape.columns > shape.rows:
        reasons.append(
            "There are more columns than rows. For a signature, give a model `screen: 50`."
        )
    task = samples.schema.task
    glm = "cox" if task.has_events else "logistic" if task.has_classes else "linear"
    return _preset(effort, shape, working, reasons, glm)


def unchecked_preset(effort: Effort, shape: Shape, method: Method) -> Preset:
    return _preset(effort, shape, _design(effort, shape, method), [])


def models_for(effort: Effort, shape: Shape, glm: str = "glm") -> dict[str, Keys]:
    """`glm` names the regression, whose kind depends on the task."""
    models, contents = {glm: {"kind": "glm"}, **_for_columns(effort, shape)}, shape.contents
    if not (contents.characters or contents.images):
        return models
    if not shape.columns:  # Trees and networks add nothing to a score of n-grams alone.
        models = {glm: models[glm]} if contents.characters else {}
    for model in models.values():
        model |= {"text": NGRAMS} if contents.characters else {}
        if model["kind"] in ("mlp", "tabm"):  # The study's `train` would reach `finetune` too.
            model["train"] = train_for(shape) | model.get("train", {})
    return models | contents.models(effort)


def _for_columns(effort: Effort, shape: Shape) -> dict[str, Keys]:
    models: dict[str, Keys] = {"lightgbm": {"kind": "lightgbm"}}
    if shape.has_events:  # A leaf needs several events for its hazard to mean anything.
        models["lightgbm"] |= {"leaves": 6, "leaf_size": 30}
    if effort == "quick":
        return models
    models["lightgbm_smooth"] = {
        "kind": "lightgbm",
        "extra_trees": True,
        "leaves": 16,
        "leaf_size": 5,
    }
    models["catboost"] = {"kind": "catboost"}
    if shape.rows <= _HUGE:
        models["forest"] = {"kind": "forest", "extra_trees": False, "leaf_size": 1, "trees": 100}
    if shape.has_events:
        for name in {"lightgbm_smooth", "forest"} & models.keys():
            models[name]["leaf_size"] = 15
    # An embedding for each of many columns costs much time, and adds weights to overfit with.
    embeddings = {"embeddings": "none" if shape.columns > _WIDE else "piecewise"}
    models["mlp"] = {"kind": "mlp", "hidden": [128, 128], "dropout": 0.2, **embeddings}
    if effort == "thorough":
        is_large = shape.rows > _LARGE
        size = {"width": 256} if is_large else {"width": 64, "train": {"lr": 0.005}}
        models["tabm"] = {"kind": "tabm", **size, **embeddings}
        # Only many validation rows can tell many trials apart.
        models["lightgbm"]["search"] = 12 if is_large else 4
        models["catboost"]["search"] = 4 if is_large else 2
    return models


def train_for(shape: Shape) -> Keys:
    """Small tables need small batches to get enough updates."""
    batch_size = 256 if shape.rows > _LARGE else 64
    return {"batch_size": batch_size, "lr": 0.003, "weight_decay": 0.01, "patience": 8}


def _preset(
    effort: Effort, shape: Shape, design: Keys, reasons: list[str], glm: str = "glm"
) -> Preset:
    models = models_for(effort, shape, glm)
    train = train_for(shape) if "mlp" in models and "train" not in models["mlp"] else {}
    split, reasons = Split(**design), [*reasons, *shape.contents.reasons(models)]
    seconds = cpu_seconds(shape, split, models) + embedding_seconds(shape, models)
    added = importance_seconds(shape, split, models)
    if 0 < shape.columns <= _WIDE and is_affordable(added, seconds):
        return Preset(design, models, train, seconds + added, reasons, importance=True)
    return Preset(design, models, train, seconds, reasons)


def _design(effort: Effort, shape: Shape, method: Method) -> Keys:
    models = models_for(effort, shape)
    # Fine-tuning runs twice for each inner fold, and costs far more than all else.
    inner_folds = _INNER_FOLDS["quick" if "finetuned" in models else effort]
    inner = {"inner_folds": inner_folds} if shape.rows <= _HUGE else {}
    if method == "column" or shape.evidence > _ONE_TEST_SET_SUFFICES:
        return inner
    once = {"folds": _FOLDS, **inner, "refit": True}
    useful = next((repeats for rows, repeats in _REPEATS if shape.evidence < rows), 1)
    for repeats in range(1 if method == "time" else useful, 1, -1):
        if cpu_seconds(shape, Split(**once, repeats=repeats), models) <= _CPU_FOR_REPEATS[effort]:
            return {"folds": _FOLDS, "repeats": repeats} | once
    return once


def _that_works(wanted: Keys, samples: Samples, split: Split) -> Keys:
    """Give up repeats first, then inner folds, and only then cross-validation."""

    def reduced(design: Keys) -> Keys:
        found = with_folds_that_work(samples, split.model_copy(update=design))
        return design | found.model_dump(include=set(design)) if found else {}

    once = {key: value for key, value in wanted.items() if key != "repeats"}
    outer = {key: value for key, value in once.items() if key != "inner_folds"}
    inner = {key: value for key, value in once.items() if key == "inner_folds"}
    working = next(filter(None, map(reduced, (once, outer, inner))), {})
    if split.method == "time" and working.get("folds", _FOLDS) < _ENOUGH_PERIODS:
        working = max(working, reduced(outer), key=lambda design: design.get("folds", 0))
    if "repeats" in wanted and "folds" in working:
        repeated = {"folds": working["folds"], "repeats": wanted["repeats"]} | working
        if reduced(repeated) == repeated:
            return repeated
    return working


def _reason(design: Keys, split: Split) -> str:
    method = split.method
    if "folds" not in design:
        is_merged = method == "column" and "inner_folds" in design
        return "There is one test set, which stays sealed until `final`." + only_if(
            is_merged, " Inner folds take the place of any validation rows, which join training."
        )
    windows = f"{counted(design['folds'], 'later period')}, each predicted from its past"
    folds = f"{design['folds']}-fold cross-validation"
    repeated = only_if("repeats" in design, f" with {design.get('repeats')} repeats")
    return (
        f"The score comes from {windows if method == 'time' else folds}{repeated}: one test set "
        "would be too small for a precise one. The final model is trained on all rows"
        + only_if(split.gap and "inner_folds" not in design, " but those in its gap")
        + "."
    )
