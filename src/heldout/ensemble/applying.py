"""From members and frozen choices to their ensemble."""

from collections.abc import Mapping, Sequence

from heldout.core.predictions import Predictions, average
from heldout.ensemble.members import Member, model_ensembles
from heldout.ensemble.record import Selection


def weighted(models: Mapping[str, Predictions], weights: Mapping[str, float]) -> Predictions:
    used = {name: weight for name, weight in weights.items() if weight}
    mean = average([models[name] for name in used], list(used.values()))
    if len(models) > 1 and not mean.task.link.scores_restate_values:
        # One model's own scale must not be pooled with the folds that chose another model.
        return Predictions(mean.task, mean.values)
    return mean


def frozen_ensemble(selections: Sequence[Selection], members: Sequence[Member]) -> Predictions:
    """Average the splits' calibrated ensembles. `selections` are in the order of the splits."""
    ensembles = []
    splits = sorted({member.split for member in members})
    for split, selection in zip(splits, selections, strict=True):
        models = model_ensembles(member for member in members if member.split == split)
        ensembles.append(selection.calibration.apply(weighted(models, selection.weights)))
    return average(ensembles)
