"""What every task provides: its labels, prediction columns, baseline, metrics, loss and figures.

A task imports its scorer, its loss and its figures inside the methods that return them. So scoring
loads no torch, and training does not depend on the metrics.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.regions import Regions
from heldout.core.sample_size import Outcome
from heldout.storage.records import Record

if TYPE_CHECKING:
    from torch import Tensor, nn

    from heldout.core.predictions import Predictions
    from heldout.figures.canvas import Drawing
    from heldout.metrics.curves import Trace
    from heldout.metrics.scorer import Scorer
    from heldout.report.evidence import Evidence

TASKS = {
    "binary": "heldout.tasks.binary:Binary",
    "multiclass": "heldout.tasks.multiclass:Multiclass",
    "regression": "heldout.tasks.regression:Regression",
    "survival": "heldout.tasks.survival:Survival",
}
"""The registry. A task is imported only when a config or a stored file names it."""

if TYPE_CHECKING:
    TaskKind = str
else:
    TaskKind = Literal[tuple(TASKS)]

Threshold = float | dict[str, float] | None
"""Of a binary decision: one number, or one per target. None for other tasks."""
Metrics = Mapping[str, float | None]


@dataclass(frozen=True)
class Terms:
    beside_the_headline: tuple[str, ...]
    """The metrics in the table of models."""
    per_part: tuple[str, ...]
    """The metrics of each class or target."""
    target: str
    """Describes a single target, from its `name`, its `positive` class, its count of `classes`,
    the `event` column and the task's own settings."""
    baseline: str
    error: str
    mean_prediction: str = "Mean prediction"
    loss_name: str = "task's own loss"
    regression: str = "a regression"
    """What a glm is called."""
    linear_predictor: str = "prediction"
    from_linear_predictor: str = ""
    ratio: str = "ratio"
    per_subgroup: tuple[str, ...] = ()
    calibration_axes: tuple[str, str] = ("", "")
    outcomes: tuple[str, str] = ("wrong", "right")
    """The rows under a calibration curve, unless they are two classes."""
    why_undefined: str = ""
    """One reason for any metric that is undefined, if the usual ones don't apply."""
    subject: str = "{name}"
    """What is predicted, in a title. It is filled in as `target` is."""
    platt: str = "Platt scaling"
    methods_note: str = ""
    means_note: str = ""


def threshold_of(threshold: Threshold, target: str) -> float | None:
    return threshold[target] if isinstance(threshold, dict) else threshold


def _of_its_kind(stored: Any) -> Any:
    return task_for(**stored) if isinstance(stored, Mapping) else stored


class Task(Record):
    """A label is a position in `classes` or, without classes, a value.

    The defaults are those of a task whose labels and predictions are plain values.
    """

    kind: TaskKind
    classes: tuple[str, ...] = ()
    targets: dict[str, "AnyTask"] = {}
    """With several targets, the task of each. Labels then have a column each, NaN if blank."""

    has_classes: ClassVar[bool] = False
    has_threshold: ClassVar[bool] = False
    """Whether it predicts the probability of a positive class, which a threshold decides on."""
    has_an_output_per_class: ClassVar[bool] = False
    predicts_a_mean: ClassVar[bool] = False
    """Whether a label is one number, whose expected value is what to predict."""
    has_regions: ClassVar[bool] = False
    """Whether it defines `nonconformity` and `regions`, which `select.conformal` needs."""
    has_events: ClassVar[bool] = False
    """Whether a second column says if each label is the time of an event, or is censored."""
    predicts_probabilities: ClassVar[bool] = False
    score_name: ClassVar[str | None] = None
    """Of the column that ranks the samples, if prediction files have one."""
    scores_restate_values: ClassVar[bool] = False
    calibrations: ClassVar[tuple[str, ...]] = ()
    value_name: ClassVar[str] = "prediction"
    decision_rule: ClassVar[str | None] = None

    metric_names: ClassVar[tuple[str, ...]]
    costly_metric_names: ClassVar[tuple[str, ...]] = ()
    """Further metrics, which only ensembles get."""
    calibration_metric_names: ClassVar[tuple[str, ...]] = ()
    """Those among both that a small fold biases, so that the report takes them from all rows."""
    lower_is_better: ClassVar[tuple[str, ...]]
    metric_ranges: ClassVar[dict[str, tuple[float, float]]] = {}
    """The values that a metric can take, unless any is possible. No interval goes past them."""
    headline: ClassVar[str]
    headline_of_several: ClassVar[str | None] = None
    """For several targets, if a mean of `headline` would mix their units."""
    terms: ClassVar[Terms]

    @property
    def name(self) -> str:
        """What a message calls it."""
        return self.kind

    @property
    def positive(self) -> str | None:
        return self.classes[1] if self.has_threshold and self.classes else None

    @property
    def is_named(self) -> bool:
        """Whether it says what its outputs are about. Another tool's probabilities don't."""
        return not self.has_classes or bool(self.classes or self.targets)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The class or the target of each output, if there are several."""
        return self.classes if self.has_an_output_per_class else tuple(self.targets)

    @property
    def n_outputs(self) -> int:
        return len(self.outputs) or 1

    @property
    def value_columns(self) -> list[str]:
        return self._columns(self.value_name)

    @property
    def score_columns(self) -> list[str]:
        return self._columns(self.score_name) if self.score_name else []

    def range_of(self, metric: str) -> tuple[float, float]:
        return self.metric_ranges.get(metric, (-math.inf, math.inf))

    def header(self) -> dict[str, Any]:
        """Return the task as the metadata of a prediction file has it."""
        header = {"task": self.kind, "classes": self.classes, "positive": self.positive}
        targets = {name: task.header() for name, task in self.targets.items()}
        more = {"targets": targets, "task_settings": self.settings()}
        return header | {key: its for key, its in more.items() if its}

    def settings(self) -> dict[str, Any]:
        """Return the fields that its own kind adds."""
        return self.model_dump(mode="json", exclude=set(Task.model_fields))

    def strata(self, labels: Floats) -> Integers:
        """Return what a split balances."""
        return np.zeros(len(labels), np.intp)

    def baseline(self, labels: Floats) -> list[float]:
        """Return the prediction that ignores the features, for each output."""
        known = [column[~np.isnan(column)] for column in labels.reshape(len(labels), -1).T]
        return [float(column.mean()) if len(column) else 0.0 for column in known]

    def events(self, labels: Floats) -> int | None:
        """Count the events, if it has any."""
        return None

    def outlasting(self, labels: Floats) -> int | None:
        """Count the rows that are followed beyond the horizon, if it has one."""
        return None

    def shown(self, label: float) -> str | float:
        return self.classes[int(label)] if self.classes else label

    def errors(self, labels: Floats, values: Floats) -> Floats:
        """Return what squared gives a proper loss, for one target."""
        return values - labels[:, None]

    def default_metric(self, targets: int) -> str:
        return (targets > 1 and self.headline_of_several) or self.headline

    def severity(self, labels: Floats) -> Floats:
        """Return a number that rises as a single prediction should."""
        return labels

    def for_training(self, labels: Floats, training: Floats) -> Floats:
        """Return the labels as its loss takes them, given those of the training rows."""
        return labels

    def link(self, values: Floats) -> Floats:
        """Undo `from_outputs`."""
        return values

    def line(self, labels: Floats, scores: Floats) -> tuple[float, float]:
        """Return the slope and the intercept that turn rising scores into calibrated outputs."""
        slope = float(
            np.mean((scores - scores.mean()) * (labels - labels.mean())) / (scores.var() or 1)
        )
        slope = max(slope, 1e-6 * float(labels.std()))
        return slope, float(labels.mean() - slope * scores.mean())

    def from_outputs(self, outputs: Floats) -> tuple[Floats, Floats | None]:
        """Return the values and the scores that a network's outputs stand for."""
        return outputs, None

    def impossible(self, values: Floats) -> Iterator[tuple[Mask, str, str]]:
        """Yield the values that can't be predictions, what is wrong, and the way out."""
        yield ~np.isfinite(values), "a blank, NaN or infinite value", "Predict every row."

    def impossible_scores(self, values: Floats, scores: Floats) -> tuple[Mask, str, str]:
        return ~np.isfinite(scores), f"a blank or infinite {self.score_name}", "Fill it in."

    def answers(self, labels: Floats, values: Floats) -> tuple[np.ndarray, Floats]:
        """Return what to show as each sample's prediction, and how far off it was."""
        return values[:, 0], np.abs(values[:, 0] - labels)

    def decisions(self, values: Floats, threshold: float | None) -> Integers | None:
        """Return the decided class of each sample, for one target."""
        return None

    def nonconformity(self, labels: Floats, values: Floats) -> Floats:
        """Return how badly each label fits its prediction, for one target."""
        raise NotImplementedError

    def regions(self, values: Floats, bound: float) -> Regions:
        """Return the labels whose nonconformity would be at most `bound`, which may be infinite."""
        raise NotImplementedError

    def mean_of_heads(self, outputs: "Tensor") -> "Tensor":
        """Return the outputs of the heads' mean prediction, from (samples, heads, outputs)."""
        return outputs.mean(1)

    def by_outcome(self, labels: Floats, target: str) -> dict[str, Mask]:
        """Return the rows of each column of Table 1, for one target."""
        median = float(np.median(labels))
        halves = {
            f"{target} ≤ {median:g}": labels <= median,
            f"{target} > {median:g}": labels > median,
        }
        return halves if all(rows.any() for rows in halves.values()) else {}

    def rows_needed(self, outcome: Outcome, parameters: int, fit: float) -> dict[str, int]:
        """Return the rows that each of Riley's criteria asks for, if any applies."""
        return {}

    def fit_of(self, metrics: Metrics, baseline: Metrics) -> float | None:
        """Return the share of the variation that a model explains, as `rows_needed` takes it."""
        return None

    def traces(self, labels: Floats, predictions: "Predictions") -> dict[str, "Trace"]:
        """Return those of the `curves` that get a band."""
        return {}

    @abstractmethod
    def loss(self) -> "nn.Module": ...

    @abstractmethod
    def scorer(
        self, labels: Floats, predictions: "Predictions", threshold: float | Floats | None
    ) -> "Scorer":
        """Return what measures the metrics of one target. Each row can have its own threshold."""

    @abstractmethod
    def curves(self, labels: Floats, predictions: "Predictions") -> dict[str, Any]:
        """Return what `figures` will draw for one target, as plain values."""

    @abstractmethod
    def figures(self, evidence: "Evidence") -> Iterator["Drawing"]: ...

    def _columns(self, stem: str) -> list[str]:
        return [f"{stem}_{name}" for name in self.outputs] or [stem]


AnyTask = Annotated[SerializeAsAny[Task], BeforeValidator(_of_its_kind)]
Task.model_rebuild()  # Subclasses could not resolve that name.


def recorded_task(header: Mapping[str, Any]) -> Task:
    targets = {name: recorded_task(part) for name, part in header.get("targets", {}).items()}
    settings = header.get("task_settings", {})
    return task_for(header["task"], classes=header["classes"], targets=targets, **settings)


def task_for(kind: str, **labels: Any) -> Task:
    """Return a task of some kind, with its `classes` or `targets` once those are known."""
    task: Task = resolve_name(TASKS[kind])(kind=kind, **labels)
    return task
