"""What passes between a task and the report: its words, and its figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from heldout.core.arrays import Floats
from heldout.core.scoring import Curve


@dataclass(frozen=True)
class Terms:
    """A task's words, and the metrics that its tables show."""

    beside_the_headline: tuple[str, ...]
    """The metrics in the table of models."""
    per_part: tuple[str, ...]
    """The metrics of each class or target."""
    target: str
    """Describes a single target, from its `name`, its `positive` class, its count of `classes`,
    the `event` column, the `outcome` in words, the time `within` which it counts, and the task's
    own settings."""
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
    subject: str = "{outcome}"
    """What is predicted, in a title. It is filled in as `target` is."""
    platt: str = "Platt scaling"
    methods_note: str = ""
    means_note: str = ""
    decision_rule: str | None = None


@dataclass(frozen=True)
class Plotted:
    """What a task's figures are drawn from."""

    name: str
    """Of the ensemble or the model that is drawn."""
    curves: Mapping[str, Any]
    """What its scorer returned. With several targets, each one's are under `targets`."""
    bands: Mapping[str, Curve]
    reference: tuple[str, Mapping[str, Any]] | None
    """The name and the curves of another model, to draw beside it."""
    confusion: Floats | None
    """By true and decided class, with any weights. It is at the threshold, if there is one."""
    targets: Mapping[str, int]
    """How many predictions each target has."""
    outcomes: Sequence[str]
    """What to call the rows without the outcome, and those with it."""
    terms: Terms
    time: Callable[[float], str]
    """Writes a time to an event with its unit."""
    times_scored: int
    """How often each row was predicted, over all splits."""
    curves_note: str
    band_note: str
    """With `curves_note`, what a caption must say about the study's design."""


@dataclass(frozen=True)
class Drawing:
    name: str
    """Of its files. It holds no text from the data."""
    title: str
    caption: str
    svg: bytes
    png: bytes
    inches: tuple[float, float]
