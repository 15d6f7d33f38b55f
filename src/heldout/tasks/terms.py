"""A task's words in the report, and the metrics that its tables show."""

from dataclasses import dataclass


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
