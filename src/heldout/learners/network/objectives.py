"""A network's loss, its targets and its class weights."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from heldout.arrays import Floats
from heldout.config.train import ClassWeight
from heldout.data.categories import spelling_key
from heldout.data.prepared import Prepared
from heldout.errors import HeldoutError
from heldout.learners.network.checkpoints import Blueprint
from heldout.learners.network.losses import SummedLoss
from heldout.phrases import quoted, some

# YAML turns each of these words into a boolean.
_BOOLEANS = {"True": ("yes", "on"), "False": ("no", "off")}


def targets_of(data: Prepared, train: Prepared) -> Tensor:
    """Return classes (N,), or else standardised values or 0/1 (N, n_outputs), NaN if masked."""
    if data.task.has_an_output_per_class:
        return torch.from_numpy(data.labels).long()
    labels = data.labels_for_training(train)
    return torch.from_numpy(data.preprocessing.target.apply(labels)).float()


def loss_for(blueprint: Blueprint, train: Prepared, device: torch.device) -> SummedLoss:
    own = blueprint.model.hook("build_loss")
    loss_fn = own(blueprint.spec) if own else train.task.loss()
    rule = blueprint.model.train.class_weight
    if rule == "none":
        return SummedLoss(loss_fn, device)
    tasks = list(train.task.targets.values()) or [train.task]
    columns = zip(tasks, train.labels.reshape(len(train.labels), -1).T, strict=True)
    weights = [_class_weights(rule, task.classes, labels) for task, labels in columns]
    return SummedLoss(loss_fn, device, torch.from_numpy(np.column_stack(weights)))


def _class_weights(rule: ClassWeight, classes: tuple[str, ...], labels: Floats) -> Floats:
    if not isinstance(rule, Mapping):
        counts = np.bincount(labels[~np.isnan(labels)].astype(np.intp), minlength=len(classes))
        return np.asarray(counts.sum() / len(classes) / counts.clip(min=1))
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
