"""What each model adds to the reference: in discrimination, in accuracy and in clinical use."""

import math
from collections.abc import Iterator, Mapping

from heldout.evaluation.results import Comparison
from heldout.evaluation.uncertainty import Method, S
from heldout.metrics.curves import benefit_of_one_row

METRICS = ("roc_auc", "brier_score", "net_benefit")


def added_value(method: Method[S], scored: Mapping[str, S]) -> Iterator[Comparison]:
    labelled = method.labelled
    reference = labelled.reference or labelled.best_model
    if not (labelled.task.has_net_benefit and reference and len(labelled.seeds) > 1):
        return
    others: list[str] = [f"models.{model}" for model in labelled.seeds if model != reference]
    for name in [*others, "ensemble"]:
        auc, brier, benefit = (
            method.compare(scored, name, f"models.{reference}", its) for its in METRICS
        )
        yield from (auc, brier, benefit if brier.is_with_itself else _widened(benefit, method))


def _widened(found: Comparison, method: Method[S]) -> Comparison:
    """Two models can decide alike on nearly every row at hand, and differ on the next."""
    if found.difference is None or not found.interval or not method.bootstrap.resamples:
        return found.model_copy(update={"interval": None})
    thresholds = [
        each
        for its in method.labelled.thresholds
        for each in (its.values() if isinstance(its, dict) else [its or 0])
    ]
    step = benefit_of_one_row(max(thresholds), method.bootstrap.n_units)
    below, above = (math.hypot(end - found.difference, step) for end in found.interval)
    return found.model_copy(
        update={"interval": (found.difference - below, found.difference + above)}
    )
