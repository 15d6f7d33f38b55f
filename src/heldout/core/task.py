"""What is predicted: the outcome, its prediction columns, baseline, loss, metrics and figures.

Planning a run imports the study's task. So a task imports its scorer, its loss and its figures
inside the methods that return them.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny

from heldout.core.added_metrics import Added, Cut
from heldout.core.arrays import Floats
from heldout.core.links import Link
from heldout.core.outcome import Outcome
from heldout.core.presentation import Drawing, Plotted, Terms
from heldout.core.scoring import Metric, Predicted, Scorer
from heldout.storage.records import Record

TASKS = {
    "binary": "heldout.tasks.binary:Binary",
    "multiclass": "heldout.tasks.multiclass:Multiclass",
    "regression": "heldout.tasks.regression:Regression",
    "survival": "heldout.tasks.survival:Survival",
    "competing_risks": "heldout.tasks.survival:CompetingRisks",
}
"""The registry. A task is imported only when a config or a stored file names it."""

if TYPE_CHECKING:
    from torch import nn

    TaskKind = str
else:
    TaskKind = Literal[tuple(TASKS)]

Threshold = float | dict[str, float] | None
"""Of a decision on a risk: one number, or one per target. None if there is no decision."""


class Task(Record):
    """A task sets the class's variables, and defines the methods from `baseline` on.

    The defaults are those of a task whose outcome and predictions are plain numbers.
    """

    kind: TaskKind
    classes: tuple[str, ...] = ()
    targets: dict[str, "AnyTask"] = {}
    """With several targets, the task of each."""
    added: Added = Field(Added(), exclude=True)
    """Only a job that scores has these. They are no part of what is predicted."""

    has_classes: ClassVar[bool] = False
    has_threshold: ClassVar[bool] = False
    """Whether it predicts the probability of a positive class, which a threshold decides on."""
    has_an_output_per_class: ClassVar[bool] = False
    has_events: ClassVar[bool] = False
    """Whether its outcome is a time, which ends in an event or is censored."""
    predicts_a_mean: ClassVar[bool] = False
    """Whether its outcome is one number, whose expected value is what to predict."""
    predicts_probabilities: ClassVar[bool] = False
    has_regions: ClassVar[bool] = False
    """Whether `select.conformal` can give it ranges or, for classes, sets."""

    link: ClassVar[Link] = Link()
    calibrations: ClassVar[tuple[str, ...]] = ()
    metrics: ClassVar[tuple[Metric, ...]]
    headline: ClassVar[str]
    headline_of_several: ClassVar[str | None] = None
    """For several targets, if a mean of `headline` would mix their units."""
    terms: ClassVar[Terms]

    @property
    def positive(self) -> str | None:
        return self.classes[1] if self.has_threshold and self.classes else None

    @property
    def outputs(self) -> tuple[str, ...]:
        """The class or the target of each output, if there are several."""
        return self.classes if self.has_an_output_per_class else tuple(self.targets)

    @property
    def n_outputs(self) -> int:
        return len(self.outputs) or 1

    @property
    def metric_names(self) -> tuple[str, ...]:
        """Those that every model gets, and that can make a choice."""
        return tuple(metric.name for metric in self.all_metrics if not metric.is_costly)

    @property
    def all_metrics(self) -> tuple[Metric, ...]:
        return *self.metrics, *self.added.metrics(has_threshold=self.has_threshold)

    @property
    def has_net_benefit(self) -> bool:
        """Whether it predicts one risk, which is acted on from a threshold."""
        return any(metric.name == "net_benefit" for metric in self.metrics)

    def metric(self, name: str) -> Metric:
        return next(metric for metric in self.all_metrics if metric.name == name)

    def adding(self, added: Added) -> Self:
        targets = {name: task.adding(added) for name, task in self.targets.items()}
        return self.model_copy(update={"added": added, "targets": targets})

    def settings(self) -> dict[str, Any]:
        """Return the fields that its own kind adds, such as a horizon."""
        return self.model_dump(mode="json", exclude=set(Task.model_fields))

    def header(self) -> dict[str, Any]:
        """Return the task as the metadata of a prediction file has it."""
        header = {"task": self.kind, "classes": self.classes, "positive": self.positive}
        targets = {name: task.header() for name, task in self.targets.items()}
        more = {"targets": targets, "task_settings": self.settings()}
        return header | {key: its for key, its in more.items() if its}

    def baseline(self, outcome: Outcome) -> list[float]:
        """Return the prediction that ignores the features, for each output."""
        each = (its for _, its in outcome.targets())
        return [
            float(np.average(its.values, weights=its.weights)) if len(its) else 0.0 for its in each
        ]

    def errors(self, outcome: Outcome, values: Floats) -> Floats:
        """Return what squared gives a proper loss, for one target."""
        return values - outcome.columns

    def line(self, outcome: Outcome, scores: Floats) -> tuple[float, float]:
        """Return the slope and the intercept that turn rising scores into calibrated outputs."""
        mean = partial(np.average, weights=outcome.weights)
        x, y = scores - mean(scores), outcome.values - mean(outcome.values)
        slope = max(float(mean(x * y) / (mean(x**2) or 1)), 1e-6 * float(np.sqrt(mean(y**2))))
        return slope, float(mean(outcome.values) - slope * mean(scores))

    def for_learners(self, outcome: Outcome) -> tuple["Task", Outcome]:
        """Return the task and the outcome that a learner is given."""
        return self, outcome

    def for_training(self, outcome: Outcome, training: Outcome) -> Outcome:
        """Return the outcome as its loss takes it, given that of the training rows.

        Under the identity link, a network then also standardises it.
        """
        return outcome

    @abstractmethod
    def loss(self) -> "nn.Module": ...

    @abstractmethod
    def scorer(
        self, outcome: Outcome, predictions: Predicted, threshold: float | Floats | None
    ) -> Scorer:
        """Return what measures the metrics of one target. Each row can have its own threshold."""

    @abstractmethod
    def figures(self, plotted: Plotted) -> Iterator[Drawing]: ...


def task_for(kind: str, **fields: Any) -> Task:
    """Return a task of some kind, with its `classes` or `targets` once those are known."""
    task: Task = resolve_name(TASKS[kind])(kind=kind, **fields)
    return task


def recorded_task(header: Mapping[str, Any]) -> Task:
    """Undo `Task.header`."""
    targets = {name: recorded_task(part) for name, part in header.get("targets", {}).items()}
    settings = header.get("task_settings", {})
    return task_for(header["task"], classes=header["classes"], targets=targets, **settings)


def _of_its_kind(stored: Any) -> Any:
    return task_for(**stored) if isinstance(stored, Mapping) else stored


AnyTask = Annotated[SerializeAsAny[Task], BeforeValidator(_of_its_kind)]
Task.model_rebuild()  # Subclasses could not resolve that name.


def described(task: Task) -> str:
    """Return what a message calls a task, such as "survival with a horizon of 5"."""
    settings = (f" with a {key} of {its:g}" for key, its in task.settings().items())
    return task.kind.replace("_", " ") + "".join(settings)


def threshold_of(threshold: Threshold, target: str) -> float | None:
    return threshold[target] if isinstance(threshold, dict) else threshold


@cache
def metric_named(name: str) -> Metric:
    """Find a built-in metric without its task. Only its bounds can differ between tasks."""
    if cut := Cut.named(name):
        return cut.metric
    found = (metric for kind in TASKS for metric in task_for(kind).metrics if metric.name == name)
    return next(found, Metric(name, name.replace("_", " ")))


def metric_name(name: str) -> str:
    return metric_named(name).label
