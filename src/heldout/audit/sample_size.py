"""Riley's criteria: how many rows a regression with so many parameters needs.

Riley et al., Statistics in Medicine 38 (2019), parts I and II, and BMJ 368 (2020) m441.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa
from scipy.special import stdtrit

from heldout.audit.characteristics import describe_labels
from heldout.audit.record import Labels
from heldout.core.arrays import Mask
from heldout.core.samples import Samples, type_of
from heldout.core.task import Task
from heldout.features.preprocessing import Categorical, Date, TimeOfDay
from heldout.phrases import counted, only_if
from heldout.splits.units import group_codes

ASSUMED_FIT = 0.15
"""The share of the largest possible R² that Riley et al. assume when nothing is known."""
_SHRINKAGE, _OPTIMISM, _MARGIN, _RELATIVE_MARGIN = 0.9, 0.05, 0.05, 0.1
_FOR_THE_RESIDUAL_SD = 234
_MORE_THAN_ANY_TABLE = 10**12

LITTLE_OVERFITTING = "Coefficients need to shrink by at most 10%"
LITTLE_OPTIMISM = "R² on the training rows is at most 0.05 too high"
PRECISE_RISK = "The overall risk is known to within 0.05"
PRECISE_SPREAD = "The residual standard deviation is known to within 10%"
PRECISE_MEAN = "The mean outcome is known to within 10%"


def parameters_of(column: pa.ChunkedArray) -> int:
    """Count its inputs to a model, less a category's reference level. A spline adds to these."""
    match type_of(column):
        case "categorical":
            return max(Categorical.fit(column).width - 1, 0)
        case "date":
            return Date.fit(column).width
        case "time-of-day":
            return TimeOfDay.fit(column).width
    return 2 if column.null_count else 1


def shortage(samples: Samples, train: Mask) -> tuple[bool, str] | None:
    """Say, before anything trains, whether rows are lacking. None if the criteria don't apply."""
    schema, task = samples.schema, samples.schema.task
    if task.targets or not train.any() or schema.inputs != list(schema.features):
        return None
    parameters = sum(parameters_of(samples.table[name].filter(train)) for name in schema.features)
    labels = describe_labels(samples, {"train": train}, samples.ids)["train"]
    baseline = task.baseline(samples.outcome[train])
    if not parameters or not (
        needs := rows_needed(task, labels, baseline, parameters, ASSUMED_FIT)
    ):
        return None
    needed, groups = max(needs.values()), len(np.unique(group_codes(samples)[train]))
    worth = (labels.population or labels).rows
    sentence = (
        f"For a regression with {counted(parameters, 'parameter')}, Riley's criteria ask for "
        f"{needed:,} rows, and {labels.rows:,} will train the model"
        f"{only_if(groups < labels.rows, f', in only {groups:,} groups')}."
        " That assumes that it "
        f"explains {ASSUMED_FIT:.0%} of the variation. A stronger one needs fewer rows, and trees "
        f"and networks need more.{only_if(labels.population, about_weights(worth))}"
    )
    return groups * worth / labels.rows < needed, sentence


def about_weights(worth: int) -> str:
    return (
        " The criteria are for a random sample of the population, and with their weights the "
        f"training rows are worth roughly such a sample of {worth:,}."
    )


def rows_needed(
    task: Task, train: Labels, baseline: Sequence[float], parameters: int, fit: float
) -> dict[str, int]:
    """Return the rows that each of the criteria asks for, if any applies."""
    train = train.population or train
    if task.has_classes:
        shares = [1 - baseline[0], baseline[0]] if task.has_threshold else baseline
        return for_classes(shares, parameters, fit)
    if task.has_events:
        return for_events((train.events or 0) / max(train.rows, 1), baseline[0], parameters, fit)
    if not task.predicts_a_mean:
        return {}
    match train.target:
        case {"min": float(low), "mean": float(mean), "sd": float(sd)} if low >= 0 and mean:
            return for_a_mean(parameters, fit, sd / mean)
    return for_a_mean(parameters, fit)


def fit_of(metrics: Mapping[str, float | None], baseline: Mapping[str, float | None]) -> float:
    """Return the share of the variation that a model explains: R², or for classes Nagelkerke's."""
    if (own := metrics.get("log_loss")) and (null := baseline["log_loss"]):
        return math.expm1(2 * (own - null)) / math.expm1(-2 * null)
    return metrics.get("r2") or 0


def for_classes(shares: Sequence[float], parameters: int, fit: float) -> dict[str, int]:
    """`fit` is Nagelkerke's R². With several classes, each pair must meet the criteria."""
    needs = []
    for first, second in combinations(filter(None, shares), 2):
        both = first + second
        entropy = -sum(its / both * math.log(its / both) for its in (first, second))
        largest = 1 - math.exp(-2 * entropy)
        needs.append([rows / both for rows in _by_likelihood(largest, parameters, fit)])
    if not needs:
        return {}
    overfitting, optimism = (math.ceil(max(rows)) for rows in zip(*needs, strict=True))
    return {
        LITTLE_OVERFITTING: overfitting,
        LITTLE_OPTIMISM: optimism,
        PRECISE_RISK: max(map(_for_a_risk, shares)),
    }


def for_events(share: float, risk: float, parameters: int, fit: float) -> dict[str, int]:
    """`share` of the rows have an event during follow-up, and `risk` is that by the horizon."""
    if not share or not 0 < risk < 1:
        return {}
    largest = 1 - math.exp(2 * share * (math.log(share) - 1))
    # A constant hazard's relative error is 1 / √events. The interval's lower end is the farther.
    hazard, margin = -math.log1p(-risk), math.log1p(_MARGIN / (1 - risk))
    overfitting, optimism = map(math.ceil, _by_likelihood(largest, parameters, fit))
    return {
        LITTLE_OVERFITTING: overfitting,
        LITTLE_OPTIMISM: optimism,
        PRECISE_RISK: math.ceil((1.96 * hazard / margin) ** 2 / share),
    }


def _by_likelihood(largest: float, parameters: int, fit: float) -> list[float]:
    """Return the rows for little overfitting and optimism, given the largest Cox-Snell R²."""
    r2 = fit * largest
    shrinkages = _SHRINKAGE, fit / (fit + _OPTIMISM)
    return [parameters / ((its - 1) * math.log(1 - r2 / its)) for its in shrinkages]


def _for_a_risk(risk: float) -> int:
    return math.ceil((1.96 / _MARGIN) ** 2 * risk * (1 - risk))


def for_a_mean(parameters: int, fit: float, variation: float = 0.0) -> dict[str, int]:
    """Without a `variation` the mean has no criterion, since 10% of it could be next to nothing."""

    def precision(rows: int) -> float:
        error = variation * math.sqrt((1 - fit) / rows)
        return 1 / (float(stdtrit(rows - parameters - 1, 0.975)) * error)

    def shrinkage(rows: int) -> float:
        apparent = (fit * (rows - parameters - 1) + parameters) / (rows - 1)
        return 1 + (parameters - 2) / (rows * math.log(1 - apparent))

    sizes = range(parameters + 2, _MORE_THAN_ANY_TABLE)
    needs = {
        LITTLE_OVERFITTING: sizes[bisect_left(sizes, _SHRINKAGE, key=shrinkage)],
        LITTLE_OPTIMISM: math.ceil(1 + parameters * (1 - fit) / _OPTIMISM),
        PRECISE_SPREAD: _FOR_THE_RESIDUAL_SD + parameters,
    }
    if variation:
        needs[PRECISE_MEAN] = sizes[bisect_left(sizes, 1 / _RELATIVE_MARGIN, key=precision)]
    return needs
